"""The facts, means and pictures of one instance."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchkit import limits
from benchkit.contract import EnvironmentTraits, is_changing
from benchkit.engine.assembly import build_environment
from benchkit.engine.generators import seeded_globals
from benchkit.engine.seeds import Seeds
from benchkit.errors import InputError, blame
from benchkit.loading import parameters
from benchkit.loading.notation import write_spec
from benchkit.loading.registry import Registry
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec

_CHANGING = "its means change during a run, and any shown here are those that it starts from."


class Inspector:
    """The instance of an environment that a run with these seeds would meet."""

    def __init__(
        self, spec: Spec, registry: Registry, seeds: Seeds, horizon: int, delta: float
    ) -> None:
        if not 0 < delta < 0.5:
            raise InputError(f"--delta is {delta}, but it must lie between 0 and 1/2.")

        self._text = write_spec(str(spec.target), spec.given)
        self._seeds = seeds
        self._horizon = horizon
        self._delta = delta
        self._resolver = Resolver(registry)
        self._spec = spec
        self._found = self._resolver.find("environment", self._spec)

        self._environment = self._build(self._spec.given)
        self._traits = EnvironmentTraits.of(self._environment)
        self.changing = self._traits.changing
        self.caveat = _CHANGING if self.changing else self._traits.caveat

    def facts(self) -> dict[str, Any]:
        """The number of arms, the best mean, and whatever the environment describes."""
        return self._facts_of(self._environment)

    def means(self) -> list[tuple[str, float]]:
        """Each arm's name and exact mean, the extra arms included."""
        count = max([self._environment.problem.n_arms, *self._traits.extra_arms.values()])
        limits.require(count, limits.PRINTED_ARMS, "arms to print")
        with blame(self._found.id):
            names = [self._traits.arm_name(arm) for arm in range(count)]
            means = np.asarray(self._environment.mean(np.arange(count))).tolist()
            return list(zip(names, means, strict=True))

    def draw_graph(self, path: Path) -> None:
        """Writes a picture of its graph."""
        from benchkit.report.figures import diagrams

        traits = self._traits
        if traits.graph is None:
            raise InputError(f"{self._found.id} has no graph() to draw.")
        with blame(self._found.id):
            names, edges = traits.graph()
            bidirected = traits.bidirected_edges() if traits.bidirected_edges else []
        diagrams.draw_graph(path, self._text, names, edges, bidirected)

    def draw_sweep(self, path: Path, sweep: str) -> list[str]:
        """Writes a plot of its facts along a parameter. Returns why any point was left out."""
        from benchkit.report.figures import diagrams

        cls = self._found.code.cls
        written, points = _read_sweep(sweep)
        (name,) = parameters.canonical(cls, {written: None})
        given = parameters.canonical(cls, self._spec.given)

        facts: dict[float, dict[str, Any]] = {}
        gaps = []
        for point in points:
            try:
                facts[point] = self._facts_of(self._build(given | {name: point}))
            except InputError as error:  # such as an end of the range, where it isn't defined
                facts[point] = {}
                gaps.append(f"{name}={point:g} is left out: {error}")

        labels = self._traits.swept_facts or {"best_mean": "best mean"}
        if not any(fact in each for each in facts.values() for fact in labels):
            cause = gaps[0] if gaps else f"it has no {next(iter(labels)).replace('_', ' ')}."
            raise InputError(f"--sweep: nothing to draw: {cause}")
        diagrams.draw_sweep(path, self._text, name, facts, labels)
        return gaps

    def _build(self, given: Mapping[str, Any]) -> Any:
        component, _ = self._resolver.component(self._found, self._spec, given)
        with blame(self._found.id, refusals_too=True), seeded_globals(self._seeds):
            return build_environment(component, self._seeds, original_files=True)

    def _facts_of(self, environment: Any) -> dict[str, Any]:
        describe = EnvironmentTraits.of(environment).describe
        with blame(self._found.id):
            facts = {"arms": environment.problem.n_arms}
            if not is_changing(environment):
                facts["best_mean"] = environment.best_mean
            if describe is not None:
                facts |= describe(self._horizon, self._delta)
        return {name: _plain(value) for name, value in facts.items()}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _read_sweep(sweep: str) -> tuple[str, list[float]]:
    name, _, values = sweep.partition("=")
    try:
        if ":" in values:
            start, end, count = values.split(":")
            limits.require(int(count), limits.SWEEP_POINTS, "points in --sweep")
            return name, np.linspace(float(start), float(end), int(count)).round(12).tolist()

        limits.require(values.count(",") + 1, limits.SWEEP_POINTS, "points in --sweep")
        return name, sorted(float(value) for value in values.strip("[]").split(","))
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"--sweep {sweep}: write NAME=FROM:TO:POINTS, as in p=0:0.5:21, or NAME=A,B,C."
        ) from None
