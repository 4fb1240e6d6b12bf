"""Playing a run's rounds in chunks for its metrics, and in slices that Ctrl-C can get between."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from benchkit.contract import RuleTraits
from benchkit.engine.assembly import Progress
from benchkit.engine.cell import Cell
from benchkit.engine.loop import NO_GAPS, Loop
from benchkit.errors import InputError
from benchkit.protocols import Floats, Trace

# A metric gets chunks of this length, cut only at its own checkpoints, so that its rounding
# depends on nothing else.
CHUNK = 2**14
_SLICE_SECONDS = 0.1
_ROUNDING = 1e-9

# Called after each round with the loop, the round's number, its arm and its reward. The run is
# abandoned if it raises. Without an observer, rounds are played in long slices.
Observer = Callable[[Loop, int, int, float], None]


class Watcher:
    """Sees the chunk so far after each slice of rounds. A slice ends at round `due` or before."""

    due = sys.maxsize

    def see(self, trace: Trace) -> None:
        """The run is abandoned if it raises."""
        raise NotImplementedError


class Pace:
    """How many rounds to play at once. Machine code can't be interrupted, so slow code gets few."""

    def __init__(self, rounds: int = 16) -> None:
        self.rounds = rounds

    def adjust(self, seconds: float) -> None:
        """After a slice that took this long."""
        if seconds < _SLICE_SECONDS:
            self.rounds = min(CHUNK, self.rounds * 2)
        else:
            self.rounds = max(1, self.rounds // 2)


class Rounds:
    """The rounds of one run. `stopped` and `cpu_seconds` are kept up to date."""

    def __init__(
        self,
        cell: Cell,
        loop: Loop,
        pace: Pace,
        progress: Progress,
        watchers: Sequence[Watcher] = (),
        observer: Observer | None = None,
    ) -> None:
        self._cell = cell
        self._loop = loop
        self._pace = pace
        self._progress = progress
        self._watchers = watchers
        self._observer = observer
        self.stopped = False
        self.cpu_seconds = 0.0

    def chunks(self, rule: RuleTraits) -> Iterator[Trace]:
        """Plays until the run is stopped or capped."""
        loop = self._loop
        last_round = min(rule.last_round, self._cell.most_rounds)
        while not self.stopped and loop.rounds < last_round:
            start = loop.rounds
            length = min(CHUNK, last_round - start)
            # New arrays, since a metric may keep them.
            gaps = np.zeros(length) if loop.is_changing else None
            chunk = Trace(start, np.empty(length, np.int64), np.zeros(length), gaps)
            self._fill(chunk)
            yield self._so_far(chunk)

    def _fill(self, chunk: Trace) -> None:
        loop = self._loop
        while not self.stopped and (first := loop.rounds - chunk.start) < len(chunk.arms):
            window = chunk.part(first, first + self._slice_length())
            try:
                self._play(window)
            finally:  # a bad reward may be the real cause of an exception
                self._check(window)

            if self._observer and loop.rounds > window.start:
                self._observer(loop, loop.rounds, int(window.arms[0]), float(window.rewards[0]))
            for watcher in self._watchers:
                watcher.see(self._so_far(chunk))

    def _so_far(self, chunk: Trace) -> Trace:
        """A read-only view, which is the chunk itself once that is full."""
        trace = chunk.part(0, self._loop.rounds - chunk.start)
        for array in (trace.arms, trace.rewards, trace.gaps):
            if array is not None:
                array.setflags(write=False)
        return trace

    def _slice_length(self) -> int:
        if self._observer:
            return 1
        t = self._loop.rounds
        return min([self._pace.rounds, *(watcher.due - t for watcher in self._watchers)])

    def _play(self, window: Trace) -> None:
        began = time.thread_time()
        try:
            gaps = NO_GAPS if window.gaps is None else window.gaps
            self.stopped = self._loop.play(window.arms, window.rewards, gaps)
        except BaseException:
            self._progress.component = getattr(self._cell, self._loop.active)
            self._progress.round = self._loop.rounds + 1
            raise

        spent = time.thread_time() - began
        self.cpu_seconds += spent
        self._progress.round = self._loop.rounds
        if len(window.arms) == self._pace.rounds or spent >= _SLICE_SECONDS:
            self._pace.adjust(spent)

    def _check(self, window: Trace) -> None:
        if self._loop.has_reward and not math.isfinite(np.add.reduce(window.rewards)):
            self._refuse(window.start, "reward", window.rewards, np.isfinite(window.rewards), "")
        if window.gaps is not None:
            sound = (window.gaps >= -_ROUNDING) & (window.gaps < np.inf)
            rule = ", but it is the round's best mean less the pulled arm's"
            self._refuse(window.start, "gap", window.gaps, sound, rule)

    def _refuse(self, start: int, name: str, values: Floats, sound: Any, rule: str) -> None:
        if not sound.all():
            first = int(sound.argmin())
            self._progress.component = self._cell.environment
            self._progress.round = start + first + 1
            raise InputError(f"its {name} is {values[first]}{rule}.")
