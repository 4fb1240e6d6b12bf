"""Checks a component against the contract, on each sort of problem that it can run on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from benchkit.engine.comparison import first_difference
from benchkit.engine.generators import callers_globals, seeded_globals
from benchkit.engine.loop import Linker
from benchkit.engine.replay import COMPILED_DIFFERS, KEEPS_STATE, NOT_REPEATABLE
from benchkit.engine.run import Runner
from benchkit.errors import Incompatible, explain
from benchkit.loading.holdings import holdings_of
from benchkit.loading.registry import Registry
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import as_list
from benchkit.planning.near_misses import ignored_stop
from benchkit.protocols import is_compiled
from benchkit.tools.conformance.benches import ROUNDS, Bench, benches_for, under_rule
from benchkit.tools.conformance.sampling import sampling_faults
from benchkit.tools.conformance.trial import Trial, play
from benchkit.workers import set_order
from benchkit.workers.worker import Worker

_WRITES = "no writes: it changes the problem or the feedback that it is handed. Work on a .copy()."
_USE_RNG = "Use the one passed to __init__, or for ties in recommend(), problem.tie_seed."
_WITNESSES = 3  # processes, each with another order of its sets
_GLOBAL_NOISE = (
    "paired noise: it draws from the global np.random or random, which policies can draw from "
    "too. Use the generators passed to __init__."
)
_GLOBAL_DRAWS = (
    "it draws from the global np.random or random. They are seeded for each run, so it repeats; "
    "in your own code, prefer the rng passed to __init__."
)


class Line(NamedTuple):
    """A line of the report, and whether it lets the check pass."""

    good: bool
    text: str


@dataclass(frozen=True)
class _Trials:
    """Run 0 as plain Python, the same after another run, and the same compiled."""

    first: Trial
    again: Trial
    compiled: list[Trial]
    changed_its_class: bool


def check(component: Any, *, environments: Any = None, stopping: Any = None) -> str:
    """Test a policy, environment, stopping rule or metric against the contract.

    Args:
        component: A class, an id, "file.py:Class", or a dict with an "id" and parameters.
        environments: Those to try it on. By default, one of each sort that is installed.
        stopping: The stopping rule to try it under. By default, one that meets its needs.

    Returns the report, or raises AssertionError with it if a check fails.
    """
    with callers_globals():
        lines = list(examine(component, as_list(environments), Registry.installed(), stopping))
    report = "\n".join(line.text for line in lines)
    if not all(line.good for line in lines):
        raise AssertionError(report)
    return report


def examine(
    component: Any, environments: Sequence[Any], registry: Registry, stopping: Any = None
) -> Iterator[Line]:
    """The report, a line at a time."""
    linker = Linker()
    resolver = Resolver(registry)
    benches = benches_for(component, environments, resolver)
    if stopping is not None:
        benches = under_rule(benches, resolver.single("stopping", stopping, "--stop"))

    said: set[Line] = set()
    ran = False
    with ExitStack() as stack:
        witnesses = [stack.enter_context(closing(Worker(hash_seed=n))) for n in range(_WITNESSES)]
        for bench in benches:
            try:
                lines = _examine_on(bench, linker, witnesses)
            except Incompatible as reason:
                yield Line(True, f"skipped  {bench.name}: {reason}")
                continue

            ran = True
            yield from (line for line in lines if line not in said)
            said.update(lines)

    if not ran:
        advice = "Check its `needs`, or name an environment with --env or a rule with --stop."
        yield Line(False, f"FAILED   it can run on none of these problems. {advice}")


def _examine_on(bench: Bench, linker: Linker, witnesses: Sequence[Worker]) -> list[Line]:
    try:
        trials = _play_trials(bench, linker)
        faults = list(_faults(bench, trials))
        if not faults and _depends_on_set_order(bench, linker, witnesses):
            faults.append(f"same seed, same trace: it {set_order.CAUSE}")
    except Incompatible:
        raise
    except (Exception, SystemExit) as error:
        return [Line(False, f"FAILED   {bench.name}: {_as_fault(error)}")]

    lines = [Line(False, f"FAILED   {bench.name}: {fault}") for fault in faults]
    if not faults:
        how = "compiled" if is_compiled(bench.tested.cls) else "plain Python"
        cost = f"{trials.compiled[-1].seconds_a_round * 1e6:.3g} us a round"
        lines.append(Line(True, f"ok       {bench.name}: {cost}, {how}"))
    return lines + _remarks(bench, trials.first)


def _play_trials(bench: Bench, linker: Linker) -> _Trials:
    holdings = holdings_of(bench.tested.code)
    first = play(bench, 0, linker, interpret=True, watch=True)
    second = play(bench, 1, linker, interpret=True)
    again = play(bench, 0, linker, interpret=True)

    changed = False
    if holdings.changed and not first.unseeded:
        with holdings.as_at_first():
            afresh = play(bench, 1, linker, interpret=True)
        changed = again.trace != first.trace or afresh.trace != second.trace

    # Twice, since only the second is timed fairly.
    compiled = [play(bench, 0, linker), play(bench, 0, linker)]
    return _Trials(first, again, compiled, changed)


def _depends_on_set_order(bench: Bench, linker: Linker, witnesses: Sequence[Worker]) -> bool:
    if bench.tested not in set_order.set_users(bench.cell):
        return False
    cell = replace(bench.cell, interpret=True, most_rounds=ROUNDS)
    own = [Runner(cell, linker).attempt(run) for run in range(2)]
    return any(set_order.differs_in(each, cell, own) for each in witnesses)


def _faults(bench: Bench, trials: _Trials) -> Iterator[str]:
    first = trials.first
    if bench.tested.kind == "environment":
        with seeded_globals(bench.cell.seeds(0)):
            yield from list(sampling_faults(bench.tested))
        if first.drew_globally:
            yield _GLOBAL_NOISE
    if first.wrote:
        yield _WRITES

    differing = [trial for trial in trials.compiled if trial.trace != first.trace]
    if trials.changed_its_class:
        yield f"no state between runs: {KEEPS_STATE}"
    elif trials.again.trace != first.trace:
        where = _where(first, trials.again, ("at first", "again"))
        yield f"same seed, same trace: two runs differ {where}. {NOT_REPEATABLE}"
    elif first.unseeded:
        yield f"same seed, same trace: {first.unseeded} makes an unseeded generator. {_USE_RNG}"
    elif is_compiled(bench.tested.cls) and differing:
        where = _where(differing[0], first, ("compiled", "plain"))
        yield f"compiled equals interpreted: the traces differ {where}. {COMPILED_DIFFERS}"


def _where(first: Trial, second: Trial, words: tuple[str, str]) -> str:
    assert first.rounds and second.rounds
    if difference := first_difference(first.rounds, second.rounds, words):
        return f"in {difference.text}"
    return f"at the end, after round {min(first.rounds.end, second.rounds.end)}"


def _remarks(bench: Bench, trial: Trial) -> list[Line]:
    """What holds of the class, on whichever problem it was seen."""
    lines = [
        Line(False, f"FAILED   spelling: {miss}") if miss.grave else Line(True, f"warning  {miss}")
        for miss in trial.near_misses
    ]
    if bench.tested.kind == "policy":
        lines += [Line(True, f"warning  {sentence}") for sentence in ignored_stop(bench.tested.cls)]
    if trial.drew_globally and bench.tested.kind != "environment":
        lines.append(Line(True, f"note     {_GLOBAL_DRAWS}"))
    return lines


def _as_fault(error: BaseException) -> str:
    cause = explain(error)
    if "read-only" in cause:
        return f"{_WRITES} ({cause})"
    if cause.startswith("select returned"):
        advice = "Arms count from 0, and any extra arms must be named in `needs`."
        return f"valid arms: {cause}" if "[" in cause else f"valid arms: {cause} {advice}"
    if "can't be compiled" in cause:
        return f"runs: {cause}\n    Without @benchkit.compiled, any Python will do."
    advice = "If it isn't meant for this problem, raise benchkit.Incompatible in __init__."
    return f"runs: {cause}\n    {advice}"
