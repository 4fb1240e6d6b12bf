"""Picks each tuned policy's best parameters, on seeds that no table reports on."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchkit.analysis.cell_results import CellResult
from benchkit.planning.work import Candidate, Plan, Work
from benchkit.running.session import Session
from benchkit.store.database import Store
from benchkit.store.records import key_of


class Tuning(NamedTuple):
    """How many `runs` each trial has. With a `floor`, a policy gets one value for all settings.

    With `final_runs`, the better half of the grid goes on to more runs, and so on until two
    finalists have played that many. The default is never dropped.
    """

    runs: Callable[[Work], int]
    floor: float | None = None
    final_runs: Callable[[Work], int] | None = None

    def stages(self, work: Work) -> list[tuple[int, int]]:
        """The number of points and of runs in each. The runs grow by a constant factor."""
        sizes = [len(work.candidates)]
        if self.final_runs is None:
            return [(sizes[0], self.runs(work))]
        while sizes[-1] > 2:
            sizes.append(math.ceil(sizes[-1] / 2))
        last = max(self.runs(work), self.final_runs(work))
        step = (self.runs(work) / last) ** (1 / max(1, len(sizes) - 1))
        return [(size, round(last * step**left)) for left, size in enumerate(sizes[::-1])][::-1]

    def likely_trials(self, work: Work) -> list[tuple[Candidate, int]]:
        """As much as tuning will play, were the first points to last longest."""
        if len(work.candidates) < 2:
            return []
        runs = {at: runs for size, runs in self.stages(work) for at in range(size)}
        return [(trial_of(work.candidates[at]), count) for at, count in runs.items()]


class _Trial(NamedTuple):
    """How one point of a grid did. Lower is better, and the grid's order breaks no tie."""

    failed_settings: int
    unranked_settings: int
    loss: float
    tie_break: str


def trial_of(candidate: Candidate) -> Candidate:
    """The same cell on tuning's own seeds."""
    return candidate.reseeded(candidate.cell.seed, tuning=True)


def tune(plan: Plan, tuning: Tuning, session: Session) -> Plan:
    """The plan with one candidate for each entry, and each entry told which."""
    groups = [[work] for work in plan.work]
    if tuning.floor is not None:
        groups = list(filter(None, map(plan.work_of, range(len(plan.variants)))))

    contests = [_Contest(group, plan, tuning) for group in groups]
    while playing := [contest for contest in contests if len(contest.left) > 1]:
        session.evaluate([trial for contest in playing for trial in contest.trials()], "tuning")
        for contest in playing:
            contest.judge(session.store)
    return plan.with_work([work for contest in contests for work in contest.settled()])


class _Contest:
    """The points of one grid, of which those that are `left` play the next stage."""

    def __init__(self, group: Sequence[Work], plan: Plan, tuning: Tuning) -> None:
        self._group = group
        self._plan = plan
        self._floor = tuning.floor
        self._choices = plan.variants[group[0].position.entry].choices
        self._grid = [candidate.tuned for candidate in group[0].candidates]
        self._stages = [tuning.stages(work) for work in group]  # those still to play
        self._notes: list[str] = []
        self.left = list(range(len(self._grid)))

    def trials(self) -> list[tuple[Candidate, int]]:
        return [
            (trial_of(work.candidates[point]), stages[0][1])
            for work, stages in zip(self._group, self._stages, strict=True)
            for point in self.left
        ]

    def judge(self, store: Store) -> None:
        cells = {point: self._cells(point, store) for point in self.left}
        ranked = sorted(cells, key=lambda at: _trial(cells[at], self._grid[at], self._floor))
        self._notes = self._notes or _failures([cell for own in cells.values() for cell in own])

        self._stages = [stages[1:] for stages in self._stages]
        if self._stages[0]:
            ranked.sort(key=lambda point: not self._choices[point].is_default)
            self.left = ranked[: self._stages[0][0][0]]
        else:
            self.left = ranked[:1]
            self._notes += _edges(self._grid, ranked[0])

    def _cells(self, point: int, store: Store) -> list[CellResult]:
        return [
            self._plan.read(work, trial_of(work.candidates[point]), store, stages[0][1])
            for work, stages in zip(self._group, self._stages, strict=True)
        ]

    def settled(self) -> Iterator[Work]:
        note = " ".join(self._notes) or None
        for work in self._group:
            chosen = work.candidates[self.left[0]]
            yield Work(work.position, chosen.row(work.entry).but(tuning_note=note), [chosen])


def _trial(cells: Sequence[CellResult], point: object, floor: float | None) -> _Trial:
    """By the first metric's mean, or with a floor by the geometric mean over the settings."""
    sound = [cell for cell in cells if not (cell.skipped or cell.failed)]
    loss = 0.0
    for cell in sound:
        measure = cell.entry.measures[0]
        mean = float(cell.values(measure.name).mean())
        size = mean if floor is None else math.log(max(mean, floor))
        loss += -size if measure.higher_is_better else size

    unranked = sum(bool(cell.flags) for cell in sound)
    return _Trial(len(cells) - len(sound), unranked, loss, key_of(point))


def _failures(cells: Sequence[CellResult]) -> list[str]:
    causes = [cause for cell in cells if cell.failed for cause in cell.data.failures.values()]
    return [f"a tuning run failed, which ruled its value out: {cause}" for cause in causes[:1]]


def _edges(grid: Sequence[dict[str, object]], best: int) -> Iterator[str]:
    """A line for each tuned number that is the least or the greatest of three or more."""
    for name, chosen in grid[best].items():
        values = {each for point in grid if isinstance(each := point[name], numbers.Real)}
        if len(values) >= 3 and chosen in (min(values), max(values)):
            yield (
                f"tuning chose {name}={chosen:g}, at the edge of its grid. "
                "A value beyond it may do better."
            )
