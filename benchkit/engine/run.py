"""One run of one cell, from its seeds to the metrics' numbers."""

import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from benchkit.contract import PolicyTraits
from benchkit.engine.assembly import Assembly, Progress, assemble
from benchkit.engine.cell import Cell, Culprit, RunResult
from benchkit.engine.generators import seeded_globals
from benchkit.engine.loop import Linker, Loop
from benchkit.engine.measuring import Measuring
from benchkit.engine.rounds import Observer, Pace, Rounds, Watcher
from benchkit.engine.steady_means import MeansMoved, SteadyMeans
from benchkit.errors import Incompatible, explain
from benchkit.protocols import is_compiled

_LONGEST_ERROR = 1000


class Watchdog:
    """Guards the parts of a run that a timeout covers. This one has no limit."""

    def renew(self) -> None:
        """Starts another run."""

    def spending(self) -> AbstractContextManager[Any]:
        """A part of the run."""
        return nullcontext()


class Runner:
    """Plays the runs of one cell."""

    def __init__(self, cell: Cell, linker: Linker, *, watchdog: Watchdog | None = None) -> None:
        self.cell = cell
        self.linker = linker
        self._watchdog = watchdog or Watchdog()
        self._progress = Progress()
        self._pace = Pace()
        # No built-in draws from a global generator.
        self._has_outsiders = bool(cell.outsiders)

    def attempt(
        self, run: int, observer: Observer | None = None, watchers: Sequence[Watcher] = ()
    ) -> RunResult:
        """Like `play`, but a component's exception becomes the run's error."""
        try:
            return self.play(run, observer, watchers)
        except (Exception, SystemExit) as error:
            if isinstance(error, Incompatible) and self._progress.round is None:
                return RunResult(run, error=str(error), refused=True)
            spoilt = (Culprit(self.cell.environment.id, False),) * isinstance(error, MeansMoved)
            return RunResult(run, error=self._report(error, run), culprits=spoilt)

    def play(
        self, run: int, observer: Observer | None = None, watchers: Sequence[Watcher] = ()
    ) -> RunResult:
        """Assembles the run, plays its rounds, and asks each metric for its value."""
        self._progress = Progress(self.cell.environment)
        self._watchdog.renew()
        with seeded_globals(self.cell.seeds(run)) if self._has_outsiders else nullcontext():
            with self._watchdog.spending():
                assembly = assemble(self.cell, run, self._progress)

            result = RunResult(run, cpu_seconds=assembly.policy_seconds)
            with self._loop(assembly) as loop:
                self._link(loop)  # compiling doesn't count towards a timeout
                with self._watchdog.spending():
                    self._play_rounds(assembly, loop, result, observer, watchers)
                    self._add_warnings(assembly, result)
        return result

    def _loop(self, assembly: Assembly) -> Loop:
        return Loop(
            assembly.parts,
            assembly.briefing.n_arms,
            self.linker,
            interpret=self.cell.interpret,
            policy_stops=assembly.briefing.stops_itself,
        )

    def _link(self, loop: Loop) -> None:
        try:
            loop.link()
        finally:
            self._progress.component = getattr(self.cell, loop.active)

    def _play_rounds(
        self,
        assembly: Assembly,
        loop: Loop,
        result: RunResult,
        observer: Observer | None,
        watchers: Sequence[Watcher],
    ) -> None:
        rule = assembly.scene.rule_traits
        measuring = Measuring(self.cell, assembly, loop, self._progress)
        steady = []
        if not (self.cell.environment.is_built_in or loop.is_changing):
            steady = [SteadyMeans(self.cell, result.run, assembly, loop, self._progress)]

        watchers = [*steady, *measuring.watchers, *watchers]
        rounds = Rounds(self.cell, loop, self._pace, self._progress, watchers, observer)
        for trace in rounds.chunks(rule):
            for means in steady:
                means.look()
            measuring.update(trace)
            if self._has_outsiders:
                result.arms_digest = zlib.crc32(trace.arms.data, result.arms_digest)

        result.rounds = loop.rounds
        result.capped = not rounds.stopped and loop.rounds != rule.horizon
        result.cpu_seconds += rounds.cpu_seconds
        measuring.finish(result)

    def _add_warnings(self, assembly: Assembly, result: RunResult) -> None:
        self._progress.component = self.cell.policy
        warnings = PolicyTraits.of(assembly.policy).warnings
        if warnings is not None:
            result.warnings = {str(name): int(count) for name, count in warnings().items() if count}

    def _report(self, error: BaseException, run: int) -> str:
        culprit = self._progress.component or self.cell.policy
        when = f"run {run}"
        if self._progress.round is not None:
            when += f", round {self._progress.round}"

        report = f"{culprit.id} failed in {when}: {explain(error)[:_LONGEST_ERROR]}"
        if isinstance(error, IndexError) and is_compiled(culprit.cls) and not self.cell.interpret:
            report += ". Add --interpret to the command that repeats the run to see the line."
        return report
