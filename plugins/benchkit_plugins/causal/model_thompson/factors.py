"""What each of the reward's ancestors depends on, under any intervention.

Without hidden causes that is its parents. With them it is, by Tian and Pearl's factorisation, the
earlier variables that bidirected edges join it to, and the parents of all those. Setting one of
the joined variables cuts it off, so it also matters which of them are set.
"""

import graphlib
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchkit import Incompatible
from benchkit.problems import CausalProblem

MOST_TERMS = 2**23


@dataclass(frozen=True)
class Factor:
    """One variable's table, which starts at `start` among all the tables' entries.

    Its row is a number with a digit for each variable in `given`, the last varying fastest. The
    digit is that variable's value, plus its levels if it is in `joined` and was set. `radices`
    has the number of possible digits. A row has `width` entries: one for each value.
    """

    variable: int
    given: list[int]
    joined: frozenset[int]
    radices: list[int]
    width: int
    start: int

    @property
    def end(self) -> int:
        """Where the next table starts."""
        return self.start + math.prod(self.radices) * self.width


class TooDense(Incompatible):
    """A diagram whose means need too many terms."""


def nearest_first(problem: CausalProblem) -> list[int]:
    """The reward's ancestors, by their distance from it."""
    found: list[int] = problem.parents.tolist()
    for variable in found:
        parents = np.flatnonzero(problem.causal_graph[:, variable]).tolist()
        found += [parent for parent in parents if parent not in found]
    return found


def factorise(problem: CausalProblem, kept: list[int], terms: int) -> list[Factor]:
    """A factor for each of the `kept` ancestors, parents first, as if there were no others.

    The last is the reward's, which has a mean in each row.
    """
    parents = _parents_among(problem, kept)
    order = _ancestors_in_order(parents, problem.n)
    return _factors(problem, order, parents, problem.confounded, terms)


def plain_factors(problem: CausalProblem) -> list[Factor]:
    """Those of all the ancestors, without hidden causes, and with one row for the reward."""
    parents = _parents_among(problem, list(range(problem.n)))
    order = _ancestors_in_order(parents, problem.n)
    return _factors(problem, order, [*parents[:-1], []], problem.confounded & False, MOST_TERMS)


def _parents_among(problem: CausalProblem, kept: list[int]) -> list[list[int]]:
    parents: list[list[int]] = [[] for _ in range(problem.n)]
    for parent, child in np.argwhere(problem.causal_graph).tolist():
        if parent in kept:
            parents[child].append(parent)
    return [*parents, problem.parents.tolist()]


def _factors(
    problem: CausalProblem,
    order: list[int],
    parents: list[list[int]],
    confounded: NDArray[np.bool_],
    terms: int,
) -> list[Factor]:
    levels = [*problem.levels.tolist(), 1]
    factors: list[Factor] = []
    for position, variable in enumerate(order):
        joined = _joined_to(variable, set(order[:position]), confounded)
        given = sorted(joined.union(parents[variable], *(parents[other] for other in joined)))
        radices = [levels[other] * (2 if other in joined else 1) for other in given]
        start = factors[-1].end if factors else 0
        factors.append(Factor(variable, given, frozenset(joined), radices, levels[variable], start))

    require_terms(factors[-1].end, terms)
    return factors


def require_terms(count: int, terms: int) -> None:
    """Raises TooDense if the count is past this many terms."""
    if count > terms:
        raise TooDense(f"this diagram's means need more than {terms:,} terms.")


def _ancestors_in_order(parents: list[list[int]], reward: int) -> list[int]:
    ancestors: dict[int, list[int]] = {}
    pending = [reward]
    while pending:
        variable = pending.pop()
        if variable not in ancestors:
            ancestors[variable] = parents[variable]
            pending += parents[variable]
    return list(graphlib.TopologicalSorter(ancestors).static_order())


def _joined_to(variable: int, earlier: set[int], confounded: NDArray[np.bool_]) -> set[int]:
    """The earlier variables that it reaches along bidirected edges among them."""
    joined: set[int] = set()
    pending = [variable]
    while pending:
        neighbours = earlier.intersection(np.flatnonzero(confounded[pending.pop()]).tolist())
        pending += neighbours - joined
        joined |= neighbours
    return joined
