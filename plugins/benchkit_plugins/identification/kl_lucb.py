"""KL-LUCB, and its sampling rule alone."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import ConfidenceBounds, Exploration, Floats, Ints, Leaders, RateName


@trusted
class Lucb:
    """The pulls of `kl-lucb`, for the suite's own rule to stop, so that it can be ranked.

    Its bounds have beta = `level` + ln(1 + ln t), where the level is 40 + 2 ln(K / delta) by
    default. With too low a one, it stops pulling arms that the rule still asks about. `factor`
    multiplies the level. It finds the best arm or the best m.
    """

    paper = "Kaufmann and Kalyanakrishnan (2013), Information Complexity in Bandit Subset Selection"
    colour = "#CC3311"
    needs: tuple[str, ...] = ("reward", "problem.family", "delta")
    questions = ("best-arm", "top")
    uses_lowers = False

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        level: Annotated[float, Interval(ge=0, le=700)] | None = None,
        factor: Exploration = 1.0,
    ) -> None:
        if level is None:
            level = 40 + 2 * math.log(problem.n_arms / problem.delta)
        level = min(700.0, factor * level)
        self._prepare(problem.with_facts(delta=math.exp(-level)), rng, "garivier-kaufmann")

    def _prepare(self, problem: Problem, rng: np.random.Generator, rate: RateName) -> None:
        self.m = int(vars(problem).get("top", 1))
        self.bounds = ConfidenceBounds(
            problem, rng, rate, keep_lowers=self.m > 1 or self.uses_lowers
        )
        self.leaders = Leaders(
            self.bounds.estimates, self.m, 0.0, np.random.default_rng(problem.tie_seed)
        )
        self.n_arms = problem.n_arms

        self.leader = 0
        self.rival = 0
        self.rival_is_next = False

    def select(self, t: int) -> int:
        """The next arm of the pair."""
        if t <= self.n_arms:
            return t - 1
        self.rival_is_next = not self.rival_is_next
        return self.leader if self.rival_is_next else self.rival

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward. After a whole pair, chooses the next."""
        bounds = self.bounds
        bounds.add(arm, feedback.reward)
        self.leaders.note(arm)
        if bounds.estimates.unseen > 0 or self.rival_is_next:
            return

        if self.m == 1:
            self.leader = bounds.estimates.best
            self.rival = bounds.uppers.best_except(self.leader)
        else:
            self._choose_across_leaders()

    def _choose_across_leaders(self) -> None:
        self.leaders.settle()
        arms = self.leaders.arms
        lowers = self.bounds.lowers.values
        uppers = self.bounds.uppers.values
        self.leader = arms[0]
        self.rival = arms[self.m]
        for place in range(1, self.m):
            if lowers[arms[place]] < lowers[self.leader]:
                self.leader = arms[place]
        for place in range(self.m + 1, len(arms)):
            if uppers[arms[place]] > uppers[self.rival]:
                self.rival = arms[place]


@trusted
class KlLucb(Lucb):
    """Pull the leader and its most optimistic rival, and stop when their confidence bounds part.

    After one pull of each arm, it pulls the arm a with the best mean and then the other arm c with
    the highest upper bound, as two rounds. After each pair it stops by itself, and names a, if L_a
    >= U_c - epsilon. It is told the stopping rule's delta and epsilon. For the best m arms, a is
    the one of the m leaders with the lowest L, and c the arm outside them with the highest U.

    The bounds are the q with M d(mean, q) = beta. `rate` is "peeling", which is proven, or
    "garivier-kaufmann", beta = ln((1 + ln t) / delta), which is as published and unproven. That t
    is rounded up by at most 10%. It uses only the pulled arm's own reward.
    """

    paper = "Kaufmann and Kalyanakrishnan (2013), Information Complexity in Bandit Subset Selection"
    colour = "#EE7733"
    needs = (*Lucb.needs, "epsilon")

    def __init__(
        self, problem: Problem, rng: np.random.Generator, *, rate: RateName = "peeling"
    ) -> None:
        self._prepare(problem, rng, rate)
        self.proven = self.bounds.rate.proven
        self.epsilon = float(problem.epsilon)
        self.finished = False

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward. After a whole pair, chooses the next and tests it."""
        Lucb.update(self, arm, feedback)
        bounds = self.bounds
        if bounds.estimates.unseen == 0 and not self.rival_is_next:
            overlap = bounds.uppers.values[self.rival] - bounds.bound(self.leader, -1)
            self.finished = bool(overlap <= self.epsilon)

    def should_stop(self, t: int) -> bool:
        """Whether the bounds have parted."""
        return self.finished

    def recommend(self) -> int | Ints:
        """The leaders. In a run that was cut off, the best means, with ties broken at random."""
        if self.m > 1:
            return self.leaders.answer()
        return self.leader if self.finished else self.bounds.estimates.recommend()


@trusted
class UGapSampling(Lucb):
    """The pulls of UGapE, for the suite's own rule to stop. It finds the best arm or the best m.

    B_u, the m-th highest of the other arms' upper bounds less u's lower bound, bounds u's gap. The
    m arms with the least B form a set. Of the arm in it with the lowest lower bound and the arm
    outside with the highest upper bound, it pulls the one with fewer pulls.

    The paper has Hoeffding's bounds. These are those of `lucb`, with its `level` and `factor`.

    It is for few arms, since every round visits them all.
    """

    paper = (
        "Gabillon, Ghavamzadeh and Lazaric (2012), Best Arm Identification: A Unified Approach to "
        "Fixed Budget and Fixed Confidence"
    )
    colour = "#0077BB"
    uses_lowers = True

    def _prepare(self, problem: Problem, rng: np.random.Generator, rate: RateName) -> None:
        super()._prepare(problem, rng, rate)
        self.by_upper = rng.permutation(problem.n_arms)
        self.by_gap = rng.permutation(problem.n_arms)
        self.safety = np.zeros(problem.n_arms)  # -B

    def select(self, t: int) -> int:
        """The less pulled of the weakest arm inside the set and the strongest outside."""
        if t <= self.n_arms:
            return t - 1

        m = self.m
        uppers = self.bounds.uppers.values
        lowers = self.bounds.lowers.values
        _sort_falling(self.by_upper, uppers)
        for place in range(self.n_arms):
            u = self.by_upper[place]
            self.safety[u] = lowers[u] - uppers[self.by_upper[m if place < m else m - 1]]
        _sort_falling(self.by_gap, self.safety)

        weakest = self.by_gap[0]
        strongest = self.by_gap[m]
        for place in range(self.n_arms):
            u = self.by_gap[place]
            weakest = u if place < m and lowers[u] < lowers[weakest] else weakest
            strongest = u if place >= m and uppers[u] > uppers[strongest] else strongest
        pulls = self.bounds.estimates.counts
        return int(weakest if pulls[weakest] <= pulls[strongest] else strongest)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward."""
        self.bounds.add(arm, feedback.reward)


def _sort_falling(arms: Ints, values: Floats) -> None:
    """By insertion, which is quick as a round changes the order little."""
    for place in range(1, len(arms)):
        while place > 0 and values[arms[place]] > values[arms[place - 1]]:
            arms[place], arms[place - 1] = arms[place - 1], arms[place]
            place -= 1


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"kl-lucb": KlLucb, "lucb": Lucb, "ugap-sampling": UGapSampling}
