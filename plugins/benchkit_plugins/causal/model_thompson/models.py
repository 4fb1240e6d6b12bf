"""The posterior over a known diagram's tables, or over a simpler model where that is too large."""

import math
from typing import Annotated

import numpy as np
from annotated_types import Interval

from benchkit import Incompatible, trusted
from benchkit.problems import CausalProblem, Family, Floats, Ints, family_of
from benchkit_plugins.causal.model_thompson.additive import AdditiveModel
from benchkit_plugins.causal.model_thompson.factors import (
    MOST_TERMS,
    TooDense,
    factorise,
    nearest_first,
)
from benchkit_plugins.causal.model_thompson.induction import Induction
from benchkit_plugins.causal.model_thompson.tables import Tables

Terms = Annotated[int, Interval(ge=1, le=MOST_TERMS)]

MOST_ARMS = 1_000_000
NEEDS = (
    "feedback.reward",
    "feedback.values",
    "problem.family",
    "problem.causal_graph",
    "problem.parents",
    "problem.confounded",
)


@trusted
class TableModel:
    """A table for each of the `kept` ancestors, and the reward's.

    `arms` has one of each set of equal arms. None sets a `dropped` ancestor, unless all do.
    """

    def __init__(
        self,
        problem: CausalProblem,
        kept: list[int],
        dropped: list[int],
        terms: int,
        rng: np.random.Generator,
        spread: float,
    ) -> None:
        factors = factorise(problem, kept, terms)
        arms = np.arange(problem.n_arms)
        if dropped and (clear := (problem.interventions(arms, dropped) < 0).all(axis=1)).any():
            arms = arms[clear]
        self.induction = Induction(problem, factors, arms, terms)
        self.tables = Tables(problem, factors, rng, spread)
        self.arms = self.induction.arms

    def update(self, intervention: Ints, values: Ints, reward: float) -> None:
        """Counts one round."""
        self.tables.update(intervention, values, reward)

    def drawn_means(self) -> Floats:
        """Those of `arms` under a draw from the posterior."""
        self.tables.draw()
        return self.induction.means(self.tables.drawn)

    def expected_means(self) -> Floats:
        """Their posterior means, which are those of the mean tables."""
        self.tables.average()
        return self.induction.means(self.tables.drawn)


def model_for(
    problem: CausalProblem, rng: np.random.Generator, spread: float, terms: int, rows: int
) -> TableModel | AdditiveModel:
    """The fullest model whose means take at most `terms`, and whose reward has at most `rows`."""
    if family_of(problem)[0] not in (Family.BERNOULLI, Family.GAUSSIAN):
        raise Incompatible("needs Bernoulli or Gaussian rewards.")
    if problem.n_arms > MOST_ARMS:
        raise Incompatible(f"takes at most {MOST_ARMS:,} arms, not {problem.n_arms:,}.")

    ancestors = nearest_first(problem)
    fewest = len(problem.parents)
    size = len(ancestors)
    while math.prod(problem.levels[problem.parents].tolist()) <= rows:
        try:
            return TableModel(problem, ancestors[:size], ancestors[size:], terms, rng, spread)
        except TooDense:
            if size == fewest:
                break
            size = max(fewest, 2 * size // 3)
    return AdditiveModel(problem, rng, spread)
