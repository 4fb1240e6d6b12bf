"""The characteristic time T* of a feedback graph, stated in cvxpy.

T* is the least sum(x) with x >= 0 and f_u(G'x) >= 1 for each u but the best arm a, where
f_u(m) = min over y of m_a d(mu_a, y) + m_u d(mu_u, y). Each y gives a linear constraint, so this
solves linear programs and adds the constraints that the answer breaks. The program's value bounds
T* from below and its allocation bounds it from above, so the result is certified. The conic form
with `rel_entr` needs no iteration, but loses all its digits when a gap is small.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchkit import limits
from benchkit.errors import InputError
from benchkit.problems.families import Family, FamilyName, divergence, glr, pooled_mean
from benchkit.problems.graphs.bandit_allocation import BanditAllocationSolver
from benchkit.protocols import Floats

TIMED_ARMS = 100_000  # the most arms of a plain bandit whose T* is computed

_TOLERANCE = 1e-7
_ACCEPTED = 5e-6
_PROGRAMS = 40
_EASIEST = 1e9
_STEEPEST = 1e11
_TOO_EXTREME = "a gap or an edge is too extreme for T* to be computed."
_RANGES = {
    "gaussian": (-1e100, 1e100, "from -1e100 to 1e100"),
    "bernoulli": (0.0, 1.0, "from 0 to 1"),
    "poisson": (0.0, 1e6, "from 0 to 1e6"),
    "exponential": (1e-100, 1e100, "from 1e-100 to 1e100"),
}


def check_means(means: Sequence[float] | Floats, family: FamilyName, sigma: float) -> Floats:
    """The means as an array. Raises InputError if the family can't have them."""
    vector = np.array(means, float)
    if vector.ndim != 1 or len(vector) < 2:
        raise InputError("give the means of at least two arms.")
    if not 1e-100 < sigma < 1e100:
        raise InputError(f"sigma is {sigma}, but it must be from 1e-100 to 1e100.")

    low, high, wanted = _RANGES[family]
    if not low <= vector[vector.argmin()] <= vector[vector.argmax()] <= high:
        vertex = ((vector >= low) & (vector <= high)).argmin()
        raise InputError(
            f"the mean of vertex {vertex + 1} is {vector[vertex]}, but a {family} mean is {wanted}."
        )
    return vector


def check_graph(graph: Sequence[Sequence[float]] | Floats, size: int) -> Floats:
    """The graph as a matrix. Raises InputError unless it reveals each of `size` vertices."""
    limits.require(len(graph), limits.GRAPH_VERTICES, "vertices")
    for number, row in enumerate(graph, 1):
        if len(row) != len(graph):
            raise InputError(
                f"the matrix has {len(graph)} rows but {len(row)} entries in row {number}. "
                "It must be square."
            )
    if len(graph) != size:
        raise InputError(f"the graph has {len(graph)} vertices, but there are {size} means.")

    matrix = np.array(graph, float, order="C")
    allowed = (matrix >= 0) & (matrix <= 1)
    if not allowed.all():
        v, u = np.argwhere(~allowed)[0]
        raise InputError(
            f"row {v + 1}, column {u + 1} of the matrix is {matrix[v, u]}, "
            "not a probability from 0 to 1."
        )

    revealed = matrix.any(axis=0)
    if not revealed.all():
        vertex = revealed.argmin() + 1
        raise InputError(
            f"no vertex reveals vertex {vertex}, so its mean can't be learned. "
            f"Give column {vertex} of the matrix a positive entry."
        )
    return matrix


def tie_in(means: Floats) -> str | None:
    """A sentence that names two tied best arms, or None if the best is unique."""
    if means.argmax() + means[::-1].argmax() == len(means) - 1:
        return None
    best = np.flatnonzero(means == means.max()) + 1
    return f"vertices {best[0]} and {best[1]} tie for the best mean, {means.max():g}"


def lower_bound(time: float, delta: float) -> float:
    """T* kl(delta, 1 - delta): no delta-correct method stops sooner on average."""
    return time * (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta))


def characteristic_time(
    graph: Sequence[Sequence[float]] | Floats | None,
    means: Sequence[float] | Floats,
    family: FamilyName = "gaussian",
    sigma: float | Sequence[float] = 1.0,
) -> tuple[float, Floats]:
    """T*, to a certified relative error below 5e-6, and an allocation that attains it.

    The allocation need not be the only one. A graph of None is a plain bandit, which needs no
    matrix and no cvxpy. Gaussian arms may each have their own `sigma`.
    """
    sigmas = np.array(sigma, float)
    sigma = float(sigmas.max())
    mu = check_means(means, family, sigma)
    matrix = None if graph is None else check_graph(graph, len(mu))
    if tie := tie_in(mu):
        raise InputError(f"{tie}, so T* is infinite.")

    code = getattr(Family, family.upper())
    if code == Family.GAUSSIAN:
        mu = mu - mu.max()

    if matrix is not None:
        # An observation with half the noise is worth four.
        found = _CuttingPlanes(matrix * (sigma / sigmas) ** 2, mu, code, sigma).solve()
    elif sigmas.min() < sigma:
        return _solve_unequal_bandit(mu, sigmas**2)
    else:
        found = _solve_bandit(mu, code, sigma)
    if abs(found.upper - found.lower) > _ACCEPTED * found.lower:
        raise InputError(
            f"the solver could only place T* between {found.lower:g} and {found.upper:g}."
        )
    return float(found.upper), found.allocation


class _Bounds(NamedTuple):
    """Bounds on T*, and the allocation that attains the upper one."""

    lower: float
    upper: float
    allocation: Floats


class _Cut(NamedTuple):
    """The linear constraint at_best m_a + at_arm m_arm >= 1."""

    arm: int
    at_best: float
    at_arm: float


def _solve_bandit(means: Floats, family: int, sigma: float) -> _Bounds:
    limits.require(len(means), TIMED_ARMS, "arms for a characteristic time")
    solver = BanditAllocationSolver(len(means), family, sigma, _TOLERANCE)
    second, first = np.sort(means)[-2:]
    with np.errstate(all="ignore"):
        if not 1e-290 < glr(family, 1.0, first, 1.0, second, sigma) < 1e290:
            raise InputError(_TOO_EXTREME)
        solver.solve(means)
    return _Bounds(solver.lower, solver.upper, solver.allocation)


def _solve_unequal_bandit(means: Floats, variances: Floats) -> tuple[float, Floats]:
    """Gaussian arms, whose best mean is 0.

    If the best arm's average has the variance v, arm u needs variance_u / (gap_u^2 / 2 - v) pulls.
    Their sum is convex in v, and is least where its slope is 0.
    """
    from scipy.optimize import brentq

    others = means < 0
    room = means**2 / 2
    most = room[others].min()
    if not 1e-290 < most / variances.max() < 1e290:
        raise InputError(_TOO_EXTREME)

    def left(share: float) -> Floats:
        return np.where(others, room / most - share, share)

    def slope(share: float) -> float:
        return float((np.where(others, variances, -variances) / left(share) ** 2).sum())

    ends = 1e-15, 1 - 1e-15
    share = ends[slope(ends[1]) < 0]
    if slope(ends[0]) < 0 < slope(ends[1]):
        share = brentq(slope, *ends, xtol=1e-18)
    pulls = variances / left(share) / most
    return float(pulls.sum()), pulls / pulls.sum()


class _CuttingPlanes:
    """The linear programs of one graph.

    In their units, each vertex's best edge is 1 and the hardest pair needs an x of about 1.
    """

    def __init__(self, graph: Floats, means: Floats, family: int, sigma: float) -> None:
        self.graph = graph
        self.means = means
        self.family = family
        self.sigma = sigma
        self.best = int(means.argmax())
        self.others = [u for u in range(len(means)) if u != self.best]

        self.best_edges = graph.max(axis=0)
        ease = self._evidence(self.best_edges)
        self.unit = ease.min()
        if not 1e-290 < self.unit < 1e290:
            raise InputError(_TOO_EXTREME)
        scales = np.minimum(1.0, _EASIEST * self.unit / ease) / self.unit
        self.scales = dict(zip(self.others, scales, strict=True))

    def solve(self) -> _Bounds:
        """Adds cuts until the bounds meet, or the programs run out."""
        a = self.best
        size = len(self.means)
        cuts = [
            self._cut(u, self.best_edges[a] / self.best_edges[u] * 4.0**power)
            for u in self.others
            for power in range(-4, 5)
        ]
        lower = 0.0
        upper = math.inf
        allocation = np.zeros(size)

        for _ in range(_PROGRAMS):
            x = _solve_program(self.graph / self.best_edges, a, cuts)
            lower = max(lower, x.sum() / self.unit)

            # A pair far easier than the hardest asks for less than the solver's tolerance.
            weights = x / x.sum() + _TOLERANCE / (10 * size)
            weights /= weights.sum()
            m = weights @ self.graph
            evidence = self._evidence(m)
            if 1 / evidence.min() < upper:
                upper = 1 / evidence.min()
                allocation = weights
            if upper - lower <= _TOLERANCE * lower:
                break

            spread = min(1.0, math.sqrt(upper / lower - 1))
            broken = np.array(self.others)[evidence * lower < 1 - _TOLERANCE / 2]
            cuts += [
                self._cut(u, m[a] / m[u] * math.exp(spread * shift))
                for u in broken
                for shift in (-1, -0.3, 0, 0.3, 1)
            ]
        return _Bounds(lower, upper, allocation)

    def _evidence(self, m: Floats) -> Floats:
        """Each f_u(m)."""
        a = self.best
        mu = self.means
        return np.array(
            [glr(self.family, m[a], mu[a], m[u], mu[u], self.sigma) for u in self.others]
        )

    def _cut(self, u: int, ratio: float) -> _Cut:
        """The tangent of f_u where m_a / m_u is `ratio`."""
        y = pooled_mean(ratio, self.means[self.best], 1.0, self.means[u])

        def slope(vertex: int) -> float:
            rate = divergence(self.family, self.means[vertex], y, self.sigma)
            return float(min(rate * self.best_edges[vertex] * self.scales[u], _STEEPEST))

        return _Cut(u, slope(self.best), slope(u))


def _solve_program(graph: Floats, best: int, cuts: list[_Cut]) -> Floats:
    """The x >= 0 with the least sum that meets every cut."""
    import cvxpy as cp

    arms, at_best, at_arm = map(np.array, zip(*cuts, strict=True))
    x = cp.Variable(len(graph), nonneg=True)
    m = cp.Variable(len(graph))
    constraints = [m == graph.T @ x, at_best * m[best] + cp.multiply(at_arm, m[arms]) >= 1]
    program = cp.Problem(cp.Minimize(cp.sum(x)), constraints)

    try:
        program.solve(
            solver=cp.HIGHS, primal_feasibility_tolerance=1e-9, dual_feasibility_tolerance=1e-9
        )
    except cp.SolverError as error:
        raise InputError(f"the solver for T* failed: {error}") from error
    if x.value is None:
        raise InputError(f"the solver for T* failed: the program is {program.status}.")
    return np.asarray(np.maximum(x.value, 0.0), float)
