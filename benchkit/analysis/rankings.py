"""The ranking of one setting's entries by one metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.differences import Difference, paired_differences
from benchkit.analysis.statistics import Summary, are_equal
from benchkit.store.records import Measure, Setting


@dataclass(frozen=True)
class Row:
    """An entry's place. A yardstick or a flagged entry has no `rank`.

    `ratio` and the paired `difference` compare it with the best ranked entry.
    """

    cell: CellResult
    summary: Summary | None
    rank: int | None = None
    ratio: float | None = None
    difference: Difference | None = None

    @property
    def leads(self) -> bool:
        """Whether it is the best, or can't be told apart from it."""
        if self.rank is None:
            return False
        return self.rank == 1 or (self.difference is not None and self.difference.tied)


@dataclass(frozen=True)
class Ranking:
    """`rows` are best first. `cells` are all of the setting's, in the suite's order."""

    setting: Setting
    measure: Measure
    rows: Sequence[Row]
    cells: Sequence[CellResult]


def ranks_in(cells: Sequence[CellResult], metric: str) -> dict[CellResult, int | None]:
    """One setting's cells that measured the metric, best first, each with any rank.

    A track says which entries can have a rank. In a suite, all but the yardsticks can.
    """
    measured = [cell for cell in cells if not cell.skipped and metric in cell.measures]
    means = {cell: summary.mean for cell in measured if (summary := cell.summary(metric))}
    higher_first = any(cell.measures[metric].higher_is_better for cell in measured)
    ordered = sorted(means, key=means.__getitem__, reverse=higher_first)

    def is_barred(cell: CellResult) -> bool:
        return not cell.on_track.ranked if cell.on_track else cell.data.record.yardstick

    ranked = [cell for cell in ordered if not (cell.flags or is_barred(cell))]
    ranks = dict(zip(ranked, places([means[cell] for cell in ranked]), strict=True))
    return {cell: ranks.get(cell) for cell in (*ordered, *measured)}


def rank(cells: Sequence[CellResult], metric: str) -> Ranking:
    """`ranks_in`, with each cell compared with the best."""
    ranks = ranks_in(cells, metric)
    measure = next(iter(ranks)).measures[metric]
    means = {cell: summary.mean for cell in ranks if (summary := cell.summary(metric))}
    sound = [cell for cell in means if not cell.flags]

    ratios = {}
    differences = {}
    if best := next((cell for cell in ranks if ranks[cell]), None):
        differences = _differences(sound, best, measure)
        if means[best] > 0 and not are_equal(means[best], 0.0):
            ratios = {cell: means[cell] / means[best] for cell in sound}

    rows = [
        Row(cell, cell.summary(metric), ranks.get(cell), ratios.get(cell), differences.get(cell))
        for cell in ranks
    ]
    return Ranking(cells[0].setting, measure, tuple(rows), tuple(cells))


def places(means: Sequence[float]) -> list[int]:
    """The places of sorted means. Equal ones share a place, as in 1, 1, 3."""
    given: list[int] = []
    for position, mean in enumerate(means):
        shared = given and are_equal(mean, means[given[-1] - 1])
        given.append(given[-1] if shared else position + 1)
    return given


def _differences(
    cells: Sequence[CellResult], best: CellResult, measure: Measure
) -> dict[CellResult, Difference]:
    others = [cell for cell in cells if cell is not best]
    if not others:
        return {}

    values = np.array([cell.values(measure.name) for cell in others])
    differences = paired_differences(
        values, best.values(measure.name), len(cells), binary=measure.binary
    )
    return dict(zip(others, differences, strict=True))
