"""The environment of a causal model."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from benchkit import limits
from benchkit.errors import choose
from benchkit.problems.causal.diagram import NodeSet, members
from benchkit.problems.causal.facts import Facts, Knowledge
from benchkit.problems.causal.intervention_sets import minimal_sets, possibly_optimal_sets
from benchkit.problems.causal.interventions import CausalProblem, Interventions
from benchkit.problems.causal.means import Best
from benchkit.problems.causal.model import CausalModel
from benchkit.problems.causal.offers import Allowed, Prices, allowed_values, arm_costs
from benchkit.problems.causal.sampling import (
    END_EDGE,
    FIRST_EDGE,
    FIRST_ENTRY,
    LEVELS,
    SOURCE,
    SOURCE_LEVELS,
    VARIABLE,
)
from benchkit.problems.causal.view import View
from benchkit.problems.causal.worst_case import optimal_share, rates
from benchkit.protocols import Feedback, Floats, Ints, compiled

DESCRIBED_SETS = 1_000

_COUNTED_ARMS = 10**6
_ARMS_AT_ONCE = 2**17
_ROUNDING = 1e-12
_INTERVENTIONS = get_args(Interventions)
_KNOWLEDGE = get_args(Knowledge)
_TO_MODEL, _TO_PROBLEM = range(2)  # the two translations of values
_NO_LABELS = np.zeros((2, 0, 0), np.int64)
_KNOWN = {"none": [], "graph": ["graph known"], "distributions": ["distributions known"]}


@compiled
class CausalEnvironment:
    """Plays a causal model. Subclass it, mark the subclass as compiled, and call this `__init__`.

    With `interventions="exact"` the arms set exactly m variables, and with "up-to" at most m.
    `knowledge` says what is public: "none", the "graph", or also the "distributions" of the
    reward's parents under each arm. With a generator as `shuffle`, the variables and their values
    are numbered in a random order, so that an arm's number tells nothing.

    `allowed` lists the states that a variable can be set to, as `inspect` names them: for all the
    variables, or by a variable's name. With a `price` for setting each variable, likewise for all
    or by name, an arm costs 1 for observing and the prices of what it sets.
    """

    kind = "causal"
    hints = ("k",)

    def __init__(
        self,
        model: CausalModel,
        m: int,
        noise_rng: np.random.Generator,
        *,
        interventions: Interventions = "exact",
        knowledge: Knowledge = "none",
        shuffle: np.random.Generator | None = None,
        allowed: Allowed | None = None,
        price: Prices | None = None,
    ) -> None:
        self._up_to = choose(interventions, _INTERVENTIONS, "kind of interventions") == "up-to"
        self._knowledge = choose(knowledge, _KNOWLEDGE, "knowledge")
        self._view = View(model, shuffle)
        self.model = model
        self.rng = noise_rng
        self.sigma = float(model.sigma or 0.0)

        rewards: dict[str, Any] = {"family": "bernoulli"}
        if self.sigma:
            # An arm's reward is a mixture, whose tails are within these by Hoeffding's lemma.
            tails = math.hypot(self.sigma, model.mean_spread() / 2)
            rewards = {"family": "gaussian", "sigma": self.sigma, "_tail_sigma": tails}
        values = None if allowed is None else allowed_values(self._view, allowed)
        problem = CausalProblem(
            self._view.levels, m, self._view.frozen, up_to=self._up_to, allowed=values, **rewards
        )
        if price is not None:
            problem = problem.with_facts(costs=arm_costs(self._view, problem, price))
        self.privileged = Facts(self._view, problem)
        public = self.privileged.public(self._knowledge)
        self.problem = problem.with_facts(**public) if public else problem
        self.feedback = Feedback(reward=0.0, values=np.zeros(problem.n, np.int64))
        self.extra_arms = {"smaller_interventions": problem.n_interventions}

        self._all_means: Floats | None = None
        best = model.best_means(m) if allowed is None else self._best_of_all_arms()
        self.best_mean = best.up_to
        if not self._up_to and best.exact < best.up_to - _ROUNDING * max(1.0, abs(best.up_to)):
            self.caveat = (
                "no arm reaches the best mean, because the best intervention sets fewer variables "
                'than an arm does. So every pull adds regret. Try interventions="up-to"'
            )

        if model.hidden and self._view.diagram.confounded[-1]:
            self.fact_caveats = {
                "parents": "the reward is confounded, so setting its parents may miss the best arm"
            }

        self._prepare_to_draw()

    def _best_of_all_arms(self) -> Best:
        problem = self.problem
        limits.require(
            problem.n_interventions, _COUNTED_ARMS, "interventions, where only some are allowed"
        )
        means = self.mean(np.arange(problem.n_interventions))
        return Best(up_to=float(means.max()), exact=float(means[: problem.n_arms].max()))

    def _prepare_to_draw(self) -> None:
        self._nodes, self._edges, self._entries = self.model.sampling_tables

        # The last arm's settings, in the model's terms.
        self._arm = -1
        self._settings = np.full(len(self.model.tables), -1, np.int64)

        # If the problem's terms are the model's, nothing is translated and the rest is not read.
        self._translated = self._view.shuffled or bool(self.model.hidden)
        self._values = self._settings
        self._variables = self._settings
        self._labels = _NO_LABELS
        if self._translated:
            self._values = np.zeros_like(self._settings)
            self._variables = np.array(self._view.variables, np.int64)
            model_values = self._view.model_values
            self._labels = np.stack([model_values, np.argsort(model_values, axis=1)])

    def step(self, arm: int) -> None:
        """Draws every variable, parents first, and then the reward."""
        if arm != self._arm:
            self._intervene(arm)

        values = self._values if self._translated else self.feedback.values
        nodes = self._nodes
        entries = self._entries
        for node in range(len(values)):
            variable = nodes[node, VARIABLE]
            uniform = self.rng.random()  # also if the variable is set, so that runs stay paired
            value = self._settings[variable]
            if value < 0:
                row = self._row(node, values)
                passed = 0.0  # a float, since LLVM would vectorise a count, and slow it down
                for level in range(nodes[node, LEVELS] - 1):
                    passed += 1.0 if uniform >= entries[row + level] else 0.0
                value = int(passed)
            values[variable] = value

        mean = entries[self._row(len(values), values)]
        if self.sigma > 0.0:
            self.feedback.reward = mean + self.sigma * self.rng.standard_normal()
        else:
            self.feedback.reward = 1.0 if self.rng.random() < mean else 0.0

        if self._translated:
            for shown in range(len(self._variables)):
                value = values[self._variables[shown]]
                self.feedback.values[shown] = self._labels[_TO_PROBLEM, shown, value]

    def _intervene(self, arm: int) -> None:
        # The feedback's array is free to hold the problem's settings, as the step overwrites it.
        settings = self.feedback.values if self._translated else self._settings
        self.problem.write_intervention(arm, settings)
        self._arm = arm

        if self._translated:
            for shown in range(len(settings)):
                value = settings[shown]
                if value >= 0:
                    value = self._labels[_TO_MODEL, shown, value]
                self._settings[self._variables[shown]] = value

    def _row(self, node: int, values: Ints) -> int:
        """Where the node's row of entries starts, for these values of its parents."""
        nodes = self._nodes
        edges = self._edges

        # LLVM would vectorise a sum of strides, which doubles a round's cost on some CPUs.
        row = 0
        for edge in range(nodes[node, FIRST_EDGE], nodes[node, END_EDGE]):
            row = row * edges[edge, SOURCE_LEVELS] + values[edges[edge, SOURCE]]
        return int(nodes[node, FIRST_ENTRY] + row * nodes[node, LEVELS])

    def mean(self, arms: Ints) -> Floats:
        """The exact means of an array of arms."""
        arms = np.asarray(arms, np.int64)
        if self._all_means is None and len(arms) >= self.problem.n_interventions:
            self._all_means = self._means_of(np.arange(self.problem.n_interventions))
        return self._means_of(arms) if self._all_means is None else self._all_means.take(arms)

    def _means_of(self, arms: Ints) -> Floats:
        if len(arms) > _ARMS_AT_ONCE:
            return np.concatenate([self._means_of(half) for half in np.array_split(arms, 2)])
        return self.model.means(self._view.model_settings(self.problem, arms, self.model.levers))

    def unshuffled(self, arms: Ints) -> NDArray[np.int16]:
        """`problem.interventions(arms)` as it would be without `shuffle`."""
        return self._view.model_settings(self.problem, arms, self.model.observed)

    def shuffled(self, variable: int) -> int:
        """The problem's number for what would be this variable without `shuffle`."""
        return self._view.number[self.model.observed[variable]]

    def relabelled(self, variable: int, by_value: Floats) -> Floats:
        """A number for each of the model's values of a variable, in the order of the problem's."""
        return by_value[self._view.model_values[self._view.number[variable], : len(by_value)]]

    @functools.cached_property  # and not a property, so that a subclass can assign this name
    def names(self) -> list[str]:
        """The names of the problem's variables."""
        return self._view.names

    def title(self, *words: str) -> str:
        """For `setting_title`: these words, and then the arms and what is known."""
        size = f"arms set {'up to ' if self._up_to else ''}{self.problem.m} variable"
        size += "" if self.problem.m == 1 else "s"
        offers = ["only some values"] * self.problem.restricted + ["with costs"] * (
            "costs" in vars(self.problem)
        )
        return ", ".join([*words, size, *offers, *_KNOWN[self._knowledge]])

    def sizes(self) -> tuple[int, int, int, int]:
        """n, k, l and m for the rates. n counts what can be set, and l is its largest level."""
        problem = self.problem
        levels = int(problem.levels[problem.settable].max())
        return len(problem.settable), len(self._view.reward_parents), levels, problem.m

    def rates(self, horizon: int) -> dict[str, float]:
        """The worst-case regret rates for a problem of this size."""
        return rates(*self.sizes(), horizon)

    def describe(self, horizon: int, delta: float) -> dict[str, Any]:
        """The facts that `inspect` prints."""
        names = self._view.names
        facts: dict[str, Any] = {
            "variables": self.problem.n,
            "reward_parents": [names[parent] for parent in self._view.reward_parents],
            "horizon": horizon,
            **self.rates(horizon),
        }
        if not (self.model.frozen or self.model.hidden or self._up_to or self.problem.restricted):
            facts["guaranteed_optimal_share"] = float(optimal_share(*self.sizes()))

        if self.problem.n_arms <= _COUNTED_ARMS:
            optimal = self.mean(np.arange(self.problem.n_arms)) >= self.best_mean - _ROUNDING
            facts["optimal_arms"] = int(optimal.sum())
            facts["optimal_share"] = float(optimal.mean())

        diagram = self._view.diagram.projection(self.problem.settable.tolist())
        facts["mis"] = self._named_sets(minimal_sets(diagram))
        facts["pomis"] = self._named_sets(possibly_optimal_sets(diagram))
        return facts

    def _named_sets(self, sets: Iterator[NodeSet]) -> list[list[str]] | str:
        found = [list(members(chosen)) for chosen in itertools.islice(sets, DESCRIBED_SETS + 1)]
        if len(found) > DESCRIBED_SETS:
            return f"more than {DESCRIBED_SETS:,} sets"

        all_names = self._view.names
        names = [all_names[variable] for variable in self.problem.settable]
        found.sort(key=lambda nodes: (len(nodes), nodes))
        return [[names[node] for node in nodes] for nodes in found]

    def arm_name(self, arm: int) -> str:
        """An intervention in the model's names, such as "X=0 Z=1", or "none" for the empty one."""
        settings = self.problem.intervention(arm)
        words = {}
        for shown in np.flatnonzero(settings >= 0).tolist():
            variable = self._view.variables[shown]
            state = self.model.state(variable, int(self._view.model_values[shown, settings[shown]]))
            words[variable] = f"{self.model.names[variable]}={state}"
        return " ".join(words[variable] for variable in sorted(words)) or "none"

    def graph(self) -> tuple[list[str], list[tuple[int, int, float]]]:
        """The public diagram's nodes, with the reward last, and its directed edges."""
        edges = [(parent, child, 1.0) for parent, child in self._view.diagram.edges()]
        return [*self._view.names, "reward"], edges

    def bidirected_edges(self) -> list[tuple[int, int]]:
        """The pairs of those nodes that share a hidden cause."""
        return self._view.diagram.bidirected_edges()
