"""A board: a folder with a choice of tracks, and a folder for each entry that was accepted."""

import hashlib
import json
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from benchkit.errors import InputError, located
from benchkit.files import read_bytes, read_text
from benchkit.loading import parameters
from benchkit.loading.registry import Registry
from benchkit.planning.suite import read_toml, with_known_keys
from benchkit.tracks.edition import Edition
from benchkit.tracks.entry import TrackEntry, Verification
from benchkit.tracks.submission import ENTRY_FILE, read_entry, read_files
from benchkit.tracks.terms import Terms

BOARD_FILE = "board.toml"
STAMP_FILE = "verified.json"
_KEYS = {"title": str, "url": str, "tracks": list[str]}


@dataclass(frozen=True)
class Board:
    """What board.toml says. `url` is where pull requests go."""

    folder: Path
    tracks: list[str]
    title: str = ""
    url: str = ""

    @classmethod
    def open(cls, source: str | PathLike[str]) -> Self:
        """Raises InputError unless the folder is a board."""
        folder = Path(source).expanduser()
        if not (folder / BOARD_FILE).is_file():
            raise InputError(
                f"{folder} is not a board: it has no {BOARD_FILE}. "
                "Start one with: benchkit new NAME --board"
            )

        with located(folder / BOARD_FILE):
            fields = with_known_keys(read_toml(folder / BOARD_FILE), _KEYS)
            if "tracks" not in fields:
                raise InputError('it has no `tracks`, such as tracks = ["graph-regret@1"].')
            for key, value in fields.items():
                with located(key):
                    fields[key] = parameters.check(_KEYS[key], value)
        return cls(folder, **fields)

    @property
    def requirements(self) -> list[str]:
        """What its workflow installs, and so what an entrant should."""
        path = self.folder / "requirements.txt"
        lines = map(str.strip, read_text(path).splitlines()) if path.is_file() else []
        return [line for line in lines if line and not line.startswith("#")]

    def editions(self, registry: Registry, name: str | None = None) -> list[Edition]:
        """Its tracks, or the editions of the one that has this name."""
        editions = []
        for track in self.tracks:
            is_file = track.lower().endswith(".toml")
            if name is None or is_file or track.partition("@")[0].casefold() == name.casefold():
                with located(self.folder / BOARD_FILE):
                    editions.append(
                        Edition.load(self.folder / track if is_file else track, registry)
                    )

        distinct = {each.terms.label: each for each in editions}.values()
        return [
            each
            for each in distinct
            if name is None or each.terms.name.casefold() == name.casefold()
        ]

    def edition(self, track: str, registry: Registry) -> Edition:
        """The edition that NAME@EDITION means here. NAME is the newest on the board."""
        name, _, number = track.partition("@")
        editions = self.editions(registry, name)
        wanted = [each for each in editions if number in ("", str(each.terms.edition))]
        if not wanted:
            raise InputError(
                f"the board {self.folder} doesn't keep the track {track[:80]}. "
                f"Its {BOARD_FILE} lists: {', '.join(self.tracks) or 'none'}."
            )
        return max(wanted, key=lambda each: each.terms.edition)

    def waiting(self) -> list[Path]:
        """The submissions that pull requests have added. Notes that were left behind are none."""
        folders = sorted((self.folder / "submissions").glob("[!.]*/"))
        return [each for each in folders if (each / ENTRY_FILE).exists() or any(each.rglob("*.py"))]

    def folder_of(self, terms: Terms) -> Path:
        """Where an edition's entries are."""
        return self.folder / "entries" / terms.label

    def entries(self, terms: Terms) -> list[TrackEntry]:
        """An edition's. None of their code is run."""
        folders = sorted(self.folder_of(terms).glob("[!.]*/"))
        return [_stamped(folder) for folder in folders if (folder / ENTRY_FILE).exists()]


def _stamped(folder: Path) -> TrackEntry:
    """It is verified only while its numbers and its code are those that `accept` stamped."""
    entry = replace(read_entry(folder), folder=folder)
    try:
        stamp = Verification.model_validate(json.loads(read_bytes(folder / STAMP_FILE)))
        read_files(folder, entry.record)
    except ValueError:
        return entry
    digest = hashlib.sha256(read_bytes(folder / ENTRY_FILE)).hexdigest()
    return replace(entry, verification=stamp if stamp.digest == digest else None)
