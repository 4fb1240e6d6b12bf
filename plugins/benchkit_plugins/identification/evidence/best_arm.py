"""The test of one leader against every other arm."""

import math

import numpy as np

from benchkit import compiled
from benchkit.problems import Estimates, glr_within, variance
from benchkit_plugins.identification.evidence.pairs import MADE_UP, PATIENCE, PairEvidence

_ARMS_PER_ROUND = 100  # after a pass over all the arms, it rests one round for each this many


@compiled
class BestArmTest:
    """Whether the leader's evidence against every other arm has reached (K - 1) / delta."""

    def __init__(self, estimates: Estimates, delta: float, epsilon: float) -> None:
        size = len(estimates.means)
        self.estimates = estimates
        self.epsilon = epsilon
        self.target = math.log(size - 1) - math.log(delta)
        self.pairs = PairEvidence(estimates.family, estimates.sigma, epsilon)
        self.passed = False

        self.watched = 0  # the arm that last kept the run going
        self.retry_level = np.zeros(size)
        self.retry_round = np.zeros(size)
        self.rest_until = 0

    def note(self, arm: int) -> None:
        """The estimates keep the leader themselves."""

    def passes(self, t: int) -> bool:
        """After round t, once every arm has been seen."""
        if t < self.rest_until or self._surely_below(self.watched, self._level(self.watched, t)):
            return False
        self.passed = self._statistics_suffice(t) and self._evidence_suffices(t)
        return self.passed

    def _surely_below(self, u: int, level: float) -> bool:
        """Whether u's statistic is below the level, by a bound that needs no logarithm.

        d(x, y) is at most (x - y)^2 over twice the least variance between x and y.
        """
        estimates = self.estimates
        a = estimates.best
        if u == a or self.epsilon > 0.0:
            return False

        spread = min(
            variance(estimates.family, estimates.means[a], estimates.sigma),
            variance(estimates.family, estimates.means[u], estimates.sigma),
        )
        gap = estimates.means[a] - estimates.means[u]
        count = estimates.weight(a) + estimates.weight(u)
        squares = estimates.weight(a) * estimates.weight(u) * gap * gap
        return bool(squares < 2.0 * spread * count * level)

    def _statistic(self, u: int) -> float:
        """The GLR statistic, which is quick, and never below the log of the pair's evidence."""
        estimates = self.estimates
        a = estimates.best
        if u == a:
            return math.inf
        if self.epsilon == 0.0:
            return estimates.glr(u)
        return glr_within(
            estimates.family,
            estimates.weight(a),
            estimates.means[a],
            estimates.weight(u),
            estimates.means[u],
            estimates.sigma,
            self.epsilon,
        )

    def _level(self, u: int, t: int) -> float:
        """The statistic below which u is not worth testing."""
        return self.retry_level[u] if t < self.retry_round[u] else self.target

    def _statistics_suffice(self, t: int) -> bool:
        """Whether every arm is worth testing. Watches one that isn't, or else the closest."""
        closest = self.watched
        least = math.inf
        for _ in range(len(self.retry_level)):
            statistic = self._statistic(self.watched)
            if statistic < self._level(self.watched, t):
                return False
            if statistic < least:
                closest = self.watched
                least = statistic
            self._watch_next()

        self.watched = closest
        return True

    def _evidence_suffices(self, t: int) -> bool:
        """Whether every pair reaches the target. Watches the first arm that falls short."""
        estimates = self.estimates
        a = estimates.best
        size = len(self.retry_level)
        for _ in range(size):
            u = self.watched
            if u != a and not self.pairs.minimum(estimates, a, u, self.target) >= self.target:
                shortfall = max(0.0, self.target - self.pairs.least_found)
                self.retry_level[u] = self._statistic(u) + MADE_UP * shortfall
                self.retry_round[u] = PATIENCE * t
                self.rest_until = t + size // _ARMS_PER_ROUND
                return False
            self._watch_next()
        return True

    def _watch_next(self) -> None:
        self.watched = self.watched + 1 if self.watched + 1 < len(self.retry_level) else 0

    def answer(self) -> int:
        """The arm that passed. In a run that was cut off, the best mean, with ties at random."""
        return self.estimates.best if self.passed else self.estimates.recommend()
