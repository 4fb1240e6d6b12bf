"""Lets a classic policy keep to the interventions that a known causal diagram singles out."""

from typing import ClassVar, Literal

import numpy as np

from benchkit.errors import Incompatible
from benchkit.problems.causal.interventions import CausalProblem
from benchkit.protocols import Ints, Problem

ArmChoice = Literal["all", "pomis", "mis", "all-at-once"]

_UNLISTED = np.zeros(0, np.int64)


class RestrictedPolicy:
    """A base for a policy with an `arms` parameter. It keeps its tables by position among them.

    Call `restrict` in `__init__`, `arm_at` on the position that `select` chooses, and
    `position_of` on the arm that `update` is given.
    """

    papers: ClassVar = dict.fromkeys(
        [("arms", "pomis"), ("arms", "mis")],
        "Lee and Bareinboim (2018), Structural Causal Bandits: Where to Intervene?",
    )

    _listed_arms: Ints = _UNLISTED
    _last_position = 0
    _arms_caveat: str | None = None

    def restrict(self, problem: Problem, arms: ArmChoice) -> int:
        """Keep to these arms, and return how many they are."""
        if arms == "all":
            return problem.n_arms
        if not isinstance(problem, CausalProblem):
            raise Incompatible(f'needs a causal problem for arms="{arms}".')

        arm_set = problem.arm_set(arms)
        self._listed_arms = np.array(arm_set.arms, np.int64)
        self._arms_caveat = arm_set.caveat
        return len(self._listed_arms)

    def arm_at(self, position: int) -> int:
        """The arm at this position, which is about to be pulled."""
        if len(self._listed_arms) == 0:
            return position
        self._last_position = position
        return int(self._listed_arms[position])

    def position_of(self, arm: int) -> int:
        """The position of the arm that was just pulled."""
        return arm if len(self._listed_arms) == 0 else self._last_position

    def warnings(self) -> dict[str, int]:
        """For the table: whether other arms had to stand in for those asked for."""
        if self._arms_caveat is None:
            return {}
        return {f"of its runs had to use other arms: {self._arms_caveat.rstrip('.')}": 1}
