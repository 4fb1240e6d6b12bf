"""Where runs are played: in this process, in worker processes, or on a Dask cluster."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from benchkit import limits
from benchkit.errors import InputError, located
from benchkit.loading import bundle, patience
from benchkit.workers import pool
from benchkit.workers.batches import Job, Played
from benchkit.workers.cluster import Cluster

# Planning builds each environment once. One that is merely slow should fail its runs and not the
# whole command, so only one that takes this much longer than the timeout is taken to have hung.
PLANNING_GRACE_SECONDS = 10


class Executor:
    """Plays jobs where the options say.

    Use it in a `with` block round the whole of a command. Workers then start while the command is
    still planning, and serve all its calls, and `timeout` also stops a set-up that hangs in
    planning. Outside a block, each call has workers of its own.
    """

    def __init__(
        self, jobs: int | None = None, scheduler: Any = None, timeout: float | None = None
    ) -> None:
        self.jobs: int | None = _checked("jobs", jobs, int, 1, limits.JOBS)
        self.timeout: float | None = _checked("timeout", timeout, float, 0.001, 1e6)
        if not (scheduler is None or isinstance(scheduler, str) or hasattr(scheduler, "submit")):
            raise InputError("scheduler: give a Dask scheduler's address or a distributed.Client.")
        self.scheduler = scheduler

        self._workers: pool.Here | pool.Pool | Cluster | None = None
        self._depth = 0

    @property
    def plays_here(self) -> bool:
        """Whether runs are played in this process. Only another process can be timed out."""
        return self.scheduler is None and self.jobs == 1 and self.timeout is None

    @property
    def cores(self) -> int:
        """How many runs are played at once. A cluster is taken to have this machine's cores."""
        return min(self.jobs or pool.cores(), pool.cores())

    def __enter__(self) -> Self:
        if self._depth == 0:
            bundle.forget_imports()
            if not self.plays_here and isinstance(workers := self._open(), pool.Pool):
                workers.start_early()
            if self.timeout is not None:
                self._unlimited = patience.limit.set(self.timeout + PLANNING_GRACE_SECONDS)
        self._depth += 1
        return self

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            if self.timeout is not None:
                patience.limit.reset(self._unlimited)
            self._close()

    def results(self, jobs: Sequence[Job]) -> Played:
        """Each run's result, as it finishes. Close the generator to stop early."""
        finished = False
        try:
            yield from self._open().results(jobs)
            finished = True
        finally:
            if not finished or self._depth == 0:
                self._close()

    def _open(self) -> pool.Here | pool.Pool | Cluster:
        if self._workers is None and self.plays_here:
            self._workers = pool.Here()
        elif self._workers is None and self.scheduler is not None:
            self._workers = Cluster(self.scheduler, self.timeout)
        elif self._workers is None:
            self._workers = pool.Pool(self.jobs or pool.cores(), self.timeout)
        return self._workers

    def _close(self) -> None:
        if self._workers is not None:
            self._workers.close()
            self._workers = None


def _checked(name: str, value: Any, kind: type, least: float, most: float) -> Any:
    if value is None:
        return None

    # These are slow to import, and the workers are waiting to start.
    from annotated_types import Interval

    from benchkit.loading import parameters

    with located(name):
        return parameters.check(Annotated[kind, Interval(ge=least, le=most)], value)
