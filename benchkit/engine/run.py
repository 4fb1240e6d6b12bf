"""One run of one cell, from seeds to the metrics' numbers."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from benchkit.engine.component import Component
from benchkit.engine.loop import STAGES, Linker, Loop
from benchkit.errors import Incompatible, InputError, explain
from benchkit.protocols import Feedback, Floats, Outcome, Problem, Setup, Trace, is_compiled, needs_of

# Metrics always get chunks of this length, so their rounding depends on nothing else.
CHUNK = 2**14
DEFAULT_MAX_ROUNDS = 10**7
_SLICE_SECONDS = 0.1


@dataclass(frozen=True)
class Cell:
    """All that decides a run's numbers, but for the run's index. Tuning has seeds of its own."""

    environment: Component
    policy: Component
    stopping: Component
    metrics: tuple[Component, ...]
    seed: int
    tuning: bool = False


@dataclass
class RunResult:
    """A run's numbers, one for each of the cell's metrics; or its error, with no numbers."""

    run: int
    values: list[float] = field(default_factory=list)
    curves: list[tuple[bytes, bytes] | None] = field(default_factory=list)
    rounds: int = 0
    capped: bool = False
    cpu_seconds: float = 0.0
    warnings: dict[str, int] = field(default_factory=dict)
    error: str | None = None
    refused: bool = False


class Terms(NamedTuple):
    """What a policy gets: its problem, how many arms it may pull, and the privileged facts among its own."""

    problem: Problem
    n_arms: int
    told: list[str]
    yardstick: bool


def generator(seed: int, run: int, stream: int, tuning: bool = False) -> np.random.Generator:
    """Stream 0 draws the instance, 1 the noise and 2 the policy's choices."""
    key = (run, stream + 3 * tuning)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))


def build_environment(component: Component, seed: int, run: int, tuning: bool = False, **options: bool) -> Any:
    environment = component.build(generator(seed, run, 0, tuning), generator(seed, run, 1, tuning), **options)
    for name, cls in ("problem", Problem), ("feedback", Feedback):
        if not isinstance(getattr(environment, name, None), cls):
            raise InputError(f"__init__ must set self.{name} to a benchkit.{cls.__name__}.")
    if hasattr(environment.feedback, "reward"):
        environment.feedback.reward = float(environment.feedback.reward)
    return environment


def _require(cls: type, environment: Any, problem: Problem, also: set[str]) -> None:
    for need in needs_of(cls):
        if need not in also and need not in vars(problem) and need not in vars(environment.feedback):
            lacks = {"horizon": "the stopping rule has no fixed horizon", **getattr(environment, "lacks", {})}
            raise Incompatible(f"needs '{need}', and {lacks.get(need, 'this environment does not offer it')}.")


def build_stopping(component: Component, environment: Any, **options: bool) -> Any:
    _require(component.cls, environment, environment.problem, set())
    return component.build(environment.problem, **options)


def terms_for(policy: type, environment: Any, stopping: Any) -> Terms:
    privileged, extra = getattr(environment, "privileged", {}), getattr(environment, "extra_arms", {})
    needs = needs_of(policy)
    told = [need for need in needs if need in privileged and need not in vars(environment.problem)]
    facts = {need: privileged[need] for need in told}
    if getattr(stopping, "horizon", None) is not None:
        facts["horizon"] = int(stopping.horizon)
    problem = environment.problem.with_facts(**facts)
    _require(policy, environment, problem, set(extra))
    n_arms = max([problem.n_arms, *(extra[need] for need in needs if need in extra)])
    return Terms(problem, n_arms, told, any(need not in getattr(environment, "hints", ()) for need in told))


class Runner:
    """Plays the runs of one cell. `watchdog` guards the parts of a run that count towards a timeout."""

    def __init__(
        self,
        cell: Cell,
        linker: Linker,
        *,
        interpret: bool = False,
        watchdog: Callable[[], AbstractContextManager[Any]] = nullcontext,
    ) -> None:
        self.cell, self._interpret, self._watchdog = cell, interpret, watchdog
        self._linker, self._slice = linker, 16

    def attempt(self, run: int) -> RunResult:
        """Like `play`, but a component's exception becomes the run's error."""
        try:
            return self.play(run)
        except (Exception, SystemExit) as error:
            if isinstance(error, Incompatible) and self._round is None:
                return RunResult(run, error=str(error), refused=True)
            when = f"run {run}" if self._round is None else f"run {run}, round {self._round}"
            hint = ""
            if isinstance(error, IndexError) and is_compiled(self._active.cls) and not self._interpret:
                hint = ". Add --interpret to the command that repeats the run to see the line."
            return RunResult(run, error=f"{self._active.id} failed in {when}: {explain(error)[:1000]}{hint}")

    def play(self, run: int) -> RunResult:
        cell = self.cell
        self._round: int | None = None
        self._active = cell.environment
        environment = build_environment(cell.environment, cell.seed, run, cell.tuning)
        self._active = cell.stopping
        stopping = build_stopping(cell.stopping, environment)
        setup = Setup(environment, stopping, cell.policy.cls)
        metrics = [(component, component.build(setup)) for component in self._each(cell.metrics)]
        self._active = cell.policy
        terms = terms_for(cell.policy.cls, environment, stopping)
        started = time.thread_time()
        with self._watchdog():
            policy = cell.policy.build(terms.problem, generator(cell.seed, run, 2, cell.tuning))
        result = RunResult(run, cpu_seconds=time.thread_time() - started)
        parts = {"environment": environment, "policy": policy, "stopping": stopping}
        with Loop(parts, terms.n_arms, self._linker, interpret=self._interpret) as loop:
            try:
                loop.link()
            finally:
                self._active = getattr(cell, STAGES[loop.cursor[1]][0])
            with self._watchdog():
                for trace in self._chunks(loop, stopping, result):
                    loop.sync("environment")
                    for self._active, metric in metrics:
                        if hasattr(metric, "update"):
                            metric.update(trace)
                loop.sync("policy", "stopping")
                outcome = Outcome(result.rounds, result.capped, policy)
                for self._active, metric in metrics:
                    _measure(metric, outcome, result)
                self._active = cell.policy
                if callable(getattr(policy, "warnings", None)):
                    result.warnings = {str(name): int(count) for name, count in policy.warnings().items() if count}
        return result

    def _each(self, components: tuple[Component, ...]) -> Iterator[Component]:
        for self._active in components:
            yield self._active

    def _check_rewards(self, loop: Loop, start: int, rewards: Floats) -> None:
        if loop.has_reward and not (finite := np.isfinite(rewards)).all():
            self._active, self._round = self.cell.environment, start + int(finite.argmin()) + 1
            raise InputError(f"its reward is {rewards[finite.argmin()]}.")

    def _chunks(self, loop: Loop, stopping: Any, result: RunResult) -> Iterator[Trace]:
        horizon = getattr(stopping, "horizon", None)
        most = int(getattr(stopping, "max_rounds", horizon or DEFAULT_MAX_ROUNDS))
        stopped = False
        while not stopped and result.rounds < most:
            start, length, filled = result.rounds, min(CHUNK, most - result.rounds), 0
            arms, rewards = np.empty(length, np.int64), np.zeros(length)  # new ones, as a metric may keep them
            while not stopped and filled < length:
                end = min(length, filled + self._slice)
                began = time.thread_time()
                try:
                    stopped = loop.play(arms[filled:end], rewards[filled:end])
                except BaseException:
                    self._active = getattr(self.cell, STAGES[loop.cursor[1]][0])
                    self._round = int(loop.cursor[0]) + 1
                    self._check_rewards(loop, start, rewards)
                    raise
                spent = time.thread_time() - began
                result.cpu_seconds += spent
                # Machine code can't be interrupted, so a slow policy is played in short slices.
                self._slice = min(CHUNK, self._slice * 2) if spent < _SLICE_SECONDS else self._slice // 2 or 1
                filled = int(loop.cursor[0]) - start
            self._check_rewards(loop, start, rewards)
            self._round = result.rounds = start + filled
            trace = Trace(start, arms[:filled], rewards[:filled])
            trace.arms.flags.writeable = trace.rewards.flags.writeable = False
            yield trace
        result.capped = not stopped and result.rounds != horizon


def _measure(metric: Any, outcome: Outcome, result: RunResult) -> None:
    value = float(metric.value(outcome))
    if not math.isfinite(value):
        raise InputError(f"its value is {value}, and a metric must be finite.")
    result.values.append(value)
    curve = metric.curve() if callable(getattr(metric, "curve", None)) else None
    if curve is not None:
        rounds, values = np.asarray(curve[0], "<i8"), np.asarray(curve[1], "<f8")
        if rounds.ndim != 1 or rounds.shape != values.shape:
            raise InputError("curve must return two arrays of the same length: rounds and values.")
        curve = rounds.tobytes(), values.tobytes()
    result.curves.append(curve)
