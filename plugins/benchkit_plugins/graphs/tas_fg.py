"""Track-and-Stop for feedback graphs: equation 3 of Russo, Song and Pacchiano's slides."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Interval

from benchkit import Problem, hookimpl, trusted
from benchkit.problems import (
    AllocationSolver,
    BanditAllocationSolver,
    GraphPolicy,
    argmax,
    limits,
    random_argmax,
)

Period = Annotated[int, Interval(ge=1, le=limits.ROUNDS)] | None
TrackingName = Literal["cumulative", "direct"]

_PAPER = "Russo, Song and Pacchiano (2025), Pure Exploration with Feedback Graphs"
_RESOLVE_SHARE = 0.005


class Tracking(GraphPolicy):
    """Pulls the vertex furthest behind the allocations that `allocate` writes."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        resolve_every: Period = None,
        tracking: TrackingName = "cumulative",
    ) -> None:
        self.direct = tracking == "direct"
        as_published = not self.direct and problem.n_arms <= limits.GRAPH_VERTICES
        plain = vars(problem).get("plain_bandit", False)
        super().__init__(problem, rng, plain and not as_published)

        self.rng = rng
        self.period = resolve_every or 5 * problem.n_arms
        self.period_share = 0.0  # of the rounds so far, which is added to the period
        self.due = 0
        self.allocation = np.zeros(problem.n_arms)
        self.owed = np.zeros(problem.n_arms)

    def select(self, t: int) -> int:
        """The vertex that is owed the most pulls, unless exploration is forced."""
        if t >= self.due:
            if self.estimates.has_unique_best():
                self.allocate()
                self.due = t + self.period + int(self.period_share * t)
            else:
                self.allocation.fill(1.0 / len(self.allocation))
        return self._track_directly(t) if self.direct else self._track_the_sum(t)

    def _track_the_sum(self, t: int) -> int:
        for v in range(len(self.owed)):
            self.owed[v] += self.allocation[v]
        arm = self.graph.least_pulled if self.graph.starved(t) else argmax(self.owed)
        self.owed[arm] -= 1.0
        return arm

    def _track_directly(self, t: int) -> int:
        if t <= len(self.owed) or self.graph.starved(t):
            return self.graph.least_pulled
        for v in range(len(self.owed)):
            self.owed[v] = t * self.allocation[v] - self.graph.pulls[v]
        return random_argmax(self.owed, self.rng)

    def allocate(self) -> None:
        """Writes `allocation`. Every arm has been seen, and one leads."""
        raise NotImplementedError


@trusted
class TasFg(Tracking):
    """Track-and-Stop: track the optimal allocation of the estimated means and graph.

    With w the allocation and N the pulls, `tracking` says which vertex is pulled:

        cumulative  the argmax of the running sum of w, less N; as Russo et al. have it
        direct      each once, then the argmax of t w - N; Garivier and Kaufmann's (2016) D-Tracking

    A vertex with fewer than sqrt(t) - K/2 pulls goes first. While the estimate has an unseen arm or
    no unique best, w is uniform. It is solved for again every `resolve_every` rounds: by default
    5K, as Russo et al. ran it, where their slides have 1. A solve that misses its certificate is
    counted and reported, and the best allocation found is tracked.

    On a plain bandit the defaults are Garivier and Kaufmann's (2016) Track-and-Stop. It tracks
    directly, estimates no graph, and solves again each time the rounds have grown by 0.5%.
    `as_graph` keeps Russo et al.'s defaults there too. Cumulative tracking estimates the graph as
    they do, unless there are more than 1,000 arms.

    It is for few arms, since every round visits them all.
    """

    revision = 3
    former_defaults: ClassVar = {2: {"as_graph": True, "tracking": "cumulative"}}
    paper = _PAPER
    papers: ClassVar = {
        ("tracking", "direct"): "Garivier and Kaufmann (2016), "
        "Optimal Best Arm Identification with Fixed Confidence"
    }
    colour = "#332288"

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        resolve_every: Period = None,
        tracking: TrackingName | None = None,
        as_graph: bool = False,
    ) -> None:
        is_classic = vars(problem).get("plain_bandit", False) and not as_graph
        tracking = tracking or ("direct" if is_classic else "cumulative")
        super().__init__(problem, rng, resolve_every=resolve_every, tracking=tracking)
        if is_classic and resolve_every is None:
            self.period, self.period_share = 1, _RESOLVE_SHARE
        solver = BanditAllocationSolver if self.graph.identity else AllocationSolver
        self.solver = solver(problem.n_arms, self.estimates.family, self.estimates.sigma)
        self.failures = 0

    def allocate(self) -> None:
        """Solves for the estimated problem's optimal allocation."""
        self.solver.read(self.graph)
        if not self.solver.solve(self.estimates.means):
            self.failures += 1
        for v in range(len(self.allocation)):
            self.allocation[v] = self.solver.allocation[v]

    def warnings(self) -> dict[str, int]:
        """The solves that missed their certificate."""
        return {"solver failures": self.failures}


@trusted
class HeuristicTasFg(Tracking):
    """Track-and-Stop with no solver, tracking an allocation proportional to Ghat (1 / gap^2).

    The best arm takes the smallest gap. `resolve_every` and `tracking` are as for tas-fg.
    """

    revision = 2
    paper = _PAPER
    colour = "#88CCEE"

    def allocate(self) -> None:
        """Weighs each vertex by what it reveals of the arms with small gaps."""
        means = self.estimates.means
        best = self.estimates.best
        smallest = math.inf
        for u in range(len(means)):
            if u != best:
                smallest = min(smallest, means[best] - means[u])

        for u in range(len(means)):
            ratio = smallest / max(smallest, means[best] - means[u])
            self.weights[u] = ratio * ratio
        self.graph.reach(self.weights, self.allocation)

        total = 0.0
        for v in range(len(means)):
            total += self.allocation[v]
        for v in range(len(means)):
            self.allocation[v] /= total


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"tas-fg": TasFg, "tas-fg-heuristic": HeuristicTasFg}
