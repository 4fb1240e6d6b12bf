"""A suite's specs, expanded into its distinct settings, policies and metrics, each named."""

import functools
import itertools
from dataclasses import dataclass, replace
from typing import Any

from benchkit.analysis.columns import pairs
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec, read_spec
from benchkit.planning.labels import Columns, numbering
from benchkit.planning.recording import Describer
from benchkit.planning.suite import Crossing, Suite
from benchkit.planning.variants import Variant, expand


@dataclass(frozen=True)
class Pairing:
    """One setting, before anything is built: an environment under a stopping rule."""

    environment: Variant
    rule: Variant
    crossing: Crossing
    name: str = ""

    @property
    def group(self) -> str:
        """Its name without the swept values."""
        return f"{self.environment.label}, {self.rule.label}"

    @property
    def swept_text(self) -> str:
        """The swept values, as name=value pairs."""
        return ", ".join([*pairs(self.environment.swept), *pairs(self.rule.swept)])


class Expansion:
    """Every setting meets every policy. Entries that are written twice count once."""

    def __init__(self, suite: Suite, resolver: Resolver) -> None:
        self._resolver = resolver
        self._variants: dict[int, list[Variant]] = {}
        self.describer = Describer()
        self.pairings = self._pairings(suite)
        self.policies = self._policies(suite)
        self.metrics = self._metrics(suite)

        self.environment_columns = _columns("environment", [p.environment for p in self.pairings])
        taken = self.environment_columns.taken_afterwards
        self.rule_columns = _columns("stopping", [p.rule for p in self.pairings], taken=taken)
        self.policy_columns = Columns("policy", taken=self.rule_columns.taken_afterwards)

    @functools.cached_property
    def error(self) -> Variant:
        """The metric that checks a rule's promise, under a label that no other metric has."""
        (error,) = expand("metric", read_spec("error", "the promised error"), self._resolver)
        labels = [metric.label for metric in (*self.metrics, error)]
        return replace(error, label="promised error") if labels.count(error.label) > 1 else error

    def _expand(self, kind: str, specs: tuple[Spec, ...]) -> list[Variant]:
        for spec in specs:
            if id(spec) not in self._variants:  # crossings can share a stopping rule
                self._variants[id(spec)] = expand(kind, spec, self._resolver)
        return [variant for spec in specs for variant in self._variants[id(spec)]]

    def _key(self, variant: Variant) -> str:
        return self.describer.component(variant.component).key

    def _pairings(self, suite: Suite) -> list[Pairing]:
        distinct: dict[tuple[Any, ...], Pairing] = {}
        for crossing in suite.crossings:
            environments = self._expand("environment", crossing.environments)
            rules = self._expand("stopping", crossing.stopping)
            seed = suite.seed if crossing.seed is None else crossing.seed
            for environment, rule in itertools.product(environments, rules):
                pairing = Pairing(environment, rule, crossing)
                identity = (self._key(environment), self._key(rule), pairing.group, seed)
                distinct.setdefault(identity, pairing)

        pairings = list(distinct.values())
        names = [f"{p.group}: {p.swept_text}" if p.swept_text else p.group for p in pairings]
        return [
            replace(pairing, name=name + suffix)
            for pairing, name, suffix in zip(pairings, names, numbering(names), strict=True)
        ]

    def _policies(self, suite: Suite) -> list[Variant]:
        distinct = {}
        for variant in self._expand("policy", suite.policies):
            keys = [self.describer.component(choice.component).key for choice in variant.choices]
            distinct[variant.label, *sorted(keys)] = variant

        suffixes = numbering(policy.name for policy in distinct.values())
        return [replace(policy, suffix=suffixes.pop(0)) for policy in distinct.values()]

    def _metrics(self, suite: Suite) -> list[Variant]:
        distinct = {self._key(metric): metric for metric in self._expand("metric", suite.metrics)}
        metrics = list(distinct.values())
        suffixes = numbering(metric.label for metric in metrics)
        return [
            replace(metric, label=metric.label + suffix)
            for metric, suffix in zip(metrics, suffixes, strict=True)
        ]


def _columns(kind: str, variants: list[Variant], **options: Any) -> Columns:
    components = [variant.component for variant in variants]
    swept = [name for variant in variants for name in variant.swept]
    return Columns(kind, components, swept, **options)
