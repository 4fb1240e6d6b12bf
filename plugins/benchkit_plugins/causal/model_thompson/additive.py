"""A model for a reward with too many parents for a table: each adds an effect, and most are 0."""

import math

import numpy as np

from benchkit import trusted
from benchkit.problems import CausalProblem, Family, Floats, Ints, family_of
from benchkit_plugins.causal.model_thompson.factors import plain_factors
from benchkit_plugins.causal.model_thompson.tables import Tables

_EXPECTED_EFFECTS = 2.0
_EFFECT_SPREAD = 0.5  # the prior's standard deviation of an effect, over that of the noise
_AVERAGED_SWEEPS = 60


@trusted
class Effects:
    """A regression on whether each parent has each value, with a spike-and-slab prior.

    A bit has one feature, and any other parent one for each value. `sweep` is a Gibbs sampler's.
    """

    def __init__(self, problem: CausalProblem, rng: np.random.Generator, spread: float) -> None:
        levels = problem.levels
        pairs = [(p, v) for p in problem.parents for v in range(int(levels[p] == 2), levels[p])]
        self.variables, self.values = np.array(pairs, np.int64).T.copy()
        size = len(pairs)
        family, sigma = family_of(problem)
        self.variance = sigma**2 if family == Family.GAUSSIAN else 0.0  # or from the rewards
        self.weight = spread**-2
        self.log_odds = math.log(_EXPECTED_EFFECTS / size)
        self.rng = rng

        self.rounds = 0.0
        self.total = 0.0
        self.together = np.zeros((size, size))
        self.totals = np.zeros(size)
        self.present = np.zeros(size, np.int64)
        self.drawn = np.zeros(size)
        self.expected = np.zeros(size)  # given the other effects, at the last sweep

    def add(self, values: Ints, reward: float) -> None:
        """Counts one round."""
        count = 0
        for feature in range(len(self.variables)):
            self.present[count] = feature
            count += 1 if values[self.variables[feature]] == self.values[feature] else 0

        self.rounds += 1.0
        self.total += reward
        for first in range(count):
            row = self.present[first]
            self.totals[row] += reward
            for second in range(first + 1):
                self.together[row, self.present[second]] += 1.0

    def sweep(self) -> None:
        """Draws each effect given the others. The features are centred, for the intercept."""
        rounds = max(1.0, self.rounds)
        rate = (self.total + 1.0) / (rounds + 2.0)
        variance = self.variance if self.variance > 0.0 else rate * (1.0 - rate)
        prior = 1.0 / (_EFFECT_SPREAD**2 * variance)
        together = self.together
        for i in range(len(self.drawn)):
            share = together[i, i] / rounds
            moment = self.totals[i] - share * self.total
            for j in range(len(self.drawn)):
                if j != i and self.drawn[j] != 0.0:
                    shared = together[max(i, j), min(i, j)] - share * together[j, j]
                    moment -= shared * self.drawn[j]

            precision = prior + self.weight * together[i, i] * (1.0 - share) / variance
            mean = self.weight * moment / variance / precision
            odds = self.log_odds + (math.log(prior / precision) + mean * mean * precision) / 2.0
            chance = 1.0 / (1.0 + math.exp(-max(odds, -500.0)))
            self.expected[i] = chance * mean
            self.drawn[i] = 0.0
            if self.rng.random() < chance:
                self.drawn[i] = mean + self.rng.standard_normal() / math.sqrt(precision)


@trusted
class AdditiveModel:
    """Each arm's gain over setting nothing, to first order in the changes that it makes.

    A pass forwards gives each variable's distribution, as if its parents were independent. A pass
    backwards gives what each of its values is worth. Hidden causes are ignored.
    """

    def __init__(self, problem: CausalProblem, rng: np.random.Generator, spread: float) -> None:
        self.tables = Tables(problem, plain_factors(problem), rng, spread)
        self.effects = Effects(problem, rng, spread)
        self.arms = np.arange(problem.n_arms)
        self.problem = problem
        self.setting = np.zeros(problem.n, np.int64)
        self.chances = np.zeros((problem.n, int(problem.levels.max())))
        self.worth = np.zeros_like(self.chances)
        self.gains = np.zeros(problem.n_arms)

        ancestors = self.tables.variable[:-1]
        settings = problem.interventions(self.arms, ancestors.tolist())
        self.arm_of, columns = (each.copy() for each in np.nonzero(settings >= 0))
        self.variable_of = ancestors[columns]
        self.value_of = settings[self.arm_of, columns].astype(np.int64)

    def update(self, intervention: Ints, values: Ints, reward: float) -> None:
        """Counts one round."""
        self.tables.update(intervention, values, reward)
        self.effects.add(values, reward)

    def drawn_means(self) -> Floats:
        """Those of `arms` under a draw from the posterior, less a constant."""
        self.tables.draw()
        self.effects.sweep()
        return self._gains(self.effects.drawn)

    def expected_means(self) -> Floats:
        """Those under the posterior's mean."""
        self.tables.average()
        effects = np.zeros(len(self.effects.drawn))
        for _ in range(_AVERAGED_SWEEPS):
            self.effects.sweep()
            effects += self.effects.expected
        return self._gains(effects / _AVERAGED_SWEEPS)

    def _gains(self, effects: Floats) -> Floats:
        tables = self.tables
        self.chances[:] = 0.0
        self.worth[:] = 0.0
        for feature in range(len(effects)):
            variable = self.effects.variables[feature]
            self.worth[variable, self.effects.values[feature]] = effects[feature]

        last = len(tables.variable) - 1
        for factor in range(last):
            self._pass(factor, False)
        for factor in range(last - 1, -1, -1):
            variable = tables.variable[factor]
            usual = 0.0
            for value in range(tables.width[factor]):
                usual += self.chances[variable, value] * self.worth[variable, value]
            for value in range(tables.width[factor]):
                self.worth[variable, value] -= usual
            if usual != 0.0 or self.worth[variable, 0] != 0.0:
                self._pass(factor, True)

        self.gains[:] = 0.0
        for each in range(len(self.arm_of)):
            self.gains[self.arm_of[each]] += self.worth[self.variable_of[each], self.value_of[each]]
        return self.gains

    def _pass(self, factor: int, backwards: bool) -> None:
        tables = self.tables
        variable = tables.variable[factor]
        width = tables.width[factor]
        first, end = tables.first_digit[factor], tables.first_digit[factor + 1]
        for row in range((tables.start[factor + 1] - tables.start[factor]) // width):
            chance = 1.0
            rest = row
            for digit in range(end - 1, first - 1, -1):
                self.setting[digit - first] = rest % tables.radix[digit]
                rest //= tables.radix[digit]
                chance *= self.chances[tables.given[digit], self.setting[digit - first]]

            worth = 0.0
            for value in range(width):
                joint = chance * tables.drawn[tables.start[factor] + row * width + value]
                worth += joint * self.worth[variable, value]
                self.chances[variable, value] += 0.0 if backwards else joint
            for digit in range(first, end if backwards else first):
                parent, value = tables.given[digit], self.setting[digit - first]
                self.worth[parent, value] += worth / max(self.chances[parent, value], 1e-300)
