"""Seeing whether outside code depends on the order of a set of strings.

Python hashes strings with a seed that differs between processes. Workers all have the same one, so
their numbers repeat. This process can't change its own, so its runs are compared with a worker's.
"""

import contextlib
from collections.abc import Sequence

from benchkit.engine.cell import Cell, RunResult
from benchkit.errors import InputError
from benchkit.loading.component import Component
from benchkit.loading.holdings import holdings_of
from benchkit.workers.messages import Parcel, Task
from benchkit.workers.worker import Worker

RUNS = 8
CAUSE = (
    "gives other numbers in another process. The order of a set of strings differs between "
    "processes, and so does hash(). Loop over sorted(...) instead."
)


def set_users(cell: Cell) -> list[Component]:
    """The cell's outside components that may use a set."""
    return [each for each in cell.outsiders if holdings_of(each.code).may_use_sets]


def differs_in(worker: Worker, cell: Cell, results: Sequence[RunResult]) -> bool:
    """Whether the worker plays these runs otherwise. It plays as many as fit in a batch."""
    own = {each.run: each for each in results if each.error is None}
    theirs: list[RunResult] = []
    with contextlib.suppress(InputError):  # some classes can be played only in this process
        worker.play(Task(Parcel.of(cell), list(own)), theirs.append)
    return any(
        (each.values, each.arms_digest) != (own[each.run].values, own[each.run].arms_digest)
        for each in theirs
        if each.error is None
    )
