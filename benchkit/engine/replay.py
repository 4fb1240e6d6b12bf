"""Playing a run of outside code again, to see that it gives the same rounds.

- If the code holds something that it didn't hold at first, runs are played on a fresh copy too.
- A run that makes a generator with no seed is played again to its end.
- A cell's first run is played again after other runs, which shows any other cause.
- Compiled code is also played as plain Python, which shows where numba and NumPy differ.
"""

import contextlib
import math
import time
import warnings
from collections import Counter
from dataclasses import replace
from weakref import WeakSet

import numpy as np

from benchkit.engine.cell import Cell, Culprit, RunResult
from benchkit.engine.comparison import Difference, Recording, compare
from benchkit.engine.generators import place_in_users_code, unseeded_generators
from benchkit.engine.loop import Linker
from benchkit.engine.run import Runner
from benchkit.loading.component import Component
from benchkit.loading.holdings import holdings_of
from benchkit.protocols import is_compiled, is_trusted

_SECONDS = 0.4  # that a cell may spend on each kind of replay
_SHARE = 0.03  # of the runs' time, which is added to that for playing them again
_SHORTEST_SECONDS = 0.02
_SPACING = 4  # a cell's first run is played again after 1, 4, 16, ... runs
_FRESH_PARTS = 8  # so that at least this many runs share the time for fresh copies
_UNSEEDED_RUNS = 100
_UNSEEDED_TRIES = 6  # of each, if the user made the generator: a tie often falls the same way twice

KEEPS_STATE = "it changes its class or a global. Create all that changes in __init__, on self."
NOT_REPEATABLE = (
    "Use only the generator passed to __init__, not a new one or the clock, and keep no state "
    "between runs outside self."
)
COMPILED_DIFFERS = (
    "The manual's page on compiling says where numba and NumPy can differ. Remove "
    "@benchkit.compiled, or add --interpret."
)

# Once such a class has learnt enough, its runs may agree again. So it is remembered.
_KNOWN_TO_KEEP_STATE: WeakSet[type] = WeakSet()


class Allowance:
    """Hands out the seconds that a process spends on replays."""

    def __init__(self) -> None:
        self._cells = Counter[str]()

    def seconds_for(self, cell: Cell) -> float:
        """The nth cell with the same outside code and parameters gets an nth of the time.

        No table reports on tuning's cells, so there the parameters don't count.
        """
        key = repr([(e.code.digest, cell.tuning or e.parameters) for e in cell.outsiders])
        self._cells[key] += 1
        return _SECONDS / self._cells[key]


class Replayer:
    """Plays a cell's runs. Once a replay differs, every run that is left fails with the cause."""

    def __init__(self, runner: Runner, allowance: Allowance) -> None:
        self._runner = runner
        self._outside = runner.cell.outsiders
        self._holdings = [holdings_of(each.code) for each in self._outside]
        self._seconds = allowance.seconds_for(runner.cell)
        self._left = {"again": self._seconds, "fresh": self._seconds}

        self._first: Recording | None = None
        self._played = 0
        self._due = 1
        self._unseeded = 0
        self._has_changed = False
        self._fault: RunResult | None = None

    def attempt(self, run: int) -> RunResult:
        """The run's numbers or its error."""
        if not self._outside:
            return self._runner.attempt(run)

        if known := [each for each in self._outside if each.cls in _KNOWN_TO_KEEP_STATE]:
            self._fault = self._fault or _keeps_state(known, "")
        if self._fault is None:
            result = self._play(run)
        return result if self._fault is None else replace(self._fault, run=run)

    def _play(self, run: int) -> RunResult:
        if self._played & (self._played - 1) == 0:  # looking takes time, so ever less often
            self._has_changed = any(each.changed for each in self._holdings)

        recording = Recording()
        began = time.monotonic()
        with unseeded_generators() as unseeded:
            result = self._runner.attempt(run, watchers=[recording])
        for kind in self._left:
            self._left[kind] += _SHARE * (time.monotonic() - began)
        if result.error is not None:
            return result

        self._played += 1
        self._first = self._first or recording
        tries = _UNSEEDED_TRIES if place_in_users_code(unseeded) else min(1, len(unseeded))
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            self._fault = self._replay(recording.with_result(result), tries)
        return result

    def _replay(self, last: Recording, tries: int) -> RunResult | None:
        assert self._first is not None
        fault = None
        if tries and self._unseeded < _UNSEEDED_RUNS:
            self._unseeded += 1
            fault = next(filter(None, (self._again(last, math.inf) for _ in range(tries))), None)
        if self._has_changed and self._left["fresh"] > 0:
            fault = fault or self._afresh(last)

        if self._played >= self._due:
            self._due *= _SPACING
            if (seconds := self._left["again"]) > 0:
                fault = fault or self._again(self._first, max(seconds, _SHORTEST_SECONDS))
        return fault or (self._as_plain_python(last) if self._played == 1 else None)

    def _compare(
        self, kind: str, runner: Runner, recording: Recording, seconds: float, word: str
    ) -> Difference | None:
        if any(each.kind == "metric" for each in self._outside):
            seconds = math.inf  # a metric speaks only at the end
        began = time.monotonic()
        difference = compare(runner, recording, seconds, ("at first", word))
        self._left[kind] -= time.monotonic() - began
        return difference

    def _again(self, recording: Recording, seconds: float) -> RunResult | None:
        difference = self._compare("again", self._runner, recording, seconds, "again")
        return difference and self._blame(recording, difference, "again")

    def _afresh(self, recording: Recording) -> RunResult | None:
        runner = Runner(self._runner.cell, Linker())  # machine code has the globals frozen in
        seconds = max(self._seconds / _FRESH_PARTS, _SHORTEST_SECONDS)
        with contextlib.ExitStack() as stack:
            for holdings in self._holdings:
                stack.enter_context(holdings.as_at_first())
            difference = self._compare("fresh", runner, recording, seconds, "afresh")
        return difference and self._blame(recording, difference, "on a fresh copy of the class")

    def _blame(self, recording: Recording, difference: Difference, how: str) -> RunResult:
        suspects = _suspects(self._outside, difference)
        changed = [each for each in suspects if holdings_of(each.code).changed]
        seen = f"Run {recording.result.run} differs when it is played {how}, in {difference.text}. "
        if changed and not self._unseeded:
            _KNOWN_TO_KEEP_STATE.update(each.cls for each in changed)
            return _keeps_state(changed, seen)
        return fault_of(suspects, f"does not repeat from its seed. {seen}{NOT_REPEATABLE}")

    def _as_plain_python(self, first: Recording) -> RunResult | None:
        cell = self._runner.cell
        compiled = [e for e in self._outside if is_compiled(e.cls) and not is_trusted(e.cls)]
        if cell.interpret or not compiled:
            return None

        plain = Runner(replace(cell, interpret=True), self._runner.linker)
        difference = compare(plain, first, self._seconds, ("compiled", "plain"), interrupt=True)
        if difference is None:
            return None

        seen = f"differs compiled from its replay as plain Python, in {difference.text}"
        return fault_of(_suspects(compiled, difference), f"{seen}. {COMPILED_DIFFERS}", code=True)


def _suspects(components: list[Component], difference: Difference) -> list[Component]:
    return [each for each in components if each.kind in difference.kinds] or components


def _keeps_state(components: list[Component], seen: str) -> RunResult:
    return fault_of(components, f"keeps state between runs. {seen}Cause: {KEEPS_STATE}", code=True)


def fault_of(suspects: list[Component], text: str, *, code: bool = False) -> RunResult:
    """A failure that spoils the suspects' other runs: with `code`, whatever their parameters."""
    names = " or ".join(each.id for each in suspects)
    culprits = tuple(Culprit(each.id, code) for each in suspects)
    return RunResult(0, error=f"{names} {text}", culprits=culprits)
