"""One short, watched run, for the checks to compare."""

import pickle
import random
import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from benchkit.contract import PolicyTraits, RuleTraits
from benchkit.engine.assembly import Assembly, Progress, assemble
from benchkit.engine.cell import Cell, RunResult
from benchkit.engine.generators import place_in_users_code, seeded_globals, unseeded_generators
from benchkit.engine.loop import Linker, Loop
from benchkit.engine.measuring import Measuring
from benchkit.engine.rounds import Pace, Rounds
from benchkit.engine.steady_means import SteadyMeans
from benchkit.errors import InputError
from benchkit.planning.near_misses import NearMiss, near_misses
from benchkit.protocols import Feedback, Trace
from benchkit.questions import BestArm
from benchkit.tools.conformance.benches import ROUNDS, Bench

_LARGEST_COMPARED = 10**5


@dataclass
class Trial:
    """`trace` is everything that a repeat must reproduce. `unseeded` says where it can't."""

    trace: list[object] = field(default_factory=list)
    rounds: Trace | None = None
    seconds_a_round: float = 0.0
    wrote: bool = False
    unseeded: str = ""
    drew_globally: bool = False
    near_misses: list[NearMiss] = field(default_factory=list)


def play(
    bench: Bench, run: int, linker: Linker, *, interpret: bool = False, watch: bool = False
) -> Trial:
    """With `watch`, it looks for writes to the feedback, which needs `interpret`."""
    trial = Trial()
    cell = replace(bench.cell, interpret=interpret)
    with seeded_globals(cell.seeds(run)), unseeded_generators() as callers:
        generators = _global_generators()
        assembly = assemble(cell, run)
        facts = _snapshot(assembly.scene.problem)

        kind = bench.tested.kind
        parts = dict(assembly.parts)
        tested = assembly.metrics[0] if kind == "metric" else parts[kind]
        trial.near_misses = near_misses(kind, tested)
        if watch and kind in ("policy", "stopping"):
            parts[kind] = _Watched(tested, trial)

        briefing = assembly.briefing
        options = {"interpret": interpret, "policy_stops": briefing.stops_itself}
        with Loop(parts, briefing.n_arms, linker, **options) as loop:
            loop.link()
            _play_rounds(cell, assembly, loop, trial)
            trial.trace.append(_recommendation(kind, tested, assembly))

        trial.wrote |= _snapshot(assembly.scene.problem) != facts
        trial.drew_globally = _global_generators() != generators
    trial.unseeded = place_in_users_code(callers)
    return trial


def _play_rounds(cell: Cell, assembly: Assembly, loop: Loop, trial: Trial) -> None:
    progress = Progress()
    measuring = Measuring(cell, assembly, loop, progress)
    unwatched = cell.environment.is_built_in or loop.is_changing
    steady = [] if unwatched else [SteadyMeans(cell, 0, assembly, loop, progress)]
    rounds = Rounds(cell, loop, Pace(ROUNDS), progress, [*steady, *measuring.watchers])
    last = min(ROUNDS, assembly.scene.rule_traits.last_round)
    (trace,) = rounds.chunks(RuleTraits(max_rounds=last))
    trial.rounds = trace

    started = time.thread_time()
    result = RunResult(run=0, rounds=loop.rounds)
    measuring.update(trace)
    measuring.finish(result)
    seconds = time.thread_time() - started if cell.metrics else rounds.cpu_seconds

    trial.seconds_a_round = seconds / max(1, loop.rounds)
    trial.trace += [trace.arms.tobytes(), trace.rewards.tobytes(), result.values, result.curves]
    trial.trace.append(_snapshot(assembly.scene.environment.feedback))


def _recommendation(kind: str, tested: object, assembly: Assembly) -> object:
    """Its answer, once the question has taken it as one."""
    recommend = PolicyTraits.of(tested).recommend if kind in ("policy", "stopping") else None
    if recommend is None and assembly.briefing.stops_itself:
        raise InputError("a policy that stops by itself needs recommend(), to give its answer.")
    if recommend is None or assembly.scene.environment_traits.changing:
        return None

    question = assembly.scene.rule_traits.question or BestArm()
    return question.judge(recommend(), assembly.scene.environment)


def _global_generators() -> bytes:
    return pickle.dumps((np.random.get_state(legacy=False), random.getstate()))


def _snapshot(holder: Any) -> bytes:
    """The numbers that a problem or a feedback holds."""
    data = {name: item for name, item in vars(holder).items() if _is_data(item)}
    plain = [
        item if isinstance(item, list) else np.asarray(item).tolist() for item in data.values()
    ]
    return pickle.dumps(plain)


def _is_data(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.size < _LARGEST_COMPARED
    if isinstance(item, list):
        return np.asarray(item, object).size < _LARGEST_COMPARED
    return isinstance(item, int | float | np.generic)


class _Watched:
    """Stands in for a policy or a stopping rule, to see the feedback before and after it."""

    def __init__(self, inner: Any, trial: Trial) -> None:
        self._inner = inner
        self._trial = trial

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def update(self, arm: int, feedback: Feedback) -> None:
        self._watch(self._inner.update, arm, feedback)

    def should_stop(self, t: int, *arm_and_feedback: Any) -> Any:
        if not arm_and_feedback:  # a policy's own takes only t
            return self._inner.should_stop(t)
        return self._watch(self._inner.should_stop, t, *arm_and_feedback)

    def _watch(self, method: Any, *arguments: Any) -> Any:
        before = _snapshot(arguments[-1])
        answer = method(*arguments)
        self._trial.wrote |= _snapshot(arguments[-1]) != before
        return answer
