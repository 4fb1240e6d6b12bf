"""MOSS, without a horizon."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import Exploration, exploration_for, random_argmax, tabulated


@trusted
class MossAnytime:
    """UCB whose bonus ends once an arm has had its share t / K of the rounds.

    After one pull of each arm, the index is mean + sqrt((1 + alpha) max(0, ln(t / (K N))) / (2 N)),
    with ties broken at random. That is for rewards in [0, 1]. For others the bonus is 2 sigma times
    as large. `factor` multiplies what is under the root.
    """

    paper = (
        "Degenne and Perchet (2016), Anytime Optimal Algorithms in Stochastic Multi-Armed Bandits"
    )
    colour = "#33BBEE"
    needs = ("feedback.reward",)

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        alpha: Annotated[float, Interval(ge=-1, lt=math.inf)] = 1.35,
        factor: Exploration = 1.0,
    ) -> None:
        size = tabulated(problem.n_arms)
        self.width = factor * exploration_for(problem, None, (1 + alpha) / 2)
        self.pulls = np.zeros(size)
        self.totals = np.zeros(size)
        self.means = np.zeros(size)
        self.log_pulls = np.zeros(size)
        self.slopes = np.zeros(size)  # width / N
        self.scores = np.zeros(size)
        self.rng = rng

    def select(self, t: int) -> int:
        """The next arm not yet pulled, or else the one with the highest index."""
        size = len(self.pulls)
        if t <= size:
            return t - 1

        log_share = math.log((t - 1) / size)
        for u in range(size):
            square = max(0.0, log_share - self.log_pulls[u]) * self.slopes[u]
            self.scores[u] = self.means[u] + math.sqrt(square)
        return random_argmax(self.scores, self.rng)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count the reward."""
        self.pulls[arm] += 1.0
        self.totals[arm] += feedback.reward
        self.means[arm] = self.totals[arm] / self.pulls[arm]
        self.log_pulls[arm] = math.log(self.pulls[arm])
        self.slopes[arm] = self.width / self.pulls[arm]


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"moss-anytime": MossAnytime}
