"""The one way to get results: reuse the runs that a store has, and play those that it lacks."""

import functools
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from benchkit.errors import InputError
from benchkit.loading.registry import Registry
from benchkit.planning.work import Candidate
from benchkit.running.execution import Executor
from benchkit.running.playing import play, register
from benchkit.running.replaying import Claim, replay
from benchkit.store.database import CellData, Store
from benchkit.store.records import CellRecord

Say = Callable[[str], None]  # tells the user of progress

_COARSE_RUNS = 30  # to play again of a metric with few values, such as `error`


class Session:
    """One command's plugins, workers and store. It counts the runs `reused` and `computed`.

    With no `path` the store is temporary. With `force`, stored runs are played again.
    """

    def __init__(
        self,
        registry: Registry,
        executor: Executor,
        path: str | PathLike[str] | None = None,
        force: bool = False,
    ) -> None:
        self.registry = registry
        self.executor = executor
        self.path = Path(path) if path else None
        self.force = force
        self.reused = 0
        self.computed = 0
        self._seen_to: dict[tuple[str, ...], int] = {}  # how many runs, by the cell's keys

    @functools.cached_property
    def store(self) -> Store:
        """It is made on first use, so that bad input leaves no file."""
        return Store(self.path, create=True)

    def evaluate(self, wanted: Iterable[tuple[Candidate, int]], title: str = "runs") -> None:
        """Sees to it that the store has so many runs of each candidate, or their failures.

        No run is played or counted twice. `title` is for the progress bar.
        """
        wanted = list(wanted)
        register([candidate for candidate, _ in wanted], self.store)
        self._drop_stale_runs(wanted)

        missing = []
        for candidate, runs in wanted:
            new = range(self._seen_to.get(candidate.keys, 0), runs)
            self._seen_to[candidate.keys] = max(new.start, runs)
            missing.append((candidate, self.to_play(candidate, new)))
            self.reused += len(new) - len(missing[-1][1])
        self.computed += play(missing, self.store, self.executor, title, replace=self.force)

    def to_play(self, candidate: Candidate, runs: range) -> Sequence[int]:
        """Those of the runs that can't be reused."""
        if self.force or not self.store.has_runs(candidate.record.key):
            return runs
        done = candidate.runs_in(self.store, runs.stop).done.tolist()
        return [run for run in runs if not done[run]]

    def _drop_stale_runs(self, wanted: Sequence[tuple[Candidate, int]]) -> None:
        """A run's key can't cover what outside code finds by itself, such as a file that it opens.

        So a stored run is played again. If it has changed, so may all that this code played.
        """
        claims = []
        for candidate, runs in wanted:
            is_new = candidate.cell.outsiders and candidate.keys not in self._seen_to
            if is_new and self.store.has_runs(candidate.record.key):
                sample = _sample(candidate.runs_in(self.store, max(runs, _COARSE_RUNS)))
                claims.append(Claim.of_store(candidate, sample, self.store))

        mismatches = replay(claims, self.executor) if claims else []
        for error in filter(None, (each.again.error for each in mismatches)):
            raise InputError(f"a stored run can't be played again, so none is reused: {error}")
        if stale := {_code_of(each.candidate) for each in mismatches}:
            spoilt = {_played(each.record) for each, _ in wanted if _code_of(each) in stale}
            cells = {cell.key for cell in self.store.cells() if _played(cell) in spoilt}
            self.store.forget(sorted(cells))
            self._seen_to = {key: n for key, n in self._seen_to.items() if key[0] not in cells}


def _sample(data: CellData) -> list[int]:
    done = np.flatnonzero(data.done)[:_COARSE_RUNS]
    distinct = max(len(set(values[done])) for values in data.values.values())
    return list(map(int, done[:1] if distinct > max(2, len(done) // 2) else done))


def _code_of(candidate: Candidate) -> tuple[str, ...]:
    return tuple(each.code.digest for each in candidate.cell.outsiders)


def _played(cell: CellRecord) -> tuple[str, ...]:
    """What a cell plays, on whichever seeds."""
    return cell.environment.key, cell.policy.key, cell.stopping.key
