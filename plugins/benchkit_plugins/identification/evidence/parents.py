"""The stopping rule for the best intervention that shares each round among the cells."""

import math
from types import MappingProxyType
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval

from benchkit import Feedback, Incompatible, Problem, trusted
from benchkit.problems import (
    CausalProblem,
    Epsilon,
    Estimates,
    Family,
    Ints,
    family_of,
    glr_within,
    limits,
)
from benchkit_plugins.identification.evidence.cells import Cells, candidate_sets
from benchkit_plugins.identification.evidence.pairs import MADE_UP, PATIENCE, PairEvidence

_CELLS_PER_ROUND = 50  # after a pass over the cells, it rests one round for each this many
_TIE = 1e-12


@trusted
class ParentEvidence:
    """Stop when one intervention has beaten every assignment of every k variables. It is proven.

    It supposes that the reward has at most k = `parents` parents, which an arm can set together,
    and no hidden cause in common with a variable. A cell is a set of k variables with a value for
    each. With the wealths E of `evidence`, it stops and names the arm a when, for every cell c that
    a doesn't itself set,

        min over x of E_a(x, +) E_c(x + epsilon, -) >= (K - 1) / delta.

    E_a has a's own rounds, and E_c the other rounds in which the variables had c's values. The
    candidate a is the arm with the highest lower confidence bound. Whatever the policy, the answer
    is wrong by more than `epsilon` with probability at most `delta`.

    Policies are told `k`. Where the diagram is public, only the true parents' cells are tested, and
    `parents` isn't needed. Rewards may be Bernoulli, bounded or Gaussian. It keeps at most 100,000
    cells. An instance that breaks the assumption, or on which it could never stop, is skipped.
    """

    needs = ("feedback.reward", "feedback.values", "problem.family")
    problem_class = CausalProblem
    metrics = ("stopping-time", "error")
    plot_scales = MappingProxyType({"delta": "log-inverse"})
    proven = True
    examples = ({"parents": 1, "epsilon": 0.1},)

    def __init__(
        self,
        problem: CausalProblem,
        *,
        parents: Annotated[int, Ge(1)] | None = None,
        delta: Annotated[float, Interval(gt=0, lt=0.5)] = 0.05,
        epsilon: Epsilon = 0.0,
        max_rounds: Annotated[int, Interval(ge=1, le=limits.ROUNDS)] = 10**7,
    ) -> None:
        if parents is None and "parents" not in vars(problem):
            raise Incompatible(
                "needs `parents`, the most that the reward has, or a public diagram."
            )
        if family_of(problem).family not in (Family.BERNOULLI, Family.GAUSSIAN):
            raise Incompatible("needs Bernoulli, bounded or Gaussian rewards.")
        if problem.n_arms < 2:
            raise Incompatible("needs at least two arms.")
        self.delta = delta
        self.epsilon = epsilon
        self.max_rounds = max_rounds

        sets = candidate_sets(problem, parents or 0)
        self.k = int(sets.shape[1])
        if self.k > problem.m:
            raise Incompatible(
                f"could never stop, as an arm sets {problem.m} variables and a cell has {self.k}."
            )
        self.policy_facts = {"k": self.k}
        self.cells = Cells(problem, sets)
        self.target = math.log(problem.n_arms - 1) - math.log(delta)

        self.pair = _pair_of(problem)
        self.evidence = PairEvidence(self.pair.family, self.pair.sigma, epsilon)
        self.spread = 0.5 if self.pair.family == Family.BERNOULLI else self.pair.sigma
        self.watched = 0  # the cell that last kept the run going
        self.retry_level = np.zeros(len(self.cells.counts))
        self.retry_round = np.zeros(len(self.cells.counts))
        self.rest_until = 0

    def vet(self, environment: Any) -> None:
        """Raises Incompatible if the instance breaks the assumption, or the rule couldn't stop."""
        facts = getattr(environment, "privileged", {})
        problem = self.cells.problem
        if "parents" not in facts:
            return

        parents = np.asarray(facts["parents"], np.int64)
        if "confounded" in facts and facts["confounded"][-1].any():
            raise Incompatible("needs a reward with no hidden cause in common with a variable.")
        if len(parents) > self.k:
            raise Incompatible(f"supposes {self.k} parents, and the reward has {len(parents)}.")
        if (problem.allowed[parents].sum(axis=1) < problem.levels[parents]).any():
            raise Incompatible("needs arms that can set each parent of the reward to each value.")
        if self.epsilon == 0 and (tie := self._tie(environment, parents)):
            raise Incompatible(f"could never stop, as {tie}. Give it a positive epsilon.")

    def _tie(self, environment: Any, parents: Ints) -> str | None:
        problem = self.cells.problem
        if len(parents) < self.k:
            return f"the reward has fewer than {self.k} parents, so that cells tie"

        means = environment.mean(np.arange(problem.n_arms))
        best = np.flatnonzero(means >= means.max() - _TIE * max(1.0, abs(means.max())))
        chosen = problem.interventions(best, parents.tolist())
        if self.k < problem.m or len(self.cells.sets) == 1:
            chosen = chosen[(chosen >= 0).all(axis=1)]  # a spare variable can part the others
        elif problem.n_arms == problem.n_interventions:
            chosen = chosen[(problem.interventions(best) >= 0).sum(axis=1) == self.k]
        return "two cells have the best mean" if len(np.unique(chosen, axis=0)) > 1 else None

    def should_stop(self, t: int, arm: int, feedback: Feedback) -> bool:
        """Whether the candidate's evidence against every cell has reached the target."""
        cells = self.cells
        if self.pair.family == Family.BERNOULLI and not 0.0 <= feedback.reward <= 1.0:
            raise ValueError("a reward is outside [0, 1], where the problem's family has them")
        if arm >= len(cells.slot_of):  # an extra arm is no candidate
            return False

        cells.add(arm, feedback.values, feedback.reward)
        if cells.arm < 0 or (arm != cells.arm and self._overtakes(arm, t)):
            cells.follow(arm)
            self.retry_round[:] = 0.0
        return t >= self.rest_until and self._statistics_suffice(t) and self._evidence_suffices(t)

    def _overtakes(self, arm: int, t: int) -> bool:
        """Whether its lower bound is above the candidate's. A lucky arm's falls as t grows."""
        pulls, total = self.cells.of_arm(arm)
        leading_pulls, leading_total = self.cells.of_arm(self.cells.arm)
        width = self.spread * math.sqrt(2.0 * math.log(t))
        ahead = total / pulls - leading_total / leading_pulls
        return ahead > width * (1.0 / math.sqrt(pulls) - 1.0 / math.sqrt(leading_pulls))

    def _statistic(self, cell: int) -> float:
        """Loads the pair, and returns its GLR statistic, which is never below its log evidence."""
        pair = self.pair
        pair.counts[0], pair.totals[0] = self.cells.of_arm(self.cells.arm)
        pair.counts[1], pair.totals[1] = self.cells.apart(cell)
        for side in range(2):
            mean = pair.totals[side] / max(1.0, pair.counts[side])
            is_unit = pair.family == Family.BERNOULLI  # a difference of sums is rounded
            pair.means[side] = min(max(mean, 0.0), 1.0) if is_unit else mean

        means = pair.means
        return glr_within(
            pair.family,
            pair.weight(0),
            means[0],
            pair.weight(1),
            means[1],
            pair.sigma,
            self.epsilon,
        )

    def _least_statistic(self, cell: int) -> float:
        """A bound on `_statistic` from below, by Pinsker's inequality, that needs no logarithm."""
        pulls, wins = self.cells.of_arm(self.cells.arm)
        count, total = self.cells.apart(cell)
        gap = max(0.0, wins / pulls + self.epsilon - total / max(1.0, count))
        return gap * gap * pulls * count / (2.0 * self.spread**2 * (pulls + count))

    def _quick_floor(self, cell: int) -> float:
        pulls, wins = self.cells.of_arm(self.cells.arm)
        count, total = self.cells.apart(cell)
        return self.evidence.quick_floor(pulls, wins, count, total)

    def _statistics_suffice(self, t: int) -> bool:
        """Whether every cell is worth testing. Watches one that isn't, or else the closest."""
        closest = self.watched
        least = math.inf
        for passed in range(len(self.retry_level)):
            cell = self.watched
            level = self.retry_level[cell] if t < self.retry_round[cell] else self.target
            if self.cells.is_rival(cell) and self._least_statistic(cell) <= level:
                statistic = self._statistic(cell)
                if statistic < level:
                    self.rest_until = t + 1 + passed // _CELLS_PER_ROUND + t // 1000
                    return False
                if statistic < least:
                    closest, least = cell, statistic
            self.watched = (cell + 1) % len(self.retry_level)
        self.watched = closest
        return True

    def _evidence_suffices(self, t: int) -> bool:
        """Whether every cell's evidence reaches the target. Watches the first that falls short."""
        for _ in range(len(self.retry_level)):
            cell = self.watched
            if self.cells.is_rival(cell) and self._quick_floor(cell) < self.target:
                statistic = self._statistic(cell)
                if not self.evidence.minimum(self.pair, 0, 1, self.target) >= self.target:
                    shortfall = max(0.0, self.target - self.evidence.least_found)
                    self.retry_level[cell] = statistic + MADE_UP * shortfall
                    self.retry_round[cell] = PATIENCE * t
                    self.rest_until = t + len(self.retry_level) // _CELLS_PER_ROUND
                    return False
            self.watched = (cell + 1) % len(self.retry_level)
        return True

    def recommend(self) -> int:
        """The candidate, which is the arm that passed unless the run was cut off."""
        return max(0, int(self.cells.arm))


def _pair_of(problem: CausalProblem) -> Estimates:
    """Two arms: the candidate, whose rewards are a mixture over the cells, and one cell."""
    sigma = family_of(problem).sigma
    tails = float(vars(problem).get("_tail_sigma", sigma))
    facts = (
        {"sigma": tails, "sigmas": np.array([tails, sigma])} if tails > sigma else {"sigma": sigma}
    )
    pair = Problem(n_arms=2, family=problem.family, tie_seed=0, **facts)
    return Estimates(pair, own_sigmas=True)
