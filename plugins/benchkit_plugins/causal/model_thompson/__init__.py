"""Thompson sampling on a whole causal model whose diagram is known."""

from typing import ClassVar

import numpy as np

from benchkit import Feedback, hookimpl, trusted
from benchkit.problems import OUR_PAPER, CausalProblem, Spread, random_argmax
from benchkit_plugins.causal.model_thompson.factors import MOST_TERMS
from benchkit_plugins.causal.model_thompson.models import NEEDS, Terms, model_for
from benchkit_plugins.causal.model_thompson.top_two import ModelTopTwo

_REDRAW_SHARE = 0.02


@trusted
class ModelThompson:
    """Draw every table of the known diagram from its posterior, and play that model's best arm.

    Each round teaches it the table of every variable that was left alone, and the reward's, so arms
    share what they learn. That matters most when the reward's parents can't all be set. Where
    variables share a hidden cause, each is conditioned on the earlier ones that it is confounded
    with, on their parents, and on which of them were set, which is exact for any hidden cause.

    This is benchkit's own policy, and it has no regret bound. Its priors are uniform, and that of a
    Gaussian mean spans those seen so far. It draws a new model each time the rounds have grown by
    2%. It takes at most 1,000,000 arms. `scale` is as for `thompson`.

    If the means would need more than `terms` terms, it models and sets only the ancestors nearest
    to the reward. If the reward's table would have more than `rows` rows, it supposes that a few
    parents matter, and that their effects add up. Either simpler model may miss the best arm.
    """

    revision = 3
    former_defaults: ClassVar = {2: {"terms": MOST_TERMS, "rows": MOST_TERMS}}
    paper = OUR_PAPER
    colour = "#117733"
    needs = NEEDS
    problem_class = CausalProblem

    def __init__(
        self,
        problem: CausalProblem,
        rng: np.random.Generator,
        *,
        scale: Spread = 1.0,
        terms: Terms = 2**16,
        rows: Terms = 256,
    ) -> None:
        self.model = model_for(problem, rng, scale, terms, rows)
        self.problem = problem
        self.rng = rng
        self.arm = 0
        self.intervention = np.full(problem.n, -1)
        self.next_draw = 1

    def select(self, t: int) -> int:
        """The best arm of the model last drawn."""
        if t >= self.next_draw:
            self.arm = int(self.model.arms[random_argmax(self.model.drawn_means(), self.rng)])
            self.problem.write_intervention(self.arm, self.intervention)
            self.next_draw = t + 1 + int(t * _REDRAW_SHARE)
        return self.arm

    def update(self, arm: int, feedback: Feedback) -> None:
        """Counts the round in every table that it bears on."""
        self.model.update(self.intervention, feedback.values, feedback.reward)


@hookimpl
def benchkit_policies() -> dict[str, type]:
    """This module's policies, by id."""
    return {"model-thompson": ModelThompson, "model-top-two": ModelTopTwo}
