"""A board: a folder with a choice of tracks, and a folder for each entry that was accepted."""

import re
from dataclasses import dataclass, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Self

from benchkit.errors import InputError, located
from benchkit.files import read_text
from benchkit.loading.parameters import read_keys
from benchkit.loading.registry import Registry
from benchkit.planning.suite import read_toml
from benchkit.tracks.edition import Edition
from benchkit.tracks.entry import TrackEntry
from benchkit.tracks.requirements import PINNED_BY_A_BOARD, name_in
from benchkit.tracks.stamps import read_stamped
from benchkit.tracks.submission import ENTRY_FILE
from benchkit.tracks.terms import Terms

BOARD_FILE = "board.toml"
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
            fields = read_keys(read_toml(folder / BOARD_FILE), _KEYS)
            if "tracks" not in fields:
                raise InputError('it has no `tracks`, such as tracks = ["graph-regret@1"].')
        return cls(folder, **fields)

    @property
    def requirements(self) -> list[str]:
        """The lines of its requirements.txt, without their comments."""
        path = self.folder / "requirements.txt"
        lines = read_text(path).replace("\\\n", " ").splitlines() if path.is_file() else []
        return list(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)))

    def other_versions(self) -> list[str]:
        """A sentence for each library that it pins at another version than this machine's."""
        pins = {name_in(line): re.search(r"==\s*([^\s;]+)", line) for line in self.requirements}
        return [
            f"The board has {title} {found[1]}, and this is {version(name)}. Some random streams "
            "differ between versions, so it may refuse your runs. "
            f"Run: pip install {name}{found[0]}"
            for name, title in PINNED_BY_A_BOARD.items()
            if (found := pins.get(name)) and found[1] != version(name)
        ]

    def editions(self, registry: Registry, name: str | None = None) -> list[Edition]:
        """Its tracks, or the editions of the one that has this name."""
        editions = []
        # A bare name means the newest edition, and any earlier one on which entries were accepted.
        entered = [each.name for each in sorted(self.folder.glob("entries/*@*"))]
        earlier = [each for each in entered if each.partition("@")[0] in self.tracks]
        for track in (*self.tracks, *earlier):
            is_file = track.lower().endswith(".toml")
            if name is None or is_file or track.partition("@")[0].casefold() == name.casefold():
                with located(self.folder / BOARD_FILE):
                    loaded = Edition.load(self.folder / track if is_file else track, registry)
                terms = replace(loaded.terms, address=loaded.terms.label, board=self.folder)
                editions.append(replace(loaded, track=replace(loaded.track, terms=terms)))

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

    def entries(self, terms: Terms) -> tuple[list[TrackEntry], list[str]]:
        """An edition's, and a line for each that is damaged. None of their code is run."""
        entries = []
        damaged = []
        for folder in sorted(self.folder_of(terms).glob("[!.]*/")):
            try:
                entries.append(read_stamped(folder))
            except InputError as error:
                cause = str(error).replace(str(folder), folder.name)
                damaged.append(f"An entry of the board is not shown: {cause}")
        return entries, damaged
