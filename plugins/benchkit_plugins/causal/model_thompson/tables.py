"""The posterior over a model's tables."""

import itertools

import numpy as np

from benchkit import trusted
from benchkit.problems import CausalProblem, Family, Ints, MeanScale, family_of
from benchkit_plugins.causal.model_thompson.factors import Factor


@trusted
class Tables:
    """Counts for every entry of the factors' tables, and the entries last `drawn`."""

    def __init__(
        self, problem: CausalProblem, factors: list[Factor], rng: np.random.Generator, spread: float
    ) -> None:
        self.rng = rng
        self.weight = spread**-2
        self.levels = problem.levels
        self.gaussian = family_of(problem).family == Family.GAUSSIAN
        self.scale = MeanScale(problem, factors[-1].end)

        # The factors as arrays. Factor f's digits are those from first_digit[f] to the next's.
        self.variable = np.array([factor.variable for factor in factors])
        self.width = np.array([factor.width for factor in factors])
        self.start = np.array([*(factor.start for factor in factors), factors[-1].end])
        self.first_digit = np.array([0, *itertools.accumulate(len(f.given) for f in factors)])
        self.given = np.array([other for f in factors for other in f.given], np.int64)
        self.radix = np.array([radix for f in factors for radix in f.radices], np.int64)

        self.counts = np.zeros(factors[-1].end)
        self.totals = np.zeros(factors[-1].end)  # of rewards, so only in the last table
        self.drawn = np.zeros(factors[-1].end)

    def update(self, intervention: Ints, values: Ints, reward: float) -> None:
        """Counts one round. A variable that was set says nothing of its own table."""
        last = len(self.variable) - 1
        for factor in range(last + 1):
            entry = self._row_start(factor, intervention, values)
            variable = self.variable[factor]
            if factor == last:
                self.counts[entry] += self.weight
                self.totals[entry] += self.weight * reward
                self.scale.add(entry, reward)
            elif intervention[variable] < 0:
                self.counts[entry + values[variable]] += self.weight

    def draw(self) -> None:
        """Fills `drawn` from the posterior."""
        last = len(self.variable) - 1
        for factor in range(last):
            for row in range(self.start[factor], self.start[factor + 1], self.width[factor]):
                self._draw_dirichlet(row, row + self.width[factor])

        for entry in range(self.start[last], self.start[last + 1]):
            self.drawn[entry] = self._draw_mean(self.counts[entry], self.totals[entry])

    def average(self) -> None:
        """Fills `drawn` with the posterior's mean."""
        last = len(self.variable) - 1
        for factor in range(last):
            width = self.width[factor]
            for row in range(self.start[factor], self.start[factor + 1], width):
                counts = self.counts[row : row + width]
                self.drawn[row : row + width] = (counts + 1.0) / (counts.sum() + width)

        # A Gaussian mean's prior is flat, and one with no sample stands at the average reward.
        usual = self.totals.sum() / max(self.weight, self.counts[self.start[last] :].sum())
        for entry in range(self.start[last], self.start[last + 1]):
            pulls, total = self.counts[entry], self.totals[entry]
            if self.gaussian:
                self.drawn[entry] = total / pulls if pulls > 0.0 else usual
            else:
                self.drawn[entry] = (total + 1.0) / (pulls + 2.0)

    def _row_start(self, factor: int, intervention: Ints, values: Ints) -> int:
        row = 0
        for digit in range(self.first_digit[factor], self.first_digit[factor + 1]):
            other = self.given[digit]
            row = row * self.radix[digit] + values[other]
            is_joined = self.radix[digit] > self.levels[other]
            if is_joined and intervention[other] >= 0:
                row += self.levels[other]
        return int(self.start[factor] + row * self.width[factor])

    def _draw_dirichlet(self, first: int, end: int) -> None:
        total = 0.0
        for entry in range(first, end):
            self.drawn[entry] = self.rng.standard_gamma(1.0 + self.counts[entry])
            total += self.drawn[entry]
        for entry in range(first, end):
            self.drawn[entry] /= total

    def _draw_mean(self, pulls: float, total: float) -> float:
        if self.gaussian:
            return self.scale.draw(pulls, total, self.rng)
        if pulls == 0.0:  # most rows of a large table, and much the quicker draw
            return self.rng.random()
        return self.rng.beta(1.0 + total, 1.0 + pulls - total)
