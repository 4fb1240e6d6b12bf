"""Choosing what to try a component on: cells, made up with whatever else a run needs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchkit.contract import EnvironmentTraits, PolicyTraits, context_of, is_changing
from benchkit.engine.assembly import build_environment
from benchkit.engine.cell import Cell
from benchkit.engine.generators import seeded_globals
from benchkit.engine.seeds import Seeds
from benchkit.errors import InputError
from benchkit.loading.component import Code, Component
from benchkit.loading.notation import write_spec
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import read_spec
from benchkit.protocols import Feedback, Floats, Problem, compiled
from benchkit.questions import BEST_ARM, question_of

ROUNDS = 1000


@compiled
class FixedRounds:
    """Ends a trial, and tells policies the horizon. It asks the question of this name."""

    needs = ()

    def __init__(self, problem: Problem, *, asks: str = BEST_ARM, epsilon: float = 0.05) -> None:
        self.horizon = ROUNDS
        top = 2 if asks == "top" else None
        self.question = question_of(problem.n_arms, top, 0.5 if asks == "above" else None, epsilon)

    def should_stop(self, t: int, arm: int, feedback: Feedback) -> bool:
        """Never: the horizon ends the run."""
        return False


@compiled
class FixedConfidence(FixedRounds):
    """Also tells a delta to the policies that ask for it."""

    delta = 0.1


@compiled
class AtRandom:
    """Pulls arms at random, whatever it sees."""

    needs = ()

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.arms = rng.integers(0, problem.n_arms, ROUNDS)
        self.nodes = vars(problem).get("n", 0) + 1

    def select(self, t: int) -> int:
        """The next of the arms that were drawn."""
        return int(self.arms[t - 1])

    def update(self, arm: int, feedback: Feedback) -> None:
        """It learns nothing."""

    def causal_graph(self) -> Floats:
        """One with no edge."""
        return np.zeros((self.nodes, self.nodes))


def _stand_in(kind: str, name: str, cls: type) -> Component:
    return Component(kind, name, Code(cls, ""), {}, "")


_AT_RANDOM = _stand_in("policy", "random arms", AtRandom)
_FIXED_ROUNDS = _stand_in("stopping", "a fixed horizon", FixedRounds)
_FIXED_CONFIDENCE = _stand_in("stopping", "a fixed confidence", FixedConfidence)


@dataclass(frozen=True)
class Bench:
    """A cell that holds the component under test, and what the report calls it."""

    name: str
    cell: Cell
    tested: Component


def benches_for(entry: Any, environments: Sequence[Any], resolver: Resolver) -> list[Bench]:
    """An environment is tried on its examples, and anything else on each sort of problem."""
    place = entry if isinstance(entry, str) else "the component"
    if resolver.find(None, read_spec(entry, place)).kind == "environment":
        examples = _examples(resolver, entry, place)
        return [Bench(name, _cell(each), each) for name, each in examples]

    tested = resolver.single(None, entry, place)
    given = [example for each in environments for example in _examples(resolver, each, "--env")]
    problems = given or list(_sorts_of_problem(resolver))
    benches = [Bench(name, _holding(_cell(each), tested), tested) for name, each in problems]
    if tested.kind != "metric":
        return benches

    under_rules = [
        Bench(f"{bench.name}, {rule.id}", replace(bench.cell, stopping=rule), tested)
        for rule in _rules(resolver)
        for bench in benches
    ]
    return benches + under_rules


def under_rule(benches: list[Bench], rule: Component) -> list[Bench]:
    """Each of the benches' problems once, with this stopping rule."""
    if any(bench.tested.kind == "stopping" for bench in benches):
        raise InputError("--stop is for checking a policy, an environment or a metric.")

    first_rule = benches[0].cell.stopping if benches else None
    distinct = (bench for bench in benches if bench.cell.stopping is first_rule)
    return [replace(bench, cell=replace(bench.cell, stopping=rule)) for bench in distinct]


def _cell(environment: Component) -> Cell:
    return Cell(environment, _AT_RANDOM, _FIXED_ROUNDS, (), seed=0)


def _holding(cell: Cell, tested: Component) -> Cell:
    if tested.kind == "metric":
        return replace(cell, metrics=(tested,))
    if tested.kind == "stopping":
        return replace(cell, stopping=tested)

    traits = PolicyTraits.of(tested.cls)
    needs = traits.need_names
    rule = _FIXED_CONFIDENCE if "delta" in needs else _FIXED_ROUNDS
    asks = traits.questions or [name for name in ("top", "above") if name in needs] or [BEST_ARM]
    return replace(cell, policy=tested, stopping=replace(rule, parameters={"asks": asks[0]}))


def _examples(resolver: Resolver, entry: Any, place: str) -> Iterator[tuple[str, Component]]:
    spec = read_spec(entry, place)
    found = resolver.find("environment", spec)
    examples = [spec.given] if spec.given else EnvironmentTraits.of(found.code.cls).examples
    for given in examples:
        yield write_spec(found.id, given), resolver.component(found, spec, given)[0]


def _sorts_of_problem(resolver: Resolver) -> Iterator[tuple[str, Component]]:
    """One installed environment for each combination of kind, facts and feedback."""
    seen = set()
    seeds = Seeds(0, 0)
    for item in resolver.registry.items["environment"].values():
        with suppress(Exception):  # it needs a file, or is broken; its own check says so
            for name, component in _examples(resolver, item.target, item.id):
                with seeded_globals(seeds):
                    sort = _sort_of(build_environment(component, seeds), item.id)
                if sort not in seen:
                    seen.add(sort)
                    yield name, component


def _sort_of(environment: Any, environment_id: str) -> tuple[Any, ...]:
    """A fact that is a word, such as the rewards' family, counts by its value."""
    facts = vars(environment.problem)
    words = [fact for fact in facts.values() if isinstance(fact, str)]
    kind = EnvironmentTraits.of(environment).kind or environment_id
    return (
        kind,
        is_changing(environment),
        context_of(environment) is None,
        *words,
        *facts,
        *vars(environment.feedback),
    )


def _rules(resolver: Resolver) -> Iterator[Component]:
    for item in resolver.registry.items["stopping"].values():
        with suppress(InputError):  # it has a required parameter
            yield resolver.single("stopping", item.target, item.id)
