"""Causal bandits on Bayesian networks, from a file or a pgmpy model."""

import functools
import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Ge, MinLen

from benchkit import InputError, hookimpl, trusted
from benchkit.problems import (
    CausalEnvironment,
    CausalModel,
    Interventions,
    Knowledge,
    choose,
    limits,
    located,
    read_bytes,
)
from benchkit_plugins.causal.bayes_net.draft import Variable
from benchkit_plugins.causal.bayes_net.formats import read_network
from benchkit_plugins.causal.bayes_net.roles import Roles, ancestors_in, causal_model, draw_hidden


class Network(dict[str, Any]):
    """Each variable's states, parents and table, as plain data for stores and workers."""

    @classmethod
    def of(cls, model: Any) -> "Network":
        """From a pgmpy model, or from the plain data of one."""
        if isinstance(model, dict):
            return cls(model)
        if not hasattr(model, "get_cpds"):
            raise InputError("expected a pgmpy DiscreteBayesianNetwork.")

        model.check_model()
        network = cls()
        for cpd in map(model.get_cpds, model.nodes()):
            network[str(cpd.variable)] = {
                "states": [str(state) for state in cpd.state_names[cpd.variable]],
                "parents": [str(parent) for parent in cpd.variables[1:]],
                "table": np.moveaxis(np.asarray(cpd.values, float), 0, -1).tolist(),
            }
        return network

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(lambda model: dict(cls.of(model)))


class _Source:
    """A network from which targets can be drawn."""

    def __init__(self, variables: dict[str, Variable]) -> None:
        self.variables = variables

    @functools.cached_property
    def ancestors(self) -> dict[str, list[str]]:
        return ancestors_in(self.variables)

    @functools.cached_property
    def descendants(self) -> Counter[str]:
        return Counter(each for own in self.ancestors.values() for each in own)

    def draw_target(
        self, sizes: tuple[int, int], kept: list[str], others: int, rng: np.random.Generator
    ) -> str:
        """A variable with an ancestor to set, and with at least so many `others` not below it.

        `kept` are frozen or hidden.
        """
        named = {choose(name, self.variables, "variable") for name in kept}
        fit = [
            name
            for name, own in self.ancestors.items()
            if sizes[0] <= len(own) <= sizes[1] and name not in named and not named.issuperset(own)
            if len(self.variables) - 1 - self.descendants[name] >= others + len(named)
        ]
        if not fit:
            raise InputError(
                f"no variable has from {sizes[0]} to {sizes[1]} ancestors and leaves m to set."
            )
        return fit[rng.integers(len(fit))]


@functools.lru_cache(maxsize=8)
def _model_of(source: _Source, roles: Roles) -> CausalModel:
    return causal_model(source.variables, roles)


@functools.lru_cache(maxsize=32)
def _of_file(file_name: str, content: bytes) -> _Source:
    return _Source(read_network(file_name, content))


@functools.lru_cache(maxsize=8)
def _of_data(network_json: str) -> _Source:
    variables = {}
    for name, node in json.loads(network_json).items():
        table = CausalModel.probabilities(np.array(node["table"], float), name)
        variables[name] = Variable(node["states"], node["parents"], table)
    return _Source(variables)


@trusted
class BayesNet(CausalEnvironment):
    """A Bayesian network read as a causal model. The reward is 1 when `target` is in `state`.

    Give the `path` of a BIF, NET, XMLBIF, XDSL, UAI or XBN file, which may be gzipped, or from
    Python a pgmpy `model`. The target's descendants are dropped. `frozen` variables are seen but
    can't be set, and `hidden` ones are neither seen nor set.

    With target = "random", each run draws a target that has parents, and one of its states.
    `ancestors` is a range for the number of the target's ancestors. If `path` is a list, each run
    draws a network from it. A number as `hidden` hides that many of the target's ancestors, drawn
    first from those with two or more children. One is always left.

    An arm sets exactly `m` variables, or at most m with `interventions = "up-to"`. `knowledge` says
    what is public: nothing, the diagram, or also the distributions of the target's parents.
    Variables are numbered in the order of their names, unless `shuffle` reorders them and their
    states in each run. With tables = "random" only the diagram is kept, and each run draws its
    tables.
    """

    revision = 3
    former_defaults: ClassVar = {2: {"shuffle": False}}

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        path: Path | Annotated[list[Path], MinLen(1)] | None = None,
        model: Network | None = None,
        target: str | int,
        state: str | bool | int | None = None,
        m: Annotated[int, Ge(1)] = 1,
        tables: Literal["given", "random"] = "given",
        frozen: list[str] | None = None,
        hidden: list[str] | Annotated[int, Ge(0)] | None = None,
        ancestors: tuple[Annotated[int, Ge(1)], int] = (1, limits.VARIABLES),
        interventions: Interventions = "exact",
        knowledge: Knowledge = "none",
        shuffle: bool = True,
        **offers: Any,
    ) -> None:
        if (path is None) == (model is None):
            raise InputError("give either `path` or `model`.")

        paths = path if isinstance(path, list) else [path]
        chosen = paths[instance_rng.integers(len(paths)) if len(paths) > 1 else 0]
        content = b"" if chosen is None else read_bytes(chosen)
        named = [] if isinstance(hidden, int) else hidden or []
        with located(chosen.name if chosen else "model"):
            source = _of_file(chosen.name, content) if chosen else _of_data(json.dumps(model))
            rewarded = f"{target} = {state}"
            if state is None and str(target).casefold() == "random":
                rewarded = "a random target"
                others = m + (hidden if isinstance(hidden, int) else 0)
                kept = [*(frozen or ()), *named]
                target = source.draw_target(ancestors, kept, others, instance_rng)
                states = source.variables[target].states
                state = states[instance_rng.integers(len(states))]
            elif state is None:
                raise InputError('give the `state` of the target, or set target="random".')
            if isinstance(hidden, int):
                above = source.ancestors[choose(str(target), source.variables, "target")]
                named = draw_hidden(source.variables, above, hidden, instance_rng)
            roles = Roles(str(target), str(state), tuple(frozen or ()), tuple(named))
            built = _model_of(source, roles)

        super().__init__(
            built if tables == "given" else built.with_random_tables(instance_rng),
            m,
            noise_rng,
            interventions=interventions,
            knowledge=knowledge,
            shuffle=instance_rng if shuffle else None,
            **offers,
        )
        name = (
            f"One of {len(paths)} networks" if paths[1:] else chosen.name if chosen else "A network"
        )
        self.setting_title = self.title(f"{name}, rewarding {rewarded}")
        self.setting_title += ", random tables" * (tables == "random")


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """The environments of this module, by id."""
    return {"bayes-net": BayesNet}
