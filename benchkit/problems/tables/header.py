"""Finding a table's header: by the names that were asked for, or by where the numbers start."""

import itertools
import re
from collections.abc import Sequence

from benchkit.errors import InputError, suggest
from benchkit.problems.tables.cells import Parsed, Row, parse_number

LABEL_HEADERS = ("vertex", "node", "arm", "id", "name", "label")

_TITLE_ROWS = 100
_MISSING = ("na", "n/a", "#n/a", "null", "none", "nan", "inf", "-inf")
_YEARS = range(1900, 2101)
_FAR_ABOVE = 10


def by_names(parsed: Parsed, names: Sequence[str]) -> Row:
    """The first row that has all the names. NumPy writes its header as a comment."""
    uncommented = [
        Row(line, [first.lstrip("#% "), *rest] if first.lstrip("#% ") else rest)
        for line, (first, *rest) in parsed.comments[:_TITLE_ROWS]
    ]
    rows = parsed.rows[:_TITLE_ROWS] + uncommented
    wanted = {name.strip().casefold() for name in names}

    def found_in(row: Row) -> set[str]:
        return wanted.intersection(map(str.casefold, row.cells))

    if matches := [row for row in rows if found_in(row) == wanted]:
        return next((row for row in matches if _filled(row) > 1), matches[0])  # and not a title

    worded = [row for row in rows[:10] if not _numbers(row)]
    nearest = max(worded or rows, key=lambda row: (len(found_in(row)), _filled(row)), default=None)
    if nearest is None or not (worded or found_in(nearest)):
        raise InputError(f"no row has the name '{names[0][:80]}'. Add a header that has it.")
    name = next(each for each in names if each.strip().casefold() not in found_in(nearest))
    raise InputError(f"unknown column '{name[:80]}'. {suggest(name, filter(None, nearest.cells))}")


def by_position(rows: Sequence[Row]) -> tuple[Row | None, int]:
    """The row above the numbers, which may be a title, and the line on which they start."""
    top = rows[:_TITLE_ROWS]
    start = next((at for at in range(len(top)) if _starts_data(top[at:])), None)
    if start is None:
        raise InputError("it has no numbers. Put each arm's on a line of its own.")

    # An arm whose number is missing or misspelt must not pass for the header.
    while start and _is_faulty_arm(top[start - 1], top[start], has_line_above=start > 1):
        start -= 1
    return top[start - 1] if start else None, top[start].line


def refuse_numbered_header(data: Sequence[Row]) -> None:
    """For a table with no header in words, whose first row may be one in numbers."""
    if len(data) > 1 and _may_name_columns(data[0], data[1:]):
        raise InputError(
            f"line {data[0].line} may be an arm, or pandas' header or another whose names are "
            'numbers. If it is the header, ask for the columns by those names in quotes, as "1". '
            "If it is an arm, add a header above it."
        )


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _numbers(row: Row) -> dict[int, float]:
    """By their columns."""
    parsed = enumerate(map(parse_number, row.cells))
    return {column: number for column, number in parsed if number is not None}


def _starts_data(rows: Sequence[Row]) -> bool:
    """Whether the first of these rows is an arm's, and not a title or a header."""
    first, *rest = rows
    if not _numbers(first) or first.cells[0].casefold() in LABEL_HEADERS:
        return False
    if not first.cells[0] and any(row.cells[0] for row in rest):
        return False  # pandas leaves the corner empty
    if not rest or len(_numbers(first)) == len(first.cells):
        is_counting = first.cells == list(map(str, range(len(first.cells))))  # as pandas names them
        return not (is_counting and rest and all(0 not in _numbers(row) for row in rest))

    # A title may hold a number too, but then it is unlike the rows, or the header comes next.
    below = [row for row in rest if _numbers(row).keys() & _numbers(first).keys()]
    if not below or _numbers(rest[0]):
        return bool(below)
    return _filled(first) == _filled(below[0]) and not _may_name_columns(first, below)


def _is_faulty_arm(row: Row, data: Row, *, has_line_above: bool) -> bool:
    """Whether a row just above the data has no name where the data have a number."""
    if len(row.cells) != len(data.cells) or not row.cells[0] or _numbers(row):
        return False
    cells = [row.cells[column] for column in _numbers(data)]
    nameless = (
        cell.casefold() in _MISSING or cell.endswith("!") or not re.search(r"[^\W\d]|%|#", cell)
        for cell in cells
    )
    return any(nameless) and (has_line_above or all(row.cells))


def _may_name_columns(first: Row, rest: Sequence[Row]) -> bool:
    """Whether its numbers are evenly spaced as ratings are, or are years, or dwarf those below."""
    numbers = _numbers(first)
    values = list(numbers.values())
    steps = {round(b - a, 9) for a, b in itertools.pairwise(values)}
    if len(steps) == 1 and steps != {0} and (len(values) > 2 or steps <= {1, -1}):
        return True

    below = [_numbers(row) for row in rest[:_TITLE_ROWS]]
    for column, value in numbers.items():
        others = [abs(row[column]) for row in below if column in row]
        is_a_year = value in _YEARS and not all(each in _YEARS for each in others)
        dwarfs = value.is_integer() and abs(value) > _FAR_ABOVE * max([1, *others])
        if others and (is_a_year or dwarfs):
            return True

    # pandas heads one unnamed column with 0, and writes every float with a point or an exponent.
    has_floats = all(re.search(r"\d[.e]", row.cells[0]) for row in rest[:_TITLE_ROWS])
    return first.cells == ["0"] and has_floats
