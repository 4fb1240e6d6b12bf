"""The planner: it checks every cell of a suite before anything runs, and describes it.

For each setting it builds the environment and the stopping rule of run 0, and then asks of each
policy whether its needs are met and which metrics can measure it. Bad input is refused here, with
its place. A policy that doesn't fit a setting is listed as skipped, with the reason.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from benchkit.analysis.columns import pairs
from benchkit.contract import EnvironmentTraits, PolicyTraits, RuleTraits, is_changing
from benchkit.engine.assembly import Scene, build_environment, build_scene
from benchkit.engine.briefing import Briefing
from benchkit.engine.cell import Cell
from benchkit.engine.generators import seeded_globals
from benchkit.engine.seeds import Seeds
from benchkit.errors import Incompatible, InputError, blame
from benchkit.loading.resolver import Resolver
from benchkit.planning.expansion import Expansion, Pairing
from benchkit.planning.measures import Instances
from benchkit.planning.near_misses import NearMiss, ignored_stop, near_misses
from benchkit.planning.suite import Suite
from benchkit.planning.variants import Variant, is_ours
from benchkit.planning.work import Candidate, Plan, Position, Work
from benchkit.store.records import Entry, Manifest, Measure, Setting


def plan(suite: Suite, resolver: Resolver) -> Plan:
    """The manifest and the work of a suite."""
    expansion = Expansion(suite, resolver)

    settings = []
    work = []
    for index, pairing in enumerate(expansion.pairings):
        planner = _SettingPlanner(suite, expansion, pairing)
        with seeded_globals(planner.seeds):
            setting, candidates = planner.plan()

        settings.append(setting)
        for place, entry in enumerate(setting.entries):
            if candidates[place]:
                work.append(Work(Position(index, place), entry, candidates[place]))

    manifest = Manifest(
        name=suite.name,
        title=suite.title,
        source=suite.source,
        runs=suite.runs,
        seed=suite.seed,
        standard=suite.standard,
        settings=settings,
        plot=dict(suite.plot),
    )
    return Plan(manifest, work, expansion.policies)


class _SettingPlanner:
    """Plans one setting."""

    def __init__(self, suite: Suite, expansion: Expansion, pairing: Pairing) -> None:
        self._interpret = suite.interpret
        self._expansion = expansion
        self._describer = expansion.describer
        self._pairing = pairing

        own_seed = pairing.crossing.seed
        self.seeds = Seeds(suite.seed if own_seed is None else own_seed, run=0)
        world = pairing.environment.component, pairing.rule.component
        self._instances = Instances(*world, self.seeds.seed, suite.runs)
        # Misspelt members of what all entries share. They are said once, with the first to run.
        self._shared_misses: list[NearMiss] = []
        self._said: set[NearMiss] = set()

    def plan(self) -> tuple[Setting, list[list[Candidate]]]:
        """The setting, and each of its entries' candidates. A skipped entry has none."""
        environment = self._environment()
        entries = [self._entry(policy) for policy in self._expansion.policies]
        rule = self._pairing.rule
        try:
            with blame(_place(rule)):
                scene = build_scene(environment, rule.component, self.seeds, original_files=True)
        except Incompatible as reason:
            skipped = [entry.but(skipped=f"{rule.component.id} {reason}") for entry in entries]
            return self._setting(environment, RuleTraits(), skipped), [[] for _ in entries]

        self._shared_misses += near_misses("environment", environment)
        self._shared_misses += near_misses("stopping", scene.stopping)
        fitted = list(map(self._fit, entries, self._expansion.policies, [scene] * len(entries)))
        setting = self._setting(environment, scene.rule_traits, [entry for entry, _ in fitted])
        return setting, [candidates for _, candidates in fitted]

    def _environment(self) -> Any:
        variant = self._pairing.environment
        with blame(_place(variant), refusals_too=True):
            environment = build_environment(variant.component, self.seeds, original_files=True)
            if is_changing(environment):
                return environment
            means = environment.mean(np.zeros(2, np.int64))
            if np.shape(means) != (2,) or not np.isfinite(environment.best_mean):
                raise InputError(
                    "mean(arms) must return an array with a mean for each arm, "
                    "and best_mean be finite."
                )
        return environment

    def _setting(self, environment: Any, rule: RuleTraits, entries: list[Entry]) -> Setting:
        pairing = self._pairing
        traits = EnvironmentTraits.of(environment)
        environment_record = self._describer.component(pairing.environment.component)
        rule_record = self._describer.component(pairing.rule.component)

        rule_columns = self._expansion.rule_columns
        swept = self._expansion.environment_columns.of(pairing.environment.component)
        swept |= rule_columns.of(pairing.rule.component)
        return Setting(
            environment=environment_record.id,
            stopping=rule_record.id,
            name=pairing.name,
            group=pairing.group,
            title=self._title(traits),
            seed=pairing.crossing.seed,
            runs=pairing.crossing.runs,
            horizon=None if rule.horizon is None else int(rule.horizon),
            swept=swept,
            scales=rule_columns.qualified(rule.plot_scales or {}),
            caveat=str(rule.caveat) if rule.caveat else None,
            environment_caveat=traits.caveat or None,
            entries=entries,
        )

    def _title(self, environment: EnvironmentTraits) -> str | None:
        """In words: the suite's own title or label for it, or else the environment's."""
        pairing = self._pairing
        written = pairing.crossing.title or pairing.environment.spec.label
        if written:
            return ", ".join(filter(None, [written, pairing.swept_text]))
        if environment.setting_title:
            return ", ".join([environment.setting_title, *pairs(pairing.rule.swept)])
        return None

    def _entry(self, policy: Variant) -> Entry:
        """What is known of an entry before it meets the setting."""
        return Entry(
            policy=policy.component.id,
            label=policy.label + policy.suffix,
            name=policy.name + policy.suffix,
            colour=policy.look.colour,
            tex=policy.look.tex,
            ours=is_ours(policy.component),
            swept=self._expansion.policy_columns.qualified(policy.swept),
            tried=len(policy.choices) if policy.spec.tune else 0,
        )

    def _fit(self, entry: Entry, policy: Variant, scene: Scene) -> tuple[Entry, list[Candidate]]:
        """The entry with its metrics and candidates, or with the reason why it is skipped."""
        cls = policy.component.cls
        try:
            with blame(_place(policy)):
                briefing = scene.briefing(cls)
        except Incompatible as reason:
            return entry.but(skipped=str(reason)), []

        measured, unmeasured = self._measures(self._expansion.metrics, cls, scene, briefing)
        if measured and _promise_is_unchecked(scene.rule_traits, measured):
            error, reasons_why_not = self._measures([self._expansion.error], cls, scene, briefing)
            measured = [*measured, *error] if error else []
            unmeasured |= reasons_why_not
        if not measured:
            reasons = " ".join(f"{name} {reason}" for name, reason in unmeasured.items())
            return entry.but(skipped=reasons, unmeasured=unmeasured), []

        entry = entry.but(
            measures=[measure for _, measure in measured],
            unmeasured=unmeasured,
            stops_itself=briefing.stops_itself,
            proven=self._proven(policy, scene, briefing),
            cautions=[*_own_cautions(cls, scene, briefing), *self._unsaid_cautions()],
        )
        return entry, self._candidates(policy, [metric for metric, _ in measured], briefing)

    def _measures(
        self, metrics: list[Variant], policy: type, scene: Scene, briefing: Briefing
    ) -> tuple[list[tuple[Variant, Measure]], dict[str, str]]:
        """The metrics that can measure this policy here, and why each of the others can't."""
        measured = []
        unmeasured = {}
        for metric in metrics:
            record = self._describer.component(metric.component)
            try:
                with blame(_place(metric)):
                    built = metric.component.build(
                        scene.setup(policy, briefing), original_files=True
                    )
                    measure = self._instances.measure(
                        metric.label, metric.component, record, policy, built
                    )
            except Incompatible as reason:
                unmeasured[metric.label] = str(reason)
                continue

            measured.append((metric, measure))
            self._shared_misses += near_misses("metric", built)
        return measured, unmeasured

    def _proven(self, policy: Variant, scene: Scene, briefing: Briefing) -> bool | None:
        """Whether whoever ends the runs has a proof. For a policy, its parameters can decide."""
        if not briefing.stops_itself:
            return scene.rule_traits.proven

        with suppress(Exception):  # the runs will report it
            built = [
                each.component.build(briefing.problem, self.seeds.policy())
                for each in policy.choices
            ]
            answers = {PolicyTraits.of(each).proven for each in built}
            return answers.pop() if len(answers) == 1 else False
        return None

    def _candidates(
        self, policy: Variant, metrics: list[Variant], briefing: Briefing
    ) -> list[Candidate]:
        records = [self._describer.component(metric.component) for metric in metrics]
        candidates = []
        for choice in policy.choices:
            cell = Cell(
                environment=self._pairing.environment.component,
                policy=choice.component,
                stopping=self._pairing.rule.component,
                metrics=tuple(metric.component for metric in metrics),
                seed=self.seeds.seed,
                interpret=self._interpret,
            )
            record = self._describer.cell(cell, briefing)
            command = self._run_command(choice.text, metrics)
            tuned = self._expansion.policy_columns.qualified(choice.tuned)
            candidates.append(Candidate(cell, record, records, command, tuned))
        return candidates

    def _run_command(self, policy: str, metrics: list[Variant]) -> tuple[str, ...]:
        words = ["benchkit", "run", "--env", self._pairing.environment.text]
        words += ["--policy", policy, "--stop", self._pairing.rule.text]
        for metric in metrics:
            words += ["--metric", metric.text]
        return (*words, *["--interpret"] * self._interpret)

    def _unsaid_cautions(self) -> list[str]:
        unsaid = [miss for miss in dict.fromkeys(self._shared_misses) if miss not in self._said]
        self._said.update(unsaid)
        return list(map(str, unsaid))


def _promise_is_unchecked(rule: RuleTraits, measured: list[tuple[Variant, Measure]]) -> bool:
    """Whether a delta is promised, and no metric is the error at the rule's own epsilon."""
    return rule.delta is not None and not any(
        metric.component.id == "error"
        and measure.notes.get("epsilon", 0.0) == rule.promise["epsilon"]
        for metric, measure in measured
    )


def _own_cautions(policy: type, scene: Scene, briefing: Briefing) -> list[str]:
    caveats = scene.environment_traits.fact_caveats or {}
    on_facts = [caveats[fact] for fact in briefing.told if fact in caveats]
    return [*map(str, near_misses("policy", policy)), *ignored_stop(policy), *on_facts]


def _place(variant: Variant) -> str:
    described = ", ".join([variant.component.id, *pairs(variant.swept)])
    return f"{variant.spec.place} ({described})"
