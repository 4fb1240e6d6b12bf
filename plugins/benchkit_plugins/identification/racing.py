"""Racing, or successive elimination."""

import math
from typing import ClassVar, Literal

import numpy as np

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import (
    Estimates,
    Rate,
    RateName,
    confidence_bound,
    glr_within,
    recommend_best,
)


@trusted
class Racing:
    """Pull every remaining arm once, drop those that the best has beaten, and stop at the last.

    After each sweep it tests the arm with the worst mean against the one with the best. `test` is:

        kl        drop it if the best's lower bound is above its upper bound, as in kl-lucb
        chernoff  drop it if their GLR statistic is above beta; Garivier and Kaufmann (2016)

    `rate` is "peeling", which is proven, or "garivier-kaufmann", beta = ln((1 + ln t) / delta),
    which is as published and unproven. It stops by itself, and is told the stopping rule's delta
    and epsilon. It also stops if the test shows that no remaining arm is epsilon above the best.

    The papers drop one arm in a sweep, which takes at least K^2 / 2 rounds. This drops every arm
    that fails the test. It uses only the pulled arm's own reward.
    """

    paper = "Kaufmann and Kalyanakrishnan (2013), Information Complexity in Bandit Subset Selection"
    papers: ClassVar = {
        ("test", "chernoff"): "Garivier and Kaufmann (2016), "
        "Optimal Best Arm Identification with Fixed Confidence"
    }
    colour = "#661100"
    needs = ("reward", "problem.family", "delta", "epsilon")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        test: Literal["kl", "chernoff"] = "kl",
        rate: RateName = "peeling",
    ) -> None:
        self.estimates = Estimates(problem)
        self.rate = Rate(problem, rate)
        self.proven = self.rate.proven
        self.chernoff = test == "chernoff"
        self.epsilon = float(problem.epsilon)

        self.arms = np.arange(problem.n_arms)  # the first `remaining` of them are in the race
        self.remaining = problem.n_arms
        self.place = 0
        self.rounds = 0
        self.finished = False

    def select(self, t: int) -> int:
        """The next arm of the sweep."""
        return int(self.arms[self.place])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward, and judges the race at the end of a sweep."""
        self.estimates.add(arm, feedback.reward)
        self.rounds += 1
        self.place += 1
        if self.place == self.remaining:
            self.place = 0
            self._judge()

    def _judge(self) -> None:
        best = second = -math.inf
        worst = math.inf
        for place in range(self.remaining):
            mean = self.estimates.means[self.arms[place]]
            second = max(second, min(best, mean))
            best = max(best, mean)
            worst = min(worst, mean)

        # The arms have equal pulls, so a lower mean is beaten sooner.
        if self._beats(best, worst, 0.0):
            self._drop_beaten(best)
        within_epsilon = self.epsilon > 0.0 and self._beats(best, second, self.epsilon)
        self.finished = self.remaining == 1 or within_epsilon

    def _drop_beaten(self, best: float) -> None:
        kept = 0
        for place in range(self.remaining):
            arm = self.arms[place]
            if not self._beats(best, self.estimates.means[arm], 0.0):
                self.arms[kept] = arm
                kept += 1
        self.remaining = kept

    def _beats(self, best: float, mean: float, slack: float) -> bool:
        """Whether the test shows that an arm with this mean is less than `slack` above the best."""
        family = self.estimates.family
        sigma = self.estimates.sigma
        pulls = self.estimates.counts[self.arms[0]]
        if self.chernoff:
            statistic = glr_within(family, pulls, best, pulls, mean, sigma, slack)
            return statistic > self.rate.pair_beta(self.rounds, pulls)

        budget = self.rate.beta(self.rounds, pulls) / pulls
        lower = confidence_bound(family, best, budget, sigma, -1)
        return confidence_bound(family, mean, budget, sigma, 1) - lower < slack

    def should_stop(self, t: int) -> bool:
        """Whether the race is over."""
        return self.finished

    def recommend(self) -> int:
        """The remaining arm with the best mean, with ties broken at random."""
        arms = self.arms[: self.remaining]
        means = np.where(self.estimates.counts[arms] > 0, self.estimates.means[arms], -np.inf)
        return int(arms[recommend_best(means, self.estimates.tie_seed)])


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"racing": Racing}
