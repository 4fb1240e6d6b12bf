"""Metrics of best-arm identification."""

import copy
import math
from typing import Any

import numpy as np

from benchkit import Incompatible, InputError, Outcome, Setup, Trace, hookimpl
from benchkit.problems import (
    BestArm,
    Epsilon,
    Floats,
    Ints,
    Tally,
    Top,
    lower_bound,
    recommend_best,
    tabulated,
)

_POINTS = 100


class StoppingTime:
    """The number of rounds, tau."""

    cumulative = True
    value_range = (1.0, math.inf)

    def __init__(self, setup: Setup) -> None:
        pass

    def value(self, outcome: Outcome) -> float:
        """The rounds played."""
        return outcome.rounds


class NormalizedStoppingTime:
    """tau / (T* kl(delta, 1 - delta)). Its mean is at least 1 for any delta-correct method.

    T* is the instance's characteristic time. The bound is for naming the best arm itself, so the
    metric is skipped under a rule whose epsilon is positive.
    """

    cumulative = True
    bound = 1.0
    value_range = (0.0, math.inf)

    def __init__(self, setup: Setup) -> None:
        solve = getattr(setup.environment, "characteristic_time", None)
        delta = setup.delta
        if not callable(solve) or delta is None:
            raise Incompatible("needs a feedback graph, and a stopping rule with a delta.")
        if setup.epsilon > 0:
            raise Incompatible("its lower bound holds only where the rule's epsilon is 0.")
        if setup.question and setup.question.name != BestArm.name:
            raise Incompatible("its lower bound is for naming the best arm.")

        try:
            time = solve()[0]
        except InputError as error:
            raise Incompatible(f"can't be computed, because {error}") from error
        self.least = lower_bound(time, delta)
        self.notes = {"characteristic_time": time, "lower_bound": self.least}

    def value(self, outcome: Outcome) -> float:
        """The rounds played, over the lower bound."""
        return outcome.rounds / self.least


class LowerBound(NormalizedStoppingTime):
    """T* kl(delta, 1 - delta), the fewest rounds that a delta-correct method takes on average.

    It depends on the instance alone. A track names it as its `bound`.
    """

    bound = 0.0

    def value(self, outcome: Outcome) -> float:
        """The bound on this run's instance."""
        return self.least


class SimpleRegret:
    """The best mean minus the mean of the recommended arm, or the loss under another question.

    A policy that stops by itself recommends. Otherwise the stopping rule does, or else the policy.
    If neither does, it is the arm with the highest average reward among those pulled at least half
    as often as the most pulled, with ties broken at random. Any other question is then answered as
    if the averages were the means.
    """

    revision = 2
    value_range = (0.0, math.inf)

    def __init__(self, setup: Setup) -> None:
        self.environment = setup.environment
        self.stopping = setup.stopping
        self.tie_seed = setup.tie_seed
        self.question = setup.question or BestArm(setup.epsilon)
        if getattr(self.environment, "changing", False) is True:
            raise Incompatible("needs means that stay fixed.")

        self.rule_names = hasattr(setup.stopping, "recommend") and not setup.policy_stops
        named = self.rule_names or hasattr(setup.policy, "recommend")
        if setup.policy_stops and not named:
            raise Incompatible("needs recommend() on a policy that stops by itself.")
        if not named and not hasattr(setup.environment.feedback, "reward"):
            raise Incompatible("needs a stopping rule or a policy with recommend().")
        self.tally = None if named else Tally()

    def update(self, trace: Trace) -> None:
        """Tallies the rewards, if no component will recommend an arm."""
        if self.tally is not None:
            self.tally.update(trace)

    def value(self, outcome: Outcome) -> float:
        """The recommended arm's gap."""
        return self._gap(outcome.policy)

    def _gap(self, policy: Any) -> float:
        return self._judged(policy)[0]

    def _judged(self, policy: Any) -> tuple[float, bool]:
        if self.tally is None:
            answer = (self.stopping if self.rule_names else policy).recommend()
        elif self.question.name == BestArm.name:
            answer = self._often_pulled_best(self.tally)
        else:
            answer = self._by_averages(self.tally)
        return self.question.judge(answer, self.environment)

    def _often_pulled_best(self, tally: Tally) -> int:
        if not len(tally.arms):  # the budget paid for no pull
            return int(
                np.random.default_rng(self.tie_seed).integers(self.environment.problem.n_arms)
            )
        often_pulled = 2 * tally.pulls >= tally.pulls.max()
        averages = np.where(often_pulled, tally.totals / tally.pulls, -np.inf)
        return int(tally.arms[recommend_best(averages, self.tie_seed)])

    def _by_averages(self, tally: Tally) -> Ints:
        """An arm that was never pulled counts as the worst. The order is random, for the ties."""
        n_arms = tabulated(self.environment.problem.n_arms)
        averages = np.full(n_arms, -np.inf)
        offered = tally.arms < n_arms
        averages[tally.arms[offered]] = (tally.totals / tally.pulls)[offered]
        if not isinstance(self.question, Top):
            return self.question.answer(averages)
        order = np.random.default_rng(self.tie_seed).permutation(n_arms)
        return order[self.question.answer(averages[order])]


class SimpleRegretCurve(SimpleRegret):
    """Simple regret, with a curve of what it would be if the run ended at each of 100 rounds.

    The arm is chosen as for simple-regret: by the stopping rule's `recommend()` or the policy's, or
    else it has the best average among the arms pulled at least half as often as the most pulled.
    It needs a fixed horizon. A policy that plans for the horizon is not told of the earlier ends,
    so to compare budgets, sweep `rounds` and use simple-regret.
    """

    revision = 1

    def __init__(self, setup: Setup) -> None:
        horizon = int(getattr(setup.stopping, "horizon", None) or 0)
        if not horizon:
            raise Incompatible("needs a fixed horizon.")

        super().__init__(setup)
        self.rounds = np.unique((np.arange(1, _POINTS + 1) * horizon + _POINTS - 1) // _POINTS)
        self.checkpoints = self.rounds if self.tally is None else ()
        self.values: list[float] = []

    def observe(self, t: int, policy: Any) -> None:
        """Asks for the recommendation after round t."""
        self.values.append(self._gap(policy))

    def update(self, trace: Trace) -> None:
        """Tallies the chunk up to each of the curve's rounds, if nothing recommends an arm."""
        if self.tally is None:
            return

        ends = self.rounds[len(self.values) :] - trace.start
        start = 0
        for end in ends[ends <= len(trace.arms)].tolist():
            self.tally.update(trace.part(start, end))
            self.values.append(self._gap(None))
            start = end
        self.tally.update(trace.part(start))

    def curve(self) -> tuple[Ints, Floats] | None:
        """The rounds that the run reached, and the simple regret at each."""
        if not self.values:
            return None
        return self.rounds[: len(self.values)], np.array(self.values)


class Error(SimpleRegret):
    """1 if the answer to the rule's question is wrong, and otherwise 0.

    The best arm is wrong if its mean is more than `epsilon` below the best. The answer is chosen as
    for simple-regret. `epsilon` defaults to the stopping rule's, or to 0. An error rate
    significantly above the rule's delta is flagged, unless `epsilon` is below the rule's, where
    nothing was promised.

    A run that is cut off at `max_rounds` is judged by its best guess. With `count_capped` false it
    counts as 0, so the mean is the chance of stopping on a wrong arm, which is what delta bounds.
    """

    revision = 2
    binary = True
    value_range = (0.0, 1.0)

    def __init__(
        self, setup: Setup, *, epsilon: Epsilon | None = None, count_capped: bool = True
    ) -> None:
        super().__init__(setup)
        self.count_capped = count_capped
        promised = self.question.epsilon
        self.epsilon = promised if epsilon is None else epsilon
        self.question = copy.copy(self.question)
        self.question.epsilon = self.epsilon

        self.notes: dict[str, float] = {}
        delta = setup.delta
        if delta is not None and self.epsilon >= promised:
            self.limit = delta
            self.notes["delta"] = delta
        if self.epsilon > 0:
            self.notes["epsilon"] = self.epsilon

    def value(self, outcome: Outcome) -> float:
        """Whether the recommendation is wrong."""
        if outcome.capped and not self.count_capped:
            return 0.0
        return float(not self._judged(outcome.policy)[1])


@hookimpl
def benchkit_metrics() -> dict[str, type]:
    """This module's metrics, by id."""
    return {
        "stopping-time": StoppingTime,
        "normalized-stopping-time": NormalizedStoppingTime,
        "lower-bound": LowerBound,
        "simple-regret": SimpleRegret,
        "simple-regret-curve": SimpleRegretCurve,
        "error": Error,
    }
