"""The game-solving sampler of Degenne, Koolen and Menard."""

import math

import numpy as np

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import (
    BanditPolicy,
    confidence_bound,
    divergence,
    glr,
    pooled_mean,
    random_argmax,
    tabulated,
)

_FIRST_GAP = 0.01
_RENEWAL = 1.02  # the bounds of arms that weren't pulled wait until t has grown by this factor
_LEAST_WEIGHT = 1e-300


@trusted
class Dkm(BanditPolicy):
    """Learn the allocation by AdaHedge, against an opponent who picks the hardest alternative.

    Each leader has a learner with weights w. The opponent moves the leader and its cheapest rival
    under w to their pooled mean, which gives the alternative lambda. Arm u then gains the largest
    of ln t / N_u and the divergences from lambda_u of its two confidence bounds, at the level ln t.
    It pulls the arm that is furthest behind the sum of the weights, with ties broken at random.

    The authors' code pulls a Bernoulli arm until it has shown a 0 and a 1, which may never end.
    This keeps the means 1 / (4 N) from 0 and 1 instead. In the bounds, t lags by at most 2%.

    It is for few arms, since every round visits them all.
    """

    paper = "Degenne, Koolen and Menard (2019), Non-Asymptotic Pure Exploration by Solving Games"
    colour = "#DDAA33"

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        size = problem.n_arms
        tabulated(size * size)
        super().__init__(problem, rng)
        self.total_gains = np.zeros((size, size))  # by leader
        self.gaps = np.full(size, _FIRST_GAP)
        self.behind = np.zeros(size)  # the sum of the weights, less the pulls

        self.log_weights = np.zeros(size)
        self.weights = np.zeros(size)
        self.gains = np.zeros(size)
        self.means = np.zeros(size)
        self.bounds = np.zeros((size, 2))
        self.own_gains = np.zeros(size)  # those of an arm whose lambda is its mean
        self.log_t = 0.0
        self.renew_at = 0.0

    def choose(self, t: int) -> int:
        """One round of the game, and then tracking."""
        size = len(self.weights)
        if t >= self.renew_at:
            self.log_t = math.log(t)
            self.renew_at = _RENEWAL * t
            for u in range(size):
                self._renew(u)

        a = self.estimates.best
        eta = math.log(size) / self.gaps[a]
        self._weigh(a, eta)
        self._respond(a)
        self._learn(a, eta)

        for u in range(size):
            self.behind[u] += self.weights[u]
        arm = random_argmax(self.behind, self.rng)
        self.behind[arm] -= 1.0
        return arm

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward."""
        self.estimates.add(arm, feedback.reward)
        if self.renew_at > 0.0:
            self._renew(arm)

    def _renew(self, u: int) -> None:
        estimates = self.estimates
        self.means[u] = self.inner_mean(u)
        level = self.log_t / estimates.counts[u]
        self.bounds[u, 0] = confidence_bound(
            estimates.family, self.means[u], level, estimates.sigma, -1
        )
        self.bounds[u, 1] = confidence_bound(
            estimates.family, self.means[u], level, estimates.sigma, 1
        )
        self.own_gains[u] = self._gain(u, self.means[u])

    def _gain(self, u: int, alternative: float) -> float:
        estimates = self.estimates
        below = divergence(estimates.family, self.bounds[u, 0], alternative, estimates.sigma)
        above = divergence(estimates.family, self.bounds[u, 1], alternative, estimates.sigma)
        return float(max(below, above, self.log_t / estimates.counts[u]))

    def _weigh(self, a: int, eta: float) -> None:
        top = self.total_gains[a].max()
        total = 0.0
        for u in range(len(self.weights)):
            self.log_weights[u] = eta * (self.total_gains[a, u] - top)
            self.weights[u] = math.exp(max(self.log_weights[u], -600.0))
            total += self.weights[u]

        log_total = math.log(total)
        for u in range(len(self.weights)):
            self.weights[u] = max(self.weights[u] / total, _LEAST_WEIGHT)
            self.log_weights[u] -= log_total

    def _respond(self, a: int) -> None:
        """Sets the gains against the hardest alternative."""
        estimates = self.estimates
        weights = self.weights
        means = self.means
        for u in range(len(weights)):
            self.gains[u] = self.own_gains[u]
            self.scores[u] = -math.inf
            if u != a:
                self.scores[u] = -glr(
                    estimates.family, weights[a], means[a], weights[u], means[u], estimates.sigma
                )

        c = random_argmax(self.scores, self.rng)
        y = pooled_mean(weights[a], means[a], weights[c], means[c])
        self.gains[a] = self._gain(a, y)
        self.gains[c] = self._gain(c, y)

    def _learn(self, a: int, eta: float) -> None:
        """AdaHedge adds the mix gain less the expected gain to its gap."""
        top = -math.inf
        for u in range(len(self.gains)):
            top = max(top, self.log_weights[u] + eta * self.gains[u])

        mix = 0.0
        expected = 0.0
        for u in range(len(self.gains)):
            mix += math.exp(max(self.log_weights[u] + eta * self.gains[u] - top, -600.0))
            expected += self.weights[u] * self.gains[u]
            self.total_gains[a, u] += self.gains[u]
        self.gaps[a] += max(0.0, (top + math.log(mix)) / eta - expected)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"dkm": Dkm}
