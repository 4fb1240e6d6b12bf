"""Puts a new site in place of the old one, and never touches a file that benchkit didn't write."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchkit.errors import InputError
from benchkit.files import exchange, write_whole, writing

INVENTORY = ".benchkit-site"  # a line for each file that was written: its digest and its name


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder to build in. Only if that ends well does `folder` change."""
    folder = folder.expanduser().resolve()
    with writing(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Give --out a folder.")
        ours = _written_by_us(folder)
        _refuse_overwriting(folder, ["index.html", "leaderboard.md", "leaderboard.json"], ours)

        beside = folder.parent if os.access(folder.parent, os.W_OK) else folder
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=beside) as temporary:
            new = Path(temporary)
            yield new

            names = sorted(path.name for path in new.iterdir())
            _refuse_overwriting(folder, names, ours)
            (new / INVENTORY).write_text("".join(f"{_line(new / name)}\n" for name in names))

            folder.mkdir(exist_ok=True)
            with _standing_in(new, folder, ours) as hidden:
                try:
                    _update(new, hidden, ours)
                except KeyboardInterrupt:
                    _update(new, hidden, _written_by_us(hidden) - set(names))
                    raise


@contextlib.contextmanager
def _standing_in(new: Path, folder: Path, ours: set[str]) -> Iterator[Path]:
    """Moves the folder aside and gives its new path, while a copy of the new site stands in.

    So a kill leaves one site or the other. The folder itself goes back, since a shell or a server
    may have it open. One that can't be moved, such as a mount point, is given where it is.
    """

    def old_pages(parent: str, names: list[str]) -> set[str]:
        return {*ours, INVENTORY} if Path(parent) == folder else set()

    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=new.parent) as temporary:
        aside = Path(temporary, "site")
        try:
            if new.parent == folder:
                raise PermissionError
            shutil.copytree(folder, aside, symlinks=True, ignore=old_pages, copy_function=os.link)
            for path in new.iterdir():
                os.link(path, aside / path.name)
            exchange(aside, folder)
        except OSError:
            aside = folder

        yield aside
        if aside != folder:
            exchange(aside, folder)


def _update(new: Path, folder: Path, ours: set[str]) -> None:
    """File by file, since the folder may hold other things."""
    if not (new / INVENTORY).exists():  # it had just ended
        return
    pages = [path for path in new.iterdir() if path.name != INVENTORY]

    # Until the end, the inventory owns the files of both sites.
    both = [_line(folder / name) for name in ours] + list(map(_line, pages))
    write_whole(folder / INVENTORY, "".join(f"{line}\n" for line in both).encode())

    # The front page goes in after the pages that it links to, and then the old ones are removed.
    for path in sorted(pages, key=lambda each: each.name == "index.html"):
        shutil.move(path, folder / path.name)
    for name in ours - {path.name for path in pages}:
        (folder / name).unlink()
    shutil.move(new / INVENTORY, folder / INVENTORY)


def _line(path: Path) -> str:
    content = path.read_bytes().replace(b"\r\n", b"\n")  # git may have changed the line ends
    return f"{hashlib.sha256(content).hexdigest()} {path.name}"


def _written_by_us(folder: Path) -> set[str]:
    inventory = folder / INVENTORY
    if not inventory.is_file():
        return set()

    lines = set(inventory.read_text(errors="replace").splitlines())
    names = {line.partition(" ")[2] for line in lines}
    files = (path for path in folder.iterdir() if path.name in names)
    return {path.name for path in files if path.is_file() and _line(path) in lines}


def _refuse_overwriting(folder: Path, names: list[str], ours: set[str]) -> None:
    for name in names:
        if os.path.lexists(folder / name) and name not in ours:
            raise InputError(
                f"{folder / name} is not a benchkit leaderboard's file, or was edited, and would "
                "be overwritten. Move it, or choose another --out."
            )
