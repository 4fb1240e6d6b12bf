"""Finding any arm's closest challenger among many arms, without trying them all.

Among arms with one number of pulls, which is a rung, the evidence against a leader grows with the
distance between the means. So only the nearest mean above and the nearest below can be closest.
"""

import math
from typing import Annotated

import numpy as np
from annotated_types import Ge

from benchkit.problems.families import glr, tangent, variance
from benchkit.problems.graphs.estimates import Estimates
from benchkit.protocols import Floats, compiled

ScannedArms = Annotated[int, Ge(0)]

_ROUNDING = 1e-9


@compiled
class Ladder:
    """The arms of `estimates`, kept in order of their pulls and then of their means.

    A challenger u of the leader a costs the GLR statistic of the two, plus `own` ln N_u, plus
    `joint` ln(N_a N_u / (N_a + N_u)). Call `move` after each pull. Ties are broken at random.
    """

    def __init__(
        self, estimates: Estimates, rng: np.random.Generator, own: float, joint: float
    ) -> None:
        size = len(estimates.means)
        self.estimates = estimates
        self.rng = rng
        self.own = float(own)
        self.joint = float(joint)

        # All of these are by place in the order. `ends` is set at the first place of each rung.
        self.arms = np.arange(size)
        self.means = np.zeros(size)
        self.counts = np.zeros(size)
        self.ends = np.full(size, size)
        self.logs = np.zeros(size)  # of the rung's pulls, likewise
        self.potentials = np.zeros(size)  # by arm: its pulls times phi(mean)
        self.places = np.arange(size)  # by arm

        self.least = math.inf
        self.tied = 0
        self.first = 0  # of the arms that tie as the closest challenger
        self.end = 0

    def move(self, arm: int) -> None:
        """Takes an arm that was just pulled up to the next rung."""
        estimates = self.estimates
        count = estimates.counts[arm]
        mean = estimates.means[arm]
        size = len(self.arms)
        start = _first_at_least(self.counts, count - 1.0, 0, size)
        end = self.ends[start]
        place = self.places[arm]
        next_end = self.ends[end] if end < size and self.counts[end] == count else end
        target = _first_at_least(self.means, mean, end, next_end) - 1

        # Equal arms are in no order, so it passes each run of them by one swap.
        while place < target:
            last = end if place + 1 < end else target + 1
            passed = place + 1
            if passed + 1 < last and self.means[passed + 1] == self.means[passed]:
                passed = _first_above(self.means, self.means[passed], passed, last) - 1
            self.arms[place] = self.arms[passed]
            self.places[self.arms[place]] = place
            self.means[place] = self.means[passed]
            place = passed

        self.arms[target] = arm
        self.means[target] = mean
        self.counts[end - 1] = count
        self.ends[start] = end - 1
        self.ends[end - 1] = next_end
        self.logs[end - 1] = math.log(count)
        self.places[arm] = target
        theta, psi = tangent(estimates.family, mean, estimates.sigma)
        self.potentials[arm] = count * (mean * theta - psi)

    def closest(self, leader: int) -> int:
        """The challenger of least cost. Every arm must have been pulled."""
        estimates = self.estimates
        family = estimates.family
        count = estimates.counts[leader]
        mean = estimates.means[leader]
        log_count = math.log(count)
        theta, psi = tangent(family, mean, estimates.sigma)
        spread = variance(family, mean, estimates.sigma)
        slack = _ROUNDING * count * (1.0 + abs(psi))
        self.least = math.inf
        self.tied = 0

        start = 0
        while start < len(self.arms):
            end = self.ends[start]
            pulls = self.counts[start]
            share = pulls / (count + pulls)
            penalty = self.own * self.logs[start]
            if pulls < count:  # ln(1 - x) >= -1.4 x up to a half
                penalty += self.joint * (self.logs[start] - 1.4 * share)
            else:
                penalty += self.joint * (log_count - 1.4 * (1.0 - share))
            if penalty > self.least + self.joint:  # and later rungs have larger ones
                break

            above = end
            if self.means[end - 1] >= mean:
                above = _first_at_least(self.means, mean, start, end)
            below = above - 1
            above += 1 if above < end and self.arms[above] == leader else 0
            for place in (below, above):
                if start <= place < end:
                    # GLR = N_u d(mean_u, mean) - (N + N_u) d(pooled, mean), and d has this bound.
                    gap = self.means[place] - mean
                    least = min(spread, variance(family, mean + share * gap, estimates.sigma))
                    ahead = self.potentials[self.arms[place]]
                    ahead += pulls * (psi - self.means[place] * theta) + penalty
                    excess = ahead - self.least - slack
                    if excess <= 0.0 or 2.0 * least * excess <= pulls * share * gap * gap:
                        self._try(leader, place, start, end)
            start = end
        return self._any_but(leader, self.first, self.end)

    def _try(self, leader: int, place: int, start: int, end: int) -> None:
        estimates = self.estimates
        count = estimates.counts[leader]
        mean = estimates.means[leader]
        pulls = self.counts[start]
        other = self.means[place]
        cost = glr(estimates.family, count, mean, pulls, other, estimates.sigma)
        cost += self.own * self.logs[start] + self.joint * math.log(count * pulls / (count + pulls))
        if cost <= self.least:
            first = _first_at_least(self.means, other, start, end)
            last = _first_above(self.means, other, first, end)
            equal = last - first - (1 if pulls == count and other == mean else 0)
            self.tied = equal + (self.tied if cost == self.least else 0)
            self.least = cost
            if self.tied == equal or self.rng.random() * self.tied < equal:
                self.first = first
                self.end = last

    def any_as_good(self, leader: int) -> int:
        """A random other arm whose mean is at least the leader's. There must be one."""
        mean = self.estimates.means[leader]
        total = 0
        start = 0
        while start < len(self.arms):
            end = self.ends[start]
            if self.means[end - 1] >= mean:
                first = _first_at_least(self.means, mean, start, end)
                has_leader = self.counts[start] == self.estimates.counts[leader]
                good = end - first - (1 if has_leader else 0)
                total += good
                if good > 0 and self.rng.random() * total < good:
                    self.first = first
                    self.end = end
            start = end
        return self._any_but(leader, self.first, self.end)

    def _any_but(self, leader: int, first: int, end: int) -> int:
        while True:
            arm = self.arms[first + int(self.rng.random() * (end - first))]
            if arm != leader:
                return int(arm)


def _first_at_least(ordered: Floats, value: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


def _first_above(ordered: Floats, value: float, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low
