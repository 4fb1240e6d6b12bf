"""The arms' votes, from a table of counts, of single votes or of an A/B test."""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np

from benchkit import InputError
from benchkit.problems import Floats, Ints, Table, read_columns

Column = str | int

_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class Layout(NamedTuple):
    """The columns that the user named, and what the ratings are worth."""

    columns: tuple[Column, ...] | None
    arm: Column | None
    reward: Column | None
    successes: Column | None
    trials: Column | None
    group: Column | None
    values: tuple[float, ...] | None


class Votes(NamedTuple):
    """Arm a's rewards are `rewards[starts[a]:starts[a + 1]]`, with these `cumulative` chances.

    `groups` has the arms of each test, by its name.
    """

    starts: Ints
    rewards: Floats
    cumulative: Floats
    means: Floats
    names: tuple[str, ...] | None
    groups: list[tuple[str, Ints]]
    lowest: float
    highest: float
    is_binary: bool = False


@functools.lru_cache(maxsize=256)
def read_votes(text: str, layout: Layout) -> Votes:
    """A file's votes. They are cached, so don't change them."""
    votes = _single_votes(text, layout) if layout.reward is not None else _counted(text, layout)
    for name, arms in votes.groups:
        if len(arms) < 2:
            what = f"the test '{name[:30]}' has one arm. Delete its rows"
            raise InputError(f"{what if name else 'it must have at least two arms'}.")
    return votes


def _table(text: str, *columns: Column | None) -> Table:
    named = [each for each in columns if each is not None]
    table = Table(text, named)
    if len(set(map(table.position, named))) < len(named):
        raise InputError("two of the parameters name the same column.")
    return table


def _codes(table: Table, column: Column | None) -> tuple[Ints, list[str]]:
    """Each row's number among the column's distinct cells, and those cells in sorted order."""
    if column is None:
        return np.zeros(len(table.rows), np.int64), [""]

    cells = table.cells(table.position(column))
    names = sorted(set(cells))
    if not names[0]:
        raise InputError(f"line {table.rows[cells.index('')].line}: its {column!r} is empty.")
    table.refuse_summary(table.position(column))
    spellings: dict[str, str] = {}
    for name in names:
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if first != name:
            raise InputError(
                f"line {table.rows[cells.index(name)].line}: '{name[:30]}' may be another spelling "
                f"of '{first[:30]}'. Write them alike, or else give one of them another name."
            )

    number = {name: position for position, name in enumerate(names)}
    return np.fromiter(map(number.__getitem__, cells), np.int64, len(cells)), names


def _grouped(group_of_arm: Ints, names: list[str]) -> list[tuple[str, Ints]]:
    arms = np.argsort(group_of_arm, kind="stable")
    return list(zip(names, np.split(arms, np.bincount(group_of_arm).cumsum()[:-1]), strict=True))


def _arms(table: Table, layout: Layout) -> tuple[Ints, tuple[str, ...], list[tuple[str, Ints]]]:
    """Each row's arm, the arms' names, and the groups. A name is another arm in each group."""
    group, group_names = _codes(table, layout.group)
    arm, names = _codes(table, layout.arm)
    pairs, arm_of_row = np.unique(group * len(names) + arm, return_inverse=True)
    own = tuple(names[each] for each in (pairs % len(names)).tolist())
    return arm_of_row, own, _grouped(pairs // len(names), group_names)


def _single_votes(text: str, layout: Layout) -> Votes:
    assert layout.reward is not None
    table = _table(text, layout.arm, layout.reward, layout.group)
    position = table.position(layout.reward)
    if table.rows[0].cells[position].casefold() in _WORDS:
        for _, cells in table.rows:
            cells[position] = _WORDS.get(cells[position].casefold(), cells[position])

    arm, names, groups = _arms(table, layout)
    ratings, rating = np.unique(table.numbers([position])[:, 0], return_inverse=True)
    if not np.abs(ratings).max() < 1e100:
        raise InputError(f"a reward of {np.abs(ratings).max():g} is too large.")
    if layout.values is not None:
        if len(layout.values) != len(ratings):
            raise InputError(f"there are {len(ratings)} ratings, but {len(layout.values)} values.")
        ratings = np.array(layout.values)

    pairs, counts = np.unique(arm * len(ratings) + rating, return_counts=True)
    owner, rewards = pairs // len(ratings), ratings[pairs % len(ratings)]
    totals = np.bincount(arm)
    cumulative = (counts.cumsum() - (totals.cumsum() - totals)[owner]) / totals[owner]
    means = np.bincount(owner, counts * rewards) / totals
    starts = np.append(0, np.bincount(owner).cumsum())
    span = float(ratings.min()), float(ratings.max())
    is_binary = set(ratings[:3].tolist()) <= {0, 1} and len(ratings) <= 2
    return Votes(starts, rewards, cumulative, means, names, groups, *span, is_binary)


def _counted(text: str, layout: Layout) -> Votes:
    names: tuple[str, ...] | None
    if layout.columns and layout.arm is None and layout.group is None:
        counts, names = read_columns(text, layout.columns)
        groups = [("", np.arange(len(counts)))]
    else:
        counts, names, groups = _counts_by_row(text, layout)

    totals = counts.sum(axis=1)
    faults = {
        "a negative count": counts.min(axis=1) < 0,
        "no votes, so it has no mean. Delete its row": ~((totals > 0) & np.isfinite(totals)),
    }
    for fault, faulty in faults.items():
        for arm in np.flatnonzero(faulty)[:1]:
            raise InputError(f"arm {names[arm][:30] if names else arm + 1} has {fault}.")

    size, width = counts.shape
    values = np.array(layout.values or np.linspace(0, 1, width))
    if len(values) != width:
        raise InputError(f"there are {width} columns, but {len(values)} values.")
    shares = counts / totals[:, None]
    means = np.minimum((shares * values).sum(axis=1), 1.0)
    tables = np.arange(size + 1) * width, np.tile(values, size), shares.cumsum(axis=1).ravel()
    return Votes(*tables, means, names, groups, 0.0, 1.0, not (layout.columns or layout.values))


def _counts_by_row(
    text: str, layout: Layout
) -> tuple[Floats, tuple[str, ...] | None, list[tuple[str, Ints]]]:
    """Rows with one `arm` are added up. Without that column, each row is an arm."""
    columns = layout.columns or (layout.successes or "", layout.trials or "")
    table = _table(text, *columns, layout.arm, layout.group)
    positions = list(map(table.position, columns))
    counts = table.numbers(positions, counts=True)
    for row in np.flatnonzero(counts.min(axis=1) < 0)[:1]:
        raise InputError(f"line {table.rows[row].line} has a negative count.")
    if not layout.columns:
        for row in np.flatnonzero(counts[:, 0] > counts[:, 1])[:1]:
            raise InputError(f"line {table.rows[row].line} has more successes than trials.")
        for row in np.flatnonzero((counts % 1).any(axis=1))[:1]:
            raise InputError(f"line {table.rows[row].line}: successes and trials are whole counts.")
        counts = np.column_stack([counts[:, 1] - counts[:, 0], counts[:, 0]])

    if layout.arm is not None:
        arm, names, groups = _arms(table, layout)
        return np.column_stack([np.bincount(arm, each) for each in counts.T]), names, groups
    if layout.group is not None:
        return counts, None, _grouped(*_codes(table, layout.group))

    everything = [("", np.arange(len(counts)))]
    if (labels := table.label_column(positions)) is None:
        return counts, None, everything
    return (*table.labelled(counts, labels), everything)
