"""Information-directed sampling with side observations."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import Family, Spread, family_of, variance

_REDRAW_SHARE = 0.03
_TRIAL_SHARE = 0.2
_ARMS_A_ROUND = 50
_BANK = 16  # times the number of samples


def best_mixture(regret: float, gain: float, other_regret: float, other_gain: float) -> float:
    """The chance of the other arm, whose regret is higher, that minimises regret^2 / gain."""
    if other_gain <= gain:
        return 0.0
    if other_regret <= regret:
        return 1.0
    return min(1.0, max(0.0, regret / (other_regret - regret) - 2.0 * gain / (other_gain - gain)))


@trusted
class IdsN:
    """Mix two arms so that the squared regret of a round is least for what the round teaches.

    Regrets and gains are estimated from `samples` draws of all the means. An observation of u gains
    a (M - mean)^2 / ((1 - a) V), where a is the chance that u is best, M its expected mean if it
    is, and V its rewards' variance. A pull gains that of every arm that it reveals, times the
    edge's chance. One of the two arms has the least regret.

    The paper has the mutual information and exact posteriors. This has the variance form of Russo
    and Van Roy (2018), and normal posteriors whose spread `scale` multiplies. It draws again when
    the rounds have grown by 3%, or a played arm's observations by 20%. It needs the graph, in which
    each arm must reveal itself.
    """

    paper = (
        "Liu, Buccapatnam and Shroff (2018), "
        "Information Directed Sampling for Stochastic Bandits with Graph Feedback"
    )
    colour = "#44AA99"
    needs = (
        "feedback.reward",
        "feedback.n_observed",
        "feedback.observed",
        "feedback.observations",
        "problem.feedback_edges",
        "problem.family",
    )

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        scale: Spread = 1.0,
        samples: Annotated[int, Interval(ge=2, le=100_000)] = 256,
    ) -> None:
        size = problem.n_arms
        self.family, self.sigma = family_of(problem)
        self.edges = problem.feedback_edges
        self.scale = scale
        self.rng = rng
        self.counts = np.zeros(size)
        self.totals = np.zeros(size)
        self.first_unseen = 0

        # An arm's draws are a stretch of this bank, from a random start.
        self.bank = rng.standard_normal(_BANK * samples)
        self.tops = np.zeros(samples)
        self.greedy_draws = np.zeros(samples)
        self.winners = np.zeros(samples, np.int64)
        self.means = np.zeros(size)
        self.wins = np.zeros(size)
        self.excess = np.zeros(size)  # over its mean, in the draws that an arm wins
        self.gains = np.zeros(size)

        self.greedy = 0
        self.other = 0
        self.chance = 0.0
        self.next_draw = 0

    def select(self, t: int) -> int:
        """An arm that hasn't been seen, or one of the mixture."""
        while self.first_unseen < len(self.counts):
            if self.counts[self.first_unseen] == 0.0:
                return self.first_unseen
            self.first_unseen += 1

        if t >= self.next_draw:
            self._mix(self._draw())
            seen = min(self.counts[self.greedy], self.counts[self.other] / max(self.chance, 1e-9))
            wait = max(
                min(t * _REDRAW_SHARE, seen * _TRIAL_SHARE), len(self.counts) / _ARMS_A_ROUND
            )
            self.next_draw = t + 1 + int(wait)
        return self.other if self.rng.random() < self.chance else self.greedy

    def _draw(self) -> float:
        """Sets the means and the gains, and returns the least regret."""
        samples = len(self.tops)
        start = int(self.rng.random() * (len(self.bank) - samples))
        for sample in range(samples):
            self.bank[start + sample] = self.rng.standard_normal()

        for u in range(len(self.counts)):
            prior = 1.0 if self.family in (Family.BERNOULLI, Family.POISSON) else 0.0
            self.means[u] = (self.totals[u] + prior) / self._weight(u)
        self.greedy = int(np.argmax(self.means))

        self.tops[:] = -math.inf
        for u in range(len(self.counts)):
            mean = self.means[u]
            spread = self.scale * math.sqrt(self._noise(u) / self._weight(u))
            start = int(self.rng.random() * (len(self.bank) - samples))
            for sample in range(samples):
                drawn = mean + spread * self.bank[start + sample]
                self.winners[sample] = u if drawn > self.tops[sample] else self.winners[sample]
                self.tops[sample] = max(drawn, self.tops[sample])
            for sample in range(samples if u == self.greedy else 0):
                self.greedy_draws[sample] = mean + spread * self.bank[start + sample]
        return self._find_gains()

    def _weight(self, u: int) -> float:
        return float(self.counts[u] + (2.0 if self.family == Family.BERNOULLI else 0.0))

    def _noise(self, u: int) -> float:
        return variance(self.family, self.means[u], self.sigma)

    def _find_gains(self) -> float:
        """The greedy arm wins most draws, so its excess is measured on those that it loses."""
        samples = len(self.tops)
        greedy = self.greedy
        self.wins[:] = 0.0
        self.excess[:] = 0.0
        regret = 0.0
        for sample in range(samples):
            winner = self.winners[sample]
            self.wins[winner] += 1.0
            if winner != greedy:
                self.excess[winner] += self.tops[sample] - self.means[winner]
                self.excess[greedy] += self.means[greedy] - self.greedy_draws[sample]
                regret += self.tops[sample] - self.greedy_draws[sample]

        for u in range(len(self.counts)):
            doubt = self.wins[u] * (samples - self.wins[u]) * self._noise(u)
            self.gains[u] = self.excess[u] ** 2 / doubt if doubt > 0.0 else 0.0
        return regret / samples

    def _mix(self, regret: float) -> None:
        gain = self._gain_of(self.greedy)
        least = regret * regret / gain if gain > 0.0 else math.inf
        self.other = self.greedy
        self.chance = 0.0
        for arm in range(len(self.counts) if regret > 0.0 else 0):
            gap = self.means[self.greedy] - self.means[arm]
            more = self._gain_of(arm) - gain
            chance = best_mixture(regret, gain, regret + gap, gain + more)
            if chance > 0.0 and (regret + chance * gap) ** 2 < least * (gain + chance * more):
                least = (regret + chance * gap) ** 2 / (gain + chance * more)
                self.other = arm
                self.chance = chance

    def _gain_of(self, arm: int) -> float:
        total = 0.0
        for edge in range(self.edges.starts[arm], self.edges.starts[arm + 1]):
            total += self.edges.chances[edge] * self.gains[self.edges.targets[edge]]
        return total

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count every observation."""
        for i in range(feedback.n_observed):
            self.counts[feedback.observed[i]] += 1.0
            self.totals[feedback.observed[i]] += feedback.observations[i]


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """Registers `ids-n`."""
    return {"ids-n": IdsN}
