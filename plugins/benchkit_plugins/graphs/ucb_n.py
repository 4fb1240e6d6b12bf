"""UCB with side observations."""

import math
from typing import ClassVar

import numpy as np

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import Exploration, RisingUcbTable, best_revealer, exploration_for


@trusted
class UcbN:
    """UCB1 that learns from every observation, and not only the pulled arm's.

    The index is mean + sqrt(c ln t / observations), and infinite for an arm not yet seen. It is for
    graphs where each pull reveals the arm itself, and needn't know the graph.

    `c` defaults to 2 for rewards in [0, 1], and otherwise to 8 sigma^2. Ties go to the first arm,
    so that on a graph of self-loops alone it makes just the choices of UCB1. `factor` multiplies c.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"c": 2.0}}
    paper = (
        "Caron, Kveton, Lelarge and Bhagat (2012), "
        "Leveraging Side Observations in Stochastic Bandits"
    )
    colour = "#AA4499"
    needs: tuple[str, ...] = (
        "feedback.reward",
        "feedback.n_observed",
        "feedback.observed",
        "feedback.observations",
    )

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
    ) -> None:
        self.table = RisingUcbTable(
            problem.n_arms, factor * exploration_for(problem, c, 2.0), math.inf
        )

    def select(self, t: int) -> int:
        """The arm with the highest index."""
        return self.table.best(t)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count every observation."""
        for i in range(feedback.n_observed):
            self.table.add(feedback.observed[i], feedback.observations[i])


@trusted
class UcbMaxN(UcbN):
    """Learn about the arm that `ucb-n` would pull, by pulling the best-looking arm that reveals it.

    Among the arms with an edge to it, itself included, that is the one with the highest mean so
    far, with ties broken at random. An arm that has never been seen is pulled itself. `c` and
    `factor` are as for `ucb-n`.

    It needs the graph, so it is ranked only where setting = "known". The paper's edges always fire.
    Here an edge counts whatever its chance, so a faint one is tried many times.
    """

    colour = "#661100"
    needs = (*UcbN.needs, "problem.feedback_edges")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
    ) -> None:
        super().__init__(problem, rng, c=c, factor=factor)
        self.revealers = problem.feedback_edges.transposed()
        self.rng = rng

    def select(self, t: int) -> int:
        """The arm with the best mean among those that reveal the one with the highest index."""
        table = self.table
        return best_revealer(self.revealers, table.best(t), table.pulls, table.totals, self.rng)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies here, by id."""
    return {"ucb-n": UcbN, "ucb-maxn": UcbMaxN}
