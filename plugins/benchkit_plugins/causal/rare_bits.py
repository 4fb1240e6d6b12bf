"""The environment of Maiti, Nair and Sinha (2022)."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Interval

from benchkit import InputError, hookimpl, trusted
from benchkit.problems import (
    CausalEnvironment,
    CausalModel,
    Floats,
    Knowledge,
    Offset,
    Stretch,
    disguised,
    limits,
)

_EFFECTS = 3


def _drawn_reward(
    chances: list[float], epsilon: float, rng: np.random.Generator
) -> tuple[list[int], Floats]:
    """The bits that matter, and the mean at each of their values."""
    bits = np.sort(rng.permutation(len(chances))[:_EFFECTS])
    effects = epsilon * rng.uniform(0.5, 1.5, len(bits)) * rng.choice([-1, 1], len(bits))
    values = np.moveaxis(np.indices((2,) * len(bits)), 0, -1)
    log_odds = 4 * (values - np.array(chances)[bits]) @ effects
    return bits.tolist(), 1 / (1 + np.exp(-log_odds))


@trusted
class RareBits(CausalEnvironment):
    """n bits, some of which are seldom 1. An arm sets one bit, or none.

    The last `rare` bits are 1 with a chance near p = 1 / (2 rare), and the rest near 1/2. Bit i has
    up to two random earlier parents, or those that `parents` lists. Each row of its table
    multiplies its chance by a factor from 0.4 to 1.6. All the bits are shown as parents of the
    reward, and three random ones matter. Each raises or lowers the reward's log odds by 2 to 6
    times epsilon, which moves the mean by about epsilon.

    With instance = "paper", or a `best`, the edges do nothing and one bit matters. The mean is
    1/2 + epsilon if bit `best` is 1, and otherwise 1/2 - p epsilon / (1 - epsilon), where p is that
    bit's chance. By default it is the last.

    `shuffle` relabels the bits and their values in each run. `offset` and `stretch` are as for
    `bandit`.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"instance": "paper"}}
    paper = (
        "Maiti, Nair and Sinha (2022), "
        "A Causal Bandit Approach to Learning Good Atomic Interventions in Presence of Unobserved "
        "Confounders"
    )
    examples = ({"n": 6, "rare": 2},)

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        n: Annotated[int, Interval(ge=1, le=limits.VARIABLES)] = 50,
        rare: Annotated[int, Ge(1)] = 9,
        epsilon: Annotated[float, Interval(gt=0, le=0.5)] = 0.3,
        offset: Offset | None = None,
        stretch: Stretch | None = None,
        instance: Literal["drawn", "paper"] = "drawn",
        best: Annotated[int, Ge(0)] | None = None,
        parents: list[list[int]] | None = None,
        knowledge: Knowledge = "graph",
        shuffle: bool = True,
        price: Annotated[float, Ge(0)] | None = None,
    ) -> None:
        is_drawn = instance == "drawn" and best is None
        best = n - 1 if best is None else best
        if rare > n or best >= n:
            raise InputError(f"`rare` must be at most n = {n}, and `best` below it.")
        if parents is None:
            counts = instance_rng.integers(0, np.minimum(np.arange(n), 2) + 1)
            parents = [
                instance_rng.permutation(i)[:count].tolist() for i, count in enumerate(counts)
            ]
        if len(parents) != n or max(map(len, parents)) > 16:
            raise InputError(f"`parents` must list at most 16 for each of the {n} bits.")

        chances = [0.5] * (n - rare) + [0.5 / rare] * rare
        tables = []
        for chance, family in zip(chances, parents, strict=True):
            shape = (2,) * len(family)
            ones = chance * (instance_rng.uniform(0.4, 1.6, shape) if is_drawn else np.ones(shape))
            tables.append(np.stack([1 - ones, ones], axis=-1))

        active = [best]
        means = np.array([0.5 - chances[best] * epsilon / (1 - epsilon), 0.5 + epsilon])
        if is_drawn:
            active, means = _drawn_reward(chances, epsilon, instance_rng)
        means = disguised(means, instance_rng, offset, stretch)
        if is_drawn:
            means = np.clip(means, 0, 1)
        elif not 0 <= means[0] <= means[1] <= 1:
            raise InputError(f"the reward's means are {means.round(3)}, and not within 0 to 1.")
        idle = [bit for bit in range(n) if bit not in active]
        model = CausalModel(
            parents, tables, active, means, idle_parents=idle, states=[["0", "1"]] * n
        )

        order_rng = instance_rng if shuffle else None
        super().__init__(
            model,
            1,
            noise_rng,
            interventions="up-to",
            knowledge=knowledge,
            shuffle=order_rng,
            price=price,
        )
        self.setting_title = self.title(f"{n} bits", f"{rare} rare", f"gap {epsilon:g}")


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """This module's environments, by id."""
    return {"rare-bits": RareBits}
