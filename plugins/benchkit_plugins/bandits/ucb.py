"""Standard UCB."""

import math
from typing import ClassVar, Literal

import numpy as np

from benchkit import Feedback, Incompatible, InputError, Problem, hookimpl, trusted
from benchkit.problems import (
    ArmChoice,
    Exploration,
    RestrictedPolicy,
    RisingUcbTable,
    UcbTable,
    Unplayed,
    exploration_for,
    unplayed_for,
)


@trusted
class Ucb(RestrictedPolicy):
    """Pull the arm with the highest upper confidence bound, mean + sqrt(c L / pulls).

    L is ln T, or ln t if `anytime`. Ties go to the first arm. An arm with no sample has the index
    `unplayed`. With "bonus" that is sqrt(c ln T), as if it had one sample of 0.

    For rewards in [0, 1], the defaults are c = 0.1 and unplayed = 1, which Shahverdikondori,
    Etesami and Kiyavash (2026) gave this baseline. For others they are 0.4 sigma^2 and inf. UCB1 is
    c = 2, anytime = true, unplayed = inf. `factor` multiplies c. Tune that, so that c keeps
    following sigma.

    Where a causal diagram is public, `arms` can keep it to the interventions on the possibly
    optimal sets ("pomis"), on the minimal sets ("mis"), or on exactly m variables
    ("all-at-once"), as in Lee and Bareinboim (2018).
    """

    revision = 2
    former_defaults: ClassVar = {1: {"c": 0.1, "unplayed": 1.0}}
    paper = (
        "Auer, Cesa-Bianchi and Fischer (2002), "
        "Finite-time Analysis of the Multiarmed Bandit Problem"
    )
    colour = "#CC6677"
    needs = ("feedback.reward",)

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
        anytime: bool = False,
        unplayed: Unplayed | Literal["bonus"] | None = None,
        arms: ArmChoice = "all",
    ) -> None:
        size = self.restrict(problem, arms)
        c = factor * exploration_for(problem, c, 0.1)
        if unplayed != "bonus":
            unplayed = unplayed_for(problem, unplayed)

        self.table: UcbTable | RisingUcbTable
        if anytime:
            if unplayed == "bonus":
                raise InputError('unplayed="bonus" is sqrt(c ln T), so it needs anytime=false.')
            self.table = RisingUcbTable(size, c, unplayed)
            return

        if not hasattr(problem, "horizon"):
            raise Incompatible("needs a fixed horizon for ln T. Set anytime=true to use ln t.")
        width = c * math.log(problem.horizon)
        self.table = UcbTable(size, width, math.sqrt(width) if unplayed == "bonus" else unplayed)

    def select(self, t: int) -> int:
        """The arm with the highest index."""
        return self.arm_at(self.table.best(t))

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count the reward."""
        self.table.add(self.position_of(arm), feedback.reward)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies here, by id."""
    return {"ucb": Ucb}
