"""The tests for the best m arms, and for the arms above a threshold."""

import math

import numpy as np

from benchkit import compiled
from benchkit.problems import Estimates, Family, Ints, Leaders, divergence
from benchkit_plugins.identification.evidence.mixture import Mixture
from benchkit_plugins.identification.evidence.pairs import MADE_UP, PATIENCE, PairEvidence


@compiled
class TopTest:
    """Whether each of m leaders has evidence m (K - m) / delta against each other arm."""

    def __init__(self, leaders: Leaders, delta: float) -> None:
        estimates = leaders.estimates
        self.leaders = leaders
        self.target = math.log(leaders.n_pairs) - math.log(delta)
        self.pairs = PairEvidence(estimates.family, estimates.sigma, leaders.epsilon)
        self.retry_level = 0.0  # of the watched pair
        self.retry_round = 0.0

    def note(self, arm: int) -> None:
        """Takes in that the arm's mean has changed."""
        self.leaders.note(arm)

    def passes(self, t: int) -> bool:
        """After round t, once every arm has been seen."""
        leaders = self.leaders
        leaders.settle()
        if t < self.retry_round and leaders.statistic() < self.retry_level:
            return False

        # The GLR statistic is quick, and never below the log of the pair's evidence.
        self.retry_round = 0.0
        if not leaders.all_reach(self.target):
            return False

        for _ in range(leaders.n_pairs):
            a = leaders.arms[leaders.inside]
            u = leaders.arms[leaders.outside]
            if not self.pairs.minimum(leaders.estimates, a, u, self.target) >= self.target:
                shortfall = max(0.0, self.target - self.pairs.least_found)
                self.retry_level = leaders.statistic() + MADE_UP * shortfall
                self.retry_round = PATIENCE * t
                return False
            leaders.watch_next()
        return True

    def answer(self) -> Ints:
        """The leaders."""
        return self.leaders.answer()


@compiled
class ThresholdTest:
    """Whether each arm has evidence K / delta of being above x - epsilon, or below x + epsilon."""

    def __init__(self, estimates: Estimates, x: float, delta: float, epsilon: float) -> None:
        size = len(estimates.means)
        self.estimates = estimates
        self.x = float(x)
        self.epsilon = float(epsilon)
        self.target = math.log(size) - math.log(delta)
        self.up = Mixture(estimates.family, estimates.sigma, 1)
        self.down = Mixture(estimates.family, estimates.sigma, -1)
        self.passed = False

        self.is_above = np.zeros(size, bool)
        self.tested_count = np.zeros(size)  # with which an arm last passed
        self.watched = 0  # the arm that last kept the run going
        self.retry_level = np.zeros(size)
        self.retry_round = np.zeros(size)

    def note(self, arm: int) -> None:
        """Each arm is tested by itself, so there is nothing to keep."""

    def passes(self, t: int) -> bool:
        """After round t, once every arm has been seen."""
        counts = self.estimates.counts
        for _ in range(len(counts)):
            u = self.watched
            if counts[u] != self.tested_count[u] and not self._is_placed(u, t):
                return False
            self.tested_count[u] = counts[u]
            self.watched = u + 1 if u + 1 < len(counts) else 0

        self.passed = True
        return True

    def _is_placed(self, u: int, t: int) -> bool:
        statistic = max(self._statistic(u, 1), self._statistic(u, -1))
        if statistic < (self.retry_level[u] if t < self.retry_round[u] else self.target):
            return False

        above = self._log_wealth(u, 1)
        below = self._log_wealth(u, -1)
        self.is_above[u] = above >= below
        shortfall = self.target - max(above, below)
        if shortfall > 0.0:
            self.retry_level[u] = statistic + MADE_UP * shortfall
            self.retry_round[u] = PATIENCE * t
        return shortfall <= 0.0

    def _is_beyond_the_family(self, side: int) -> bool:
        """Whether every mean of the family is on that side of the point."""
        family = self.estimates.family
        point = self.x - side * self.epsilon
        if side > 0:
            return family != Family.GAUSSIAN and point <= 0.0
        return family == Family.BERNOULLI and point >= 1.0

    def _statistic(self, u: int, side: int) -> float:
        """The GLR statistic, which is never below the log of the wealth."""
        estimates = self.estimates
        point = self.x - side * self.epsilon
        if self._is_beyond_the_family(side):
            return math.inf
        if side * (estimates.means[u] - point) <= 0.0:
            return 0.0
        distance = divergence(estimates.family, estimates.means[u], point, estimates.sigma)
        return float(estimates.weight(u) * distance)

    def _log_wealth(self, u: int, side: int) -> float:
        if self._is_beyond_the_family(side):
            return math.inf
        if self._is_beyond_the_family(-side) or self._statistic(u, side) == 0.0:
            return -math.inf

        estimates = self.estimates
        point = self.x - side * self.epsilon
        if estimates.family == Family.EXPONENTIAL:
            point = -1.0 / point
        mixture = self.up if side > 0 else self.down
        return mixture.of_arm(estimates, u, point)[0]

    def answer(self) -> Ints:
        """Those shown to be above. In a run that was cut off, those whose means are."""
        estimates = self.estimates
        seem_above = (estimates.means >= self.x) & (estimates.counts > 0)
        return np.flatnonzero(self.is_above if self.passed else seem_above)
