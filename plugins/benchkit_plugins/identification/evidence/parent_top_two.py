"""The sampling rule that suits `parent-evidence`."""

import math

import numpy as np

from benchkit import Feedback, Incompatible, trusted
from benchkit.problems import (
    OUR_PAPER,
    CausalProblem,
    Family,
    divergence,
    family_of,
    meeting_point,
    slack_for,
)
from benchkit_plugins.identification.evidence.cells import Cells, candidate_sets

_FIRST_PULLS = 5  # of random arms, for each cell of a set
_REVIEW_SHARE = 0.01
_FEWEST_ROUNDS = 6  # between two reviews
_EDGE = 0.04  # nearer than this to 0 or 1, two variances differ too much to pool the means
_MOST_SHARE = 0.9  # or a leader whose mean is near 1 - epsilon would be pulled for ever
_REFIT = 1.15
_STICKINESS = 2.0  # the log odds by which another set must fit better


@trusted
class ParentTopTwo:
    """A top-two rule whose challenger is a cell: a set of k variables with a value for each.

    After some random arms, the leader is an arm that sets the best cell of the set with the
    highest marginal likelihood. The challenger is the cell with the least GLR statistic against the
    leader, plus the log of its count. The leader is pulled with a chance equal to its share of that
    statistic, up to 0.9. Otherwise it sets the challenger's cell, and other variables at random.

    So that ties don't keep changing the leader, another set must be e^2 times as likely, and
    another cell better by a quarter of the rule's epsilon. It is told k by `parent-evidence`, or
    else as a hint. This is benchkit's own policy, and it has no bound on its rounds.
    """

    paper = OUR_PAPER
    colour = "#117733"
    needs = ("feedback.reward", "feedback.values", "problem.family", "k")
    problem_class = CausalProblem

    def __init__(self, problem: CausalProblem, rng: np.random.Generator) -> None:
        self.family, self.sigma = family_of(problem)
        if self.family not in (Family.BERNOULLI, Family.GAUSSIAN):
            raise Incompatible("needs Bernoulli, bounded or Gaussian rewards.")
        sets = candidate_sets(problem, problem.k)
        if sets.shape[1] > problem.m:
            raise Incompatible(f"needs arms that set k = {sets.shape[1]} variables.")

        self.cells = Cells(problem, sets)
        if not np.logical_or.reduceat(self.cells.can_be_set, self.cells.starts[:-1]).all():
            raise Incompatible("needs arms that can set the reward's parents.")
        self.tails = float(vars(problem).get("_tail_sigma", self.sigma))
        self.epsilon = slack_for(problem, None)
        self.problem = problem
        self.rng = rng
        self.setting = np.full(problem.n, -1)

        self.review_at = _FIRST_PULLS * int(np.diff(self.cells.starts).max())
        self.refit_at = 0.0
        self.chosen = -1  # the leader's set
        self.best = -1  # and its cell
        self.challenger = -1
        self.share = 1.0

    def select(self, t: int) -> int:
        """A random arm at first, and then the leader or one that sets the challenger."""
        if t > self.review_at:
            self.review_at = t + _FEWEST_ROUNDS + int(t * _REVIEW_SHARE)
            if t >= self.refit_at:
                self.refit_at = t * _REFIT
                self._choose_set()
            self._choose_leader()
            self._choose_challenger()

        if self.best < 0:
            return int(self.rng.random() * self.problem.n_arms)
        if self.rng.random() < self.share:
            return int(self.cells.arm)
        return self._arm_for(self.challenger, True)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Counts the round in every set."""
        self.cells.add(arm, feedback.values, feedback.reward)

    def recommend(self) -> int:
        """The leader."""
        return max(0, int(self.cells.arm))

    def _usual(self) -> float:
        """The average of all the rewards."""
        end = self.cells.starts[1]
        return float(self.cells.totals[:end].sum() / self.cells.counts[:end].sum())

    def _choose_set(self) -> None:
        cells = self.cells
        usual = self._usual()
        former = self.chosen
        top = -math.inf
        for s in range(len(cells.sets)):
            fit = _STICKINESS if s == former else 0.0
            for cell in range(cells.starts[s], cells.starts[s + 1]):
                count, total = cells.counts[cell], cells.totals[cell]
                if self.family == Family.BERNOULLI:
                    fit += math.lgamma(total + 1.0) + math.lgamma(count - total + 1.0)
                    fit -= math.lgamma(count + 2.0)
                else:  # the prior is worth one reward
                    excess = (total - count * usual) / self.sigma
                    fit += (excess * excess / (count + 1.0) - math.log(count + 1.0)) / 2.0
            if fit > top:
                self.chosen, top = s, fit

    def _choose_leader(self) -> None:
        cells = self.cells
        prior, weight = (1.0, 2.0) if self.family == Family.BERNOULLI else (self._usual(), 1.0)
        former = self.best
        top = -math.inf
        for cell in range(cells.starts[self.chosen], cells.starts[self.chosen + 1]):
            mean = (cells.totals[cell] + prior) / (cells.counts[cell] + weight)
            mean += self.epsilon / 4.0 if cell == former else 0.0
            if mean > top and cells.can_be_set[cell]:
                self.best, top = cell, mean
        if self.best != former:
            cells.follow(self._arm_for(self.best, False))

    def _choose_challenger(self) -> None:
        cells = self.cells
        pulls, wins = cells.of_arm(cells.arm)
        self.share = 1.0
        if pulls == 0.0:
            return

        is_unit = self.family == Family.BERNOULLI
        mean = wins / pulls
        weight = pulls * (self.sigma / self.tails) ** 2
        steepness = 2.0 if is_unit else 0.5 / self.sigma**2  # d(x, y) >= this times (x - y)^2
        least = math.inf
        last = max(0, self.challenger)  # which is likely to be near the least
        for step in range(len(cells.counts)):
            cell = last + step - (len(cells.counts) if last + step >= len(cells.counts) else 0)
            count, total = cells.apart(cell)
            rival = total / max(1.0, count)
            gap = max(0.0, mean + self.epsilon - rival)
            bound = steepness * gap * gap * weight * count / (weight + count)
            if bound >= least or bound + math.log(count + 1.0) >= least or not cells.is_rival(cell):
                continue

            own = cost = 0.0
            if count > 0.0 and gap > 0.0:
                x = mean - gap * count / (weight + count)
                if is_unit and not _EDGE < x < 1.0 - self.epsilon - _EDGE:
                    x = meeting_point(self.family, weight, mean, count, rival, self.epsilon)
                own = weight * divergence(self.family, mean, x, self.sigma) if x < mean else 0.0
                other = max(rival, x + self.epsilon)
                cost = own + count * divergence(self.family, rival, other, self.sigma)
            if cost + math.log(count + 1.0) < least:
                least = cost + math.log(count + 1.0)
                self.challenger = cell
                share = own / cost if cost > 0.0 else count / (count + weight)
                self.share = min(share, _MOST_SHARE)

    def _arm_for(self, cell: int, at_random: bool) -> int:
        """An arm that sets the cell. Its other variables are random, or else the first ones."""
        cells = self.cells
        problem = self.problem
        setting = self.setting
        setting[:] = -1
        for place in range(cells.sets.shape[1]):
            setting[cells.sets[cells.set_of[cell], place]] = cells.values[cell, place]

        left = min(problem.m, len(problem.settable)) - cells.sets.shape[1]
        tried = 0
        while left > 0:
            place = int(self.rng.random() * len(problem.settable)) if at_random else tried
            variable = problem.settable[place]
            tried += 1
            if setting[variable] < 0:
                levels = problem.levels[variable]
                setting[variable] = int(self.rng.random() * levels) if at_random else 0
                while not problem.allowed[variable, setting[variable]]:
                    setting[variable] = (setting[variable] + 1) % levels
                left -= 1
        return problem.arm(setting)
