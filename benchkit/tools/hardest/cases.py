"""The settings to search, each with the policy's rival there, from flags, a suite or a track."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from benchkit.api import find_suite, show_track
from benchkit.errors import InputError
from benchkit.loading import parameters
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec, read_spec
from benchkit.planning.suite import Crossing, Source, Suite
from benchkit.planning.variants import Variant, expand
from benchkit.tracks.edition import Edition
from benchkit.tracks.track_file import is_track

# Near a tie a run could take the whole budget, so a rule without a cap of the user's gets one.
_RUNS_AT_THE_CAP = 500
_LOWEST_CAP = 20_000


@dataclass(frozen=True)
class Case:
    """A setting, and what to measure in it."""

    title: str | None
    environment: Variant
    rule: Variant
    metrics: tuple[Spec, ...]
    rival: Spec | None

    def crossing(self) -> Crossing:
        """As a suite has it."""
        return Crossing((self.environment.spec,), (self.rule.spec,), self.title)


def one_value(entry: Any, flag: str) -> Spec:
    """The spec of one component."""
    spec = read_spec(entry, flag)
    if spec.sweep or spec.tune:
        raise InputError(f"{flag}: a search takes one value of each parameter, with no grid.")
    return spec


def cases(source: Source | None, env: Any, stop: Any, resolver: Resolver) -> list[Case]:
    """A track's have its best official entry in each as the rival."""
    if (source is None) == (env is None) or (source is not None and stop is not None):
        raise InputError("give a track or a suite, or else --env and perhaps --stop.")

    rivals: Iterator[Spec] = iter(())
    if source is None:
        suite = Suite.of_flags([env], [stop or "horizon"])
    elif not isinstance(source, dict) and is_track(str(source), resolver.registry):
        edition = Edition.load(str(source), resolver.registry)
        suite = edition.as_suite()
        rivals = _best_entries(edition)
    else:
        suite = find_suite(source, resolver.registry)

    return [
        Case(crossing.title, environment, rule, suite.metrics[:1], next(rivals, None))
        for crossing in suite.crossings
        for environment in _points("environment", crossing.environments, resolver)
        for rule in _points("stopping", crossing.stopping, resolver)
    ]


def _best_entries(edition: Edition) -> Iterator[Spec]:
    table = show_track(edition, None, None).table
    variants = {each.label: each for each in edition.track.official}
    for position in range(len(edition.terms.settings)):
        best = next(cell for cell, rank in table.ranks_in(position).items() if rank)
        yield edition.official_spec(variants[best.entry.name])


def _points(kind: str, specs: tuple[Spec, ...], resolver: Resolver) -> Iterator[Variant]:
    """Each point of the specs' sweeps, as a spec of its own."""
    for spec in specs:
        for variant in expand(kind, spec, resolver):
            swept = parameters.canonical(variant.component.cls, spec.sweep)
            values = {name: variant.component.parameters[name] for name in swept}
            given = {name: getattr(value, "path", value) for name, value in values.items()}
            yield replace(variant, spec=replace(spec, given={**spec.given, **given}, sweep={}))


def bounded(case: Case, budget: int, resolver: Resolver) -> Case:
    """With a cap on its runs where the rule takes one. A capped run has then broken no promise."""
    rule = case.rule
    if "max_rounds" not in rule.component.parameters:
        return case

    cap = {"max_rounds": max(_LOWEST_CAP, budget // _RUNS_AT_THE_CAP)}
    given = cap | parameters.canonical(rule.component.cls, rule.spec.given)
    metrics = tuple(
        replace(each, given={"count_capped": False, **each.given}, label=each.label or "error")
        if str(each.target).casefold() == "error"
        else each
        for each in case.metrics
    )
    (capped,) = expand("stopping", replace(rule.spec, given=given), resolver)
    return replace(case, rule=capped, metrics=metrics)
