"""The yardstick for causal policies."""

import itertools
import math
from typing import ClassVar

import numpy as np

from benchkit import Feedback, Incompatible, hookimpl, trusted
from benchkit.problems import (
    OUR_PAPER,
    CausalProblem,
    Exploration,
    Ints,
    UcbTable,
    Unplayed,
    exploration_for,
    tabulated,
)


@trusted
class ParentUcb:
    """UCB on the values of the reward's true parents, which shows what is left once they are known.

    Its index is mean + sqrt(c ln T / pulls), or `unplayed` for an assignment with no sample. `c`
    defaults as for `ucb`. It is skipped if the parents that can be set number more than m.

    Frozen parents are left alone. If there is one, or if the reward is confounded, the best
    intervention may be on other variables, and this policy then misses it.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"c": 0.1}}
    paper = OUR_PAPER
    colour = "#AA4499"
    needs = ("feedback.reward", "problem.parents", "problem.horizon", "smaller_interventions")
    problem_class = CausalProblem

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
        unplayed: Unplayed = math.inf,
    ) -> None:
        self.known = problem.parents
        settable = sorted(set(problem.parents.tolist()) & set(problem.settable.tolist()))
        if len(settable) > problem.m:
            raise Incompatible(
                f"it can't set all {len(settable)} parents at once with m = {problem.m}."
            )

        self.frozen_parent = len(settable) < len(problem.parents)
        self.confounded = hasattr(problem, "confounded") and np.any(problem.confounded[-1])

        # The assignments of one set of variables have consecutive numbers, from that of all zeros.
        settings = np.full(problem.n, -1)
        settings[settable] = 0
        levels = problem.levels[settable].tolist()
        if problem.restricted:
            self.arms = _nearest_arms(problem, settable)
        else:
            self.arms = problem.arm(settings) + np.arange(tabulated(math.prod(levels)))
        self.position = 0

        c = factor * exploration_for(problem, c, 0.1)
        self.table = UcbTable(len(self.arms), c * math.log(problem.horizon), unplayed)

    def select(self, t: int) -> int:
        """The parents' assignment with the highest index."""
        self.position = self.table.best(t)
        return int(self.arms[self.position])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Credit the reward to the assignment pulled."""
        self.table.add(self.position, feedback.reward)

    def parents(self) -> list[int]:
        """The true parents."""
        return list(self.known)

    def warnings(self) -> dict[str, int]:
        """Whether a better intervention may lie out of its reach, as far as it is told."""
        consequence = "so setting the parents may miss the best arm"
        causes = {
            "a reward with a parent that can't be set": self.frozen_parent,
            "a hidden cause of both the reward and another variable": self.confounded,
        }
        return {f"of its runs had {why}, {consequence}": int(had) for why, had in causes.items()}


def _nearest_arms(problem: CausalProblem, parents: list[int]) -> Ints:
    """Where only some values can be set, each parent has one of those or is left alone."""
    options = [[-1, *np.flatnonzero(problem.allowed[parent])] for parent in parents]
    tabulated(math.prod(map(len, options)))
    settings = np.full(problem.n, -1)
    arms = []
    for values in itertools.product(*options):
        settings[parents] = values
        arms.append(problem.arm(settings))
    return np.array(arms, np.int64)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies of this module, by id."""
    return {"parent-ucb": ParentUcb}
