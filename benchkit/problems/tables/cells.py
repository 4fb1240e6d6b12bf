"""The cells of a table, with any common separator, and with comments between its rows."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from benchkit.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_COMMENT = re.compile(r" *(#+( |$)|%+( |$)|sep=.$)")
_SAMPLED_ROWS = 1000


class Row(NamedTuple):
    """The line of its file on which a row starts, and its cells without the spaces round them."""

    line: int
    cells: list[str]


class Parsed(NamedTuple):
    """A file's rows that aren't empty, and its comments, which are split into cells too."""

    rows: list[Row]
    comments: list[Row]
    separator: str


def parse_number(cell: str) -> float | None:
    """A cell's number, which may have a decimal comma or a percent sign. None if it is text."""
    digits = cell.removesuffix("%").strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(digits):
        return None
    return float(digits) / 100 if cell.endswith("%") else float(digits)


def read_rows(text: str) -> list[Row]:
    """A table's rows, without comments or empty rows.

    The separator is a tab, semicolon, bar or comma if that splits most rows, and otherwise spaces.
    """
    return parse(text).rows


def parse(text: str) -> Parsed:
    """The rows and the comments. Raises InputError if a quote is left open."""
    separator = _separator(text)
    parsed = Parsed([], [], separator)
    for row, lines, is_comment in _records(text, separator):
        if len(lines) > 1:
            _require_closed_quotes(row.line, lines, separator)
        (parsed.comments if is_comment else parsed.rows).append(row)
    return parsed


def _records(text: str, separator: str) -> Iterator[tuple[Row, list[str], bool]]:
    """Each row that isn't empty, with its lines and whether it is a comment.

    A comment can start only where a row could, and so never inside a quoted cell.
    """
    lines: list[str] = []  # of the row that is being read
    has_marks = any(mark in text for mark in ("#", "%", "sep="))  # most large files have none

    def feed() -> Iterator[str]:
        for line in io.StringIO(text):
            is_comment = has_marks and not lines and _COMMENT.match(line)
            lines.append(line)
            yield line.replace('"', "") if is_comment else line

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            row = Row(reader.line_num + 1 - len(lines), list(map(str.strip, cells)))
            if any(row.cells) and not has_marks:
                yield row, lines, False
            elif any(row.cells):
                # A spreadsheet quotes a comment that holds its separator.
                is_quoted_comment = not any(row.cells[1:]) and _COMMENT.match(row.cells[0])
                yield row, lines, bool(is_quoted_comment or _COMMENT.match(lines[0]))
            lines.clear()
    except csv.Error as error:
        raise InputError(f"line {reader.line_num + 1 - len(lines)}: {error}.") from None


def _require_closed_quotes(line: int, lines: list[str], separator: str) -> None:
    """An open quote would swallow the rows below it."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(
            f"line {line}: a cell starts with a double quote that is never closed. Close it, or "
            "delete it."
        ) from None


def _separator(text: str) -> str:
    """Of the marks that split most rows, the one that yields the most numbers."""
    numbers = {}
    for mark in "\t;|,":  # commas come last, as they may be decimal commas
        records = itertools.islice(_records(text, mark), _SAMPLED_ROWS)
        try:
            rows = [row.cells for row, _, is_comment in records if not is_comment]
        except InputError:
            rows = [line.split(mark) for line in text.split("\n", _SAMPLED_ROWS)[:-1]]

        with_digits = [cells for cells in rows if re.search(r"\d", "".join(cells))]
        if len(with_digits) > 1:
            rows = with_digits  # titles have no say
        if 2 * sum(len(cells) > 1 for cells in rows) > len(rows):
            numbers[mark] = sum(_whole_numbers_in(cells, mark) for cells in rows)
    return max(numbers, key=numbers.__getitem__, default=" ")


def _whole_numbers_in(cells: list[str], mark: str) -> int:
    """Split at its commas, the row 1,5;2,5 has numbers at its ends that aren't whole cells."""
    if mark == "," and any(re.search(r"\d[;|\t]\s*-?\d", cell) for cell in cells):
        return 0
    return sum(parse_number(cell) is not None for cell in cells[:50])


def without_empty_columns(rows: list[Row]) -> list[Row]:
    """The rows, padded to one length, with only the columns that hold something."""
    if len({len(row.cells) for row in rows}) == 1 and all(rows[-1].cells):
        return rows

    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    filled = sum(len(row.cells) for row in rows)
    if len(used) * len(rows) > 10 * filled + 10_000:  # padding would take far more than the file
        longest = max(rows, key=lambda row: len(row.cells))
        raise InputError(f"line {longest.line} has far more entries than the other lines.")
    return [
        Row(line, [cells[column] if column < len(cells) else "" for column in used])
        for line, cells in rows
    ]
