"""UCB on a random subset of the interventions, for a known number of parents."""

import math
from fractions import Fraction
from typing import ClassVar

import numpy as np

from benchkit import Feedback, hookimpl, trusted
from benchkit.problems import (
    CausalProblem,
    Exploration,
    UcbTable,
    Unplayed,
    exploration_for,
    optimal_share,
    tabulated,
)
from benchkit_plugins.causal.subset_ucb.bitsets import (
    WORD_BITS,
    allowing,
    first_member,
    pack,
    without_first,
)


@trusted
class SubsetUcb:
    """UCB on a random subset of the interventions, large enough to hold an optimal one.

    A fraction C(m,k) / (l^k C(n,k)) of the arms is optimal, so a subset ln sqrt(T) times its
    inverse misses them all with probability below 1/sqrt(T). If m < k, or only some values can be
    set, it takes all the arms. n counts the variables that can be set, and l is the largest of
    their levels. Where smaller interventions are arms too, the fraction is averaged over the arms'
    sizes.

    This is Algorithm 1 of the paper, which leaves the index open. It uses
    mean + sqrt(c ln T / pulls), or `unplayed` for an arm with no sample. `c` defaults as for `ucb`.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"c": 0.1}}
    paper = (
        "Shahverdikondori, Etesami and Kiyavash (2026), "
        "Graph Learning is Suboptimal in Causal Bandits"
    )
    colour = "#88CCEE"
    needs: tuple[str, ...] = ("feedback.reward", "problem.k", "problem.horizon")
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
        log_horizon = math.log(problem.horizon)
        if problem.m < problem.k or problem.restricted:
            self.arms = np.arange(tabulated(problem.n_arms))
        else:
            enough = math.ceil(log_horizon / 2 / _share_of_optimal_arms(problem))
            size = min(problem.n_arms, max(1, enough))
            self.arms = rng.choice(problem.n_arms, tabulated(size), replace=False)

        c = factor * exploration_for(problem, c, 0.1)
        self.table = UcbTable(len(self.arms), c * log_horizon, unplayed)
        self.choice = 0

    def select(self, t: int) -> int:
        """The drawn arm with the highest index."""
        self.choice = self.table.best(t)
        return int(self.arms[self.choice])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Credit the reward to the arm pulled."""
        self.table.add(self.choice, feedback.reward)


def _share_of_optimal_arms(problem: CausalProblem) -> Fraction:
    """The share of the arms that set the k parents to their best values."""
    n = len(problem.settable)
    levels = int(problem.levels[problem.settable].max())
    if problem.n_arms < problem.n_interventions:  # every arm sets m variables
        return optimal_share(n, problem.k, levels, problem.m)

    arms = [math.comb(n, size) * levels**size for size in range(problem.m + 1)]
    optimal = sum(
        arms[size] * optimal_share(n, problem.k, levels, size)
        for size in range(problem.k, problem.m + 1)
    )
    return Fraction(optimal, sum(arms))


@trusted
class SharingSubsetUcb(SubsetUcb):
    """subset-ucb, crediting each reward to every drawn arm that agrees with the observed values.

    This is the paper's EmpKnownUCB+. As in its authors' code, `c` defaults to that of `ucb` over
    C(n,m). Sharing treats seeing a value as setting it, which biases an arm's estimate where the
    variables that it sets share a cause with the reward.
    """

    former_defaults: ClassVar = {}
    colour = "#332288"
    needs = ("feedback.reward", "feedback.values", "problem.k", "problem.horizon")

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
        unplayed: Unplayed = math.inf,
    ) -> None:
        c = factor * exploration_for(problem, c, 0.1 / math.comb(len(problem.settable), problem.m))
        super().__init__(problem, rng, c=c, unplayed=unplayed)

        # allows[variable, value] is the set of the arms that give the variable that value, or
        # leave it alone. The arms are in sorted order there, and `places` leads back to the table.
        self.places = np.argsort(self.arms)
        settings = problem.interventions(self.arms[self.places]).T
        by_value = [
            pack((settings < 0) | (settings == value)) for value in range(problem.levels.max())
        ]
        self.allows = np.stack(by_value, axis=1)

        # Sorted arms are alike within a word, so the set of the words that hold any such arm
        # rules most words out.
        self.words_allow = pack(self.allows != 0)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Credit the reward to each drawn arm that agrees with the values."""
        for block in range(self.words_allow.shape[2]):
            words = 1
            if len(self.arms) > WORD_BITS:
                words = allowing(self.words_allow, feedback.values, block)

            while words:
                word = first_member(words, block)
                words = without_first(words)

                agreeing = allowing(self.allows, feedback.values, word)
                while agreeing:
                    self.table.add(self.places[first_member(agreeing, word)], feedback.reward)
                    agreeing = without_first(agreeing)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies of this module, by id."""
    return {"subset-ucb": SubsetUcb, "emp-known-ucb": SharingSubsetUcb}
