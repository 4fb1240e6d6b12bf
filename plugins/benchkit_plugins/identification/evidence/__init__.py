"""The stopping rule that tests the arms with mixture martingales."""

from types import MappingProxyType
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Incompatible, Problem, hookimpl, trusted
from benchkit.problems import (
    CausalProblem,
    Epsilon,
    Estimates,
    Ints,
    Leaders,
    SetSize,
    Threshold,
    limits,
    question_of,
    samples_of,
)
from benchkit_plugins.identification.evidence.best_arm import BestArmTest
from benchkit_plugins.identification.evidence.parent_top_two import ParentTopTwo
from benchkit_plugins.identification.evidence.parents import ParentEvidence
from benchkit_plugins.identification.evidence.sets import ThresholdTest, TopTest

_MOST_INTERVENTIONS = 100_000


@trusted
class Evidence:
    """Stop when bets against each other arm being better have won (K - 1) / delta. It is proven.

    E_u(x, +) is the wealth from betting that u's mean is above x, averaged over 56 sizes of bet,
    and E_u(x, -) from betting that it is below. The rule stops, and names the arm a with the best
    mean, when for every other arm u

        min over x of E_a(x, +) E_u(x + epsilon, -) >= (K - 1) / delta.

    For the best `top` = m arms, that must reach m (K - m) / delta for each of the m leaders and
    each other arm. For the arms `above` x, each arm needs E(x - epsilon, +) or E(x + epsilon, -)
    of K / delta.

    Whatever the policy, the answer is then wrong by more than `epsilon` with probability at most
    `delta`. Means that tie need a positive epsilon. A run is cut off at `max_rounds`. It runs on
    any problem that has a family, and bounded rewards get the Bernoulli bets. Where each arm has
    its own sigma, its bets are sized by that.

    The proven thresholds of `glr` bound such a martingale by the GLR statistic, which loses much.
    Mixtures of this kind are standard (Robbins; Kaufmann and Koolen 2021). The findings have the
    bets and the proofs.
    """

    revision = 2
    # Only a sigma for each arm gives other numbers than before.
    former_defaults: ClassVar[dict[int, dict[str, object]]] = {1: {}}
    needs: tuple[str, ...] = ("problem.family",)
    metrics = ("stopping-time", "error")
    plot_scales = MappingProxyType({"delta": "log-inverse"})
    proven = True
    separates = True

    def __init__(
        self,
        problem: Problem,
        *,
        delta: Annotated[float, Interval(gt=0, lt=0.5)] = 0.05,
        epsilon: Epsilon = 0.0,
        max_rounds: Annotated[int, Interval(ge=1, le=limits.ROUNDS)] = 10**7,
        top: SetSize | None = None,
        above: Threshold | None = None,
    ) -> None:
        if problem.n_arms < 2:
            raise Incompatible("needs at least two arms.")
        self.delta = delta
        self.epsilon = epsilon
        self.max_rounds = max_rounds
        self.question = question_of(problem.n_arms, top, above, epsilon)

        if isinstance(problem, CausalProblem) and problem.n_arms > _MOST_INTERVENTIONS:
            self.cannot_stop = f"tests at most {_MOST_INTERVENTIONS:,} interventions"
            return

        rng = np.random.default_rng([problem.tie_seed, 1])
        self.samples = samples_of(problem)
        self.estimates = Estimates(problem, rng, own_sigmas=True)
        self.test: BestArmTest | TopTest | ThresholdTest
        if above is not None:
            self.test = ThresholdTest(self.estimates, above, delta, epsilon)
        elif top is not None and top > 1:
            self.test = TopTest(Leaders(self.estimates, top, epsilon, rng), delta)
        else:
            self.test = BestArmTest(self.estimates, delta, epsilon)

    def should_stop(self, t: int, arm: int, feedback: Feedback) -> bool:
        """Whether the evidence has reached the target."""
        self.samples.feed(self.estimates, arm, feedback)
        for i in range(self.samples.count(feedback)):
            self.test.note(self.samples.source(i, arm, feedback))
        return self.estimates.unseen == 0 and self.test.passes(t)

    def recommend(self) -> int | Ints:
        """The answer that passed. In a run that was cut off, the one that the means suggest."""
        return self.test.answer()


@hookimpl
def benchkit_stopping_rules() -> dict[str, type]:
    """This module's stopping rules, by id."""
    return {"evidence": Evidence, "parent-evidence": ParentEvidence}


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The sampling rule for `parent-evidence`."""
    return {"parent-top-two": ParentTopTwo}
