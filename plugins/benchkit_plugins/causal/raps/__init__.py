"""RAPS: find the reward's parents by probing variables, then run UCB on them."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Interval

from benchkit import Feedback, Incompatible, hookimpl, trusted
from benchkit.problems import (
    CausalProblem,
    Exploration,
    Floats,
    RisingUcbTable,
    Unplayed,
    exploration_for,
    noise_of,
    tabulated,
    unplayed_for,
)
from benchkit_plugins.causal.raps.search import NONE, ParentSearch

__all__ = ["ParentSearch", "Raps"]


@trusted
class Raps:
    """Search for the reward's parents with probes, then run UCB on their values.

    A probe sets a candidate to each of its values for ceil(ln 10 / epsilon^2) rounds, at each
    assignment of the parents found so far. A variable descends from the candidate if the frequency
    of one of its values moves by `epsilon`, and the reward does if its mean moves by that share of
    `reward_width`, which defaults to 1 for rewards in [0, 1] and otherwise to 2 sigma.

    UCB starts from the samples that set the parents, or runs on a random variable if none was
    found. Its index is mean + sqrt(c max(1, ln(1 + samples)) / pulls), or `unplayed` for an
    assignment with no sample. The defaults are as for `ucb`.

    `search = "sound"` narrows the candidates to the descendants of each ancestor that it meets, and
    with exact probes finds every parent. `"published"`, for k = 1, is what Shahverdikondori,
    Etesami and Kiyavash (2026) ran: it brings dropped candidates back, and accepts a lone one
    untested.
    """

    revision = 2
    former_defaults: ClassVar = {1: {"c": 0.1, "unplayed": 1.0, "reward_width": 1.0}}
    paper = "Konobeev, Etesami and Kiyavash (2025), Causal Bandits without Graph Learning"
    colour = "#882255"
    needs = ("feedback.reward", "feedback.values", "problem.k", "smaller_interventions")
    problem_class = CausalProblem

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        search: Literal["sound", "published"] = "sound",
        epsilon: Annotated[float, Interval(ge=1e-6, le=1)] = 0.05,
        c: Exploration | None = None,
        factor: Exploration = 1.0,
        unplayed: Unplayed | None = None,
        reward_width: Annotated[float, Interval(gt=0, lt=math.inf)] | None = None,
    ) -> None:
        published = search == "published"
        if published and problem.k != 1:
            raise Incompatible(
                f'the published search is for k = 1, and k is {problem.k}. Use search="sound".'
            )

        n = problem.n
        wanted = min(problem.k, problem.m)
        most_cells = tabulated(_most_assignments(problem, max(1, wanted)))
        self.problem = problem
        self.search = ParentSearch(problem.settable, n, wanted, published, rng)
        self.samples = math.ceil(math.log(10) / epsilon**2)
        self.threshold = epsilon * self.samples
        self.reward_threshold = self.threshold * (reward_width or 2 * noise_of(problem))

        # A cell numbers an assignment of the parents held. During a probe, the candidate's value
        # is one more digit, the last.
        self.held = 0
        self.cells = 1  # the assignments of the parents held
        self.cell = 0
        self.left = self.samples  # the rounds still to play in this cell
        self.arm = NONE
        self.settings = np.full(n, -1)

        # What the probe has shown. For each of the candidate's values, `seen` counts each value
        # of each variable, and `rewards` adds up the rewards.
        widest = int(problem.levels.max())
        self.seen = np.zeros((widest, n, widest))
        self.rewards = np.zeros(widest)
        self.descends = np.zeros(n, bool)
        self.reward_descends = False

        # The samples that UCB may start from, by cell. Row v has those of v's probes in this
        # search, and row n those of the parents held.
        tabulated((n + 1) * most_cells)
        self.pulls = np.zeros((n + 1, most_cells))
        self.totals = np.zeros((n + 1, most_cells))

        c = factor * exploration_for(problem, c, 0.1)
        self.table = RisingUcbTable(most_cells, c, unplayed_for(problem, unplayed), floor=1.0)
        self.arms = np.zeros(most_cells, np.int64)
        self.fallback = NONE  # the variable that UCB runs on if no parent is found
        self.ucb_samples = -1  # until UCB starts

    def select(self, t: int) -> int:
        """The probe's intervention, or UCB's choice once the search is over."""
        if self.search.candidate != NONE:
            if self.arm == NONE:
                self.arm = self._arm(self.cell, self.search.candidate)
            return self.arm

        if self.ucb_samples < 0:
            self._start_ucb()
        self.cell = self.table.best(1 + self.ucb_samples)
        return int(self.arms[self.cell])

    def update(self, arm: int, feedback: Feedback) -> None:
        """Count the round towards the probe, or give it to UCB."""
        probed = self.search.candidate
        if probed == NONE:
            self.table.add(self.cell, feedback.reward)
            self.ucb_samples += 1
            return

        value = self.cell % self.problem.levels[probed]
        for variable in range(self.problem.n):
            self.seen[value, variable, feedback.values[variable]] += 1.0
        self.rewards[value] += feedback.reward

        self.left -= 1
        if self.left == 0:
            self._finish_cell(probed)

    def parents(self) -> list[int]:
        """The parents found, with the last ancestor met if a search is unfinished."""
        search = self.search
        found: list[int] = search.found[: search.n_found].tolist()
        if search.remembered != NONE:
            found.append(search.remembered)
        return found

    def _finish_cell(self, probed: int) -> None:
        """Keep the cell's samples for UCB, and move the probe on."""
        level = self.problem.levels[probed]
        assignment, value = divmod(self.cell, level)
        self._keep_samples(probed, self.cell, self.rewards[value])
        self._keep_samples(self.problem.n, assignment, self.rewards[value])

        self.cell += 1
        self.left = self.samples
        self.arm = NONE
        if value == level - 1:
            self._compare_values(level)
        if self.cell == self.cells * level:
            self._finish_probe()

    def _keep_samples(self, row: int, cell: int, total: float) -> None:
        self.pulls[row, cell] += self.samples
        self.totals[row, cell] += total

    def _compare_values(self, level: int) -> None:
        """Mark what moved between the candidate's values, within one assignment of the parents."""
        for variable in range(self.problem.n):
            for value in range(self.problem.levels[variable]):
                if _take_spread(self.seen[:level, variable, value]) >= self.threshold:
                    self.descends[variable] = True
        if _take_spread(self.rewards[:level]) >= self.reward_threshold:
            self.reward_descends = True

    def _finish_probe(self) -> None:
        self.search.report(self.descends, self.reward_descends)
        self.cell = 0
        self.descends.fill(False)
        self.reward_descends = False
        if self.search.n_found > self.held:
            self._hold(self.search.found[self.held])

    def _hold(self, parent: int) -> None:
        """Hold one more parent. Its probes become the samples of the parents held."""
        n = self.problem.n
        self.held += 1
        self.cells *= self.problem.levels[parent]
        for cell in range(self.cells):
            self.pulls[n, cell] = self.pulls[parent, cell]
            self.totals[n, cell] = self.totals[parent, cell]
        self.pulls[:n].fill(0.0)
        self.totals[:n].fill(0.0)

    def _arm(self, cell: int, last: int) -> int:
        """The intervention of a cell, on the parents found and on `last` if it is a variable."""
        self.settings.fill(-1)
        if last != NONE:
            cell, self.settings[last] = divmod(cell, self.problem.levels[last])
        for position in range(self.search.n_found - 1, -1, -1):
            parent = self.search.found[position]
            cell, self.settings[parent] = divmod(cell, self.problem.levels[parent])
        return self.problem.nearest_arm(self.settings)

    def _start_ucb(self) -> None:
        if self.search.n_found == 0:
            self.fallback = self.search.draw(self.search.free)
            self._hold(self.fallback)
        elif self.held == 0:  # the only variable was accepted without a probe
            self._hold(self.search.found[0])

        pulls = self.pulls[self.problem.n]
        totals = self.totals[self.problem.n]
        self.ucb_samples = 0
        for cell in range(self.cells):
            self.arms[cell] = self._arm(cell, self.fallback)
            self.table.assign(cell, pulls[cell], totals[cell])
            self.ucb_samples += int(pulls[cell])
        for unused in range(self.cells, len(self.arms)):
            self.table.remove(unused)


def _most_assignments(problem: CausalProblem, size: int) -> int:
    """The most assignments that any `size` of the variables that can be set have."""
    levels: list[int] = sorted(problem.levels[problem.settable].tolist())
    return math.prod(levels[-size:])


def _take_spread(sums: Floats) -> float:
    """The range of the sums, which are then cleared."""
    low = math.inf
    high = -math.inf
    for position in range(len(sums)):
        low = min(low, sums[position])
        high = max(high, sums[position])
        sums[position] = 0.0
    return high - low


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """The policies of this module, by id."""
    return {"raps": Raps}
