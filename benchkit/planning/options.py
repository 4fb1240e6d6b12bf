"""What the user changes in a suite, with --policy, --only, --set, --runs and the like."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchkit import limits
from benchkit.contract import RuleTraits
from benchkit.errors import InputError, choose, located
from benchkit.loading import parameters
from benchkit.loading.notation import toml_value
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec, as_list, read_spec
from benchkit.planning.suite import Crossing, Runs, Seed, Suite
from benchkit.planning.variants import expand, size_of
from benchkit.store.records import TRACK_PREFIX, UNNAMED


@dataclass(frozen=True)
class Options:
    """`policies` and `only` may each be one entry or several. `changes` are those of --set."""

    policies: Any = None
    only: Any = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    runs: int | None = None
    seed: int | None = None
    name: str | None = None
    interpret: bool = False


def apply(options: Options, suite: Suite, resolver: Resolver) -> Suite:
    """The suite that is to run. One that is past a limit is refused before it is expanded."""
    original = suite
    suite = _with_scalars(suite, options)
    suite = _with_policies(suite, as_list(options.policies))
    for name, value in options.changes.items():
        suite = _with_parameter(suite, name, value, resolver)

    limits.require(max(_count_cells(suite), size_of(suite.metrics)), limits.CELLS, "cells")
    if only := as_list(options.only):
        suite = _with_only(suite, only, resolver)
    most_runs = max(each.runs or suite.runs for each in suite.crossings)
    limits.require(_count_cells(suite) * most_runs, limits.TOTAL_RUNS, "runs over all cells")

    if not suite.metrics:
        suite = replace(suite, metrics=_default_metrics(suite, resolver))
    is_changed = _budget(original) != _budget(suite) or options.changes or options.interpret
    standard = not is_changed or original.name == UNNAMED
    return replace(suite, standard=standard, interpret=options.interpret)


def _budget(suite: Suite) -> list[tuple[int | None, int | None]]:
    return [(suite.runs, suite.seed), *((each.runs, each.seed) for each in suite.crossings)]


def _count_cells(suite: Suite) -> int:
    settings = sum(
        size_of(crossing.environments) * size_of(crossing.stopping) for crossing in suite.crossings
    )
    return settings * size_of(suite.policies)


def _with_scalars(suite: Suite, options: Options) -> Suite:
    if options.runs is not None:
        with located("runs"):
            crossings = tuple(replace(each, runs=None) for each in suite.crossings)
            suite = replace(suite, runs=parameters.check(Runs, options.runs), crossings=crossings)
    if options.seed is not None:
        with located("seed"):
            suite = _with_seed(suite, parameters.check(Seed, options.seed))
    if options.name is not None:
        if not str(options.name).strip():
            raise InputError("name: it is empty.")
        if str(options.name).startswith(TRACK_PREFIX):
            raise InputError(f"name: those that start with '{TRACK_PREFIX}' are kept for tracks.")
        suite = replace(suite, name=str(options.name))
    return suite


def _with_seed(suite: Suite, seed: int) -> Suite:
    """A setting's own seed moves by as much as the suite's, so that every setting gets new runs."""
    crossings = []
    for crossing in suite.crossings:
        own = None if crossing.seed is None else (crossing.seed + seed - suite.seed) % 2**63
        crossings.append(replace(crossing, seed=own))
    return replace(suite, seed=seed, crossings=tuple(crossings))


def _with_policies(suite: Suite, entries: Sequence[Any]) -> Suite:
    added = [replace(read_spec(entry, "--policy"), added=True) for entry in entries]
    if not suite.policies and not added:
        raise InputError(f"{suite.name} has no [[policies]] entry. Add one, or give --policy.")
    return replace(suite, policies=(*suite.policies, *added))


def _with_parameter(suite: Suite, key: str, value: Any, resolver: Resolver) -> Suite:
    """Sets a parameter in every environment and stopping rule that has it."""

    def class_of(kind: str, spec: Spec) -> type:
        return resolver.find(kind, spec).code.cls

    classes = [class_of("environment", spec) for b in suite.crossings for spec in b.environments]
    classes += [class_of("stopping", spec) for b in suite.crossings for spec in b.stopping]
    known = {name for cls in classes for name in parameters.parameters_of(cls)}
    with located("--set"):
        name = choose(key, known, "environment or stopping parameter")

    def changed(kind: str, specs: tuple[Spec, ...]) -> tuple[Spec, ...]:
        """The very same tuple if none of them has the parameter."""
        new = tuple(_set(spec, class_of(kind, spec), name, value) for spec in specs)
        return specs if all(map(operator.is_, new, specs)) else new

    crossings = []
    for crossing in suite.crossings:
        environments = changed("environment", crossing.environments)
        stopping = changed("stopping", crossing.stopping)
        title = crossing.title
        if title and not (environments is crossing.environments and stopping is crossing.stopping):
            title += f", but {name}={toml_value(value)}"  # it may name the old value
        crossings.append(Crossing(environments, stopping, title, crossing.seed, crossing.runs))
    return replace(suite, crossings=tuple(crossings))


def _set(spec: Spec, cls: type, name: str, value: Any) -> Spec:
    declared = parameters.parameters_of(cls)
    if name not in declared:
        return spec
    with located(f"--set {name}"):
        values, is_sweep = _values_to_set(declared[name].annotation, value)

    def without_it(table: Mapping[str, Any]) -> dict[str, Any]:
        return {key: table[key] for key in table if parameters.declared_name(cls, key) != name}

    given = without_it(spec.given)
    sweep = without_it(spec.sweep)
    was_swept = len(sweep) < len(spec.sweep)
    if is_sweep or was_swept:
        return replace(spec, given=given, sweep=sweep | {name: values})

    label = spec.label and f"{spec.label}, but {name}={toml_value(values[0])}"
    return replace(spec, given=given | {name: values[0]}, sweep=sweep, label=label)


def _values_to_set(annotation: Any, value: Any) -> tuple[list[Any], bool]:
    """The values, and whether they are a sweep: a list that the parameter can't take whole."""
    try:
        return [_from_here(parameters.check(annotation, value))], False
    except InputError:
        if not isinstance(value, list) or not value:
            raise
    return [_from_here(parameters.check(annotation, each)) for each in value], True


def _from_here(value: Any) -> Any:
    """A path on the command line starts at the user's folder, and not at the suite's."""
    return value.expanduser().absolute() if isinstance(value, Path) else value


def _with_only(suite: Suite, only: Sequence[Any], resolver: Resolver) -> Suite:
    """Keeps the policies that have one of these ids, class names or labels, and those added."""
    names_by_spec = [_names_of(spec, resolver) for spec in suite.policies]
    known = set().union(*names_by_spec)
    ids = {resolver.find("policy", spec).id for spec in suite.policies}

    wanted = set()
    for entry in only:
        name = entry.__name__ if isinstance(entry, type) else str(entry)
        with located("--only"):
            wanted.add(name if name in known else choose(name, ids, "policy in this suite"))

    pairs = zip(suite.policies, names_by_spec, strict=True)
    kept = tuple(spec for spec, names in pairs if spec.added or names & wanted)
    return replace(suite, policies=kept)


def _names_of(spec: Spec, resolver: Resolver) -> set[str]:
    found = resolver.find("policy", spec)
    labels = [variant.label for variant in expand("policy", spec, resolver)]
    written = str(spec.target)
    return {found.id, found.address, written, found.code.cls.__name__, *labels}


def _default_metrics(suite: Suite, resolver: Resolver) -> tuple[Spec, ...]:
    ids: list[str] = []
    for crossing in suite.crossings:
        for spec in crossing.stopping:
            traits = RuleTraits.of(resolver.find("stopping", spec).code.cls)
            given = {name.lower() for name in (*spec.given, *spec.sweep)}
            special = [own for name, own in (traits.metrics_with or {}).items() if name in given]
            ids += as_list(special[0] if special else traits.metrics)
    return tuple(read_spec(metric, "metrics") for metric in dict.fromkeys(ids))
