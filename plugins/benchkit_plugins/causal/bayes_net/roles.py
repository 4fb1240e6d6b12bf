"""From a network and the roles of its variables to a causal model with a reward."""

import graphlib
from collections import Counter
from dataclasses import dataclass

import numpy as np

from benchkit import InputError
from benchkit.problems import CausalModel, Floats, choose
from benchkit_plugins.causal.bayes_net.draft import Variable


@dataclass(frozen=True)
class Roles:
    """The names as the user gave them."""

    target: str
    state: str
    frozen: tuple[str, ...]
    hidden: tuple[str, ...]


def causal_model(network: dict[str, Variable], roles: Roles) -> CausalModel:
    """The model of all but the target and its descendants, whose reward is the target's state."""
    target = choose(roles.target, network, "target")
    states = network[target].states
    rewarded = states.index(choose(roles.state, states, f"state of {target}"))

    frozen = {choose(name, network, "frozen variable") for name in roles.frozen}
    hidden = {choose(name, network, "hidden variable") for name in roles.hidden}
    if target in hidden:
        raise InputError(f"{target} is the target, so it can't be hidden.")

    # Sorted, so that neither the arms' numbers nor the noise depend on the order of the file.
    names = sorted(network.keys() - _with_descendants(network, target))
    if not names:
        raise InputError(f"every variable descends from {target}, so there is nothing to set.")
    if (frozen | hidden).issuperset(names):
        raise InputError("every variable is frozen or hidden, so there is nothing to set.")
    number = {name: position for position, name in enumerate(names)}

    def parents_of(name: str) -> list[int]:
        return sorted(number[parent] for parent in network[name].parents)

    return CausalModel(
        [parents_of(name) for name in names],
        [_in_order_of_names(network[name]) for name in names],
        parents_of(target),
        _in_order_of_names(network[target])[..., rewarded],
        frozen=[number[name] for name in names if name in frozen and name not in hidden],
        hidden=[number[name] for name in names if name in hidden],
        names=names,
        states=[network[name].states for name in names],
    )


def ancestors_in(network: dict[str, Variable]) -> dict[str, list[str]]:
    """Each variable's ancestors. Both are in the order of their names."""
    families = {name: variable.parents for name, variable in network.items()}
    found: dict[str, set[str]] = {}
    for name in graphlib.TopologicalSorter(families).static_order():
        found[name] = set(families[name]).union(*(found[each] for each in families[name]))
    return {name: sorted(found[name]) for name in sorted(found)}


def draw_hidden(
    network: dict[str, Variable], ancestors: list[str], count: int, rng: np.random.Generator
) -> list[str]:
    """Some of the target's ancestors, but never all. Common causes come first."""
    children = Counter(parent for each in network.values() for parent in each.parents)
    shuffled = [ancestors[position] for position in rng.permutation(len(ancestors))]
    shuffled.sort(key=lambda name: children[name] < 2)
    return sorted(shuffled[: min(count, len(ancestors) - 1)])


def _with_descendants(network: dict[str, Variable], origin: str) -> set[str]:
    children: dict[str, list[str]] = {name: [] for name in network}
    for name, variable in network.items():
        for parent in variable.parents:
            children[parent].append(name)

    reached = {origin}
    pending = [origin]
    while pending:
        new = set(children[pending.pop()]) - reached
        reached |= new
        pending += new
    return reached


def _in_order_of_names(variable: Variable) -> Floats:
    """Its table, with the parents' axes sorted by name."""
    count = len(variable.parents)
    axes = sorted(range(count), key=variable.parents.__getitem__)
    return np.ascontiguousarray(variable.table.transpose([*axes, count]))
