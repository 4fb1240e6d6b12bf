"""One arm's mixture martingale, E(x, +) or E(x, -)."""

import math

import numpy as np

from benchkit import compiled
from benchkit.problems import Estimates, Family, Floats

_NEGLIGIBLE = 40.0  # a term this far below the largest is lost to rounding


def grid() -> tuple[Floats, Floats]:
    """The steps s_j, which are bets in standard deviations, and their weights w_j.

    Any fixed weights keep the proof. These are level from 0.05 to 0.5, which suits gaps of a tenth
    of a standard deviation up to one, and they fall slowly enough on each side to suit the rest.
    """
    steps = 3.0 * 1.3 ** -np.arange(56.0)
    weights = np.minimum(1.0, steps / 0.05) ** 0.75 * np.minimum(1.0, 0.5 / steps) ** 1.5
    return steps, weights / weights.sum()


def nearest_step(step: float) -> int:
    """The position in the grid of the step nearest to this one."""
    return min(55, max(0, int(math.log(3.0 / max(step, 1e-9)) / math.log(1.3) + 0.5)))


@compiled
class Mixture:
    """The wealth from betting that an arm's mean is above x, if `side` is 1, or below it, if -1.

    It is the sum over j of w_j exp(b_j S - M phi_x(b_j)), for M observations that add up to S.
    phi_x is the log moment generating function of the family's member with mean x.
    """

    def __init__(self, family: int, sigma: float, side: int) -> None:
        steps, weights = grid()
        self.family = family
        self.log_weights = np.log(weights)
        self.terms = np.zeros(len(steps))
        self.slopes = np.zeros(len(steps))

        # Each bet, and the part of its phi that doesn't depend on x.
        if family == Family.GAUSSIAN:
            self.bets = side * steps / sigma
            self.costs = steps**2 / 2
        elif family == Family.EXPONENTIAL:
            self.bets = -np.expm1(-side * steps)  # in units of 1 / x
            self.costs = side * steps
        else:
            self.bets = side * steps * (2.0 if family == Family.BERNOULLI else 1.0)
            self.costs = np.expm1(self.bets)

    def of_arm(self, estimates: Estimates, u: int, point: float) -> tuple[float, float]:
        """`log_wealth` of an arm's observations. One with less noise is rescaled to have sigma."""
        scale = math.sqrt(estimates.precision(u))
        total = scale * estimates.totals[u]
        height, slope = self.log_wealth(estimates.counts[u], total, scale * point)
        return height, scale * slope

    def log_wealth(self, count: float, total: float, point: float) -> tuple[float, float]:
        """ln E and its slope, at the point x, or -1 / x for exponential rewards."""
        self._write_terms(count, total, point)
        top = -math.inf
        for j in range(len(self.terms)):
            self.terms[j] += self.log_weights[j]
            top = max(top, self.terms[j])

        mass = 0.0
        slope = 0.0
        for j in range(len(self.terms)):
            if self.terms[j] > top - _NEGLIGIBLE:
                share = math.exp(self.terms[j] - top)
                mass += share
                slope += share * self.slopes[j]
        return top + math.log(mass), slope / mass

    def _write_terms(self, count: float, total: float, point: float) -> None:
        """Sets each bet's exponent, and its slope in the point."""
        bets = self.bets
        costs = self.costs
        if self.family == Family.GAUSSIAN:
            for j in range(len(bets)):
                self.terms[j] = bets[j] * (total - count * point) - count * costs[j]
                self.slopes[j] = -count * bets[j]
        elif self.family == Family.EXPONENTIAL:
            for j in range(len(bets)):
                self.terms[j] = -bets[j] * total * point - count * costs[j]
                self.slopes[j] = -total * bets[j]
        elif self.family == Family.POISSON:
            for j in range(len(bets)):
                self.terms[j] = bets[j] * total - count * point * costs[j]
                self.slopes[j] = -count * costs[j]
        else:
            for j in range(len(bets)):
                self.terms[j] = bets[j] * total - count * _log1p(point * costs[j])
                self.slopes[j] = -count * costs[j] / (1.0 + point * costs[j])


def _log1p(x: float) -> float:
    """ln(1 + x), with the digits that 1 + x loses put back. It is quicker than math.log1p."""
    rounded = 1.0 + x
    return math.log(rounded) + (x - (rounded - 1.0)) / rounded
