"""A linear Gaussian network in pgmpy's JSON format, cut down to one variable's ancestors."""

import functools
import graphlib
import json
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Len
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from benchkit import InputError
from benchkit.problems import Floats, choose, limits
from benchkit_plugins.causal.linear_sem.models import VARIABLES

_INTERCEPT = "(intercept)"


class _Node(NamedTuple):
    coefficients: dict[str, Annotated[list[FiniteFloat], Len(1, 1)]]
    variance: Annotated[list[Annotated[FiniteFloat, Ge(0)]], Len(1, 1)]
    parents: list[str]


class Published(NamedTuple):
    """A target's ancestors in causal order, and then the target."""

    names: list[str]
    weights: list[list[float]]
    intercepts: list[float]
    noises: Floats


class Network:
    """A file's variables. `ancestors` has each one's, in causal order."""

    def __init__(self, text: str) -> None:
        try:
            top = TypeAdapter(dict[str, object]).validate_python(json.loads(text))
            adapter = TypeAdapter(dict[str, dict[str, _Node]])
            self.nodes = adapter.validate_python({"cpds": top.get("cpds")})["cpds"]
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:80] or "its top"
            raise InputError(
                f"it is not a Gaussian network as pgmpy saves one. At {place}: {first['msg']}."
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not JSON: {error}.") from None
        limits.require(len(self.nodes), 2 * limits.VARIABLES, "variables")

        for name, node in self.nodes.items():
            weighted = {key for key in node.coefficients if key.casefold() != _INTERCEPT}
            if weighted != set(node.parents) or not weighted <= self.nodes.keys():
                raise InputError(f"{name[:40]} needs one coefficient for each parent, a variable.")

        families = {name: sorted(self.nodes[name].parents) for name in sorted(self.nodes)}
        try:
            order = list(graphlib.TopologicalSorter(families).static_order())
        except graphlib.CycleError as error:
            raise InputError(f"it has a cycle: {' -> '.join(error.args[1])[:200]}.") from None

        rank = {name: position for position, name in enumerate(order)}
        self.ancestors: dict[str, list[str]] = {}
        for name in order:
            above = set(families[name]).union(*(self.ancestors[each] for each in families[name]))
            self.ancestors[name] = sorted(above, key=rank.__getitem__)

    def draw_target(self, sizes: tuple[int, int], rng: np.random.Generator) -> str:
        """A variable whose number of ancestors is in this range."""
        fit = [name for name, own in self.ancestors.items() if sizes[0] <= len(own) <= sizes[1]]
        if not fit:
            raise InputError(f"no variable has from {sizes[0]} to {sizes[1]} ancestors.")
        return fit[rng.integers(len(fit))]

    def model(self, target: str) -> Published:
        """The part of the network that bears on the target."""
        target = choose(target, self.nodes, "target")
        names = [*self.ancestors[target], target]
        if len(names) == 1:
            raise InputError(f"{target} has no parent, so no intervention on another moves it.")
        limits.require(len(names) - 1, VARIABLES, f"ancestors of {target}")

        nodes = [self.nodes[name] for name in names]
        weights = [[node.coefficients.get(name, [0.0])[0] for name in names] for node in nodes]
        intercepts = [
            sum(each[0] for key, each in node.coefficients.items() if key not in node.parents)
            for node in nodes
        ]
        return Published(names, weights, intercepts, np.sqrt([node.variance[0] for node in nodes]))


@functools.lru_cache(maxsize=32)
def network_in(text: str) -> Network:
    """The network in a file's text. It is cached, so don't change it."""
    return Network(text)
