"""IMED."""

import math

import numpy as np

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import (
    OUR_PAPER,
    Estimates,
    Exploration,
    Family,
    random_argmax,
    samples_of,
    tangent,
)


@trusted
class Imed:
    """Pull the arm with the least N d(mean, best mean) + c ln N, where N counts its samples.

    d is the KL divergence of the rewards' family. It first pulls each arm that hasn't been seen,
    and breaks ties at random. Side observations count, so each pull must reveal the arm itself.
    The paper has c = 1.
    """

    paper = (
        "Honda and Takemura (2015), "
        "Non-Asymptotic Analysis of a New Bandit Algorithm for Semi-Bounded Rewards"
    )
    colour = "#EE7733"
    needs: tuple[str, ...] = ("feedback.reward", "problem.family")

    def __init__(self, problem: Problem, rng: np.random.Generator, *, c: Exploration = 1.0) -> None:
        self.c = c
        self.estimates = Estimates(problem)
        self.samples = samples_of(problem)
        self.rng = rng
        self.first_unseen = 0
        self.origin = 0.0

        # N d(x, q) = N phi(x) - N x theta + N psi, so only this part of an index needs logarithms.
        self.constants = np.zeros(problem.n_arms)  # N phi(mean) + c ln N
        self.scores = np.zeros(problem.n_arms)

    def select(self, t: int) -> int:
        """The next arm not yet seen, or else the one with the least index."""
        estimates = self.estimates
        if estimates.unseen > 0:
            while estimates.counts[self.first_unseen] > 0.0:
                self.first_unseen += 1
            return self.first_unseen

        theta, psi = tangent(estimates.family, estimates.means[estimates.best], estimates.sigma)
        for u in range(len(self.scores)):
            self.scores[u] = (
                estimates.totals[u] * theta - estimates.counts[u] * psi - self.constants[u]
            )
        return random_argmax(self.scores, self.rng)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count every sample."""
        estimates = self.estimates
        if estimates.family == Family.GAUSSIAN and estimates.unseen == len(self.scores):
            self.origin = feedback.reward  # a large offset would swamp the constants

        for i in range(self.samples.count(feedback)):
            u = self.samples.source(i, arm, feedback)
            estimates.add(u, self.samples.reward(i, feedback) - self.origin)
            theta, psi = tangent(estimates.family, estimates.means[u], estimates.sigma)
            count = estimates.counts[u]
            self.constants[u] = estimates.totals[u] * theta - count * psi + self.c * math.log(count)


@trusted
class GraphImed(Imed):
    """Learn about the arm that `imed` would pull, by pulling its cheapest revealer.

    A revealer costs its gap to the best mean, over the chance that its edge fires. `c` is as for
    `imed`. This is benchkit's own policy, and it has no regret bound. It needs the graph.
    """

    paper = OUR_PAPER
    colour = "#997700"
    needs = (*Imed.needs, "problem.feedback_edges")

    def __init__(self, problem: Problem, rng: np.random.Generator, *, c: Exploration = 1.0) -> None:
        super().__init__(problem, rng, c=c)
        self.revealers = problem.feedback_edges.transposed()

    def select(self, t: int) -> int:
        """An arm that hasn't been seen, the leader, or the cheapest revealer of another."""
        wanted = Imed.select(self, t)
        estimates = self.estimates
        if estimates.unseen > 0 or wanted == estimates.best:
            return wanted

        revealers = self.revealers
        top = estimates.means[estimates.best]
        cheapest = wanted
        least = top - estimates.means[wanted]
        for edge in range(revealers.starts[wanted], revealers.starts[wanted + 1]):
            cost = (top - estimates.means[revealers.targets[edge]]) / revealers.chances[edge]
            if cost < least:
                cheapest = revealers.targets[edge]
                least = cost
        return cheapest


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"imed": Imed, "graph-imed": GraphImed}
