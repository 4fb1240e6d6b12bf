"""A linear model's graph, its two mechanisms for each node, and the reward's exact moments.

Nodes are in causal order, with the reward last. Entry [i, j] of a matrix is for i's parent j.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from benchkit import InputError
from benchkit.problems import Floats, Ints, limits

VARIABLES = 20  # besides the reward. Every subset's mean is tabulated.
_ARMS_AT_ONCE = 2**12

Coefficient = Annotated[float, Interval(ge=-1e6, le=1e6)]
Matrix = list[list[Coefficient]]
Graph = NDArray[np.bool_]


class Given(NamedTuple):
    """What the user has fixed. With `sized`, they also gave a width or layers."""

    weights: Matrix | None
    intercepts: list[float] | None
    intervened_weights: Matrix | str | None
    sized: bool


def layered_graph(width: int, layers: int) -> Graph:
    """The reward is a last layer of its own."""
    limits.require(width * layers, VARIABLES, "variables (width times layers)")
    layer = np.arange(width * layers + 1) // width
    return np.asarray(layer[:, np.newaxis] == layer + 1)


def random_graph(nodes: int, chance: float, rng: np.random.Generator) -> Graph:
    """Every variable has a path to the reward."""
    graph = np.tril(rng.random((nodes, nodes)) < chance, -1)
    graph[-1, :-1] |= graph.sum(axis=0)[:-1] == 0
    return graph


def mechanisms(
    given: Given,
    graph: Graph,
    rng: np.random.Generator,
    *,
    least: float,
    signed: bool,
    centred: bool,
) -> tuple[Floats, Floats]:
    """The weights and the intercepts, each when left alone and when intervened on."""

    def draw(shape: tuple[int, ...]) -> Floats:
        sizes = rng.uniform(least, 1.0, shape)
        return np.asarray(sizes * rng.choice([-1.0, 1.0], shape) if signed else sizes)

    if given.weights is None:
        weights = graph * draw(graph.shape)
    else:
        weights = _given_weights(given.weights, graph, given.sized, "weights")

    nodes = len(weights)
    if given.intercepts is None:
        intercepts = np.zeros(nodes) if centred else draw((nodes,))
    elif len(given.intercepts) == nodes:
        intercepts = np.array(given.intercepts, float)
    else:
        raise InputError(
            f"`intercepts` has {len(given.intercepts)} entries, and needs {nodes}: one for each "
            "variable, and the reward's last."
        )

    if given.intervened_weights is None:
        return np.array([weights, -weights]), np.array([intercepts, -intercepts])
    if isinstance(given.intervened_weights, str):
        second = (weights != 0) * draw(weights.shape)
    else:
        second = _given_weights(given.intervened_weights, weights != 0, True, "intervened_weights")
    moved = draw((nodes,)) if given.intervened_weights == "independent" else intercepts
    return np.array([weights, second]), np.array([intercepts, moved])


def _given_weights(
    rows: list[list[float]], layered: NDArray[np.bool_], sized: bool, name: str
) -> Floats:
    """The user's weights as a matrix. With `sized`, they also gave a width or layers."""
    lengths = [len(row) for row in rows]
    if lengths == layered.sum(axis=1).tolist():
        matrix = np.zeros(layered.shape)
        matrix[layered] = [weight for row in rows for weight in row]
        return matrix

    if len(rows) < 2 or set(lengths) != {len(rows)}:
        raise InputError(
            f"`{name}` must be a square matrix, with a row and a column for each variable and the "
            "reward's last, or else list each one's parents' weights in the layered graph."
        )
    limits.require(len(rows) - 1, VARIABLES, f"variables in `{name}`")
    if sized and len(rows) != len(layered):
        raise InputError(
            f"`{name}` has {len(rows)} rows, but `width` and `layers` call for {len(layered)}."
        )

    matrix = np.array(rows, float)
    if np.triu(matrix).any():
        row, column = np.argwhere(np.triu(matrix))[0]
        raise InputError(
            f"{name}[{row}][{column}] must be 0. Row i holds the weights of i's parents, and "
            "parents come first. Is the matrix transposed?"
        )
    return matrix


def noise_factors(span: tuple[float, float] | None, nodes: int, rng: np.random.Generator) -> Floats:
    """What each node's noise is multiplied by."""
    if span is None:
        return np.ones(nodes)
    if span[0] > span[1]:
        raise InputError("the first end of `noise_scales` must be the lower.")
    return np.exp(rng.uniform(np.log(span[0]), np.log(span[1]), nodes))


def moments(
    weights: Floats, constants: Floats, noises: Floats, modes_of: Callable[[Ints], Ints], bits: int
) -> tuple[Floats, Floats]:
    """The reward's mean under each arm, and its variance if the nodes' `noises` are deviations.

    The reward is the sum over nodes of e_i (constant + noise), where e_i is the node's total effect
    on it. One pass backwards through the graph gives those.
    """
    nodes = weights.shape[1]
    means = np.empty(2**bits)
    variances = np.empty(2**bits)
    for first in range(0, 2**bits, _ARMS_AT_ONCE):
        arms = np.arange(first, min(first + _ARMS_AT_ONCE, 2**bits))
        modes = modes_of(arms)

        effects = np.zeros((nodes, len(arms)))
        effects[-1] = 1.0
        for node in range(nodes - 1, 0, -1):
            effects[:node] += weights[:, node, :node].T[:, modes[node]] * effects[node]

        means[arms] = (constants[modes, np.arange(nodes)[:, None]] * effects).sum(axis=0)
        variances[arms] = ((effects * noises[:, None]) ** 2).sum(axis=0)
    return means, variances
