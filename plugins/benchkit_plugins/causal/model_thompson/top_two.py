"""Top-two sampling on a whole causal model whose diagram is known."""

from typing import Annotated

import numpy as np
from annotated_types import Ge

from benchkit import Feedback, trusted
from benchkit.problems import OUR_PAPER, CausalProblem, Spread, argmax, random_argmax
from benchkit_plugins.causal.model_thompson.models import NEEDS, Terms, model_for

_REDRAW_SHARE = 0.02
_TRIES = 4
_FIRST_ROUNDS = 20


@trusted
class ModelTopTwo:
    """Name the best intervention on a budget, from the posterior of `model-thompson`.

    The leader is the best arm of one drawn model. It then draws up to four more models, and stops
    at one in which another arm beats the leader. The challenger is that last model's best arm,
    apart from the leader. It pulls the two in turn, and draws again each time the rounds have grown
    by 2%. It names the arm with the best posterior mean.

    Where setting nothing is cheaper, watching may teach as much. It watches in place of pulling an
    arm if, for that arm's cost, the arm's values would occur by themselves at least `watch` times.
    It never does so for a variable that has a hidden cause.

    This is benchkit's own policy, and it has no error bound. `scale`, `terms` and `rows` are as for
    `model-thompson`.
    """

    paper = OUR_PAPER
    colour = "#882255"
    needs = NEEDS
    problem_class = CausalProblem

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        scale: Spread = 1.0,
        watch: Annotated[float, Ge(0)] = 0.7,
        terms: Terms = 2**16,
        rows: Terms = 256,
    ) -> None:
        self.model = model_for(problem, rng, scale, terms, rows)
        self.problem = problem
        self.rng = rng
        self.watch = watch
        self.pair = np.zeros(2, np.int64)
        self.settings = np.full((2, problem.n), -1)
        self.turn = 0
        self.next_draw = 1

        self.costs = np.array(vars(problem).get("costs", np.ones(problem.n_arms)), float)
        self.empty = int(self.costs.argmin())
        if (problem.intervention(self.empty) >= 0).any() or np.ptp(self.costs) == 0:
            self.empty = -1
        self.confounded = np.asarray(problem.confounded.any(axis=1))
        self.seen = np.zeros((problem.n, int(problem.levels.max())))  # while left alone

    def select(self, t: int) -> int:
        """The leader or the challenger, or else the arm that only watches."""
        if t >= self.next_draw:
            self.next_draw = t + 2 + int(t * _REDRAW_SHARE)
            self._draw_pair(t)
        self.turn = t % 2
        return int(self.pair[self.turn])

    def _draw_pair(self, t: int) -> None:
        means = self.model.drawn_means()
        leader = random_argmax(means, self.rng)
        for _ in range(_TRIES):
            means = self.model.drawn_means()
            challenger = random_argmax(means, self.rng)
            if means[challenger] > means[leader]:
                break
        means[leader] = -np.inf
        challenger = random_argmax(means, self.rng)

        for turn in range(2):
            arm = self.model.arms[challenger if turn else leader]
            self.problem.write_intervention(arm, self.settings[turn])
            if self.empty >= 0 and (t <= _FIRST_ROUNDS or self._is_common(arm, turn)):
                arm = self.empty
                self.settings[turn] = -1
            self.pair[turn] = arm

    def _is_common(self, arm: int, turn: int) -> bool:
        expected = self.costs[arm] / self.costs[self.empty]
        for variable in range(len(self.seen)):
            value = self.settings[turn, variable]
            if value >= 0:
                if self.confounded[variable]:
                    return False
                expected *= self.seen[variable, value] / (1.0 + self.seen[variable].sum())
        return bool(expected >= self.watch)

    def update(self, arm: int, feedback: Feedback) -> None:
        """Counts the round in every table that it bears on."""
        setting = self.settings[self.turn]
        self.model.update(setting, feedback.values, feedback.reward)
        for variable in range(len(setting) if self.empty >= 0 else 0):
            self.seen[variable, feedback.values[variable]] += 1.0 if setting[variable] < 0 else 0.0

    def recommend(self) -> int:
        """The arm with the highest posterior mean."""
        return int(self.model.arms[argmax(self.model.expected_means())])
