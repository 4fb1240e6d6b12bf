"""The rewards in every cell, and each arm's share of them.

A cell is a set of k variables with a value for each. A round falls in one cell of every set.
"""

import itertools
import math

import numpy as np

from benchkit import Incompatible, compiled
from benchkit.problems import CausalProblem, Ints, tabulated

MOST_CELLS = 100_000

_FIRST_ROOM = 256
_PULLS, _TOTAL = range(2)


def candidate_sets(problem: CausalProblem, k: int) -> Ints:
    """A row for each set that may hold the reward's parents, which is one if those are public."""
    variables = problem.settable.tolist()
    if "parents" in vars(problem):
        variables = problem.parents.tolist()
        k = len(variables)
    k = min(k, len(variables))

    cells = [1] + [0] * k  # by the size of the set
    for variable in variables:
        for size in range(k, 0, -1):
            cells[size] += cells[size - 1] * int(problem.levels[variable])
    if cells[k] > MOST_CELLS:
        raise Incompatible(
            f"keeps at most {MOST_CELLS:,} cells, and sets of {k} variables make {cells[k]:,}."
        )
    sets = list(itertools.combinations(variables, k))
    return np.array(sets, np.int64).reshape(len(sets), k)


@compiled
class Cells:
    """`counts` and `totals` by cell. Set s has the cells from `starts[s]` to `starts[s + 1]`.

    After `follow(a)`, `own[followed]` has the same for a's rounds alone. An arm's rounds are kept
    one by one until they would take more room than such a table, and then in the table.
    """

    def __init__(self, problem: CausalProblem, sets: Ints) -> None:
        self.sets = sets
        self.levels = np.array(problem.levels, np.int64)
        sizes = self.levels[sets].prod(axis=1)
        self.starts = np.append(0, sizes.cumsum())
        self.set_of = np.repeat(np.arange(len(sets)), sizes)
        size = len(self.set_of)
        self.counts = np.zeros(size)
        self.totals = np.zeros(size)

        # Each cell's value of each of its variables.
        strides = sizes[:, None] // self.levels[sets].cumprod(axis=1)
        numbers = np.arange(size) - self.starts[self.set_of]
        self.values = numbers[:, None] // strides[self.set_of] % self.levels[sets][self.set_of]
        self.can_be_set = problem.allowed[sets[self.set_of], self.values].all(axis=1)

        # An arm that was pulled has a slot, from 1. The rounds of a slot are linked, latest first.
        self.slot_of = np.zeros(tabulated(problem.n_arms), np.int32)
        self.slots = 0
        self.tallies = np.zeros((_FIRST_ROOM, 2))
        self.links = np.zeros((_FIRST_ROOM, 2), np.int64)  # its latest round, and its table
        self.rounds = np.zeros((_FIRST_ROOM, problem.n + 1), np.int32)  # the values, and a link
        self.rewards = np.zeros(_FIRST_ROOM)
        self.kept = 0
        self.most_kept = math.ceil(4 * size / (problem.n + 3))
        self.own = np.zeros((4, size, 2))
        self.tables = 0

        self.arm = -1
        self.followed = 0
        self.setting = np.full(problem.n, -1)
        self.problem = problem

    def add(self, arm: int, values: Ints, reward: float) -> None:
        """Counts one round."""
        slot = self._slot(arm)
        self.tallies[slot, _PULLS] += 1.0
        self.tallies[slot, _TOTAL] += reward
        if self.tallies[slot, _PULLS] > self.most_kept:
            self._tabulate(slot)

        table = self.links[slot, 1]
        for s in range(len(self.sets)):
            cell = 0
            for place in range(self.sets.shape[1]):
                variable = self.sets[s, place]
                cell = cell * self.levels[variable] + values[variable]
            cell += self.starts[s]
            self.counts[cell] += 1.0
            self.totals[cell] += reward
            if table > 0:
                self.own[table, cell, _PULLS] += 1.0
                self.own[table, cell, _TOTAL] += reward
        if table == 0:
            self._keep(slot, values, reward)

    def _slot(self, arm: int) -> int:
        if self.slot_of[arm] == 0:
            self.slots += 1
            self.slot_of[arm] = self.slots
            if self.slots == len(self.tallies):
                self.tallies = np.concatenate((self.tallies, np.zeros_like(self.tallies)))
                self.links = np.concatenate((self.links, np.zeros_like(self.links)))
        return int(self.slot_of[arm])

    def _keep(self, slot: int, values: Ints, reward: float) -> None:
        self.kept += 1
        if self.kept == len(self.rewards):
            self.rounds = np.concatenate((self.rounds, np.zeros_like(self.rounds)))
            self.rewards = np.concatenate((self.rewards, np.zeros_like(self.rewards)))
        for variable in range(len(values)):
            self.rounds[self.kept, variable] = values[variable]
        self.rounds[self.kept, len(values)] = self.links[slot, 0]
        self.rewards[self.kept] = reward
        self.links[slot, 0] = self.kept

    def _tabulate(self, slot: int) -> None:
        if self.links[slot, 1] > 0:
            return
        self.tables += 1
        if self.tables == len(self.own):
            self.own = np.concatenate((self.own, np.zeros_like(self.own)))
        self.links[slot, 1] = self.tables

        kept = self.links[slot, 0]
        while kept > 0:
            for s in range(len(self.sets)):
                cell = 0
                for place in range(self.sets.shape[1]):
                    variable = self.sets[s, place]
                    cell = cell * self.levels[variable] + self.rounds[kept, variable]
                self.own[self.tables, self.starts[s] + cell, _PULLS] += 1.0
                self.own[self.tables, self.starts[s] + cell, _TOTAL] += self.rewards[kept]
            kept = self.rounds[kept, len(self.levels)]

    def follow(self, arm: int) -> None:
        """Makes this the arm that `apart` and `is_rival` speak of."""
        slot = self._slot(arm)
        self._tabulate(slot)
        self.arm = arm
        self.followed = self.links[slot, 1]
        self.problem.write_intervention(arm, self.setting)

    def of_arm(self, arm: int) -> tuple[float, float]:
        """Its pulls, and the total of its rewards."""
        slot = self.slot_of[arm]
        return float(self.tallies[slot, _PULLS]), float(self.tallies[slot, _TOTAL])

    def apart(self, cell: int) -> tuple[float, float]:
        """The count and the total of the cell's rounds in which another arm was pulled."""
        count = self.counts[cell] - self.own[self.followed, cell, _PULLS]
        total = self.totals[cell] - self.own[self.followed, cell, _TOTAL]
        return float(count), float(total) if count > 0.0 else 0.0

    def is_rival(self, cell: int) -> bool:
        """Whether some arm sets the cell, and the followed one doesn't."""
        for place in range(self.sets.shape[1]):
            if self.setting[self.sets[self.set_of[cell], place]] != self.values[cell, place]:
                return bool(self.can_be_set[cell])
        return False
