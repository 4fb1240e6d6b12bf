"""Top-two sampling."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import (
    Challengers,
    Epsilon,
    Ladder,
    ScannedArms,
    Spread,
    ThompsonSampler,
    family_of,
    random_argmax,
    slack_for,
)


@trusted
class TopTwo:
    """Choose a leader and a challenger, and pull one of the two at random.

    After one pull of each arm, the leader is pulled with probability `leader_share`. With Z_u the
    GLR statistic of the leader against u, which is 0 if u's mean is higher, `variant` is:

        EB-TCI  the leader has the best mean, and the challenger the least Z_u + ln M_u
        T3C     the leader is a Thompson draw, and the challenger has the least Z_u

    EB-TCI is from Jourdan et al. (2022), and T3C from Shang et al. (2020). T3C has the priors and
    the `scale` of `thompson`.

    Under a rule that accepts an arm within epsilon of the best, `epsilon` is by default the rule's,
    and Z_u is the statistic that the rule needs. It uses only the pulled arm's own reward.

    With no epsilon and more than `scanned_arms`, it finds the challenger without visiting every
    arm.
    """

    revision = 3
    former_defaults: ClassVar = {1: {"epsilon": 0.0}, 2: {"scanned_arms": 10**7}}
    paper = "Jourdan, Degenne, Baudry, de Heide and Kaufmann (2022), Top Two Algorithms Revisited"
    papers: ClassVar = {
        ("variant", "T3C"): "Shang, de Heide, Kaufmann, Menard and Valko (2020), "
        "Fixed-Confidence Guarantees for Bayesian Best-Arm Identification"
    }
    colour = "#AA4499"
    needs = ("reward", "problem.family")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        variant: Literal["EB-TCI", "T3C"] = "EB-TCI",
        leader_share: Annotated[float, Interval(gt=0, lt=1)] = 0.5,
        epsilon: Epsilon | None = None,
        scale: Spread = 1.0,
        scanned_arms: ScannedArms = 100,
    ) -> None:
        self.thompson = variant == "T3C"
        slack = slack_for(problem, epsilon)
        self.challengers = Challengers(problem, rng, slack, penalised=not self.thompson)
        self.sampler = ThompsonSampler(family_of(problem), problem.n_arms, rng, scale)
        self.leader_share = leader_share
        self.rng = rng
        self.scores = np.zeros(problem.n_arms)
        self.ladder: Ladder | None = None
        if slack == 0.0 and problem.n_arms > scanned_arms:
            own = 0.0 if self.thompson else 1.0
            self.ladder = Ladder(self.challengers.estimates, rng, own=own, joint=0.0)

    def select(self, t: int) -> int:
        """The leader or the challenger."""
        if t <= len(self.scores):
            return t - 1

        best = self.challengers.estimates.best
        leader = self.sampler.choose() if self.thompson else best
        if self.rng.random() < self.leader_share:
            return leader
        if self.ladder is not None:
            ladder = self.ladder
            return ladder.closest(leader) if leader == best else ladder.any_as_good(leader)
        return self.challengers.closest() if leader == best else self._challenger_of(leader)

    def _challenger_of(self, leader: int) -> int:
        """The closest challenger of a leader that doesn't have the best mean."""
        estimates = self.challengers.estimates
        means = estimates.means
        epsilon = self.challengers.epsilon

        # Where some arms cost nothing, trying arms at random finds one of them uniformly.
        if means[estimates.best] - means[leader] >= epsilon:
            while True:
                u = int(self.rng.random() * len(means))
                if u != leader and means[u] - means[leader] >= epsilon:
                    return u

        for u in range(len(means)):
            self.scores[u] = -self.challengers.cost(estimates.counts[leader], means[leader], u)
        self.scores[leader] = -math.inf
        return random_argmax(self.scores, self.rng)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward."""
        self.challengers.add(arm, feedback.reward)
        if self.ladder is not None:
            self.ladder.move(arm)
        if self.thompson:
            self.sampler.add(arm, feedback.reward)

    def recommend(self) -> int:
        """The arm with the best mean, with ties broken at random."""
        return self.challengers.estimates.recommend()


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"top-two": TopTwo}
