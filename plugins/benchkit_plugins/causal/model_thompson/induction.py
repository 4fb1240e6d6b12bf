"""Every arm's mean under a drawn model, by one backward pass that the arms share.

The pass starts from the reward's table and removes its ancestors one by one, children first. A
variable is removed by averaging over its own table or, where the arm sets it, by picking a value.
Arms that agree on the variables removed so far share one table of expected rewards, called a
branch. When no variable is left, each branch is a single number.
"""

import math
from dataclasses import dataclass

import numpy as np

from benchkit import trusted
from benchkit.problems import CausalProblem, Floats, Ints
from benchkit_plugins.causal.model_thompson.factors import Factor, require_terms


@dataclass(frozen=True)
class _Step:
    """The removal of one variable, which turns tables over `before` into tables over `after`.

    Both map a variable to its radix. For each new branch, `origin` is the branch that it comes
    from and `action` is the value that it sets, or -1.
    """

    factor: Factor
    before: dict[int, int]
    after: dict[int, int]
    origin: Ints
    action: Ints


def _plan(
    problem: CausalProblem, factors: list[Factor], arms: Ints, most: int
) -> tuple[list[_Step], Ints]:
    """The steps, and an arm for each branch that is left at the end."""
    removed = factors[-2::-1]
    intervention = problem.interventions(arms, [f.variable for f in removed])
    branch_of_arm = np.zeros(len(arms), np.int64)
    first_arms = np.zeros(1, np.int64)
    scope = dict(zip(factors[-1].given, factors[-1].radices, strict=True))

    steps = []
    terms = 0
    for factor, actions in zip(removed, intervention.T, strict=True):
        after = {other: radix for other, radix in scope.items() if other != factor.variable}
        for other, radix in zip(factor.given, factor.radices, strict=True):
            after[other] = max(radix, after.get(other, 0))

        keys = branch_of_arm * (factor.width + 1) + actions + 1
        keys, first_arms, branch_of_arm = np.unique(keys, return_index=True, return_inverse=True)
        origin, action = np.divmod(keys, factor.width + 1)
        steps.append(_Step(factor, scope, after, origin, action - 1))

        scope = after
        terms += len(keys) * _size(after)
        require_terms(terms, most)
    return steps, arms[first_arms]


def _size(scope: dict[int, int]) -> int:
    return math.prod(scope.values())


def _strides(scope: dict[int, int]) -> dict[int, int]:
    strides = {}
    stride = 1
    for variable in reversed(scope):
        strides[variable] = stride
        stride *= scope[variable]
    return strides


def _positions(wide: dict[int, int], narrow: dict[int, int]) -> Ints:
    """For each entry of a table over `wide`, the matching entry of a table over `narrow`.

    A variable that `wide` lacks is at 0. One whose radix is smaller in `narrow` loses the mark of
    being set, which is its digit's upper half.
    """
    strides = _strides(narrow)
    positions = np.zeros(1, np.int64)
    for variable, radix in wide.items():
        offsets = np.arange(radix) % narrow.get(variable, 1) * strides.get(variable, 0)
        positions = np.add.outer(positions, offsets).ravel()
    return positions


def _end_to_end(arrays: list[Ints]) -> tuple[Ints, Ints]:
    """The arrays end to end, and where each starts, with the total last."""
    starts = np.cumsum([0, *map(len, arrays)])
    return np.concatenate([np.zeros(0, np.int64), *arrays]), starts


@trusted
class Induction:
    """`means` gives one number for each of `arms`. The other given arms share their means."""

    def __init__(
        self, problem: CausalProblem, factors: list[Factor], arms: Ints, terms: int
    ) -> None:
        steps, self.arms = _plan(problem, factors, arms, terms)
        self.reward_start = factors[-1].start
        self.sizes = np.array(
            [factors[-1].end - factors[-1].start, *(_size(s.after) for s in steps)]
        )

        # For each step: its variable's levels and stride, and what its digit gains when it is set.
        # That is its levels if a later factor asks whether it was set, and otherwise 0.
        self.width = np.array([s.factor.width for s in steps], np.int64)
        self.stride = np.array([_strides(s.before)[s.factor.variable] for s in steps], np.int64)
        self.shift = np.array([s.before[s.factor.variable] for s in steps], np.int64) - self.width

        # For each branch of each step.
        self.origin, self.first_branch = _end_to_end([s.origin for s in steps])
        self.action, _ = _end_to_end([s.action for s in steps])

        # For each entry of each step's tables: where it reads the old table, and the factor's row.
        self.source, self.first_entry = _end_to_end([_positions(s.after, s.before) for s in steps])
        self.row, _ = _end_to_end([self._rows(s) for s in steps])

        widest = max([self.sizes[0], *(len(s.origin) * _size(s.after) for s in steps)])
        self.buffers = np.zeros((2, widest))

    @staticmethod
    def _rows(step: _Step) -> Ints:
        factor = step.factor
        scope = dict(zip(factor.given, factor.radices, strict=True))
        return factor.start + _positions(step.after, scope) * factor.width

    def means(self, tables: Floats) -> Floats:
        """The means under a model with these tables."""
        for entry in range(self.sizes[0]):
            self.buffers[0, entry] = tables[self.reward_start + entry]

        steps = len(self.width)
        for step in range(steps):
            self._remove(step, tables, self.buffers[step % 2], self.buffers[1 - step % 2])
        return self.buffers[steps % 2, : len(self.arms)]

    def _remove(self, step: int, tables: Floats, old: Floats, new: Floats) -> None:
        width = self.width[step]
        stride = self.stride[step]
        written = 0
        for branch in range(self.first_branch[step], self.first_branch[step + 1]):
            base = self.origin[branch] * self.sizes[step]
            action = self.action[branch]
            for entry in range(self.first_entry[step], self.first_entry[step + 1]):
                first = base + self.source[entry]
                if action >= 0:
                    expected = old[first + (action + self.shift[step]) * stride]
                else:
                    expected = 0.0
                    for value in range(width):
                        expected += tables[self.row[entry] + value] * old[first + value * stride]
                new[written] = expected
                written += 1
