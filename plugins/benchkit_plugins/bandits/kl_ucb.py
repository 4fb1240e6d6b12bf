"""kl-UCB."""

import math

import numpy as np

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import (
    ArmChoice,
    Exploration,
    Family,
    IndexTree,
    RestrictedPolicy,
    divergence,
    family_of,
    tabulated,
    tangent,
)

_NEWTON_STEPS = 50
_TOLERANCE = 1e-11
_SCANNED_ARMS = 1000


def upper_mean(family: int, mean: float, budget: float, sigma: float) -> float:
    """The largest q with d(mean, q) <= budget."""
    if family == Family.GAUSSIAN:
        return mean + sigma * math.sqrt(2.0 * budget)
    if budget <= 0.0 or (family == Family.BERNOULLI and mean >= 1.0):
        return mean
    if family == Family.EXPONENTIAL:
        return mean / _least_ratio(budget)

    # Newton's method in the natural parameter, where d is convex, from a point above the root.
    q = mean + budget + math.sqrt(budget * (budget + 2.0 * mean))
    if family == Family.BERNOULLI:
        by_pinsker = mean + math.sqrt(budget / 2.0)
        near_one = 1.0 - (1.0 - mean) * math.exp(-1.0 - budget / (1.0 - mean))
        q = min(q, by_pinsker, near_one)
    for _ in range(_NEWTON_STEPS):
        step = (divergence(family, mean, q, sigma) - budget) / (q - mean)
        if not _TOLERANCE < step < math.inf:
            break
        lower = q * math.exp(-step)
        q = lower if family == Family.POISSON else lower / (lower + 1.0 - q)
    return q


def _least_ratio(budget: float) -> float:
    """The root below 1 of r - 1 - ln r = budget, which is mean / q for exponential rewards."""
    ratio = max(math.exp(-1.0 - budget), 1.0 - math.sqrt(2.0 * budget))
    for _ in range(_NEWTON_STEPS):
        step = (ratio - 1.0 - math.log(ratio) - budget) * ratio / (1.0 - ratio)
        ratio += step
        if step < _TOLERANCE * ratio:
            break
    return ratio


@trusted
class KlUcb(RestrictedPolicy):
    """UCB whose confidence bounds come from the KL divergence d of the rewards' family.

    It pulls each arm once, and then the one with the largest q such that
    pulls d(mean, q) <= c ln t + loglog ln ln t. Ties go to the first arm.

    The paper's analysis has loglog = 3, as Lee and Bareinboim (2018) use. The default is 0, as the
    paper advises in practice. `arms` is as for `ucb`.
    """

    paper = (
        "Garivier and Cappe (2011), The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond"
    )
    colour = "#332288"
    needs: tuple[str, ...] = ("feedback.reward", "problem.family")
    loglog = 0.0

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration = 1.0,
        loglog: Exploration = 0.0,
        arms: ArmChoice = "all",
    ) -> None:
        self.family, self.sigma = family_of(problem)
        self.c = c
        self.loglog = loglog

        size = tabulated(self.restrict(problem, arms))
        self.pulls = np.zeros(size)
        self.totals = np.zeros(size)
        self.potentials = np.zeros(size)  # pulls times phi(mean)
        self.leader = 0
        self.origin = 0.0
        self.started = False

        # For many arms: every index at the first and at the last level of a stretch of rounds.
        self.scans = size <= _SCANNED_ARMS
        self.at_first = IndexTree(1 if self.scans else size, 0.0)
        self.at_last = IndexTree(1 if self.scans else size, 0.0)
        self.first_level = 0.0
        self.last_level = 0.0
        self.stretch_end = 0
        self.pending = np.zeros(64, np.int64)

    def select(self, t: int) -> int:
        """The next arm not yet pulled, or else the one with the highest index."""
        if t <= len(self.pulls):
            return self.arm_at(t - 1)
        return self._choose(t)

    def _choose(self, t: int) -> int:
        level = self._level(t)
        self.leader = self._highest(level, t) if self.scans else self._highest_of_many(level, t)
        return self.arm_at(self.leader)

    def _level(self, t: int) -> float:
        level = self.c * math.log(t)
        if self.loglog > 0.0:
            level += self.loglog * math.log(max(1.0, math.log(t)))
        return level

    def _highest_of_many(self, level: float, t: int) -> int:
        """Two arms' indices cross at most once as the level rises.

        So an arm that leads a part of the tournament at both ends of the stretch leads it between.
        """
        if t > self.stretch_end:
            self.stretch_end = t + len(self.pulls)
            self.first_level = level
            self.last_level = self._level(self.stretch_end)
            for arm in range(len(self.pulls)):
                self._place(arm)

        leader = self.at_first.best()
        index = self._index(leader, level)
        self.pending[0] = 1
        waiting = 1
        while waiting:
            waiting -= 1
            node = self.pending[waiting]
            arm = self.at_last.winners[node]
            if self.at_last.values[node] < index:
                continue
            if arm != self.at_first.winners[node]:
                self.pending[waiting] = 2 * node + 1
                self.pending[waiting + 1] = 2 * node
                waiting += 2
            elif arm != leader:
                other = self._index(arm, level)
                if other > index or (other == index and arm < leader):
                    leader = arm
                    index = other
        return leader

    def _place(self, arm: int) -> None:
        self.at_first.set(arm, self._index(arm, self.first_level))
        self.at_last.set(arm, self._index(arm, self.last_level))

    def _highest(self, level: float, t: int) -> int:
        """Whether an arm can beat an index is linear in its statistics, so few are solved for."""
        pulls = self.pulls
        totals = self.totals
        leader = self.leader
        index = self._index(leader, level)
        theta, psi = tangent(self.family, index, self.sigma)
        slack = level + 1e-9 * t * (1.0 + abs(psi))

        for arm in range(len(pulls)):
            evidence = self.potentials[arm] - totals[arm] * theta + pulls[arm] * psi
            if evidence <= slack or totals[arm] >= pulls[arm] * index:
                same = pulls[arm] == pulls[leader] and totals[arm] == totals[leader]
                other = index if same else self._index(arm, level)
                if other > index:
                    theta, psi = tangent(self.family, other, self.sigma)
                if other > index or (other == index and arm < leader):
                    leader = arm
                    index = other
        return leader

    def _index(self, arm: int, level: float) -> float:
        pulls = self.pulls[arm]
        return upper_mean(self.family, self.totals[arm] / pulls, level / pulls, self.sigma)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count the reward."""
        self._count(self.position_of(arm), feedback.reward)

    def _count(self, position: int, reward: float) -> None:
        if self.family == Family.GAUSSIAN and not self.started:
            self.origin = reward  # a large offset would swamp the potentials
        self.started = True

        pulls = self.pulls[position] + 1.0
        total = self.totals[position] + (reward - self.origin)
        theta, psi = tangent(self.family, total / pulls, self.sigma)
        self.pulls[position] = pulls
        self.totals[position] = total
        self.potentials[position] = total * theta - pulls * psi
        if self.stretch_end > 0:
            self._place(position)


@trusted
class KlUcbN(KlUcb):
    """`kl-ucb` that learns from every observation, as `ucb-n` does.

    It first pulls each arm that hasn't been seen. It is for graphs where each pull reveals the arm
    itself, and needn't know the graph. `c` and `loglog` are as for `kl-ucb`.
    """

    colour = "#6699CC"
    needs = (*KlUcb.needs, "feedback.n_observed", "feedback.observed", "feedback.observations")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration = 1.0,
        loglog: Exploration = 0.0,
    ) -> None:
        super().__init__(problem, rng, c=c, loglog=loglog)
        self.first_unseen = 0

    def select(self, t: int) -> int:
        """The next arm not yet seen, or else the one with the highest index."""
        while self.first_unseen < len(self.pulls):
            if self.pulls[self.first_unseen] == 0.0:
                return self.first_unseen
            self.first_unseen += 1
        return self._choose(t)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count every observation."""
        for i in range(feedback.n_observed):
            self._count(feedback.observed[i], feedback.observations[i])


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies here, by id."""
    return {"kl-ucb": KlUcb, "kl-ucb-n": KlUcbN}
