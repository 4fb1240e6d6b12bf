"""Playing runs on this machine: in this process, or among worker processes."""

import os
import queue
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from benchkit.engine.cell import RunResult
from benchkit.workers.batches import Batch, Batches, Job, Played
from benchkit.workers.worker import Worker

_POLL_SECONDS = 0.02
_EARLY_WORKERS = 4


def cores() -> int:
    """How many this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Here:
    """Plays jobs in this process, and in order. Like a worker, it keeps what it has compiled."""

    def __init__(self) -> None:
        from benchkit.engine.jit import Linker
        from benchkit.engine.replay import Allowance

        self._linker = Linker()
        self._allowance = Allowance()
        self._witness = Worker()  # started only for code that may use sets

    def results(self, jobs: Sequence[Job]) -> Played:
        """Each run's result."""
        from benchkit.engine.replay import Replayer, fault_of
        from benchkit.engine.run import Runner
        from benchkit.workers import set_order

        for job in jobs:
            replayer = Replayer(Runner(job.cell, self._linker), self._allowance)
            firsts: list[RunResult] = []
            for run in job.runs:
                result = replayer.attempt(run)
                firsts += [result] if len(firsts) < set_order.RUNS else []
                yield job, result

            suspects = set_order.set_users(job.cell)
            if suspects and set_order.differs_in(self._witness, job.cell, firsts):
                yield job, replace(fault_of(suspects, set_order.CAUSE, code=True), run=job.runs[0])

    def close(self) -> None:
        """Ends the worker that it may have compared with."""
        self._witness.close()


class Pool:
    """Worker processes, which start when they are first given runs and last until `close`."""

    def __init__(self, size: int, timeout: float | None) -> None:
        self._workers = [Worker() for _ in range(size)]
        self._timeout = timeout

    def start_early(self) -> None:
        """Starts a few workers on spare cores. All may yet turn out to be in the store."""
        for worker in self._workers[: min(cores() - 1, _EARLY_WORKERS)]:
            worker.start_early()

    def results(self, jobs: Sequence[Job]) -> Played:
        """Each run's result. If this ends early, close the pool to stop the workers."""
        shift = _Shift(Batches(jobs, self._timeout))
        workers = self._workers[: sum(len(job.runs) for job in jobs)]
        try:
            for worker in workers:
                threading.Thread(target=shift.supervise, args=(worker,), daemon=True).start()
            yield from shift.results()
        finally:
            shift.stop()

    def close(self) -> None:
        """Ends every process."""
        for worker in self._workers:
            worker.close()


class _Shift:
    """What the workers' threads share while they play some jobs."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self._changed = threading.Condition()
        self._stopped = False
        self._inbox: queue.SimpleQueue[tuple[Job, RunResult] | Exception] = queue.SimpleQueue()

    def supervise(self, worker: Worker) -> None:
        """Keeps one worker busy until all is played. It is a thread's main function."""
        try:
            while batch := self._next_batch():
                self._play(worker, batch)
        except Exception as error:
            self._inbox.put(error)

    def results(self) -> Played:
        """What the threads gather. Waking for each result would take time from the workers."""
        finished = False
        while not finished:
            time.sleep(_POLL_SECONDS)
            with self._changed:
                finished = self._batches.all_played

            for _ in range(self._inbox.qsize()):
                message = self._inbox.get()
                if isinstance(message, Exception):
                    raise message
                yield message

    def stop(self) -> None:
        """No more batches are dealt."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _next_batch(self) -> Batch | None:
        with self._changed:
            while not self._stopped and not self._batches.all_played:
                if batch := self._batches.take():
                    return batch
                self._changed.wait()  # another worker may hand runs back
            return None

    def _play(self, worker: Worker, batch: Batch) -> None:
        report = worker.play(batch.task, lambda result: self._inbox.put((batch.job, result)))
        with self._changed:
            self._batches.finish(batch, report)
            self._changed.notify_all()
