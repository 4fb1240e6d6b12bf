"""Playing runs, and writing them to a store as they finish."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence

from benchkit.engine.cell import Culprit, RunResult
from benchkit.engine.generators import callers_globals
from benchkit.planning.work import Candidate
from benchkit.running.execution import Executor
from benchkit.store.database import Finished, Store
from benchkit.store.recorder import Recorder
from benchkit.workers.batches import Job


def register(candidates: Sequence[Candidate], store: Store) -> None:
    """Describes the cells in the store, so that a suite can name them before they have runs."""
    cells = (candidate.record for candidate in candidates)
    metrics = (metric for candidate in candidates for metric in candidate.metrics)
    store.register(cells, metrics)


def play(
    wanted: Sequence[tuple[Candidate, Sequence[int]]],
    store: Store,
    executor: Executor,
    title: str,
    *,
    replace: bool = False,
) -> int:
    """Returns how many runs were computed. With `replace`, a failure removes older numbers."""
    jobs = {Job(candidate.cell, runs): candidate for candidate, runs in wanted if runs}
    if not jobs:
        return 0

    faults: dict[tuple[Job, tuple[Culprit, ...]], RunResult] = {}
    computed = 0
    try:
        with (
            callers_globals(),
            Recorder(store, replace=replace, eager=executor.plays_here) as recorder,
            _progress_bar(title, sum(len(job.runs) for job in jobs)) as advance,
            contextlib.closing(executor.results(list(jobs))) as results,
        ):
            keys = {job: (each.record.key, each.metric_keys) for job, each in jobs.items()}
            for job, result in results:
                recorder.add(Finished(*keys[job], result))
                advance()
                computed += not result.refused
                if result.culprits:
                    faults.setdefault((job, result.culprits), result)
    finally:
        _fail_spoilt_runs(faults, jobs, store)
    return computed


def _fail_spoilt_runs(
    faults: Mapping[tuple[Job, tuple[Culprit, ...]], RunResult],
    jobs: Mapping[Job, Candidate],
    store: Store,
) -> None:
    """A replay shows a fault in one run, and the others that its culprits played are no better."""
    causes: dict[frozenset[str], RunResult] = {}
    for (job, culprits), fault in faults.items():
        causes.setdefault(_marks(jobs[job], culprits), fault)

    for job, candidate in jobs.items():
        for marks, fault in causes.items():
            if marks <= _marks(candidate):
                keys = candidate.record.key, candidate.metric_keys
                failed = [Finished(*keys, dataclasses.replace(fault, run=run)) for run in job.runs]
                store.add(failed, replace=True)
                break


def _marks(candidate: Candidate, culprits: Sequence[Culprit] = ()) -> frozenset[str]:
    """The digests of the cell's classes and the keys of its components, or just the culprits'."""
    cell = candidate.record
    records = (cell.environment, cell.policy, cell.stopping, *candidate.metrics)
    marks = set()
    for component, record in zip(candidate.cell.components, records, strict=True):
        for any_parameters, mark in ((True, record.code), (False, record.key)):
            if not culprits or Culprit(component.id, any_parameters) in culprits:
                marks.add(mark)
    return frozenset(marks)


@contextlib.contextmanager
def _progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each run. The bar shows only on a terminal."""
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda: None
        return

    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)
