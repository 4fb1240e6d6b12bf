"""The instances in the proofs of Shahverdikondori, Etesami and Kiyavash (2026).

Rewards are N(mean, 1).
"""

from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Interval

from benchkit import InputError, hookimpl, trusted
from benchkit.problems import (
    CausalEnvironment,
    CausalModel,
    Floats,
    Interventions,
    Knowledge,
    Offset,
    Stretch,
    disguised,
    limits,
    rates,
)

Variables = Annotated[int, Interval(ge=1, le=limits.VARIABLES)]
Levels = Annotated[int, Interval(ge=2, le=limits.LEVELS)]
Size = Annotated[int, Ge(1)]
Unset = Literal["random", "zero"]

_PAPER = (
    "Shahverdikondori, Etesami and Kiyavash (2026), Graph Learning is Suboptimal in Causal Bandits"
)


def _flat_rewards(n: int, k: int, levels: int) -> Floats:
    """A reward table of zeros for k parents."""
    if k > n:
        raise InputError(f"k is {k}, but there are only n = {n} variables.")
    limits.require(levels**k, limits.TABLE_ENTRIES, "entries in the reward's table")
    return np.zeros((levels,) * k)


def _without_edges(
    n: int, levels: int, parents: list[int], means: Floats, unset: Unset
) -> CausalModel:
    table = np.eye(levels)[0] if unset == "zero" else np.full(levels, 1 / levels)
    return CausalModel([[]] * n, [table] * n, parents, means, sigma=1.0)


def _sizes_in_words(n: int, k: int, levels: int) -> str:
    return f"{n} variables of {levels} levels, {k} {'parent' if k == 1 else 'parents'}"


@trusted
class Tradeoff(CausalEnvironment):
    """Binary variables where the good arms say nothing about the reward's parents, with m = k.

    The first k variables are 0 unless set, and each of the others is their product. The mean
    reward is 1 if all its parents are 1, and else 0, with unit Gaussian noise. `parents` is
    "random", "first" (the first k: the proof's hard case) or a list of variables. This is the
    class E0 of Theorem 3.2.

    `interventions="up-to"` adds the smaller interventions as arms, `knowledge` makes the "graph" or
    also the "distributions" public, and `shuffle` relabels the variables and values in each run.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"shuffle": False}}
    paper = _PAPER

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        n: Variables = 6,
        k: Size = 2,
        parents: Literal["random", "first"] | list[int] = "random",
        interventions: Interventions = "exact",
        knowledge: Knowledge = "none",
        shuffle: bool = True,
    ) -> None:
        product = _flat_rewards(n, k, 2)
        product[(1,) * k] = 1.0

        first = list(range(k))
        if isinstance(parents, str):
            parents = first if parents == "first" else instance_rng.permutation(n)[:k].tolist()
        if len(parents) != k or len(set(parents) & set(range(n))) != k:
            raise InputError(f"parents must list k = {k} different variables from 0 to {n - 1}.")

        always_zero = np.array([1.0, 0.0])
        product_table = np.stack([1 - product, product], axis=-1)
        families: list[list[int]] = [[]] * k + [first] * (n - k)
        tables = [always_zero] * k + [product_table] * (n - k)
        super().__init__(
            CausalModel(families, tables, sorted(parents), product, sigma=1.0),
            k,
            noise_rng,
            interventions=interventions,
            knowledge=knowledge,
            shuffle=instance_rng if shuffle else None,
        )
        self.setting_title = self.title("Trade-off", _sizes_in_words(n, k, 2))


@trusted
class Needle(CausalEnvironment):
    """One assignment of k random parents has the mean `gap`, and the rest have 0.

    A variable that isn't set takes a random value. If m < k, only m of the parents matter. The
    noise is unit Gaussian. `offset` and `stretch` are as for `bandit`.

    With unset = "zero" it is 0, which the needle never is, so the needle is found only by setting
    it. Those are the instances of Theorems 4.1 and 4.2, with a fixed gap.

    `interventions="up-to"` adds the smaller interventions as arms, `knowledge` makes the "graph" or
    also the "distributions" public, and `shuffle` relabels the variables and values in each run.
    """

    revision = 3
    former_defaults: ClassVar = {1: {"shuffle": False}, 2: {"unset": "zero"}}
    paper = _PAPER

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        n: Variables = 8,
        k: Size = 2,
        levels: Levels = 3,
        m: Size = 3,
        gap: Annotated[float, Interval(gt=0, le=1)] = 0.3,
        offset: Offset | None = None,
        stretch: Stretch | None = None,
        unset: Unset = "random",
        interventions: Interventions = "exact",
        knowledge: Knowledge = "none",
        shuffle: bool = True,
    ) -> None:
        means = _flat_rewards(n, k, levels)
        parents = instance_rng.permutation(n)[:k].tolist()
        needle = instance_rng.integers(1, levels, min(k, m))
        means[tuple(needle)] = gap

        super().__init__(
            _without_edges(
                n, levels, parents, disguised(means, instance_rng, offset, stretch), unset
            ),
            m,
            noise_rng,
            interventions=interventions,
            knowledge=knowledge,
            shuffle=instance_rng if shuffle else None,
        )
        self.setting_title = self.title(f"Needle of {gap:g}", _sizes_in_words(n, k, levels))


@trusted
class TwoNeedles(CausalEnvironment):
    """A needle on k1 parents and a better one on k, which trap a policy that isn't told k.

    The mean is `gap` while the first k1 variables are 0. If k > k1, one assignment of those and of
    k - k1 random others, with no 0 in it, has the mean 2 gap. The rest have 0, and the noise is
    unit Gaussian. `offset` and `stretch` are as for `bandit`.

    A variable that isn't set takes a random value. With unset = "zero" it is 0, and those are the
    instances of Theorem 5.2.

    `interventions="up-to"` adds the smaller interventions as arms, `knowledge` makes the "graph" or
    also the "distributions" public, and `shuffle` relabels the variables and values in each run.
    """

    revision = 3
    former_defaults: ClassVar = {1: {"shuffle": False}, 2: {"unset": "zero"}}
    paper = _PAPER

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        n: Variables = 8,
        k: Size = 2,
        k1: Size = 1,
        levels: Levels = 3,
        m: Size = 3,
        gap: Annotated[float, Interval(gt=0, le=0.5)] = 0.3,
        offset: Offset | None = None,
        stretch: Stretch | None = None,
        unset: Unset = "random",
        interventions: Interventions = "exact",
        knowledge: Knowledge = "none",
        shuffle: bool = True,
    ) -> None:
        if not k1 <= k <= m:
            raise InputError(f"k1 <= k <= m must hold, but they are {k1}, {k} and {m}.")
        self.k1 = k1

        means = _flat_rewards(n, k, levels)
        means[(0,) * k1] = gap
        others = k1 + instance_rng.permutation(n - k1)[: k - k1]
        if k > k1:
            needle = instance_rng.integers(1, levels, k)
            means[tuple(needle)] = 2 * gap
        means = disguised(means, instance_rng, offset, stretch)

        super().__init__(
            _without_edges(n, levels, [*range(k1), *others.tolist()], means, unset),
            m,
            noise_rng,
            interventions=interventions,
            knowledge=knowledge,
            shuffle=instance_rng if shuffle else None,
        )
        self.setting_title = self.title(f"Two needles of {gap:g}", _sizes_in_words(n, k, levels))

    def rates(self, horizon: int) -> dict[str, float]:
        """The worst-case rates, with the bound on the product of the regrets at k1 and at k."""
        return rates(*self.sizes(), horizon, self.k1)


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """The environments of this module, by id."""
    return {"tradeoff": Tradeoff, "needle": Needle, "two-needles": TwoNeedles}
