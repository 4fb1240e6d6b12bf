"""UCB in phases on ever fewer arms, for an unknown number of parents."""

import math
from typing import ClassVar

import numpy as np

from benchkit import Feedback, hookimpl, trusted
from benchkit.problems import (
    CausalProblem,
    Exploration,
    IndexTree,
    Ints,
    RisingUcbTable,
    UcbTable,
    Unplayed,
    exploration_for,
    tabulated,
    unplayed_for,
)

_PAPER = (
    "Shahverdikondori, Etesami and Kiyavash (2026), Graph Learning is Suboptimal in Causal Bandits"
)
_UNLISTED = -1
_BELOW_ANY_MEAN = -1e300  # but above -inf, which marks an arm already taken


@trusted
class Phases:
    """Algorithm 2's schedule, and its mixture arms.

    With r = ceil(log2 sqrt T), phase i = 1, 2, ... has 2^(r-i+1) arms and lasts
    ceil(l n / m) 2^(r+i) rounds. The last runs on to T.

    Each phase draws arms of its own, unless `most_arms` is given. Then no phase has more than that,
    and all choose among the first one's. `pulls[i, j]` counts phase i's pulls of the jth drawn arm.
    """

    def __init__(
        self, problem: CausalProblem, rng: np.random.Generator, most_arms: int | None = None
    ) -> None:
        n = len(problem.settable)
        levels = int(problem.levels[problem.settable].max())
        spread = levels * n / problem.m
        r = math.ceil(math.log2(problem.horizon) / 2)
        n_phases = max(1, math.ceil(math.log2(problem.horizon / spread) / 2))
        i = np.arange(1, n_phases + 1)

        self.sizes = np.minimum(2 ** (r - i + 1), most_arms or 2**r)
        self.ends = np.cumsum(math.ceil(spread) * 2 ** (r + i))
        self.ends[-1] = max(self.ends[-1], problem.horizon)

        self.drawn = tabulated(int(self.sizes[0] if most_arms else self.sizes.sum()))
        self.pulls = np.zeros((n_phases, self.drawn), np.int64)
        self.current = 0
        self.rng = rng

    def advance(self, t: int) -> bool:
        """Whether round t starts a new phase."""
        if t <= self.ends[self.current]:
            return False

        # A finished phase's counts become cumulative, for `mixture`.
        for arm in range(1, self.drawn):
            self.pulls[self.current, arm] += self.pulls[self.current, arm - 1]
        self.current += 1
        return True

    def mixture(self, phase: int) -> int:
        """The arm of a random round of a finished phase."""
        rounds = self.pulls[phase, self.drawn - 1]
        return _first_above(self.pulls, phase, self.rng.random() * rounds)


def _first_above(ascending: Ints, row: int, target: float) -> int:
    """The first column whose entry in this row is above the target, by bisection."""
    low = 0
    high = ascending.shape[1] - 1
    while low < high:
        middle = (low + high) // 2
        if target < ascending[row, middle]:
            high = middle
        else:
            low = middle + 1
    return low


@trusted
class PhasedUcb:
    """UCB in phases that double in length, each on half as many random arms and earlier mixtures.

    A phase's mixture arm replays a random round of it. Arms are drawn with replacement, and
    statistics restart each phase. With r = ceil(log2 sqrt T), phase i draws 2^(r-i+1) arms and
    lasts ceil(l n / m) 2^(r+i) rounds. n counts the variables that can be set, and l is the largest
    of their levels.

    This is Algorithm 2 of the paper, which leaves the index open. It uses
    mean + sqrt(c ln T / pulls), or `unplayed` for an arm with no sample. `c` defaults as for `ucb`.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"c": 0.1}}
    paper = _PAPER
    colour = "#DDCC77"
    needs = ("feedback.reward", "problem.levels", "problem.horizon")
    problem_class = CausalProblem

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
        unplayed: Unplayed = math.inf,
    ) -> None:
        self.phases = Phases(problem, rng)
        self.arms = rng.integers(0, problem.n_arms, self.phases.drawn)

        # The phase's own arms are arms[first : first + size].
        self.first = 0
        self.size = int(self.phases.sizes[0])

        # The table holds those and then the mixtures. The first phase needs the most places.
        c = factor * exploration_for(problem, c, 0.1)
        self.table = UcbTable(self.size, c * math.log(problem.horizon), unplayed)
        self.unplayed = unplayed
        self.choice = 0

    def select(self, t: int) -> int:
        """The phase's arm with the highest index. A mixture stands for an arm drawn from it."""
        phases = self.phases
        if phases.advance(t):
            self._restart(phases.sizes[phases.current], phases.current)

        self.choice = self.table.best(t)
        if self.choice < self.size:
            drawn = self.first + self.choice
        else:
            drawn = phases.mixture(self.choice - self.size)
        phases.pulls[phases.current, drawn] += 1
        return int(self.arms[drawn])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Credit the reward to the arm or mixture chosen."""
        self.table.add(self.choice, feedback.reward)

    def _restart(self, n_arms: int, n_mixtures: int) -> None:
        """Move on to the next arms drawn, and forget all statistics."""
        self.first += self.size
        self.size = n_arms
        for place in range(len(self.table.pulls)):
            self.table.pulls[place] = 0.0
            self.table.totals[place] = 0.0
            in_use = place < n_arms + n_mixtures
            self.table.tree.set(place, self.unplayed if in_use else -math.inf)


@trusted
class GreedyPhasedUcb:
    """phased-ucb, keeping all statistics, and taking each later phase's arms from the best so far.

    The first arms are drawn without replacement. A later phase lists the best played arms by
    empirical mean, then unplayed ones if it needs more, then the mixtures. Pulling a mixture
    updates both it and the arm drawn. The index is mean + sqrt(c max(1, ln t) / pulls), or
    `unplayed` for an arm with no sample.

    This is the paper's EmpUnknownUCB+. As in its authors' code, the defaults are those of `ucb`,
    with c divided by C(n,m).
    """

    revision = 2
    paper = _PAPER
    colour = "#999933"
    needs = ("feedback.reward", "problem.levels", "problem.horizon")
    problem_class = CausalProblem

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
        unplayed: Unplayed | None = None,
    ) -> None:
        c = factor * exploration_for(problem, c, 0.1 / math.comb(len(problem.settable), problem.m))
        unplayed = unplayed_for(problem, unplayed)
        self.phases = Phases(problem, rng, most_arms=problem.n_arms)
        self.size = self.phases.drawn
        self.arms = rng.choice(problem.n_arms, self.size, replace=False)

        # The members are the drawn arms and then the mixtures. Their statistics last for the run.
        members = self.size + len(self.phases.sizes)
        self.pulls = np.zeros(members)
        self.totals = np.zeros(members)
        self.ranking = IndexTree(self.size, 0.0)

        # The table holds the phase's list. `listed` maps places to members, and `place_of` back.
        self.table = RisingUcbTable(members, c, unplayed, floor=1.0)
        self.listed = np.arange(members)
        self.place_of = np.arange(members)
        for mixture in range(self.size, members):
            self.table.remove(mixture)

        self.choice = 0  # the member chosen
        self.drawn = 0  # the arm that stood for it

    def select(self, t: int) -> int:
        """The listed member with the highest index. A mixture stands for an arm drawn from it."""
        phases = self.phases
        if phases.advance(t):
            self._relist(phases.sizes[phases.current], phases.current)

        self.choice = self.listed[self.table.best(t)]
        if self.choice < self.size:
            self.drawn = self.choice
        else:
            self.drawn = phases.mixture(self.choice - self.size)
        phases.pulls[phases.current, self.drawn] += 1
        return int(self.arms[self.drawn])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Credit the reward to the arm pulled, and to the mixture that it stood for, if any."""
        self._credit(self.drawn, feedback.reward)
        if self.choice != self.drawn:
            self._credit(self.choice, feedback.reward)

    def _credit(self, member: int, reward: float) -> None:
        self.pulls[member] += 1.0
        self.totals[member] += reward
        if self.place_of[member] != _UNLISTED:
            self.table.assign(self.place_of[member], self.pulls[member], self.totals[member])

    def _relist(self, n_arms: int, n_mixtures: int) -> None:
        """List the best arms so far, and then the mixtures."""
        for member in range(len(self.pulls)):
            self.place_of[member] = _UNLISTED
            self.table.remove(member)

        for arm in range(self.size):
            played = self.pulls[arm] > 0.0
            self.ranking.set(arm, self.totals[arm] / self.pulls[arm] if played else _BELOW_ANY_MEAN)

        for place in range(n_arms):
            best = self.ranking.best()
            self.ranking.set(best, -math.inf)
            self._list(best, place)
        for phase in range(n_mixtures):
            self._list(self.size + phase, n_arms + phase)

    def _list(self, member: int, place: int) -> None:
        self.listed[place] = member
        self.place_of[member] = place
        self.table.assign(place, self.pulls[member], self.totals[member])


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies of this module, by id."""
    return {"phased-ucb": PhasedUcb, "emp-unknown-ucb": GreedyPhasedUcb}
