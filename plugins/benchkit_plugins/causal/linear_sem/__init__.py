"""Linear structural equation models with soft interventions."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Interval, MinLen

from benchkit import Feedback, InputError, Problem, hookimpl, trusted
from benchkit.problems import Floats, Ints, Probability, located, read_text
from benchkit_plugins.causal.linear_sem.models import (
    VARIABLES,
    Coefficient,
    Given,
    Matrix,
    layered_graph,
    mechanisms,
    moments,
    noise_factors,
    random_graph,
)
from benchkit_plugins.causal.linear_sem.published import Published, network_in

_UNIFORMS = {"gaussian": 0, "uniform": 1, "bell": 3}  # how many are averaged

Scale = Annotated[float, Interval(gt=0, le=1e6)]
Count = Annotated[int, Interval(ge=1, le=VARIABLES)]


def _published(
    path: Path | list[Path] | None, target: str, sizes: tuple[int, int], rng: np.random.Generator
) -> Published | None:
    if path is None:
        if target != "random":
            raise InputError("`target` is a variable of the network in `path`, so give that too.")
        return None

    paths = path if isinstance(path, list) else [path]
    chosen = paths[rng.integers(len(paths))]
    text = read_text(chosen)
    with located(chosen.name):
        network = network_in(text)
        return network.model(network.draw_target(sizes, rng) if target == "random" else target)


@trusted
class LinearSem:
    """A linear Gaussian model whose arms are soft interventions on any subset of its variables.

    X_i = c_i + sum_j W_ij X_j + N(0, 1), and the reward is the last variable. Intervening on i
    negates c_i and row i of W. Bit i of an arm's number says whether it does, so there are 2^n
    arms. Policies see every value and know the graph, but not W or c. The fact `negates` says
    that interventions work in this way.

    There are `layers` layers of `width` variables. Each is connected fully to the next, and the
    last to the reward. With an `edge_probability`, each earlier variable is instead a parent with
    that chance, and one that has no child is a parent of the reward. Every weight and intercept is
    uniform from `least_weight` to 1, with a random sign if `signed`. All are drawn afresh in each
    run unless `instance` gives a seed.

    `weights` and `intercepts` fix W and c, the reward's included. W is a square matrix that is zero
    on and above its diagonal, and its other nonzero entries are then the graph. For a layered
    graph, row i may instead list only the weights of i's parents.

    With `intervened_weights`, a second such matrix or "drawn", intervening on i gives it that
    matrix's row and leaves c_i. "independent" draws a second c_i too. The reward can then be
    intervened on as well, by bit n. With noise = "uniform" the noise is on [0, 1], and the
    intercepts are 0 by default. That and a second matrix make the model of Yan and Tajer (2024).
    "bell" is like "uniform", but averages three such draws. knowledge = "none" hides the graph.

    With a range as `noise_scales`, each variable's noise is widened about its mean by a factor
    drawn from that range, uniformly in the logarithm.

    `path` reads W, c and the noises from a Gaussian network in pgmpy's JSON format, or from one
    drawn from a list. The reward is `target`, and the variables are its ancestors. With
    target = "random", each run draws one that has a number of `ancestors` in that range. The
    file has no interventions, so those are invented, in either of the two ways above.

    In a drawn instance every arm is as likely as any other to be the best. `shuffle` makes that so
    for a fixed one, where it is on by default, by swapping the two mechanisms of a random subset of
    the variables in each run. Where the graph is hidden, it also renumbers the variables.

    The reward's variance depends on the arm. `problem.sigma` is the largest standard deviation, so
    policies that assume one known variance err on the safe side. Where the graph is hidden, the
    `value_bounds` are all equal, so that they tell no order. bounds = "each" gives each variable's
    own, for weights within 1, as Yan and Tajer do.
    """

    revision = 3
    former_defaults: ClassVar = {1: {"shuffle": False}, 2: {"bounds": "each"}}
    paper = (
        "Varici, Shanmugam, Sattigeri and Tajer (2023), "
        "Causal Bandits for Linear Structural Equation Models"
    )
    kind = "linear-sem"
    hints = ("value_bounds",)
    examples: tuple[dict[str, Any], ...] = (
        {},
        {"width": 3, "layers": 1, "shuffle": True},
        {"noise": "uniform", "intervened_weights": "drawn", "knowledge": "none"},
    )

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        width: Annotated[int, Ge(1)] = 2,
        layers: Annotated[int, Ge(1)] = 2,
        weights: Matrix | None = None,
        intercepts: list[Coefficient] | None = None,
        instance: Annotated[int, Ge(0)] | None = None,
        shuffle: bool | None = None,
        intervened_weights: Matrix | Literal["drawn", "independent"] | None = None,
        noise: Literal["gaussian", "uniform", "bell"] = "gaussian",
        edge_probability: Probability | None = None,
        signed: bool = True,
        least_weight: Probability = 0.25,
        knowledge: Literal["graph", "none"] = "graph",
        noise_scales: tuple[Scale, Scale] | None = None,
        bounds: Literal["common", "each"] = "common",
        path: Path | Annotated[list[Path], MinLen(1)] | None = None,
        target: str = "random",
        ancestors: tuple[Count, Count] = (1, 12),
    ) -> None:
        rng = instance_rng if instance is None else np.random.default_rng(instance)
        published = _published(path, target, ancestors, rng)
        if published:
            drawn = weights, intercepts, edge_probability, noise_scales
            if drawn != (None,) * 4 or (width, layers, noise) != (2, 2, "gaussian"):
                raise InputError("`path` gives the graph, weights and noises, so leave those out.")
            weights, intercepts = published.weights, published.intercepts

        layered = layered_graph(width, layers)
        graph = (
            layered
            if edge_probability is None
            else random_graph(len(layered), edge_probability, rng)
        )
        self.uniforms = _UNIFORMS[noise]
        self.is_bounded = self.uniforms > 0
        given = Given(weights, intercepts, intervened_weights, sized=(width, layers) != (2, 2))
        self.weights, self.intercepts = mechanisms(
            given, graph, rng, least=least_weight, signed=signed, centred=self.is_bounded
        )

        self.edges = np.asarray(self.weights.any(axis=0))
        n = len(self.edges) - 1
        bits = n if intervened_weights is None else n + 1
        if shuffle is None:
            shuffle = knowledge == "none" or (instance, weights, intercepts) != (None, None, None)
        self.swapped = int(instance_rng.integers(0, 2**bits)) if shuffle else 0
        # The model's node i is the problem's numbers[i].
        self.numbers = np.arange(n + 1)
        if shuffle and knowledge == "none":
            self.numbers[:n] = instance_rng.permutation(n)

        self.scales = published.noises if published else noise_factors(noise_scales, n + 1, rng)
        self._names = published.names if published else None

        noise_mean, noise_variance = (
            (0.5, 1 / 12 / self.uniforms) if self.is_bounded else (0.0, 1.0)
        )
        self.means, variances = moments(
            self.weights, self.intercepts + noise_mean, self.scales, self._modes, bits
        )
        self.best_mean = float(self.means.max())
        sigma = float(np.sqrt(noise_variance * variances.max()))
        if sigma == 0:
            raise InputError("the reward has no noise.")
        self._state_facts(bits, sigma, knowledge, bounds)

        self.feedback = Feedback(reward=0.0, values=np.zeros(n))
        self.values = np.zeros(n + 1)
        self.rng = noise_rng

        shape = f"{n} variables"
        if np.array_equal(self.edges, layered):
            shape = f"{layers} {'layer' if layers == 1 else 'layers'} of width {width}"
        if isinstance(path, list):
            shape = f"one of {len(path)} networks"
        elif path is not None:
            shape = path.name if target == "random" else f"{target} in {path.name}"
        self.setting_title = f"Linear model with soft interventions, {shape}"
        self.setting_title += ", unequal noise" * (noise_scales is not None)
        self.setting_title += ", graph unknown" * (knowledge == "none")

    def _modes(self, arms: Ints) -> Ints:
        """Each node's mechanism under each arm, with a row for each node."""
        return np.asarray(((arms ^ self.swapped) >> self.numbers[:, None]) & 1)

    def _state_facts(self, bits: int, sigma: float, knowledge: str, kind: str) -> None:
        """`value_bounds` hold while Gaussian noise is within 3 standard deviations."""
        edges = self.edges
        n = len(edges) - 1
        bounds = np.zeros(n + 1)
        widest = max(1.0, self.scales.max())  # so that they tell of no single noise or weight
        own = (0.5 + widest / 2 if self.is_bounded else 3.0 * widest) + self.intercepts.any()
        heaviest = 1.0
        if kind == "common":
            own += max(0.0, np.abs(self.intercepts).max() - 1)
            heaviest = max(1.0, np.abs(self.weights).max())
        for node in range(n + 1):
            bounds[node] = own + heaviest * bounds[edges[node]].sum()
        if kind == "common" and knowledge == "none":
            bounds[:] = bounds.max()

        nodes = np.argsort(self.numbers)
        shown = edges[np.ix_(nodes, nodes)].T
        diagram = {"causal_graph": shown[:n, :n].copy(), "parents": np.flatnonzero(shown[:, n])}
        self.privileged = {**diagram, "value_bounds": bounds[nodes]}

        facts: dict[str, Any] = self.privileged if knowledge == "graph" else {}
        if bits == n:
            facts = facts | {"negates": True}
        if self.is_bounded and not self.intercepts.any():
            facts = facts | {"noise_mean": 0.5}
        self.problem = Problem(
            n_arms=2**bits, n=n, soft_interventions=True, family="gaussian", sigma=sigma, **facts
        )

    def step(self, arm: int) -> None:
        """Draw the variables in order, and then the reward."""
        values = self.values
        n = len(values) - 1
        for node in range(n + 1):
            mode = ((arm ^ self.swapped) >> self.numbers[node]) & 1
            total = self.intercepts[mode, node]
            for earlier in range(node):
                total += self.weights[mode, node, earlier] * values[earlier]
            scale = self.scales[node]
            if self.is_bounded:
                noise = 0.0
                for _ in range(self.uniforms):
                    noise += self.rng.random() / self.uniforms
                values[node] = total + (scale * noise + (1.0 - scale) / 2.0)
            else:
                values[node] = total + scale * self.rng.standard_normal()

        for node in range(n):
            self.feedback.values[self.numbers[node]] = values[node]
        self.feedback.reward = values[n]

    def mean(self, arms: Ints) -> Floats:
        """The arms' exact means."""
        return self.means[arms]

    def arm_name(self, arm: int) -> str:
        """The variables that it intervenes on, counted from 0."""
        members = np.flatnonzero(self._modes(np.array([arm]))).tolist()
        return " ".join(self._name(node) for node in members) or "none"

    def _name(self, node: int) -> str:
        if self._names:
            return self._names[node]
        return "reward" if node == self.problem.n else f"X{node}"

    def describe(self, horizon: int, delta: float) -> dict[str, Any]:
        """The model's size, its best arm and its noise."""
        gaps = self.best_mean - self.means
        positive = gaps[gaps > 1e-12 * max(1.0, abs(self.best_mean))]
        return {
            "variables": self.problem.n,
            "reward_parents": list(map(self._name, np.flatnonzero(self.edges[-1]).tolist())),
            "best_arm": self.arm_name(int(self.means.argmax())),
            "optimal_arms": len(gaps) - len(positive),
            "smallest_gap": float(positive.min()) if len(positive) else 0.0,
            "largest_reward_sd": self.problem.sigma,
        }

    def graph(self) -> tuple[list[str], list[tuple[int, int, float]]]:
        """The diagram. Weights can be negative, so its edges are drawn alike."""
        names = list(map(self._name, range(self.problem.n + 1)))
        edges = [(parent, child, 1.0) for child, parent in np.argwhere(self.edges).tolist()]
        return names, edges


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """The environments of this module, by id."""
    return {"linear-sem": LinearSem}
