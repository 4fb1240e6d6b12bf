"""A table's columns, as numbers or as the names of arms. docs/graphs.md states the rules."""

import re
from collections.abc import Sequence

import numpy as np

from benchkit.collecting import collecting_seldom
from benchkit.errors import InputError, choose
from benchkit.problems.tables import header as headers
from benchkit.problems.tables.cells import Row, parse, parse_number, without_empty_columns
from benchkit.protocols import Floats

Column = str | int  # a name, or a number from 1

_SEMICOLONS = (
    "With decimal commas, separate the columns by semicolons. Write no mark for thousands."
)
_MAY_BE_THOUSANDS = re.compile(r"[+\-\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}\s*%?")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+\b.*|\d+-\d+-\d+T.*")
_SUMMARIES = ("total", "grand total", "sum", "average", "mean")
_SHARE_REPEATED = 0.1  # of a column of free text, such as captions, which may repeat by chance


class Table:
    """The table in a file's `text` that has these `columns`, each a name or a number from 1.

    `header` has the columns' names, which are empty if the file gives none, and `rows` the rest.
    """

    def __init__(self, text: str, columns: Sequence[Column] = ()) -> None:
        with collecting_seldom():
            parsed = parse(text)
        self._separator = parsed.separator

        names = [each for each in columns if isinstance(each, str)]
        if names:
            named = headers.by_names(parsed, names)
            above: Row | None = named
            start = named.line + 1
        else:
            above, start = headers.by_position(parsed.rows)

        rows = [row for row in parsed.rows if row.line >= start]
        if not rows:
            raise InputError("it has no rows below its header.")
        if not above or sum(map(bool, above.cells)) < 2:
            rows = _with_decimal_commas(rows, text, has_header=above is not None)

        header = _aligned(above.cells if above else [], rows, text, named=bool(names))
        if not any(header):
            headers.refuse_numbered_header(rows)
        _require_width(rows, header)
        self._refuse_commented_arms([row for row in parsed.comments if row.line >= start], rows)
        top, *self.rows = without_empty_columns([Row(0, header), *rows])
        self.header = top.cells

    def position(self, column: Column) -> int:
        """Where a column is in each row."""
        if isinstance(column, int):
            if not 1 <= column <= len(self.header):
                raise InputError(
                    f"column is {column}, but it must be from 1 to {len(self.header)}."
                )
            return column - 1

        name = choose(column, filter(None, self.header), "column")
        if self.header.count(name) > 1:
            raise InputError(f"two columns are called '{name}'. Give its number, from 1.")
        return self.header.index(name)

    def cells(self, position: int) -> list[str]:
        """A column as it is written."""
        return [row.cells[position] for row in self.rows]

    def numbers(self, positions: Sequence[int], *, counts: bool = False) -> Floats:
        """These columns, with a row for each of the table's. `counts` are seldom fractions."""
        columns = list(map(self.cells, positions))
        parsed = {cell: parse_number(cell) for cell in set().union(*columns)}
        faults = {cell for cell, number in parsed.items() if number is None}
        faults |= self._ambiguous(parsed.keys() - faults, counts)

        for position, cells in zip(positions, columns, strict=True):
            if faults and (at := next((i for i, c in enumerate(cells) if c in faults), -1)) >= 0:
                place = f"line {self.rows[at].line}"
                place += f", column {position + 1}" if parsed[cells[at]] is None else ""
                raise InputError(f"{place}: {_fault_of(cells[at])}.")
        return np.array([[parsed[cell] for cell in cells] for cells in columns], float).T

    def _ambiguous(self, cells: set[str], counts: bool) -> set[str]:
        """Those such as 1,200, unless the other numbers show that its mark is the decimal one."""
        doubtful = set(filter(_MAY_BE_THOUSANDS.fullmatch, cells))
        decimal = {mark for mark in ".," if any(mark in cell for cell in cells - doubtful)}
        if not decimal and not counts and self._separator != ";":
            decimal = {"."}
        return {cell for cell in doubtful if len(decimal) != 1 or min(decimal) not in cell}

    def label_column(self, used: Sequence[int]) -> int | None:
        """The column that names the arms, for a table that must have one row for each.

        `used` are the columns that hold the arms' numbers.
        """
        folded = [name.casefold() for name in self.header]
        free = [position for position in range(len(folded)) if position not in used]
        for name in headers.LABEL_HEADERS:
            if name in folded and folded.index(name) in free:
                return folded.index(name)

        words = next((position for position in free if self._has_words(position)), None)
        if words is not None:
            self.refuse_repeats(words, _SHARE_REPEATED if words else 0.0)
        if 0 not in free:
            return None

        first = self.cells(0)
        numbers = list(map(parse_number, first))
        whole = all(number is not None and number.is_integer() for number in numbers)
        if whole and words is None and self.header[0]:
            self.refuse_repeats(0)
        is_named = (whole and not self.header[0]) or all(number is None for number in numbers)
        return 0 if is_named and len(set(first)) == len(first) else None

    def _has_words(self, position: int) -> bool:
        cells = set(self.cells(position)) - {""}
        words = sum(parse_number(cell) is None and not _DATE.fullmatch(cell) for cell in cells)
        return 2 * words > len(cells)

    def refuse_repeats(self, position: int, share: float = 0.0) -> None:
        """Raises InputError if more than this share of a column's cells repeat earlier ones."""
        firsts: dict[str, int] = {}
        repeats = [
            (line, cells[position])
            for line, cells in self.rows
            if cells[position] and firsts.setdefault(cells[position], line) != line
        ]
        if len(repeats) > share * len(self.rows):
            line, name = repeats[0]
            raise InputError(
                f"line {line}: '{name[:30]}' is listed twice, so the table may have several rows "
                "for an arm. Add those up, so that each arm has one row. If each row is an arm "
                "already, give the rows different names in a column headed `arm`."
            )

    def refuse_summary(self, position: int) -> None:
        """Raises InputError if this column calls the last row a total or an average."""
        line, cells = self.rows[-1]
        name = cells[position]
        if name.casefold() in _SUMMARIES and self.cells(position).count(name) == 1:
            raise InputError(f"line {line}: '{name}' sums up the arms. Delete that line.")

    def labelled(self, values: Floats, labels: int) -> tuple[Floats, tuple[str, ...]]:
        """The values and their arms' names. Numbered arms are put in the order of their numbers."""
        names = self.cells(labels)
        self.refuse_repeats(labels)
        if "" in names:
            raise InputError(f"line {self.rows[names.index('')].line}: the arm has no name.")
        self.refuse_summary(labels)

        numbers = map(parse_number, names)
        whole = [int(number) for number in numbers if number is not None and number.is_integer()]
        if len(set(whole)) < len(names):  # 01 beside 1 makes them names
            return values, tuple(names)
        order = sorted(range(len(whole)), key=whole.__getitem__)
        return values[order], tuple(str(whole[position]) for position in order)

    def _refuse_commented_arms(self, comments: list[Row], rows: list[Row]) -> None:
        """Where the rows start with words, a name such as "# 1 hit" looks like a comment."""

        def shape(row: Row) -> list[bool]:
            return [parse_number(cell) is not None for cell in row.cells]

        usual = shape(rows[0])
        for comment in comments if self._separator != " " else ():
            if any(usual) and shape(comment) == usual:
                raise InputError(
                    f"line {comment.line} may be a comment or an arm. If it is a comment, delete "
                    "it. If it is an arm, put its name in double quotes."
                )


def _fault_of(cell: str) -> str:
    if not cell:
        return "it is empty"
    if parse_number(cell) is None:
        return f"'{cell[:30]}' is not a number"
    mark = "comma" if "," in cell else "point"
    whole = re.sub("[.,]", "", cell)
    decimal = re.sub(r"[.,](\d+)", r".\g<1>0", cell)
    return (
        f"the {mark} in '{cell}' may be for thousands or decimals. For thousands write {whole}, "
        f"and for decimals {decimal}"
    )


def _with_decimal_commas(rows: list[Row], text: str, *, has_header: bool) -> list[Row]:
    """One column with decimal commas is parsed as two, and is joined again here."""
    joined = [Row(line, [",".join(cells)]) for line, cells in rows]
    are_split = all(re.fullmatch(r"-?\d+(,\d+%?)?", row.cells[0]) for row in joined)
    if not (are_split and len(rows) > 1 and re.search(r"^-?\d+,\d+%?$", text, re.MULTILINE)):
        return rows
    if not has_header:
        raise InputError(
            f"line {rows[0].line} may be two columns, or one number with a decimal comma. "
            "Add a header that names each column."
        )
    return joined


def _aligned(above: list[str], rows: list[Row], text: str, *, named: bool) -> list[str]:
    """The columns' names, from the row above the data. They are empty if that is a title."""
    first = rows[0].cells
    if len(first) == 1 and not named:
        return [" ".join(above).strip()]
    if len(above) == len(first) - 1 and f'\n"{first[0]}"' in text:
        return ["", *above]  # R leaves out the corner above its quoted row names
    is_title = sum(map(bool, above)) < 2 and (len(above) < 2 or bool(above[0]))
    return [""] * len(first) if is_title and not named else above


def _require_width(rows: list[Row], header: list[str]) -> None:
    """A row with more entries than the others has split a number or a name."""
    width = len(header)
    if not any(header):
        width = min(max(at for at, cell in enumerate(row.cells, 1) if cell) for row in rows)
    for line, cells in rows:
        if len(cells) > width and any(cells[width:]):
            others = "the header" if any(header) else "some other lines"
            raise InputError(f"line {line} has more entries than {others}. {_SEMICOLONS}")
