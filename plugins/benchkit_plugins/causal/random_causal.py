"""Random causal models."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Interval

from benchkit import InputError, hookimpl, trusted
from benchkit.problems import (
    CausalEnvironment,
    CausalModel,
    Floats,
    Interventions,
    Knowledge,
    Probability,
    limits,
)


def _random_graph(rng: np.random.Generator, n: int, edge_probability: float) -> list[list[int]]:
    """Each variable's parents, among those before it in a random order."""
    position = rng.permutation(n)
    edges = rng.random((n, n)) < edge_probability
    edges &= position[:, None] < position

    parents: list[list[int]] = [[] for _ in range(n)]
    sources, targets = edges.nonzero()
    for parent, child in zip(sources.tolist(), targets.tolist(), strict=True):
        parents[child].append(parent)
    return parents


def _random_tables(
    rng: np.random.Generator, shapes: list[tuple[int, ...]], levels: int, parent_effect: float
) -> list[Floats]:
    """A table for each variable, given the levels of its parents."""
    rows = [math.prod(shape) for shape in shapes]
    limits.require(sum(rows) * levels, limits.TABLE_ENTRIES, "entries in the model's tables")

    draws = rng.dirichlet([1.0] * levels, len(shapes) + sum(rows))
    shared = draws[: len(shapes)].repeat(rows, axis=0)
    mixed = (1 - parent_effect) * shared + parent_effect * draws[len(shapes) :]

    tables = []
    start = 0
    for shape, count in zip(shapes, rows, strict=True):
        tables.append(mixed[start : start + count].reshape(*shape, levels))
        start += count
    return tables


def _random_means(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    limits.require(math.prod(shape), limits.TABLE_ENTRIES, "entries in the reward's table")
    return rng.random(shape)


def _confounded(
    rng: np.random.Generator, model: CausalModel, confounding: float, parent_effect: float
) -> CausalModel:
    """The model with a hidden bit over some pairs of nodes, whose tables are drawn again."""
    n = len(model.tables)
    pairs = np.argwhere(np.triu(rng.random((n + 1, n + 1)) < confounding, 1)).tolist()
    hidden = range(n, n + len(pairs))
    families = [list(family) for family in [*model.parents, model.reward_parents]]
    for cause, pair in zip(hidden, pairs, strict=True):
        for node in pair:
            families[node].append(cause)

    levels = model.levels + [2] * len(pairs)
    shapes = [tuple(levels[parent] for parent in family) for family in families]
    affected = {node for pair in pairs for node in pair}
    variables = sorted(affected - {n})
    redrawn = _random_tables(rng, [shapes[node] for node in variables], levels[0], parent_effect)

    tables = list(model.tables)
    for variable, table in zip(variables, redrawn, strict=True):
        tables[variable] = table
    tables += _random_tables(rng, [()] * len(pairs), 2, parent_effect=1.0)
    means = _random_means(rng, shapes[n]) if n in affected else model.reward_means

    parents = families[:n] + [[] for _ in pairs]
    return CausalModel(parents, tables, families[n], means, hidden=hidden)


def _within(model: CausalModel, low: float, high: float) -> CausalModel:
    if not low < high:
        raise InputError(f"mean_range is [{low}, {high}], but its first end must be the lower.")
    means = low + (high - low) * model.reward_means
    return CausalModel(
        model.parents, model.tables, model.reward_parents, means, hidden=model.hidden
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


@trusted
class RandomCausal(CausalEnvironment):
    """A random graph over n variables, k of which are the parents of a Bernoulli reward.

    The variables are put in a random order, and each pair is joined with `edge_probability`, which
    defaults to min(1, 2/n). Each row of a variable's table is (1 - parent_effect) v +
    parent_effect u, where v is shared by the variable's rows, and both are uniform on the simplex.
    Reward means are uniform on `mean_range`. This is Section 9 of the paper.

    `confounding` is the chance that a pair of nodes, the reward included, shares a hidden parent:
    a bit whose chance of being 1 is uniform. The directed graph is the same at any `confounding`.

    Each run draws a fresh instance, where the authors repeat one, unless `instance` gives a seed
    for it. The instance does not depend on m. The arms set exactly m variables, or at most m with
    `interventions="up-to"`. `knowledge` makes the "graph" or also the "distributions" public, and
    `shuffle` relabels the variables and values in each run. By default it does so for a fixed
    instance, since a drawn one's labels are already random.

    `allowed` keeps the interventions to some states, as in allowed=[1] or allowed={X0=[1,2]}. With
    a `price` for each variable that is set, an arm costs that and 1 for observing.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"shuffle": False}}
    paper = (
        "Shahverdikondori, Etesami and Kiyavash (2026), "
        "Graph Learning is Suboptimal in Causal Bandits"
    )

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        n: Annotated[int, Interval(ge=1, le=limits.VARIABLES)] = 8,
        k: Annotated[int, Ge(1)] = 1,
        levels: Annotated[int, Interval(ge=2, le=limits.LEVELS)] = 3,
        m: Annotated[int, Ge(1)] = 3,
        edge_probability: Probability | None = None,
        parent_effect: Probability = 0.7,
        mean_range: tuple[Probability, Probability] = (0.0, 1.0),
        instance: Annotated[int, Ge(0)] | None = None,
        confounding: Probability = 0.0,
        interventions: Interventions = "exact",
        knowledge: Knowledge = "none",
        shuffle: bool | None = None,
        **offers: Any,
    ) -> None:
        if k > n:
            raise InputError(f"k is {k}, but there are only n = {n} variables.")
        rng = instance_rng if instance is None else np.random.default_rng(instance)

        parents = _random_graph(rng, n, 2 / n if edge_probability is None else edge_probability)
        shapes = [(levels,) * len(family) for family in parents]
        tables = _random_tables(rng, shapes, levels, parent_effect)
        reward_parents = sorted(rng.permutation(n)[:k].tolist())
        model = CausalModel(parents, tables, reward_parents, _random_means(rng, (levels,) * k))
        if confounding > 0:
            model = _confounded(rng, model, confounding, parent_effect)

        if mean_range != (0.0, 1.0):
            model = _within(model, *mean_range)

        if shuffle is None:
            shuffle = instance is not None
        super().__init__(
            model,
            m,
            noise_rng,
            interventions=interventions,
            knowledge=knowledge,
            shuffle=instance_rng if shuffle else None,
            **offers,
        )

        words = [f"{_counted(n, 'variable')} of {levels} levels", _counted(k, "parent")]
        if confounding > 0:
            words.append(f"confounding {confounding:g}")
        self.setting_title = self.title(*words)

        if confounding > 0 and instance is None:
            self._warn_for_all_instances(interventions)

    def _warn_for_all_instances(self, interventions: Interventions) -> None:
        """A table speaks of every run's instance, so its caveats can't depend on the one drawn."""
        self.fact_caveats = {
            "parents": "the reward may be confounded, so setting its parents may miss the best arm"
        }
        if interventions == "exact":
            self.caveat = (
                "in some instances the best intervention may set fewer variables than an arm does. "
                'Then every pull adds regret. Try interventions="up-to"'
            )


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """The environments of this module, by id."""
    return {"random-causal": RandomCausal}
