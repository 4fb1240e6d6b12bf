"""Tables as text in rows and columns, before any format has laid them out."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchkit.report import escaping
from benchkit.report.titles import tex_label
from benchkit.store.records import Entry

_NAMED_SETTINGS = 3  # a note about more of them gives only their number


@dataclass(frozen=True)
class Text:
    """What stands in one place of a table. LaTeX shows `latex` in its stead, if there is one.

    A page sorts its column by `key`, from the best up.
    """

    plain: str = ""
    bold: bool = False
    latex: str | None = None
    key: float | str | None = None


@dataclass(frozen=True)
class GridRow:
    """A text for each column. A `faint` row has no rank. `entry` is the name of its entry."""

    texts: Sequence[Text]
    faint: bool = False
    entry: str = ""


@dataclass(frozen=True)
class Grid:
    """One table. `left` lists the columns of words, and `details` are lines under the title.

    If it is `divisible`, a narrow page shows a few columns at a time, each time beside the first.
    Otherwise it leaves out the `optional` columns, in their order, until the rest fit.
    `note_columns` has, for a note that concerns only some columns, their headers. The
    terminal never wraps the columns whose headers are `unwrapped`.
    """

    title: str
    details: Sequence[str]
    headers: Sequence[str]
    left: Sequence[int]
    rows: Sequence[GridRow]
    notes: Sequence[str] = ()
    divisible: bool = False
    optional: Sequence[int] = ()
    note_columns: Mapping[str, Collection[str]] = field(default_factory=dict)
    unwrapped: Collection[str] = ()

    def column(self, position: int) -> list[Text]:
        """A column's texts, without its header."""
        return [row.texts[position] for row in self.rows]

    def blocks(self, width_of: Callable[[int], float], room: float) -> list["Grid"]:
        """The grid in as few blocks of columns as fit, given each column's width by position."""
        if not self.divisible or len(self.headers) < 3:
            return [self._trimmed(width_of, room)]

        others = range(1, len(self.headers))
        widths = [width_of(position) for position in others]
        room -= width_of(0)
        if sum(widths) <= room:
            return [self]

        most = max(1, int(room // max(widths)))
        count = math.ceil(len(others) / most)
        size = math.ceil(len(others) / count)  # so that the blocks are about equal
        return [
            self._of([0, *others[start : start + size]]) for start in range(0, len(others), size)
        ]

    def without(self, *headers: str) -> "Grid":
        """The grid with those columns left out."""
        return self._of([at for at, header in enumerate(self.headers) if header not in headers])

    def with_optional(self, *headers: str) -> "Grid":
        """The grid with those columns to be left out, in that order, where it doesn't fit."""
        return replace(self, optional=[self.headers.index(h) for h in headers if h in self.headers])

    def _trimmed(self, width_of: Callable[[int], float], room: float) -> "Grid":
        kept = list(range(len(self.headers)))
        for position in self.optional:
            if sum(map(width_of, kept)) > room:
                kept.remove(position)
        return self._of(kept)

    def _of(self, positions: Sequence[int]) -> "Grid":
        return replace(
            self,
            headers=[self.headers[position] for position in positions],
            optional=(),
            left=[place for place, position in enumerate(positions) if position in self.left],
            rows=[replace(row, texts=[row.texts[p] for p in positions]) for row in self.rows],
        )


@dataclass(frozen=True)
class Document:
    """All that a command prints. Its LaTeX labels are made of `name` and `part`.

    `cautions` hold for every grid. The `legend` says how to read them. `tex` has the LaTeX for
    entries that the notes name. A paper gets the document `in_print` instead, if there is one.
    """

    name: str
    title: str
    source: str
    grids: Sequence[Grid]
    cautions: Sequence[str] = ()
    legend: str = ""
    part: str = ""
    tex: Mapping[str, str] = field(default_factory=dict)
    in_print: "Document | None" = None
    meanings: Mapping[str, str] = field(default_factory=dict)  # of columns, by header

    def legend_for(self, shown: Sequence[Grid]) -> list[str]:
        """The legend, and then the meaning of each column that these grids have."""
        headers = {header for grid in shown for header in grid.headers}
        meanings = [text for header, text in self.meanings.items() if header in headers]
        return [text for text in dict.fromkeys([self.legend, *meanings]) if text]

    def footnotes(self, shown: Sequence[Grid] | None = None) -> list[str]:
        """What goes under the last grid, if the grids are shown whole or as these."""
        return [*filter(None, self.cautions), *self.legend_for(shown or self.grids)]


def grouped_notes(notes: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Given each setting's notes by its title, each note once, with the titles where it holds."""
    places: dict[str, list[str]] = {}
    for title, own in notes.items():
        for note in dict.fromkeys(own):
            places.setdefault(note, []).append(title)

    grouped = {}
    for note, titles in places.items():
        if len(titles) == len(notes):
            grouped[note] = titles
        elif len(titles) <= _NAMED_SETTINGS:
            grouped[f"In {'; '.join(titles)}: {note}"] = titles
        else:
            grouped[f"In {len(titles)} settings: {note}"] = titles
    return grouped


def tex_names(entries: Iterable[Entry]) -> dict[str, str]:
    """The LaTeX that stands for each entry's name, for those that have some."""
    texts = (entry_text(entry) for entry in entries)
    return {text.plain: text.latex for text in texts if text.latex is not None}


def plain_row(*texts: str) -> GridRow:
    """A row with nothing in bold."""
    return GridRow([Text(text) for text in texts])


def entry_text(entry: Entry, suffix: str = "", *, bold: bool = False) -> Text:
    """An entry's name and then `suffix`, with the user's own LaTeX for the name if there is any."""
    latex = None
    if label := tex_label(entry):
        own, swept = label
        latex = f"{{{own}}}{escaping.latex(swept + suffix)}"
    return Text(entry.name + suffix, bold, latex, entry.name.casefold())
