"""Top-two Thompson sampling with information-directed selection."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import (
    BanditPolicy,
    Exploration,
    Floats,
    Ladder,
    Leaders,
    ScannedArms,
    Spread,
    ThompsonSampler,
    divergence,
    family_of,
    glr,
    pooled_mean,
    posterior_draw,
)


@trusted
class TopTwoIds(BanditPolicy):
    """Find the best arm or the best m, by the hardest pair across a set drawn from the posterior.

    The m highest posterior draws form a set. Among i inside it and j outside, it takes the pair
    with the least C_ij + rho ln(N_i N_j / (N_i + N_j)), where C is the GLR statistic. With y their
    pooled mean, it pulls i with the chance N_i d(mean_i, y) / C_ij, and otherwise j.

    This is the paper's TS-KKT with IDS. As in the authors' code, C stays positive where mean_i is
    the lower, for which the paper has 0. The priors and `scale` are those of `thompson`.

    For one best arm among more than `scanned_arms`, it makes the same choices, in distribution,
    without visiting every arm.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"scanned_arms": 10**7}}
    paper = "You, Qin, Wang and Yang (2023), Information-Directed Selection for Top-Two Algorithms"
    colour = "#EE3377"
    questions = ("best-arm", "top")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        rho: Exploration = 0.5,
        scale: Spread = 1.0,
        scanned_arms: ScannedArms = 100,
    ) -> None:
        super().__init__(problem, rng)
        self.m = int(vars(problem).get("top", 1))
        self.rho = rho
        self.weight = scale**-2
        self.order = rng.permutation(problem.n_arms)  # the first m are the drawn set
        self.leaders = Leaders(self.estimates, self.m, 0.0, rng)
        self.ladder: Ladder | None = None
        self.sampler: ThompsonSampler | None = None
        if self.m == 1 and problem.n_arms > scanned_arms:
            self.ladder = Ladder(self.estimates, rng, own=0.0, joint=rho)
            rewards = family_of(problem)._replace(sigma=self.estimates.sigma)
            self.sampler = ThompsonSampler(rewards, problem.n_arms, rng, scale)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward."""
        self.estimates.add(arm, feedback.reward)
        if self.ladder is not None and self.sampler is not None:
            self.ladder.move(arm)
            self.sampler.add(arm, feedback.reward)

    def choose(self, t: int) -> int:
        """One of the hardest pair."""
        if self.ladder is not None and self.sampler is not None:
            leader = self.sampler.choose()
            return self._one_of(leader, self.ladder.closest(leader))

        self._draw_set()
        inside, outside = self._hardest_pair()
        return self._one_of(inside, outside)

    def _hardest_pair(self) -> tuple[int, int]:
        estimates = self.estimates
        counts = estimates.counts
        means = estimates.means
        least = math.inf
        inside = outside = tied = 0
        for place in range(self.m):
            i = self.order[place]
            for other in range(self.m, len(self.order)):
                j = self.order[other]
                cost = glr(
                    estimates.family, counts[i], means[i], counts[j], means[j], estimates.sigma
                )
                cost += self.rho * math.log(counts[i] * counts[j] / (counts[i] + counts[j]))
                if cost <= least:
                    tied = tied + 1 if cost == least else 1
                    least = cost
                    if tied == 1 or self.rng.random() * tied < 1.0:
                        inside, outside = i, j
        return inside, outside

    def _draw_set(self) -> None:
        estimates = self.estimates
        drawn = self.scores
        for u in range(len(drawn)):
            count = self.weight * estimates.counts[u]
            total = self.weight * estimates.totals[u]
            drawn[u] = posterior_draw(estimates.family, count, total, estimates.sigma, self.rng)
        self._put_first(drawn)

    def _put_first(self, drawn: Floats) -> None:
        order = self.order
        for place in range(self.m):
            best = place
            for other in range(place + 1, len(order)):
                best = other if drawn[order[other]] > drawn[order[best]] else best
            order[place], order[best] = order[best], order[place]

    def _one_of(self, i: int, j: int) -> int:
        estimates = self.estimates
        counts = estimates.counts
        means = estimates.means
        y = pooled_mean(counts[i], means[i], counts[j], means[j])
        from_i = counts[i] * divergence(estimates.family, means[i], y, estimates.sigma)
        from_j = counts[j] * divergence(estimates.family, means[j], y, estimates.sigma)
        return i if self.rng.random() * (from_i + from_j) < from_i else j

    def recommend(self) -> Any:
        """The m arms with the best means, with ties broken at random."""
        return self.estimates.recommend() if self.m == 1 else self.leaders.answer()


@trusted
class TopTwoSets(TopTwoIds):
    """A top-two rule for the best m arms, whose leader is the set with the best means.

    It takes the hardest pair across that set, as `top-two-ids` does with `rho`. It pulls the arm
    inside with the chance `leader_share`, and otherwise the one outside. So it is EB-TCI for sets,
    with You et al.'s penalty, and it draws nothing from a posterior.
    """

    revision = 1
    former_defaults: ClassVar = {}
    colour = "#AA4499"

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        rho: Exploration = 0.5,
        leader_share: Annotated[float, Interval(gt=0, lt=1)] = 0.5,
    ) -> None:
        super().__init__(problem, rng, rho=rho, scanned_arms=problem.n_arms)
        self.leader_share = leader_share

    def choose(self, t: int) -> int:
        """One of the hardest pair."""
        self._put_first(self.estimates.means)
        inside, outside = self._hardest_pair()
        return inside if self.rng.random() < self.leader_share else outside


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"top-two-ids": TopTwoIds, "top-two-sets": TopTwoSets}
