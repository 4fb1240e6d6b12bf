"""A sampling rule for feedback graphs that needs no solver."""

import math
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, compiled, hookimpl, trusted
from benchkit.problems import (
    OUR_PAPER,
    Epsilon,
    Estimates,
    Family,
    GraphPolicy,
    IndexTree,
    Leader,
    argmax,
    divergence,
    glr,
    meeting_point,
    slack_for,
)

_NEGLIGIBLE = 40.0  # a pair this far above the least statistic is lost to rounding
_DRIFT = 1e6
_FEW_ARMS = 100


def _measure(
    estimates: Estimates, count: float, mean: float, u: int, epsilon: float
) -> tuple[float, float, float]:
    """The leader's statistic against u, and what one observation of each of the two adds to it."""
    family = estimates.family
    other_count = estimates.counts[u]
    other = estimates.means[u]
    if epsilon > 0.0:
        y = meeting_point(family, count, mean, other_count, other, epsilon)
        of_leader = divergence(family, mean, y, estimates.sigma)
        of_u = divergence(family, other, y + epsilon, estimates.sigma)
        return count * of_leader + other_count * of_u, of_leader, of_u

    share = count / (count + other_count)
    if other == mean:  # both divergences are 0, so take their limiting proportions
        return 0.0, (1.0 - share) * (1.0 - share), share * share

    y = other + (mean - other) * share
    of_leader = divergence(family, mean, y, estimates.sigma)
    of_u = divergence(family, other, y, estimates.sigma)
    if family == Family.GAUSSIAN:  # its closed form keeps more digits
        return glr(family, count, mean, other_count, other, estimates.sigma), of_leader, of_u
    return count * of_leader + other_count * of_u, of_leader, of_u


@compiled
class BanditScores:
    """The scores on a plain bandit, where a pull of any arm but the leader changes one pair."""

    def __init__(self, size: int, epsilon: float) -> None:
        self.epsilon = epsilon
        self.leader = Leader()
        self.others = IndexTree(size, -1.0)
        self.scores = np.zeros(size)
        self.statistics = np.zeros(size)
        self.least = 0.0  # the statistic whose weight is 1

        self.for_leader = np.zeros(size)  # each pair's part of the leader's score
        self.total = 0.0
        self.rebuilt_total = 0.0

    def best(self, estimates: Estimates) -> int:
        """The arm with the highest score."""
        # A running total that has moved far has lost its digits.
        steady = self.rebuilt_total / _DRIFT <= self.total <= self.rebuilt_total * _DRIFT
        if self.leader.catch_up(estimates) or not steady:
            self._rebuild(estimates)

        other = self.others.best()
        if self.total == self.scores[other]:
            return min(other, self.leader.arm)
        return self.leader.arm if self.total > self.scores[other] else other

    def note(self, estimates: Estimates, arm: int) -> None:
        """Takes account of a pull that the estimates already hold."""
        if arm != self.leader.arm and self.leader.arm >= 0:
            self.total -= self.for_leader[arm]
            self._renew(estimates, arm)
            self._weigh(arm)
            self.total += self.for_leader[arm]

    def _renew(self, estimates: Estimates, u: int) -> None:
        """Sets the pair's statistic, and its two gains before they are weighed."""
        statistic, of_leader, of_u = _measure(
            estimates, self.leader.count, self.leader.mean, u, self.epsilon
        )
        self.statistics[u] = statistic
        self.for_leader[u] = of_leader
        self.scores[u] = of_u

    def _weigh(self, u: int) -> None:
        if self.statistics[u] < self.least + _NEGLIGIBLE:
            weight = math.exp(min(self.least - self.statistics[u], _NEGLIGIBLE))
            self.for_leader[u] *= weight
            self.scores[u] *= weight
        else:
            self.for_leader[u] = self.scores[u] = 0.0
        self.others.set(u, self.scores[u])

    def _rebuild(self, estimates: Estimates) -> None:
        self.least = math.inf
        self.statistics[self.leader.arm] = math.inf
        for u in range(len(self.scores)):
            if u != self.leader.arm:
                self._renew(estimates, u)
                self.least = min(self.least, self.statistics[u])

        self.total = 0.0
        for u in range(len(self.scores)):
            self._weigh(u)
            self.total += self.for_leader[u]
        self.rebuilt_total = self.total


@trusted
class SoftminFg(GraphPolicy):
    """Pull the vertex that most raises a soft minimum of the GLR statistics.

    With lambda_u proportional to exp(-GLR_u) and y the pooled mean of the best arm a and u, that is
    the argmax over v of sum_u lambda_u (Ghat[v,a] d(mean_a, y) + Ghat[v,u] d(mean_u, y)). The least
    pulled goes first while an arm is unseen, or if it has fewer than f sqrt(t) - K/2 pulls.
    f is `forcing`: 1 is Track-and-Stop's, and 0.5 stops sooner on easy problems with many arms. On
    a plain bandit of more than 100 arms, Ghat is the identity and no matrix is kept.

    `epsilon` is by default the rule's. The statistics are then those that the rule needs.

    This is benchkit's own rule. It has no optimality proof.

    It is for few arms, since every round visits them all.
    """

    revision = 3
    former_defaults: ClassVar = {2: {"epsilon": 0.0}}
    paper = OUR_PAPER
    colour = "#117733"

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        forcing: Annotated[float, Interval(gt=0, le=100)] = 1.0,
        epsilon: Epsilon | None = None,
    ) -> None:
        plain = vars(problem).get("plain_bandit", False)
        super().__init__(problem, rng, plain and problem.n_arms > _FEW_ARMS)
        self.for_leader = np.zeros(problem.n_arms)
        self.forcing = forcing
        self.epsilon = slack_for(problem, epsilon)
        self.on_bandit = BanditScores(problem.n_arms, self.epsilon)

    def select(self, t: int) -> int:
        """The vertex with the highest score, unless exploration is forced."""
        scaled_round = int(self.forcing * self.forcing * t)
        if self.estimates.unseen > 0 or self.graph.starved(scaled_round):
            return self.graph.least_pulled
        if self.graph.identity:
            return self.on_bandit.best(self.estimates)

        self._weigh_observations()
        self.graph.reach(self.weights, self.scores)
        return argmax(self.scores)

    def _weigh_observations(self) -> None:
        """Writes into `weights` what one observation of each arm adds to the soft minimum."""
        estimates = self.estimates
        statistics = self.scores
        a = estimates.best

        least = math.inf
        statistics[a] = math.inf
        for u in range(len(statistics)):
            if u != a:
                statistic, of_leader, of_u = _measure(
                    estimates, estimates.counts[a], estimates.means[a], u, self.epsilon
                )
                statistics[u] = statistic
                self.for_leader[u] = of_leader
                self.weights[u] = of_u
                least = min(least, statistic)

        on_best = 0.0
        for u in range(len(statistics)):
            near = statistics[u] < least + _NEGLIGIBLE
            weight = math.exp(least - statistics[u]) if near else 0.0
            on_best += weight * self.for_leader[u] if near else 0.0
            self.weights[u] = weight * self.weights[u] if near else 0.0
        self.weights[a] = on_best

    def update(self, arm: int, feedback: Feedback) -> None:
        """Brings the estimates up to date."""
        GraphPolicy.update(self, arm, feedback)
        if self.graph.identity:
            self.on_bandit.note(self.estimates, arm)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"softmin-fg": SoftminFg}
