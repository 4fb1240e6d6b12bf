"""Two top-two rules for Gaussian rewards, which track a share where `top-two` tosses a coin."""

import math
from typing import Literal

import numpy as np

from benchkit import Problem, hookimpl, trusted
from benchkit.problems import (
    BanditPolicy,
    Exploration,
    Family,
    exploration_for,
    random_argmax,
    tabulated,
    variance,
)


class _GaussianTopTwo(BanditPolicy):
    """What the two share."""

    def challenger(self, leader: int, slack: float) -> int:
        """The least max(0, mean_leader - mean_u + slack) / sqrt(1 / N_leader + 1 / N_u)."""
        counts = self.estimates.counts
        means = self.estimates.means
        for u in range(len(means)):
            gap = max(0.0, means[leader] - means[u] + slack)
            self.scores[u] = -gap / math.sqrt(1.0 / counts[leader] + 1.0 / counts[u])
        self.scores[leader] = -math.inf
        return random_argmax(self.scores, self.rng)


@trusted
class Ttucb(_GaussianTopTwo):
    """A top-two rule whose leader has the highest upper confidence bound.

    The bound is mean + sigma sqrt(c g / N), where g - ln g = 2.88 ln n + 2 ln(2 + 1.2 ln n) + 2 in
    round n, and the paper has c = 1. The challenger has the least Gaussian GLR statistic. A leader
    is pulled in half of the rounds that it leads. Rewards in [0, 1] have sigma = 1/2. Poisson and
    exponential ones, which the paper lacks, have that of the best mean so far.

    Its steps match the authors' poster, whose example of a bonus is the wider g = 5.28 ln n. That
    is `bonus` = "union". The default is from a description of the paper, and is not on the poster.

    It is for few arms, since every round visits them all.
    """

    paper = "Jourdan and Degenne (2023), Non-Asymptotic Analysis of a UCB-based Top Two Algorithm"
    colour = "#6699CC"

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration = 1.0,
        bonus: Literal["mixture", "union"] = "mixture",
    ) -> None:
        super().__init__(problem, rng)
        self.union = bonus == "union"
        self.c = c
        self.led = np.zeros(problem.n_arms)
        self.pulled_as_leader = np.zeros(problem.n_arms)
        self.g = 10.0

    def choose(self, t: int) -> int:
        """The leader or the challenger."""
        log_n = math.log(t + 1)
        level = 2.88 * log_n + 2.0 * math.log(2.0 + 1.2 * log_n) + 2.0
        for _ in range(2 if t > len(self.led) else 6):  # Newton's method, from the last root
            self.g -= (self.g - math.log(self.g) - level) / (1.0 - 1.0 / self.g)

        estimates = self.estimates
        width = self.c * self._variance() * (5.28 * log_n if self.union else self.g)
        for u in range(len(self.led)):
            self.scores[u] = estimates.means[u] + math.sqrt(width / estimates.counts[u])
        leader = random_argmax(self.scores, self.rng)

        self.led[leader] += 1.0
        if self.pulled_as_leader[leader] > self.led[leader] / 2.0:
            return self.challenger(leader, 0.0)
        self.pulled_as_leader[leader] += 1.0
        return leader

    def _variance(self) -> float:
        estimates = self.estimates
        if estimates.family == Family.BERNOULLI:
            return 0.25
        return variance(estimates.family, estimates.means[estimates.best], estimates.sigma)


@trusted
class EbTc(_GaussianTopTwo):
    """A top-two rule for any arm within epsilon of the best, which also suits a fixed budget.

    The leader a has the best mean, and the challenger c the least
    (mean_a - mean_u + epsilon) / sqrt(1 / N_a + 1 / N_u). Each such pair gives c the share
    N_a / (N_a + N_c) of its rounds, or half if `fixed`. `epsilon` is by default the rule's, or
    sigma / 10 where that is 0. Rewards in [0, 1] have sigma = 1/2.

    Its steps match the authors' poster. It was not checked against their code.
    """

    paper = (
        "Jourdan, Degenne and Kaufmann (2023), "
        "An epsilon-Best-Arm Identification Algorithm for Fixed-Confidence and Beyond"
    )
    colour = "#994455"
    needs = (*BanditPolicy.needs, "epsilon")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        epsilon: Exploration | None = None,
        fixed: bool = False,
    ) -> None:
        tabulated(problem.n_arms**2)
        super().__init__(problem, rng)
        self.slack = float(
            epsilon or problem.epsilon or math.sqrt(exploration_for(problem, None, 0.25)) / 10
        )
        self.fixed = fixed
        self.credits = np.zeros((problem.n_arms, problem.n_arms))

    def choose(self, t: int) -> int:
        """The leader or the challenger."""
        counts = self.estimates.counts
        a = self.estimates.best
        c = self.challenger(a, self.slack)
        self.credits[a, c] += 0.5 if self.fixed else counts[a] / (counts[a] + counts[c])
        if self.credits[a, c] < 0.0:
            return a
        self.credits[a, c] -= 1.0
        return c


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"ttucb": Ttucb, "eb-tc": EbTc}
