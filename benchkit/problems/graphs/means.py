"""Where the arms' means come from: a list, a rule that draws them, or a column of a CSV file."""

import functools
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Interval

from benchkit.errors import InputError, located
from benchkit.files import read_text
from benchkit.problems.families import FamilyName
from benchkit.problems.graphs.characteristic import check_means
from benchkit.problems.tables.cells import parse_number
from benchkit.problems.tables.header import LABEL_HEADERS
from benchkit.problems.tables.table import Table
from benchkit.protocols import Floats

MeansSource = list[float] | Literal["uniform", "spaced"] | Path
Probability = Annotated[float, Interval(ge=0, le=1)]

_DEFAULT_RANGE = (0.1, 0.9)
_MEAN_HEADERS = ("mean", "means")


class Means(NamedTuple):
    """The arms' means, and their names if a file gives them."""

    values: Floats
    names: tuple[str, ...] | None = None


def choose_means(
    source: MeansSource,
    size: int,
    rng: np.random.Generator,
    family: FamilyName,
    *,
    column: str | int | None = None,
    mean_range: tuple[float, float] = _DEFAULT_RANGE,
    min_gap: float = 0.0,
    vertices: tuple[str, ...] = (),
) -> Means:
    """The means that an environment's parameters ask for. A list or a file has its own size.

    "uniform" draws `size` means from `mean_range`, and "spaced" spaces them evenly over it. The
    best leads the rest by at least `min_gap`. A file's `column` is a name, or a number from 1.
    If one of its columns holds the names of a graph's `vertices`, that one names the means.
    """
    if column is not None and not isinstance(source, Path):
        raise InputError("`column` names a column of a file, so give the file's path as `means`.")
    if isinstance(source, str):
        return Means(_generated(source, size, rng, family, mean_range, min_gap))

    if tuple(mean_range) != _DEFAULT_RANGE or min_gap:
        raise InputError('`mean_range` and `min_gap` apply only to means="uniform" or "spaced".')
    if not isinstance(source, Path):
        return Means(np.array(source, float))
    text = read_text(source)
    with located(source.name):
        return _read(text, column, vertices)


def _generated(
    rule: str,
    size: int,
    rng: np.random.Generator,
    family: FamilyName,
    mean_range: tuple[float, float],
    min_gap: float,
) -> Floats:
    low, high = mean_range
    top = _top_of_the_rest(low, high, min_gap, family)
    means = rng.uniform(low, top, size) if rule == "uniform" else _spaced(low, top, size).copy()
    if min_gap:
        best = means.argmax()
        means[best] = min(high, means[best] + min_gap)
    return means


_spaced = functools.lru_cache(maxsize=2)(np.linspace)


@functools.lru_cache(maxsize=8)
def _top_of_the_rest(low: float, high: float, min_gap: float, family: FamilyName) -> float:
    try:
        check_means([low, high], family, 1.0)
    except InputError:
        raise InputError(f"mean_range is [{low}, {high}], which no {family} means fill.") from None
    if not low < high:
        raise InputError(f"mean_range is [{low}, {high}], but its first end must be the lower.")
    if not 0 <= min_gap <= high - low:
        raise InputError(f"min_gap is {min_gap}, but it must be from 0 to {high - low:g}.")
    return max(low, high - min_gap)


@functools.lru_cache(maxsize=8)
def _read(text: str, column: str | int | None, vertices: tuple[str, ...]) -> Means:
    table = Table(text, () if column is None else (column,))
    if len(table.rows) == 1 and column is None:  # the means are side by side
        filled = [position for position, cell in enumerate(table.rows[0].cells) if cell]
        return Means(table.numbers(filled)[0])

    chosen = _mean_column(table) if column is None else table.position(column)
    values = table.numbers([chosen])[:, 0]
    labels = _vertex_column(table, vertices)
    if labels is None:
        labels = table.label_column([chosen])
    return Means(values) if labels is None else Means(*table.labelled(values, labels))


@functools.lru_cache(maxsize=4)
def read_columns(text: str, columns: tuple[str | int, ...]) -> Means:
    """The counts in these `columns` of a file's `text`, with a row for each arm."""
    table = Table(text, columns)
    chosen = list(map(table.position, columns))
    if len(set(chosen)) < len(chosen):
        raise InputError("`columns` names a column twice.")

    counts = table.numbers(chosen, counts=True)
    labels = table.label_column(chosen)
    return Means(counts) if labels is None else Means(*table.labelled(counts, labels))


def _mean_column(table: Table) -> int:
    """The one headed `mean`, or else the only one with numbers that doesn't name the arms."""
    if named := [name for name in table.header if name.casefold() in _MEAN_HEADERS]:
        return table.position(named[0])

    columns = range(len(table.header))
    numeric = [at for at in columns if 2 * sum(map(_is_number, table.cells(at))) >= len(table.rows)]
    if len(numeric) > 1:
        labels = table.label_column(numeric[-1:])
        numeric = [position for position in numeric if position != labels]
    if len(numeric) != 1:
        options = ", ".join(table.header[at] or str(at + 1) for at in numeric[:30])
        raise InputError(f"say which column holds the means, with `column`: {options or 'none'}.")
    return numeric[0]


def _is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _vertex_column(table: Table, vertices: tuple[str, ...]) -> int | None:
    """The column with the most names of vertices, if any has one."""
    names = {name.casefold() for name in vertices if not _is_number(name)}
    columns = range(len(table.header) if names else 0)
    found = [len(names.intersection(map(str.casefold, table.cells(at)))) for at in columns]
    if not any(found):
        return None
    best = [position for position in columns if found[position] == max(found)]
    return next((at for at in best if table.header[at].casefold() in LABEL_HEADERS), best[0])
