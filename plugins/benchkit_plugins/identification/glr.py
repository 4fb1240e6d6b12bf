"""The generalised likelihood ratio stopping rule, and its thresholds."""

import functools
import math
from types import MappingProxyType
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import Estimates, Ints, Leaders, SetSize, limits, question_of, samples_of

ThresholdName = Literal["gaussian-mixture", "exponential-mixture", "russo", "garivier-kaufmann"]


def _c_gaussian(x: float) -> float:
    """Kaufmann and Koolen's C_G."""
    from scipy.optimize import minimize_scalar
    from scipy.special import zeta

    def bound(b: float) -> float:
        total = x + 2 * b - 2 * b * math.log(4 * b) + np.log(zeta(2 * b)) - math.log(1 - b) / 2
        return float(total) / b

    least = minimize_scalar(bound, bounds=(0.5, 1), method="bounded", options={"xatol": 1e-12})
    return float(least.fun)


def _h_inverse(y: float) -> float:
    """The u >= 1 with u - ln u = y."""
    from scipy.optimize import brentq

    return float(brentq(lambda u: u - math.log(u) - y, 1, 2 * y + 2, xtol=1e-14))


def _c_exponential(x: float) -> float:
    """Kaufmann and Koolen's C_exp."""
    y = (_h_inverse(1 + x) + math.log(math.pi**2 / 3)) / 2
    knee = 1 / math.log(1.5)
    if y < knee - math.log(knee):
        return 3 * (y - math.log(math.log(1.5)))
    return 2 * _h_inverse(y) * math.exp(1 / _h_inverse(y))


@functools.lru_cache(maxsize=1024)
def _coefficients(
    threshold: ThresholdName, n_pairs: int, delta: float
) -> tuple[float, float, float, float]:
    """Every threshold is a + b ln(c + d ln t). Compiled code takes only plain tuples."""
    x = (math.log(n_pairs) - math.log(delta)) / 2
    if threshold == "gaussian-mixture":
        return 2 * _c_gaussian(x), 4.0, 4.0, 1.0
    if threshold == "exponential-mixture":
        return 2 * _c_exponential(x), 6.0, 1.0, 1.0
    if threshold == "russo":
        return -math.log(delta), 3.0, 1.0, 2.0
    return -math.log(delta), 1.0, 1.0, 1.0


@trusted
class Glr:
    """Stop when the evidence that the best arm so far beats each other arm reaches beta(t, delta).

    The evidence against u is M_a d(mean_a, y) + M_u d(mean_u, y), where M counts the observations
    that really happened and y is the pair's pooled mean. With x = ln((K - 1) / delta) / 2, the
    `threshold` beta is:

        gaussian-mixture     2 C_G(x) + 4 ln(4 + ln t)       the default for Gaussian rewards
        exponential-mixture  2 C_exp(x) + 6 ln(1 + ln t)     the default otherwise
        russo                ln(1/delta) + 3 ln(1 + 2 ln t)  unproven; as Russo et al. (2025) ran it
        garivier-kaufmann    ln((1 + ln t) / delta)          unproven

    The first two are proven by Kaufmann and Koolen (2021), the first for Gaussian rewards only.
    `delta` is the promised error rate, and a run is cut off at `max_rounds`. Tied best arms are
    refused. For the best `top` = m arms, each of the m leaders is tested against each other arm,
    with m (K - m) in place of K - 1. Where each arm has its own sigma, d uses that. The rule
    `evidence` is proven too, and stops sooner.
    """

    revision = 3
    # Only a sigma for each arm gives other numbers than before.
    former_defaults: ClassVar[dict[int, dict[str, object]]] = {2: {}}
    paper = "Garivier and Kaufmann (2016), Optimal Best Arm Identification with Fixed Confidence"
    needs: tuple[str, ...] = ("problem.family",)
    separates = True
    metrics = ("stopping-time", "error")
    plot_scales = MappingProxyType({"delta": "log-inverse"})

    def __init__(
        self,
        problem: Problem,
        *,
        delta: Annotated[float, Interval(gt=0, lt=0.5)] = 0.05,
        threshold: ThresholdName | None = None,
        max_rounds: Annotated[int, Interval(ge=1, le=limits.ROUNDS)] = 10**7,
        top: SetSize | None = None,
    ) -> None:
        self.question = question_of(problem.n_arms, top, None, 0.0)
        self.samples = samples_of(problem)
        self.estimates = Estimates(problem, own_sigmas=True)
        self.leaders = Leaders(
            self.estimates, top or 1, 0.0, np.random.default_rng([problem.tie_seed, 1])
        )
        self.delta = delta
        self.max_rounds = max_rounds

        gaussian = problem.family == "gaussian"
        safe: ThresholdName = "gaussian-mixture" if gaussian else "exponential-mixture"
        threshold = threshold or safe
        self.proven = threshold in (safe, "exponential-mixture")
        if not self.proven:
            self.caveat = f"unproven threshold ({threshold})"
        self.coefficients = _coefficients(threshold, self.leaders.n_pairs, delta)
        self.last_beta = 0.0

    def beta(self, t: int) -> float:
        """The threshold in round t."""
        a, b, c, d = self.coefficients
        return a + b * math.log(c + d * math.log(t))

    def should_stop(self, t: int, arm: int, feedback: Feedback) -> bool:
        """Whether every pair's statistic has reached the threshold."""
        leaders = self.leaders
        self.samples.feed(self.estimates, arm, feedback)
        if self.estimates.unseen > 0:
            return False

        if leaders.m == 1:
            leaders.follow_best()
        else:
            for i in range(self.samples.count(feedback)):
                leaders.note(self.samples.source(i, arm, feedback))
            leaders.settle()

        # beta only grows, so one pair below an earlier beta settles most rounds.
        if leaders.statistic() < self.last_beta:
            return False
        self.last_beta = self.beta(t)
        return leaders.all_reach(self.last_beta)

    def recommend(self) -> int | Ints:
        """The arms with the best means, with ties broken at random."""
        return self.estimates.recommend() if self.leaders.m == 1 else self.leaders.answer()


@hookimpl
def benchkit_stopping_rules() -> dict[str, type]:
    """This module's stopping rules, by id."""
    return {"glr": Glr}
