"""The environment of a bandit with a feedback graph."""

import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from annotated_types import Interval

from benchkit import limits
from benchkit.errors import InputError, located
from benchkit.problems.costs import Cost
from benchkit.problems.families import Family, FamilyName, family_of, poisson_quantile
from benchkit.problems.graphs.changes import Changes, Schedule
from benchkit.problems.graphs.characteristic import (
    TIMED_ARMS,
    characteristic_time,
    check_graph,
    check_means,
    lower_bound,
    tie_in,
)
from benchkit.problems.graphs.sparse import SparseGraph
from benchkit.problems.scales import Offset, Stretch, disguised
from benchkit.protocols import Feedback, Floats, Ints, Problem, compiled

SettingName = Literal["informed", "known", "uninformed"]
Sigma = float | list[float]
GraphLike = Sequence[Sequence[float]] | Floats | SparseGraph | None

# On a graph too large for a matrix, only so many of a vertex's edges meet the paired noise.
# Otherwise every round would cost as much as a pull of the largest hub.
_PAIRED_EDGES = 16


class _Instance(NamedTuple):
    """A graph and its means. There is no matrix if it would be too large."""

    edges: SparseGraph
    matrix: Floats | None
    means: Floats


@compiled
class GraphEnvironment:
    """Pulling v reveals a fresh reward of each u with probability graph[v, u].

    `graph` is a matrix, a SparseGraph, or None for a plain bandit. Given a generator as `shuffle`,
    it numbers the vertices in a random order. `names` are the vertices', for display, and `title`
    says what the graph is.

    The feedback lists what was revealed: `observations[i]` is a reward of `observed[i]`, for i
    below `n_observed`. Subclass it, mark the subclass as compiled, and call this `__init__`.

    A subclass that takes `**options` and passes them on has more parameters. In each run,
    `instance_rng` draws how far the best mean moves from the range `offset`, and a factor for the
    gaps from `stretch`. `costs` gives each arm's. With `changes` the means move, every `period`
    rounds: "switching" deals them to the arms anew; "adversarial" swings them all between high and
    low in ever longer phases; and a table plays its rows of means in turn.
    """

    kind = "feedback graph"
    swept_facts: ClassVar[Mapping[str, str]] = {
        "characteristic_time": "T*",
        "observation_norm": "norm of G'w",
    }
    # A plain bandit can turn this off, for a much quicker T* that differs in the eighth digit.
    solves_matrix = True
    problem: Problem

    def __init__(
        self,
        graph: GraphLike,
        means: Sequence[float] | Floats,
        noise_rng: np.random.Generator,
        family: FamilyName = "gaussian",
        sigma: Sigma = 1.0,
        setting: SettingName = "informed",
        shuffle: np.random.Generator | None = None,
        names: Sequence[str] | None = None,
        title: str | None = None,
        instance_rng: np.random.Generator | None = None,
        *,
        offset: Offset | None = None,
        stretch: Stretch | None = None,
        costs: list[Cost] | None = None,
        changes: Changes | None = None,
        period: Annotated[int, Interval(ge=1, le=limits.ROUNDS)] | None = None,
    ) -> None:
        sigmas = _sigmas(sigma, len(means), family)
        sigma = max(sigmas)
        checked_means = check_means(means, family, sigma)
        if (offset or stretch) and changes not in (None, "switching"):
            raise InputError("`changes` sets the means, so `offset` and `stretch` can't move them.")
        if offset or stretch:
            if instance_rng is None:
                raise InputError("`offset` and `stretch` need the class to pass on `instance_rng`.")
            moved = disguised(checked_means, instance_rng, offset, stretch)
            with located("after `offset` and `stretch`"):
                checked_means = check_means(moved, family, sigma)
        _check_rewards(family, sigma, setting)
        size = len(checked_means)
        self._plain = graph is None
        self._most_solved = TIMED_ARMS if self._plain else limits.GRAPH_VERTICES
        self._names = names
        self._unshuffled = _instance(graph, checked_means, names)

        self._order = np.arange(size) if shuffle is None else shuffle.permutation(size)
        self.edges, self.matrix, self.means = (
            self._unshuffled if shuffle is None else self._shuffled()
        )
        self.best_mean = float(self.means[self.means.argmax()])
        if title is not None:
            self.setting_title = _title(title, size, family, sigma, setting)

        self._state_facts(family, sigma, setting)
        self.family, self.sigma = family_of(self.problem)
        self.uninformed = setting == "uninformed"
        self._prepare_rounds(noise_rng)

        self.own_sigmas: Floats | None = None
        self.schedule: Schedule | None = None
        self._sigma = tuple(sigmas) if min(sigmas) < sigma else sigma
        if min(sigmas) < sigma:
            self.own_sigmas = np.array(sigmas)[self._order]
            self.problem = self.problem.with_facts(sigmas=self.own_sigmas)
        if costs is not None:
            if len(costs) != size:
                raise InputError(f"there are {size} arms, but {len(costs)} costs.")
            self.problem = self.problem.with_facts(costs=np.array(costs)[self._order])
        if changes is not None:
            self._start_changing(changes, period, family)
        elif period is not None:
            raise InputError("`period` is that of `changes`, so give that too.")

    def _start_changing(self, changes: Changes, period: int | None, family: FamilyName) -> None:
        self.changing = True
        self.gap = 0.0
        self.means = self.means.copy()
        self.schedule = Schedule(changes, period, self.means, self._order, family, self.rng)
        self.means[:] = self.schedule.table[0]
        self.best_mean = float(self.means.max())
        if "setting_title" in vars(self):
            self.setting_title += f", {changes if isinstance(changes, str) else 'changing'} means"

    def hindsight_gap(self) -> float:
        """What the gaps of the best fixed arm add up to so far."""
        return 0.0 if self.schedule is None else self.schedule.hindsight_gap(self.means)

    def _shuffled(self) -> _Instance:
        edges, matrix, means = self._unshuffled
        if not self._plain:
            edges = edges.renumbered(self._order)
            matrix = None if matrix is None else edges.to_matrix()
        return _Instance(edges, matrix, means[self._order])

    def _state_facts(self, family: FamilyName, sigma: float, setting: SettingName) -> None:
        """Sets the problem, what is privileged, and what is lacking."""
        self.lacks = {
            "reward": "pulling a vertex of this graph doesn't always reveal its own reward",
            "plain_bandit": "this problem has a feedback graph",
            "feedback_graph": f"a matrix is kept only up to {limits.GRAPH_VERTICES:,} vertices",
        }
        self.privileged: dict[str, Any] = {"feedback_edges": self.edges}
        if self.matrix is not None:
            self.privileged["feedback_graph"] = self.matrix

        facts: dict[str, Any] = {"family": family, "setting": setting}
        if family == "gaussian":
            facts["sigma"] = sigma
        if tie := tie_in(self._unshuffled.means):
            self.lacks["unique_best"] = tie
        else:
            facts["unique_best"] = True
        if self._plain:
            facts |= {"plain_bandit": True, "feedback_edges": self.edges}
        if setting == "known":
            facts |= self.privileged
        self.problem = Problem(n_arms=len(self.means), **facts)

    def _prepare_rounds(self, noise_rng: np.random.Generator) -> None:
        """Sets the feedback, and what `step` draws."""
        edges = self.edges
        degree = 1 if self._plain else int(np.diff(edges.starts).max())
        self.chances = edges.chances
        self.random_edges = not self._plain and bool(edges.chances.min() < 1)
        self.paired = degree if self.matrix is not None else min(degree, _PAIRED_EDGES)
        self.rng = noise_rng
        self.unpaired_rng = noise_rng if self.paired == degree else noise_rng.spawn(1)[0]

        self.feedback = Feedback(
            n_observed=0, observed=np.zeros(degree, np.int64), observations=np.zeros(degree)
        )
        # `step` writes the pulled arm's own reward here, whether or not learners may count on one.
        self.own = self.feedback if self._plain or _has_sure_loops(edges) else Feedback()
        self.own.reward = 0.0

    def step(self, arm: int) -> None:
        """Try each edge out of the arm."""
        if self.schedule is not None:
            self.schedule.advance(self.means)
            self.gap = self.schedule.best - self.means[arm]

        first = self.edges.starts[arm]
        degree = self.edges.starts[arm + 1] - first

        count = 0
        for place in range(min(degree, self.paired)):
            count = self._try_edge(arm, first + place, count, self.rng)
        for place in range(self.paired, degree):
            count = self._try_edge(arm, first + place, count, self.unpaired_rng)
        self.feedback.n_observed = count

        # Each round takes the same variates from the paired noise, whichever arm is pulled.
        for _ in range(degree, self.paired):
            if self.random_edges:
                self.rng.random()
            self._draw(0.0, self.rng)

    def _try_edge(self, arm: int, edge: int, count: int, rng: np.random.Generator) -> int:
        """Adds an observation to the `count` so far if the edge fires. Returns the new count."""
        target = self.edges.targets[edge]
        fired = rng.random() < self.chances[edge] if self.random_edges else True
        reward = self._reward_of(target, rng)
        if target == arm:
            self.own.reward = reward
        if self.uninformed:
            fired = fired & (reward != 0.0)

        # Writing either way spares a branch that the processor can't predict.
        self.feedback.observed[count] = target if fired else 0
        self.feedback.observations[count] = reward if fired else 0.0
        return count + (1 if fired else 0)

    def _reward_of(self, vertex: int, rng: np.random.Generator) -> float:
        if self.own_sigmas is not None:
            return float(self.means[vertex] + self.own_sigmas[vertex] * rng.standard_normal())
        return self._draw(self.means[vertex], rng)

    def _draw(self, mean: float, rng: np.random.Generator) -> float:
        if self.family == Family.BERNOULLI:
            return 1.0 if rng.random() < mean else 0.0
        if self.family == Family.GAUSSIAN:
            return mean + self.sigma * rng.standard_normal()
        if self.family == Family.POISSON:
            return poisson_quantile(mean, rng.random())
        return mean * rng.standard_exponential()

    def mean(self, arms: Ints) -> Floats:
        """The exact means of these arms."""
        return self.means[arms]

    def revealed_rewards(self, arm: int) -> list[tuple[int, float]]:
        """The vertices that the last round revealed, each with its reward."""
        count = self.feedback.n_observed
        vertices = self.feedback.observed[:count].tolist()
        return list(zip(vertices, self.feedback.observations[:count].tolist(), strict=True))

    def characteristic_time(self) -> tuple[float, Floats]:
        """T* and an optimal allocation. Shuffled runs of one instance share a solution."""
        if reason := self._without_time():
            raise InputError(f"there is no characteristic time, as {reason}.")

        _, matrix, means = self._unshuffled
        limits.require(len(means), self._most_solved, "vertices for a characteristic time")
        graph = matrix.tobytes() if matrix is not None and self.solves_matrix else None
        time, allocation = _solved(graph, means.tobytes(), self.problem.family, self._sigma)
        return time, allocation[self._order]

    def _without_time(self) -> str | None:
        """Why T* is not that of the graph and the means."""
        if self.schedule is not None:
            return "the means change"
        return self.lacks.get("characteristic_time") or self.lacks.get("unique_best")

    def describe(self, horizon: int, delta: float) -> dict[str, Any]:
        """The best vertex, T*, an optimal allocation and the lower bound, as far as they exist."""
        facts: dict[str, Any] = {"family": self.problem.family}
        if not self._plain:
            facts["setting"] = self.problem.setting
            facts["edges"] = len(self.edges.targets)
        if self.schedule is not None and not self.schedule.shuffles:
            facts["means_by_phase"] = self.schedule.table.tolist()
        if reason := self._without_time():
            return facts | {"no_characteristic_time": reason}

        best = int(self.means.argmax())
        facts["best_vertex"] = best + 1 if self._names is None else self.arm_name(best)
        if len(self.means) > self._most_solved:
            return facts

        time, allocation = self.characteristic_time()
        facts["characteristic_time"] = time
        if self.matrix is not None:
            facts["allocation"] = allocation.tolist()
            facts["observation_norm"] = float(np.linalg.norm(allocation @ self.matrix))
        return facts | {"delta": delta, "lower_bound": lower_bound(time, delta)}

    def arm_name(self, arm: int) -> str:
        """The vertex's name if it has one, and otherwise its number from 1."""
        return str(arm + 1) if self._names is None else self._names[self._order[arm]]

    def graph(self) -> tuple[list[str], list[tuple[int, int, float]]]:
        """The vertices' names, and each edge with its chance."""
        edges = self.edges
        listed = zip(
            edges.sources.tolist(), edges.targets.tolist(), edges.chances.tolist(), strict=True
        )
        return [self.arm_name(arm) for arm in range(edges.size)], list(listed)


def _has_sure_loops(edges: SparseGraph) -> bool:
    sure = (edges.sources == edges.targets) & (edges.chances == 1)
    return int(sure.sum()) == edges.size


def _sigmas(sigma: Sigma, size: int, family: FamilyName) -> list[float]:
    """One for all the arms, or one for each."""
    if not isinstance(sigma, list):
        return [sigma]
    if family != "gaussian" or len(sigma) != size or min(sigma) <= 0:
        raise InputError(
            f"a list as `sigma` has a positive number for each of {size} gaussian arms."
        )
    return sigma


def _check_rewards(family: FamilyName, sigma: float, setting: SettingName) -> None:
    if setting == "uninformed" and family in ("bernoulli", "poisson"):
        raise InputError(
            f"uninformed {family.title()} rewards can't be learned from: a 0 may be a reward or an "
            "edge that didn't fire, so the best arm is unidentifiable. Use the informed setting, "
            "or continuous rewards."
        )
    if sigma != 1.0 and family != "gaussian":
        raise InputError(
            f"sigma is a parameter of the gaussian family, and the family here is {family}."
        )


def _instance(graph: GraphLike, means: Floats, names: Sequence[str] | None) -> _Instance:
    size = len(means)
    if graph is None:
        return _Instance(*_self_loops(size), means)
    if isinstance(graph, SparseGraph):
        _check_edges(graph, size, names)
        return _Instance(graph, graph.to_matrix() if size <= limits.GRAPH_VERTICES else None, means)

    matrix = check_graph(graph, size)
    return _Instance(SparseGraph.from_matrix(matrix), matrix, means)


def _check_edges(edges: SparseGraph, size: int, names: Sequence[str] | None) -> None:
    if edges.size != size:
        raise InputError(f"the graph has {edges.size} vertices, but there are {size} means.")
    if not np.all((edges.targets >= 0) & (edges.targets < size)):
        raise InputError(f"an edge leads outside the graph's {size} vertices.")
    if not np.all((edges.chances > 0) & (edges.chances <= 1)):
        raise InputError("an edge's chance is not a probability from 0 to 1.")

    for vertex in np.flatnonzero(np.bincount(edges.targets, minlength=size) == 0)[:1]:
        name = vertex + 1 if names is None else names[vertex]
        raise InputError(
            f"no vertex reveals vertex {name}, so its mean can't be learned. "
            "Add an edge into it, or set self_loops=true."
        )


@functools.lru_cache(maxsize=2)
def _self_loops(size: int) -> tuple[SparseGraph, Floats | None]:
    """A plain bandit's graph, and its matrix if that is small."""
    vertices = np.arange(size)
    edges = SparseGraph(size, vertices, vertices, np.ones(size))
    if size > limits.GRAPH_VERTICES:
        return edges, None

    matrix = edges.to_matrix()
    matrix.flags.writeable = False
    return edges, matrix


@functools.lru_cache(maxsize=256)
def _solved(
    graph: bytes | None, means: bytes, family: FamilyName, sigma: float | tuple[float, ...]
) -> tuple[float, Floats]:
    vector = np.frombuffer(means)
    matrix = None if graph is None else np.frombuffer(graph).reshape(len(vector), -1)
    return characteristic_time(matrix, vector, family, sigma)


def _title(graph: str, size: int, family: FamilyName, sigma: float, setting: SettingName) -> str:
    rewards = family if family == "exponential" else family.title()
    parts = [graph, f"{size:,} {rewards} arms"]
    if sigma != 1.0:
        parts.append(f"sigma {sigma:g}")
    if setting != "informed":
        parts.append("graph known" if setting == "known" else "edges unseen")
    return ", ".join(parts)
