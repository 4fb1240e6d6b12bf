"""Our policy for linear models whose graph is unknown."""

import math
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Gt

from benchkit import Feedback, Problem, hookimpl, trusted
from benchkit.problems import OUR_PAPER, Ints, Spread
from benchkit_plugins.causal.order_thompson.posterior import Posterior

_REDRAW_SHARE = 0.01
_TRIAL_SHARE = 0.1
_RESTRUCTURE = 1.15
_CLIMBS = 3


@trusted
class OrderThompson:
    """Learn a causal order while playing, and do Thompson sampling on the model that it implies.

    After 3 n + 6 random subsets, it orders the variables by their residual variances, which is
    right if all have the same noise. If those differ significantly, it searches for the most
    likely order, with a noise for each node. An intervention shifts only its descendants, and that
    shows the order. `equal_noise` leaves this search out. Where the graph is public, it takes the
    order and the edges from that, unless `use_graph` is false.

    Each node has two regressions on the nodes before it, as in `linsem-thompson`, in which a weight
    that the data don't yet show is shrunk but never dropped. It draws a model each time the rounds
    have grown by 1%, or those of a mechanism in play by 10%, and climbs to its best subset from the
    last one and from two random ones. `scale` multiplies the posterior's spread.

    If no weight is larger in size than `weight_bound`, the prior has the variance of a uniform
    weight, and draws are clipped to the bound. `opening` replaces the number of random subsets at
    the start. With a public graph, two are enough.

    This is benchkit's own policy, and it has no regret bound. It needs neither the graph nor the
    horizon.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"equal_noise": True, "use_graph": False}}
    paper = OUR_PAPER
    colour = "#0077BB"
    needs = ("problem.soft_interventions", "problem.n", "feedback.values", "feedback.reward")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        scale: Spread = 1.0,
        equal_noise: bool = False,
        use_graph: bool = True,
        weight_bound: Annotated[float, Gt(0)] = math.inf,
        opening: Annotated[int, Ge(1)] | None = None,
    ) -> None:
        n = problem.n
        self.posterior = Posterior(n, scale, equal_noise, weight_bound, rng)
        if use_graph and {"causal_graph", "parents"} <= vars(problem).keys():
            families = [np.flatnonzero(column).tolist() for column in problem.causal_graph.T]
            self.posterior.take_graph([*families, problem.parents.tolist()])
        self.rng = rng
        self.n_arms = problem.n_arms
        self.bits = problem.n_arms.bit_length() - 1
        self.random_rounds = opening or 3 * n + 6

        self.arm = 0
        self.next_draw = 1
        self.restructure_at = 0.0
        self.gram = np.zeros((n + 2, n + 2))  # of the rounds since the last draw
        self.values = np.ones(n + 2)
        self.means = np.ones(n + 2)

    def select(self, t: int) -> int:
        """The best subset of the model last drawn."""
        if t < self.next_draw:
            return self.arm

        self.posterior.add(self.arm, self.gram)
        self.gram[:] = 0.0
        if t <= self.random_rounds:
            self.arm = int(self.rng.random() * self.n_arms)
            return self.arm

        if t >= self.restructure_at:
            self.restructure_at = t * _RESTRUCTURE
            self.posterior.restructure()
        self.posterior.draw()

        top = -math.inf
        for climb in range(_CLIMBS):
            arm, mean = self._climb(int(self.rng.random() * self.n_arms) if climb else self.arm)
            if mean > top:
                self.arm = arm
                top = mean

        # A mechanism that has seldom been tried is drawn wildly, so that draw is soon replaced.
        rounds = min(t * _REDRAW_SHARE, self.posterior.least_tried(self.arm) * _TRIAL_SHARE)
        self.next_draw = t + 1 + int(rounds)
        return self.arm

    def _climb(self, arm: int) -> tuple[int, float]:
        """Flips one node at a time, while that raises the drawn model's mean."""
        mean = self._mean(arm)
        bit = 0
        unchanged = 0
        while unchanged < self.bits:
            flipped = self._mean(arm ^ (1 << bit))
            unchanged += 1
            if flipped > mean:
                arm ^= 1 << bit
                mean = flipped
                unchanged = 1
            bit = bit + 1 if bit + 1 < self.bits else 0
        return arm, mean

    def _mean(self, arm: int) -> float:
        posterior = self.posterior
        order = posterior.order
        for place in range(len(order)):
            node = order[place]
            mode = (arm >> node) & 1
            total = 0.0
            for earlier in range(place + 1):
                source = posterior.inputs[earlier]
                total += posterior.weights[node, mode, source] * self.means[source]
            self.means[node] = total
        return float(self.means[len(order) - 1])

    def causal_graph(self) -> Ints:
        """The edges that were evident when it last ordered the variables."""
        return self.posterior.edges() * int(self.restructure_at > 0.0)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Adds the round to those of this arm."""
        values = self.values
        n = len(values) - 2
        for variable in range(n):
            values[variable] = feedback.values[variable]
        values[n] = feedback.reward
        for row in range(n + 2):
            for column in range(row + 1):
                self.gram[row, column] += values[row] * values[column]


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"order-thompson": OrderThompson}
