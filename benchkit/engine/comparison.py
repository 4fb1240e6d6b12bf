"""Recording the start of a run, and finding the first round in which another playing differs."""

import ctypes
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple, Self

import numpy as np

from benchkit.engine.cell import RunResult
from benchkit.engine.rounds import CHUNK, Watcher
from benchkit.engine.run import Runner
from benchkit.protocols import Trace

_KEPT_CHUNKS = 8  # more than plain Python plays in a second


class Difference(NamedTuple):
    """The round and what happened in it, and the kinds of component that could have caused it."""

    text: str
    kinds: tuple[str, ...] = ()


class _Over(BaseException):
    """Ends the replay. It is not an Exception, so that a component's `except` lets it through."""


class Recording(Watcher):
    """The first chunks of a run, by their starts, and its result."""

    def __init__(self) -> None:
        self.chunks: dict[int, Trace] = {}
        self.result = RunResult(0)

    def see(self, trace: Trace) -> None:
        """Keeps this chunk, if more rounds are wanted."""
        if trace.start < _KEPT_CHUNKS * CHUNK:
            self.chunks[trace.start] = trace

    def with_result(self, result: RunResult) -> Self:
        """The recording of a run that has ended so."""
        self.result = result
        return self


class _Comparison(Watcher):
    """Ends a run at the first round that differs from the recording, or when its time is up."""

    def __init__(self, recording: Recording, seconds: float, words: tuple[str, str]) -> None:
        self._recording = recording
        self._seconds = seconds
        self._deadline: float | None = None
        self._words = words
        self.difference: Difference | None = None

    def see(self, trace: Trace) -> None:
        if recorded := self._recording.chunks.get(trace.start):
            self.difference = first_difference(recorded, trace, self._words)
        if self.difference is None and trace.end > (last := self._recording.result.rounds):
            self.difference = self._stops(last, self._words[0])

        self._deadline = self._deadline or time.monotonic() + self._seconds
        if self.difference or time.monotonic() > self._deadline:
            raise _Over

    def finish(self, again: RunResult) -> None:
        """For a run that reached its end in time."""
        first = self._recording.result
        if again.error is not None:
            self.difference = Difference(f"that {self._words[1]}, {again.error[:300].rstrip('.')}")
        elif again.rounds != first.rounds:
            self.difference = self._stops(again.rounds, self._words[1])
        elif not _close(again.values, first.values).all():
            values = _both(first.values, again.values, self._words)
            self.difference = Difference(f"round {again.rounds}: the metrics end at {values}")

    def _stops(self, t: int, word: str) -> Difference:
        return Difference(f"round {t}: it stops there only {word}", ("policy", "stopping"))


def compare(
    runner: Runner,
    recording: Recording,
    seconds: float,
    words: tuple[str, str],
    *,
    interrupt: bool = False,
) -> Difference | None:
    """Plays the recorded run for about so long. `words` name the two playings.

    With `interrupt`, which is for plain Python, it doesn't wait for a round to end.
    """
    comparison = _Comparison(recording, seconds, words)
    with suppress(_Over):
        with _time_limit(seconds) if interrupt else nullcontext():
            again = runner.attempt(recording.result.run, watchers=[comparison])
        comparison.finish(again)
    return comparison.difference


def first_difference(first: Trace, second: Trace, words: tuple[str, str]) -> Difference | None:
    """Among the rounds that two traces with the same start both have."""
    length = min(len(first.arms), len(second.arms))
    same_arm = first.arms[:length] == second.arms[:length]
    same = same_arm & _close(first.rewards[:length], second.rewards[:length])
    if same.all():
        return None

    index = int(same.argmin())
    t = first.start + index + 1
    if not same_arm[index]:
        arms = _both(f"arm {first.arms[index]}", f"arm {second.arms[index]}", words)
        return Difference(f"round {t}: it pulls {arms}", ("policy",))
    rewards = _both(first.rewards[index], second.rewards[index], words)
    return Difference(f"round {t}: the reward is {rewards}", ("environment",))


def _both(first: object, second: object, words: tuple[str, str]) -> str:
    return f"{first} {words[0]}, and {second} {words[1]}"


def _close(first: Any, second: Any) -> Any:
    """Sums in another order round differently, which is no fault."""
    return np.isclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raises _Over in this thread after a while. One plain round alone can take minutes."""
    thread = ctypes.c_ulong(threading.get_ident())
    raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
    timers: list[threading.Timer] = []
    report = sys.unraisablehook

    def start() -> None:
        timer = threading.Timer(seconds, raise_in_thread, (thread, ctypes.py_object(_Over)))
        timer.daemon = True
        timers.append(timer)
        timer.start()

    # Python prints and drops an exception that is raised in a finalizer, so then we raise again.
    sys.unraisablehook = lambda lost: start() if lost.exc_type is _Over else report(lost)
    try:
        start()
        yield
    finally:
        sys.unraisablehook = report
        timers[-1].cancel()
        timers[-1].join()  # so that it can't raise after this block
