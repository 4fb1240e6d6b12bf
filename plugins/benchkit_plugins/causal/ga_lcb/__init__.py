"""GA-LCB and LinSEM-UCB, for linear models with soft interventions."""

import graphlib
import math
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from benchkit import Feedback, Incompatible, Problem, hookimpl, trusted
from benchkit.problems import Exploration, Ints
from benchkit_plugins.causal.ga_lcb.discovery import Discovery
from benchkit_plugins.causal.ga_lcb.regressions import Regressions

Refresh = Annotated[float, Interval(ge=0, le=1)]

_MOST_NODES = 16
_NEEDS = (
    "problem.soft_interventions",
    "problem.value_bounds",
    "problem.horizon",
    "feedback.values",
    "feedback.reward",
)


def _regressions(problem: Problem, ridge: float) -> Regressions:
    if problem.n + 1 > _MOST_NODES:
        raise Incompatible(f"tries every subset, of at most {_MOST_NODES} nodes.")
    return Regressions(problem, ridge)


def _known_graph(problem: Problem) -> tuple[Ints, Ints]:
    """The graph with the reward as a last node, and a causal order."""
    graph = np.zeros((problem.n + 1, problem.n + 1), np.int64)
    graph[:-1, :-1] = problem.causal_graph
    graph[problem.parents, -1] = 1
    families = {node: np.flatnonzero(column).tolist() for node, column in enumerate(graph.T)}
    return graph, np.array(list(graphlib.TopologicalSorter(families).static_order()))


@trusted
class GaLcb:
    """Learn the graph unless it is public, and then eliminate subsets in phases.

    Each node has a ridge regression on its parents for the rounds with an intervention on it, and
    one for the rest. They give each subset's mean mu, and a width that adds up over the graph:
    w_i = sum_pa w_j + alpha (|mu_pa| + sqrt(sum_pa m_j^2 / least eigenvalue)), where m bounds the
    values. In phase s it plays a random subset with w >= m 2^-s. When there is none, it drops those
    whose mu + w is m 2^(1 - s) below the best. It commits once every w is below m / sqrt(T).

    To learn the graph it first plays each single node `cycles` times. The authors' code regresses
    on the true parents even then, and crashes on a cyclic estimate. This uses the learnt parents,
    and orders them by their ancestors. Where the noise's mean isn't told, each regression has an
    intercept. With `refresh`, the widths are renewed only when the rounds have grown by that share.
    If it is told one bound for all the variables, it works out each m_i from the learnt graph.
    """

    paper = "Yan and Tajer (2024), Linear Causal Bandits: Unknown Graph and Soft Interventions"
    colour = "#CC3311"
    needs = _NEEDS

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        alpha: Annotated[float, Interval(gt=0, lt=math.inf)] = 0.1,
        cycles: Annotated[int, Ge(1)] = 500,
        refresh: Refresh = 0.0,
    ) -> None:
        nodes = problem.n + 1
        self.bounds = np.append(problem.value_bounds, 1.0)
        self.bound = float(self.bounds[nodes - 1])
        self.model = _regressions(problem, self.bound**2)
        self.alpha = alpha
        self.refresh = refresh
        self.narrow = self.bound / math.sqrt(problem.horizon)
        self.rng = rng

        self.alive = np.zeros(1, np.int64)
        if "causal_graph" in vars(problem):
            cycles = 0
            self.model.adopt(*_known_graph(problem))
            self.alive = self.model.subsets()
        elif self.model.has_intercepts:
            raise Incompatible("learns a graph only where the noise's mean is told.")
        self.discovery = Discovery(
            nodes, int(self.model.can_be_set.sum()), cycles, self.model.noise_mean
        )

        self.wide = self.alive
        self.level = self.bound / 2  # m 2^-s
        self.committed = False
        self.renew_at = 0.0
        self.means = np.ones(nodes + 1)
        self.widths = np.zeros(nodes + 1)
        self.slack = np.zeros((nodes, 2))

    def select(self, t: int) -> int:
        """The search's arm, or a subset that is still too uncertain."""
        if t <= len(self.discovery.rounds):
            return self.discovery.arm(t - 1)
        if len(self.alive) == 1:
            return int(self.alive[0])
        if t >= self.renew_at:
            self.renew_at = t * (1.0 + self.refresh)
            self._eliminate()
        return int(self.wide[int(self.rng.random() * len(self.wide))])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Feeds the search, whose rounds go to the regressions when it ends."""
        search = self.discovery
        if search.played == len(search.rounds):
            if len(self.alive) > 1:
                self.model.add(arm, feedback.values, feedback.reward)
            return

        search.add(feedback.values, feedback.reward)
        if search.played == len(search.rounds):
            search.conclude()
            self.model.adopt(search.graph, search.order)
            if self.bounds[:-1].min() == self.bound:
                self._bound_by_graph()
            self.alive = self.model.subsets()
            last = len(search.order) - 1
            for index in range(search.played):
                self.model.add(
                    search.arm(index), search.rounds[index, :last], search.rounds[index, last]
                )

    def _bound_by_graph(self) -> None:
        """The paper's m_i = 1 + the sum of its parents' m, on the learnt graph."""
        model = self.model
        for node in model.order:
            own = 1.0
            for place in range(model.degrees[node]):
                own += self.bounds[model.parents[node, place]]
            self.bounds[node] = min(own, self.bound)

    def causal_graph(self) -> Ints:
        """The graph that it plays on, which is empty until the search has ended."""
        model = self.model
        nodes = len(model.order)
        graph = np.zeros((nodes + 1, nodes), np.int64)
        for node in range(nodes):
            for place in range(model.degrees[node]):
                graph[model.parents[node, place], node] = 1
        return graph[:nodes]

    def _eliminate(self) -> None:
        self._find_slack()
        arms = self.alive
        uppers = np.zeros(len(arms))
        widths = np.zeros(len(arms))
        for place in range(len(arms)):
            uppers[place], widths[place] = self._bound_of(arms[place])

        self.committed = self.committed or widths.max() < self.narrow
        living = np.ones(len(arms), np.bool_)
        while 0.0 < widths[living].max() < self.level:
            living &= uppers >= uppers[living].max() - 2.0 * self.level
            self.level /= 2.0

        self.alive = arms[living]
        if self.committed:
            self.wide = arms[uppers == uppers.max()][:1]
        else:
            self.wide = arms[widths >= self.level]

    def _find_slack(self) -> None:
        model = self.model
        for node in range(len(self.slack)):
            squares = 0.0
            for place in range(model.degrees[node]):
                squares += self.bounds[model.parents[node, place]] ** 2
            for mode in range(2):
                self.slack[node, mode] = math.sqrt(squares * model.widest(node, mode))

    def _bound_of(self, arm: int) -> tuple[float, float]:
        """The reward's mu + w, and its w."""
        model = self.model
        for node in model.order:
            mode = (arm >> node) & 1
            width = self.alpha * (model.norm(node, mode, self.means) + self.slack[node, mode])
            for place in range(model.degrees[node]):
                width += self.widths[model.parents[node, place]]
            self.means[node] = model.mean(node, mode, self.means)
            self.widths[node] = width

        reward = len(self.slack) - 1
        return self.means[reward] + self.widths[reward], self.widths[reward]


@trusted
class LinSemUcb:
    """Play the subset with the highest optimistic mean, on a known graph.

    With the regressions of `ga-lcb` at a ridge of 1, each node has
    u_i = noise mean + b'u_pa + c beta |u_pa|. For N nodes with at most d parents,
    beta = d + sqrt(2 ln(2 N T) + d ln(1 + T sum m_i^2 / d)), and the paper has c = 1.

    Varici et al. released no code for their exact maximum over the ellipsoids, so this is the
    approximation of Yan and Tajer (2024), mended to use the noise's true mean. With negative
    weights it needn't be optimistic. `refresh` is as for `ga-lcb`.
    """

    paper = (
        "Varici, Shanmugam, Sattigeri and Tajer (2023), "
        "Causal Bandits for Linear Structural Equation Models"
    )
    colour = "#EE7733"
    needs = (*_NEEDS, "problem.causal_graph", "problem.parents")

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        c: Exploration = 1.0,
        refresh: Refresh = 0.0,
    ) -> None:
        self.model = _regressions(problem, 1.0)
        self.model.adopt(*_known_graph(problem))
        self.arms = self.model.subsets()

        nodes = problem.n + 1
        d = max(1, int(self.model.degrees.max()))
        growth = math.log(1 + problem.horizon * float(np.sum(problem.value_bounds**2)) / d)
        self.beta = c * (d + math.sqrt(2 * math.log(2 * nodes * problem.horizon) + d * growth))
        self.uppers = np.ones(nodes + 1)
        self.refresh = refresh
        self.renew_at = 0.0
        self.arm = 0

    def select(self, t: int) -> int:
        """The first subset with the highest u at the reward."""
        if t < self.renew_at:
            return self.arm

        self.renew_at = t * (1.0 + self.refresh)
        model = self.model
        top = -math.inf
        for arm in self.arms:
            for node in model.order:
                mode = (arm >> node) & 1
                bonus = self.beta * model.norm(node, mode, self.uppers)
                self.uppers[node] = model.mean(node, mode, self.uppers) + bonus
            if self.uppers[len(model.order) - 1] > top:
                top = self.uppers[len(model.order) - 1]
                self.arm = arm
        return self.arm

    def update(self, arm: int, feedback: Feedback) -> None:
        """Feeds the regressions."""
        self.model.add(arm, feedback.values, feedback.reward)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"ga-lcb": GaLcb, "linsem-ucb": LinSemUcb}
