"""Running estimates of the means and of the graph, from the feedback of a graph problem."""

import math
from typing import Any

import numpy as np

from benchkit import limits
from benchkit.errors import Incompatible
from benchkit.problems.families import Family, family_of, glr
from benchkit.problems.index import tabulated
from benchkit.problems.ties import recommend_best
from benchkit.protocols import Feedback, Floats, Problem, compiled

OBSERVATION_NEEDS = ("observations", "feedback.observed", "feedback.n_observed", "problem.family")


def argmax(values: Floats) -> int:
    """The first of the highest values. Compiled, it is quicker than NumPy's."""
    best = 0
    top = values[0]
    for position in range(1, len(values)):
        if values[position] > top:
            best = position
            top = values[position]
    return best


@compiled
class Estimates:
    """The `counts` of each arm's observations, with their `totals` and `means`.

    `unseen` is the number of arms with no observation, whose means stand at 0. `best` is the first
    of the highest means, so it can be trusted only once `unseen` is 0. With `rng`, "first" is in a
    random order of the arms, drawn once. With `own_sigmas`, `weight` allows for each arm's sigma
    where the problem has `sigmas`. Otherwise all are taken to have the largest.
    """

    def __init__(
        self, problem: Problem, rng: np.random.Generator | None = None, own_sigmas: bool = False
    ) -> None:
        size = tabulated(problem.n_arms)
        self.family, sigma = family_of(problem)
        self.sigma: float = vars(problem).get("_tail_sigma", sigma)  # which stopping rests on
        self.tie_seed = problem.tie_seed
        self.precisions: Floats | None = None
        if own_sigmas and "sigmas" in vars(problem):
            self.precisions = (self.sigma / np.asarray(problem.sigmas, float)) ** 2

        self.counts = np.zeros(size)
        self.totals = np.zeros(size)
        self.means = np.zeros(size)
        self.unseen = size
        self._places = np.arange(size) if rng is None else rng.permutation(size)
        self.best = int(self._places.argmin())
        self._ceiling = 0.0  # no mean but the best arm's is above it

    def update(self, feedback: Feedback) -> None:
        """Takes in all that a round revealed."""
        best = self.best
        top = self.means[best]
        rival = -math.inf  # the highest new mean of another arm
        for i in range(feedback.n_observed):
            u = feedback.observed[i]
            mean = self._count(u, feedback.observations[i])
            rival = max(rival, mean if u != best else -math.inf)

        # Ranking once a round spares a branch for each arm that the processor can't predict.
        if self._may_have_lost(top):
            self._find_best()
        elif rival < self.means[best]:
            self._ceiling = max(self._ceiling, rival)
        else:
            for i in range(feedback.n_observed):
                self._challenge(feedback.observed[i])

    def add(self, u: int, reward: float) -> None:
        """Takes in one observation of arm u."""
        top = self.means[self.best]
        self._count(u, reward)
        if self._may_have_lost(top):
            self._find_best()
        else:
            self._challenge(u)

    def _count(self, u: int, reward: float) -> float:
        """Returns u's new mean."""
        self.unseen -= 1 if self.counts[u] == 0.0 else 0
        self.counts[u] += 1.0
        self.totals[u] += reward
        self.means[u] = self.totals[u] / self.counts[u]
        return float(self.means[u])

    def _may_have_lost(self, top: float) -> bool:
        """Whether the best arm's mean has fallen from `top` to where another's may be."""
        mean = self.means[self.best]
        return bool(mean <= self._ceiling and mean < top)

    def _challenge(self, u: int) -> None:
        if self._overtakes(u, self.best):
            self._ceiling = max(self._ceiling, self.means[self.best])
            self.best = u
        elif u != self.best:
            self._ceiling = max(self._ceiling, self.means[u])

    def _overtakes(self, u: int, a: int) -> bool:
        if self.means[u] == self.means[a]:
            return bool(self._places[u] < self._places[a])
        return bool(self.means[u] > self.means[a])

    def _find_best(self) -> None:
        best = 0
        second = -math.inf
        for u in range(1, len(self.means)):
            second = max(second, min(self.means[best], self.means[u]))
            if self._overtakes(u, best):
                best = u
        self.best = best
        self._ceiling = second

    def precision(self, u: int) -> float:
        """How many observations with the noise `sigma` tell as much as one of u's."""
        return 1.0 if self.precisions is None else float(self.precisions[u])

    def weight(self, u: int) -> float:
        """The same for all of u's observations."""
        return float(self.counts[u] * self.precision(u))

    def glr(self, u: int) -> float:
        """The evidence that the best arm so far beats u."""
        a = self.best
        means = self.means
        return glr(self.family, self.weight(a), means[a], self.weight(u), means[u], self.sigma)

    def has_unique_best(self) -> bool:
        """Whether every arm has been seen, and one leads."""
        if self.unseen > 0:
            return False
        if self._ceiling >= self.means[self.best]:
            self._find_best()
        return bool(self._ceiling < self.means[self.best])

    def recommend(self) -> int:
        """The best of the arms seen, with ties broken at random. Not for compiled code."""
        return recommend_best(np.where(self.counts > 0, self.means, -np.inf), self.tie_seed)


@compiled
class GraphEstimate:
    """The `pulls` of each vertex and Ghat = (1 + hits) / (1 + pulls), or G where it is known.

    `least_pulled` is the first of those with the fewest pulls. With `identity`, G is taken to be
    the identity, and no matrix is kept.
    """

    def __init__(self, problem: Problem, identity: bool = False) -> None:
        size = problem.n_arms
        if size > limits.GRAPH_VERTICES and not identity:
            raise Incompatible(
                f"it keeps a matrix of the graph, which has {size:,} vertices, and the limit is "
                f"{limits.GRAPH_VERTICES:,} vertices."
            )
        self.pulls = np.zeros(tabulated(size))
        self.least_pulled = 0
        self.identity = identity
        self.known = identity or "feedback_graph" in vars(problem)
        self.per_pull = np.ones(size)

        # hits[u, v] is for the edge v -> u, so that the edges into a vertex lie together.
        if identity:
            self.hits = np.ones((1, 1))
        elif self.known:
            self.hits = np.array(problem.feedback_graph.T, order="C")
        else:
            self.hits = np.ones((size, size))

    def update(self, arm: int, feedback: Feedback) -> None:
        """Counts the pull, and the edges that fired."""
        self.count(arm)
        if not self.known:
            self.per_pull[arm] = 1.0 / (1.0 + self.pulls[arm])
            for i in range(feedback.n_observed):
                self.hits[feedback.observed[i], arm] += 1.0

    def count(self, arm: int) -> None:
        """Counts one pull."""
        pulls = self.pulls
        fewest = pulls[arm]
        pulls[arm] += 1.0
        if arm != self.least_pulled:
            return

        # Earlier arms have more pulls, so the search goes on from here, and wraps only when the
        # fewest has risen.
        while pulls[arm] > fewest:
            arm += 1
            if arm == len(pulls):
                arm = 0
                fewest += 1.0
        self.least_pulled = arm

    def starved(self, t: int) -> bool:
        """Whether forced exploration is due: `least_pulled` has fewer than sqrt(t) - K/2 pulls."""
        return bool(self.pulls[self.least_pulled] < math.sqrt(t) - len(self.pulls) / 2)

    def edge(self, v: int, u: int) -> float:
        """Ghat[v, u], the estimated chance that pulling v reveals u."""
        if self.identity:
            return 1.0 if v == u else 0.0
        return float(self.hits[u, v] * self.per_pull[v])

    def reach(self, weights: Floats, out: Floats) -> None:
        """Sets out = Ghat @ weights: the weight that a pull of each vertex reveals on average."""
        if self.identity:
            for v in range(len(out)):
                out[v] = weights[v]
            return

        for v in range(len(out)):
            out[v] = 0.0
        for u in range(len(out)):
            weight = weights[u]
            for v in range(len(out)):
                out[v] += self.hits[u, v] * weight
        for v in range(len(out)):
            out[v] *= self.per_pull[v]


class GraphPolicy:
    """A base for policies that keep both estimates. It leaves them only `select` to write.

    `weights` and `scores` are scratch arrays, with a place for each vertex.
    """

    needs: tuple[str, ...] = OBSERVATION_NEEDS

    def __init__(self, problem: Problem, rng: np.random.Generator, identity: bool = False) -> None:
        self.graph = GraphEstimate(problem, identity)
        self.estimates = Estimates(problem)
        self.weights = np.zeros(problem.n_arms)
        self.scores = np.zeros(problem.n_arms)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Brings both estimates up to date."""
        self.estimates.update(feedback)
        self.graph.update(arm, feedback)

    def recommend(self) -> int:
        """The arm with the best mean, with ties broken at random."""
        return self.estimates.recommend()


class BanditPolicy:
    """A base for policies that pull each arm once, keep `estimates`, and name the best mean.

    It leaves them `choose(t)` to write, where t counts the pulls so far. `scores` is scratch.
    """

    needs: tuple[str, ...] = ("feedback.reward", "problem.family")

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.estimates = Estimates(problem, rng)
        self.scores = np.zeros(problem.n_arms)
        self.rng = rng

    def select(self, t: int) -> int:
        """The next arm not yet pulled, or else the policy's choice."""
        return t - 1 if t <= len(self.scores) else self.choose(t - 1)

    def choose(self, t: int) -> int:
        """The arm to pull after t rounds."""
        raise NotImplementedError

    def update(self, arm: int, feedback: Feedback) -> None:
        """Takes in the reward."""
        self.estimates.add(arm, feedback.reward)

    def inner_mean(self, arm: int) -> float:
        """The arm's mean, kept 1 / (4 N) from an end at which divergences are infinite."""
        estimates = self.estimates
        margin = 0.25 / estimates.counts[arm]
        if estimates.family == Family.BERNOULLI:
            return float(min(max(estimates.means[arm], margin), 1.0 - margin))
        if estimates.family == Family.POISSON:
            return float(max(estimates.means[arm], margin))
        return float(estimates.means[arm])

    def recommend(self) -> Any:
        """The arm with the best mean, with ties broken at random."""
        return self.estimates.recommend()
