"""Seeing that stored runs of outside code still come out the same, before they are reused.

A run's key covers its code, parameters and data files. It can't cover what a class finds by itself,
such as a file that it opens or an environment variable.
"""

from collections.abc import Sequence

import numpy as np

from benchkit.engine.cell import RunResult
from benchkit.errors import InputError
from benchkit.planning.work import Candidate
from benchkit.running.execution import Executor
from benchkit.store.database import Store, StoredRun
from benchkit.store.merge import same_curve, same_value
from benchkit.store.records import CellRecord
from benchkit.workers.batches import Job

_COARSE_RUNS = 30  # of a metric with few values, such as `error`, where one run shows little


def drop_stale_runs(
    wanted: Sequence[tuple[Candidate, Sequence[int]]], store: Store, executor: Executor
) -> None:
    """If one run has changed, the store forgets what that code played in all these settings."""
    jobs = {}
    for candidate, runs in wanted:
        key = store, candidate.record.key, *candidate.metric_keys
        if runs and candidate.cell.outsiders and key not in executor.found_fresh:
            executor.found_fresh.add(key)
            if sample := _sample(candidate, max(runs) + 1, store):
                jobs[Job(candidate.cell, sample)] = candidate

    stale = set()
    for job, result in list(executor.results(list(jobs))) if jobs else ():
        candidate = jobs[job]
        if result.error is not None:
            raise InputError(
                f"a stored run can't be played again, so none is reused: {result.error}"
            )
        stored = store.stored_run(candidate.record.key, candidate.metric_keys, result.run)
        if not _agrees(stored, result, candidate):
            stale.add(_code_of(candidate))

    if stale:
        spoilt = {_played(each.record) for each, _ in wanted if _code_of(each) in stale}
        store.forget([cell.key for cell in store.cells() if _played(cell) in spoilt])


def _sample(candidate: Candidate, runs: int, store: Store) -> list[int]:
    if not store.has_runs(candidate.record.key):
        return []
    data = store.load(candidate.record.key, candidate.metric_keys, runs)
    done = np.flatnonzero(data.done)[:_COARSE_RUNS]
    distinct = max(len(set(values[done])) for values in data.values.values())
    return list(map(int, done[:1] if distinct > max(2, len(done) // 2) else done))


def _agrees(stored: StoredRun, again: RunResult, candidate: Candidate) -> bool:
    keys = candidate.metric_keys
    curves = zip(map((stored.curves or {}).get, keys), again.curves, strict=True)
    return (
        stored.rounds == again.rounds
        and all(map(same_value, map(stored.values.__getitem__, keys), again.values))
        and all(same_curve(old, new) for old, new in curves if old and new)
    )


def _code_of(candidate: Candidate) -> tuple[str, ...]:
    return tuple(each.code.digest for each in candidate.cell.outsiders)


def _played(cell: CellRecord) -> tuple[str, ...]:
    """What a cell plays, on whichever seeds."""
    return cell.environment.key, cell.policy.key, cell.stopping.key
