"""The one way to get results: reuse the runs that a store has, and play those that it lacks."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchkit.errors import InputError
from benchkit.planning.work import Candidate
from benchkit.running.execution import Executor
from benchkit.running.playing import play, register
from benchkit.running.replaying import Claim, replay
from benchkit.store.database import Store
from benchkit.store.records import CellRecord

_COARSE_RUNS = 30  # to play again of a metric with few values, such as `error`


@dataclass(frozen=True)
class Counts:
    """How many runs were found in the store, and how many were played."""

    reused: int = 0
    computed: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.reused + other.reused, self.computed + other.computed)


def evaluate(
    wanted: Sequence[tuple[Candidate, int | Sequence[int]]],
    store: Store,
    executor: Executor,
    *,
    force: bool = False,
    title: str = "runs",
) -> Counts:
    """Sees to it that the store has these runs of each candidate, or their failures.

    Each comes with how many runs it gets, or which ones. With `force`, stored runs are played
    again. `title` is for the progress bar.
    """
    # Two entries with the same numbers share runs.
    distinct = {
        (each.record.key, *each.metric_keys): (each, range(runs) if isinstance(runs, int) else runs)
        for each, runs in wanted
        if runs
    }
    asked = list(distinct.values())
    register([candidate for candidate, _ in asked], store)
    _drop_stale_runs(asked, store, executor)

    missing = [(each, runs if force else _missing(each, runs, store)) for each, runs in asked]
    reused = sum(len(runs) for _, runs in asked) - sum(len(runs) for _, runs in missing)
    return Counts(reused, play(missing, store, executor, title, replace=force))


def _missing(candidate: Candidate, wanted: Sequence[int], store: Store) -> Sequence[int]:
    if not store.has_runs(candidate.record.key):
        return wanted
    done = store.load(candidate.record.key, candidate.metric_keys, max(wanted) + 1).done.tolist()
    return [run for run in wanted if not done[run]]


def _drop_stale_runs(
    asked: Sequence[tuple[Candidate, Sequence[int]]], store: Store, executor: Executor
) -> None:
    """A run's key can't cover what outside code finds by itself, such as a file that it opens.

    So a stored run is played again. If it has changed, so may all that this code played.
    """
    claims = []
    for candidate, runs in asked:
        keys = candidate.record.key, candidate.metric_keys
        if candidate.cell.outsiders and repr((store.path, keys)) not in executor.checked:
            executor.checked.add(repr((store.path, keys)))
            if sample := _sample(candidate, max(runs) + 1, store):
                claims.append(Claim(candidate, sample, functools.partial(store.stored_run, *keys)))

    mismatches = replay(claims, executor) if claims else []
    for error in filter(None, (each.again.error for each in mismatches)):
        raise InputError(f"a stored run can't be played again, so none is reused: {error}")
    if stale := {_code_of(each.candidate) for each in mismatches}:
        spoilt = {_played(each.record) for each, _ in asked if _code_of(each) in stale}
        store.forget([cell.key for cell in store.cells() if _played(cell) in spoilt])


def _sample(candidate: Candidate, runs: int, store: Store) -> list[int]:
    if not store.has_runs(candidate.record.key):
        return []
    data = store.load(candidate.record.key, candidate.metric_keys, runs)
    done = np.flatnonzero(data.done)[:_COARSE_RUNS]
    distinct = max(len(set(values[done])) for values in data.values.values())
    return list(map(int, done[:1] if distinct > max(2, len(done) // 2) else done))


def _code_of(candidate: Candidate) -> tuple[str, ...]:
    return tuple(each.code.digest for each in candidate.cell.outsiders)


def _played(cell: CellRecord) -> tuple[str, ...]:
    """What a cell plays, on whichever seeds."""
    return cell.environment.key, cell.policy.key, cell.stopping.key
