"""A submission's folder: the entry's file, and the code that it names. A board keeps the same."""

import contextlib
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from benchkit import limits
from benchkit.errors import InputError
from benchkit.files import exchange, read_bytes, writing
from benchkit.loading.data import digest_of
from benchkit.store.records import EntryRecord
from benchkit.tracks.entry import TrackEntry, entry_bytes, read_entries
from benchkit.tracks.requirements import PINNED, beyond_benchkit

ENTRY_FILE = "entry.npz"
CODE = "code"  # the folder of its files

FILE_NAME = re.compile(rf"{CODE}(/\w[\w .,+()=@-]{{0,99}}){{1,8}}")


def read_entry(folder: Path) -> TrackEntry:
    """The folder's entry, whose numbers are only a claim."""
    if not (folder / ENTRY_FILE).is_file():
        raise InputError(f"{folder} is not a submission: it has no {ENTRY_FILE}.")
    entries = read_entries(folder / ENTRY_FILE, "board", limits.SUBMISSION_BYTES)
    if len(entries) != 1 or entries[0].record.component is None:
        raise InputError(f"{folder / ENTRY_FILE} must hold one entry.")
    return entries[0]


def read_files(folder: Path, record: EntryRecord) -> dict[str, bytes]:
    """The files that the entry names, each of which must be inside the folder and as it says."""
    files = {}
    size = (folder / ENTRY_FILE).stat().st_size
    for name, digest in record.files.items():
        path = folder / name
        if not FILE_NAME.fullmatch(name) or path.resolve() != folder.resolve() / name:
            raise InputError(f"{folder}: {name[:80]!r} is not a plain file under its {CODE}/.")
        if not path.is_file():
            raise InputError(f"{folder} lacks its file {name}.")

        size += path.stat().st_size
        limits.require(size, limits.SUBMISSION_BYTES, f"bytes in the submission {folder}")
        files[name] = read_bytes(path)
        if digest_of(files[name]) != digest:
            raise InputError(f"{path} is not the file that was submitted.")

    if unpinned := [line for line in record.requirements if not PINNED.fullmatch(line)]:
        raise InputError(f"{folder}: {unpinned[0][:80]!r} is not a pinned requirement.")
    return files


def contents(entry: TrackEntry, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """All the files of the folder, by their names."""
    return {**files, ENTRY_FILE: entry_bytes([entry]), **_texts(entry.record)}


def _texts(record: EntryRecord) -> dict[str, bytes]:
    pins = beyond_benchkit(record.requirements)
    return {
        "requirements.txt": "".join(f"{pin}\n" for pin in pins).encode(),
        "README.txt": _readme(record).encode(errors="replace"),
    }


def _readme(record: EntryRecord) -> str:
    credit = record.credit
    facts = {
        "Entry": record.name,
        "Track": record.track_label,
        "Author": credit.author,
        "Paper": credit.paper,
        "Code": credit.url,
        "Tuned": record.written if record.tuning_runs else "",
        "Imports": ", ".join(record.requirements),
        "To play it, from this folder": TrackEntry(record, "board").command(record.track_label),
    }
    return "".join(f"{name}: {' '.join(text.split())}\n" for name, text in facts.items() if text)


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Puts a folder of just these files in place of any that is there, whole or not at all."""
    with writing(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
        new = Path(temporary, "new")
        for name, content in files.items():
            path = new.joinpath(*PurePosixPath(name).parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

        if folder.exists():
            exchange(new, folder.resolve())
        else:
            new.rename(folder)


def other_files(
    folder: Path, written: Collection[str] = (), record: EntryRecord | None = None
) -> list[Path]:
    """All that the folder holds but its entry's unedited files, and those named in `written`.

    A caller that has read the entry gives its `record`, so that it isn't read again.
    """
    own: dict[str, str] = {}
    with contextlib.suppress(InputError):
        record = record or read_entry(folder).record
        own = {name: digest_of(content) for name, content in _texts(record).items()} | record.files

    def is_own(path: Path) -> bool:
        name = path.relative_to(folder).as_posix()
        if path.is_symlink() or not path.is_file():
            return False
        if name in written or (own and name == ENTRY_FILE) or path.parent.name == "__pycache__":
            return True
        return name in own and digest_of(read_bytes(path)) == own[name]

    held = (path for path in sorted(folder.rglob("*")) if path.is_symlink() or not path.is_dir())
    return [path for path in held if not is_own(path)]


def remove_copied(folder: Path) -> list[Path]:
    """Deletes what a board has taken from a submission's folder. Returns the files left."""
    others = other_files(folder)
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not path.is_symlink():
            with contextlib.suppress(OSError):  # unless it holds one of the others
                path.rmdir()
        elif path not in others:
            path.unlink()
    if not others:
        folder.rmdir()
    return others
