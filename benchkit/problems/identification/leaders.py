"""The m arms with the best means so far, and the pairs of one of them and another arm."""

import math

import numpy as np

from benchkit.problems.graphs.estimates import Estimates
from benchkit.problems.identification.challengers import glr_within
from benchkit.protocols import Ints, compiled


@compiled
class Leaders:
    """The first m of `arms` are the leaders, once `settle` has been called. Ties fall at random.

    Tell `note` of each arm whose mean has changed. The watched pair is of the leader at the place
    `inside` and the other arm at `outside`.
    """

    def __init__(
        self, estimates: Estimates, m: int, epsilon: float, rng: np.random.Generator
    ) -> None:
        self.estimates = estimates
        self.m = m
        self.epsilon = float(epsilon)
        self.arms = rng.permutation(len(estimates.means))
        self.places = np.argsort(self.arms)
        self.n_pairs = m * (len(self.arms) - m)
        self.inside = 0
        self.outside = m

        # No leader's mean is below the floor, and no other's above the ceiling.
        self.floor = -math.inf
        self.ceiling = math.inf

    def note(self, arm: int) -> None:
        """Takes in the arm's new mean."""
        if arm >= len(self.places):
            return
        if self.places[arm] < self.m:
            self.floor = min(self.floor, self.estimates.means[arm])
        else:
            self.ceiling = max(self.ceiling, self.estimates.means[arm])

    def settle(self) -> None:
        """Swaps arms until the leaders have the best means."""
        means = self.estimates.means
        arms = self.arms
        while self.floor < self.ceiling:
            weakest = 0
            strongest = self.m
            for place in range(1, self.m):
                weakest = place if means[arms[place]] < means[arms[weakest]] else weakest
            for place in range(self.m + 1, len(arms)):
                strongest = place if means[arms[place]] > means[arms[strongest]] else strongest

            self.floor = means[arms[weakest]]
            self.ceiling = means[arms[strongest]]
            if self.floor < self.ceiling:
                self._swap(weakest, strongest)

    def follow_best(self) -> None:
        """With m = 1, this does the work of `note` and `settle`: the estimates know their best."""
        self._swap(0, self.places[self.estimates.best])

    def _swap(self, place: int, other: int) -> None:
        arms = self.arms
        arms[place], arms[other] = arms[other], arms[place]
        self.places[arms[place]] = place
        self.places[arms[other]] = other

    def statistic(self) -> float:
        """The GLR evidence that the watched outsider is not more than epsilon above its leader."""
        estimates = self.estimates
        means = estimates.means
        a = self.arms[self.inside]
        u = self.arms[self.outside]
        return glr_within(
            estimates.family,
            estimates.weight(a),
            means[a],
            estimates.weight(u),
            means[u],
            estimates.sigma,
            self.epsilon,
        )

    def watch_next(self) -> None:
        """Moves on to the next pair. `n_pairs` calls visit them all."""
        self.outside += 1
        if self.outside == len(self.arms):
            self.outside = self.m
            self.inside = self.inside + 1 if self.inside + 1 < self.m else 0

    def all_reach(self, level: float) -> bool:
        """Whether every pair's statistic does. Watches one that doesn't, or else the closest."""
        least = math.inf
        closest = (self.inside, self.outside)
        for _ in range(self.n_pairs):
            statistic = self.statistic()
            if statistic < level:
                return False
            if statistic < least:
                least = statistic
                closest = (self.inside, self.outside)
            self.watch_next()

        self.inside, self.outside = closest
        return True

    def answer(self) -> Ints:
        """The leaders, with unseen arms last. Not for compiled code."""
        estimates = self.estimates
        means = np.where(estimates.counts > 0, estimates.means, -np.inf)[self.arms]
        return np.sort(self.arms[np.argsort(-means, kind="stable")[: self.m]])
