"""Frank-Wolfe sampling."""

import math

import numpy as np

from benchkit import Problem, hookimpl, trusted
from benchkit.problems import BanditPolicy, divergence, pooled_mean, random_argmax

_HALVINGS = 24


@trusted
class FrankWolfe(BanditPolicy):
    """Track an allocation x that takes one Frank-Wolfe step towards the optimal one each round.

    Against the leader a, arm u has the cost f_u = x_a A_u + x_u B_u, where A_u and B_u are the two
    means' divergences from their pooled mean. The arms with f_u < min f + t^-0.9 / K are active,
    and the step's target z maximises the least A_u z_a + B_u z_u - f_u among them. z is uniform if
    the best mean is tied or floor(t / K) is a square. It adds (z - x) / t to x, and pulls the
    highest x_u / N_u, with ties broken at random.

    The authors' code pulls a Bernoulli arm until it has shown a 0 and a 1, which may never end.
    This keeps the means 1 / (4 N) from 0 and 1 instead.

    It is for few arms, since every round visits them all.
    """

    paper = "Wang, Tzeng and Proutiere (2021), Fast Pure Exploration via Frank-Wolfe"
    colour = "#009988"

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        super().__init__(problem, rng)
        size = problem.n_arms
        self.x = np.full(size, 1 / size)
        self.z = np.zeros(size)
        self.leader_gains = np.zeros(size)  # A
        self.own_gains = np.zeros(size)  # B
        self.costs = np.zeros(size)  # f
        self.active = np.zeros(size, np.int64)
        self.n_active = 0

    def choose(self, t: int) -> int:
        """Steps, and then tracks."""
        size = len(self.x)
        root = int(math.sqrt(t // size) + 0.5)
        if root * root == t // size or not self._find_active(t):
            self.z[:] = 1.0 / size
        else:
            self._aim()

        for u in range(size):
            self.x[u] += (self.z[u] - self.x[u]) / t
            self.scores[u] = self.x[u] / self.estimates.counts[u]
        return random_argmax(self.scores, self.rng)

    def _find_active(self, t: int) -> bool:
        """Returns whether the leader is ahead of every other arm."""
        estimates = self.estimates
        a = estimates.best
        mean_a = self.inner_mean(a)
        for u in range(len(self.x)):
            self.costs[u] = math.inf
            if u != a:
                mean_u = self.inner_mean(u)
                y = pooled_mean(self.x[a], mean_a, self.x[u], mean_u)
                self.leader_gains[u] = divergence(estimates.family, mean_a, y, estimates.sigma)
                self.own_gains[u] = divergence(estimates.family, mean_u, y, estimates.sigma)
                if mean_u >= mean_a or min(self.leader_gains[u], self.own_gains[u]) <= 0.0:
                    return False
                self.costs[u] = self.x[a] * self.leader_gains[u] + self.x[u] * self.own_gains[u]

        reach = self.costs.min() + math.exp(-0.9 * math.log(t)) / len(self.x)
        self.n_active = 0
        for u in range(len(self.x)):
            if self.costs[u] < reach:
                self.active[self.n_active] = u
                self.n_active += 1
        return True

    def _aim(self) -> None:
        """Sets z, by bisection on the value that it can reach."""
        a = self.estimates.best
        first = self.active[0]
        self.z[:] = 0.0
        if self.n_active == 1:
            self.z[a if self.leader_gains[first] > self.own_gains[first] else first] = 1.0
            return

        low = 0.0  # which z = x reaches
        high = max(self.leader_gains[first], self.own_gains[first]) - self.costs[first]
        for _ in range(_HALVINGS):
            value = (low + high) / 2.0
            if self._weight_needed(value, self._best_share(value)) <= 1.0:
                low = value
            else:
                high = value

        share = self._best_share(low)
        total = self._weight_needed(low, share)
        self.z[a] = share / total
        for place in range(self.n_active):
            self.z[self.active[place]] = self._shortfall(self.active[place], low, share) / total

    def _shortfall(self, u: int, value: float, share: float) -> float:
        """The z_u that reaches the value when z_a is the share."""
        missing = value + self.costs[u] - self.leader_gains[u] * share
        return float(max(0.0, missing) / self.own_gains[u])

    def _weight_needed(self, value: float, share: float) -> float:
        total = share
        for place in range(self.n_active):
            total += self._shortfall(self.active[place], value, share)
        return total

    def _best_share(self, value: float) -> float:
        """The z_a that needs the least weight in all. It is 0, or just enough for some arm."""
        best = 0.0
        least = self._weight_needed(value, 0.0)
        for place in range(self.n_active):
            u = self.active[place]
            share = (value + self.costs[u]) / self.leader_gains[u]
            needed = self._weight_needed(value, share)
            if needed < least:
                best = share
                least = needed
        return best


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"frank-wolfe": FrankWolfe}
