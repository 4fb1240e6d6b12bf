"""Building the components of one run. Runs, planning, `check` and the tests all do it here."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchkit.contract import EnvironmentTraits, PolicyTraits, RuleTraits, context_of, is_changing
from benchkit.engine.briefing import Briefing, briefing_for, require_needs
from benchkit.engine.cell import Cell
from benchkit.engine.seeds import Seeds
from benchkit.errors import Incompatible, InputError
from benchkit.loading.component import Component
from benchkit.protocols import Feedback, Problem, Setup
from benchkit.questions import BestArm, Question, all_means


@dataclass
class Progress:
    """Who is at work, and in which round, so that an exception can be charged to them."""

    component: Component | None = None
    round: int | None = None


class Scene(NamedTuple):
    """A run's environment and stopping rule, which are the same for every policy."""

    environment: Any
    environment_traits: EnvironmentTraits
    problem: Problem
    stopping: Any
    rule_traits: RuleTraits

    def briefing(self, policy: type) -> Briefing:
        """What this policy is told here. Raises Incompatible if its needs aren't met."""
        return briefing_for(
            PolicyTraits.of(policy),
            self.problem,
            self.environment.feedback,
            self.environment_traits,
            self.rule_traits,
            context_of(self.environment),
        )

    def setup(self, policy: type, briefing: Briefing) -> Setup:
        """What this policy's metrics are built from."""
        return Setup(
            self.environment,
            self.stopping,
            policy,
            briefing.stops_itself,
            self.problem.tie_seed,
            **self.rule_traits.promise,
            question=self.rule_traits.question,
        )


class Assembly(NamedTuple):
    """All the components of one run, before its first round."""

    scene: Scene
    briefing: Briefing
    policy: Any
    metrics: list[Any]
    policy_seconds: float  # the CPU time of the policy's __init__

    @property
    def parts(self) -> dict[str, Any]:
        """The components that take part in a round, by kind."""
        return {
            "environment": self.scene.environment,
            "policy": self.policy,
            "stopping": self.scene.stopping,
        }


def build_environment(component: Component, seeds: Seeds, *, original_files: bool = False) -> Any:
    """The run's instance. With `original_files`, errors name the user's files and not copies."""
    environment = component.build(seeds.instance(), seeds.noise(), original_files=original_files)
    for name, cls in (("problem", Problem), ("feedback", Feedback)):
        if not isinstance(getattr(environment, name, None), cls):
            raise InputError(f"__init__ must set self.{name} to a benchkit.{cls.__name__}.")

    if hasattr(environment.feedback, "reward"):
        environment.feedback.reward = float(environment.feedback.reward)
    if is_changing(environment):
        environment.gap = 0.0
    return environment


def build_scene(
    environment: Any, rule: Component, seeds: Seeds, *, original_files: bool = False
) -> Scene:
    """Adds the stopping rule. Raises Incompatible if it can't work on this environment."""
    traits = EnvironmentTraits.of(environment)
    problem = environment.problem.with_facts(
        tie_seed=seeds.small.ties, feedback_fields=tuple(vars(environment.feedback))
    )
    require_needs(RuleTraits.of(rule.cls), problem, environment.feedback, traits)
    stopping = rule.build(problem, original_files=original_files)
    rule_traits = RuleTraits.of(stopping)
    if rule_traits.vet:
        rule_traits.vet(environment)
    if rule_traits.separates and not (traits.changing or rule_traits.cannot_stop):
        _refuse_ties(rule_traits.question or BestArm(rule_traits.epsilon), environment)
    return Scene(environment, traits, problem, stopping, rule_traits)


def _refuse_ties(question: Question, environment: Any) -> None:
    if question.epsilon == 0 and (tie := question.tie(all_means(environment))):
        raise Incompatible(
            f"can't stop, as {tie}. Use a rule with a positive epsilon, such as "
            "evidence[epsilon=0.05], which accepts an answer that is so close."
        )


def assemble(cell: Cell, run: int, progress: Progress | None = None) -> Assembly:
    """Fresh components for one run of a cell. `progress` is kept up to date."""
    progress = progress or Progress()
    seeds = cell.seeds(run)

    progress.component = cell.environment
    environment = build_environment(cell.environment, seeds)

    progress.component = cell.stopping
    scene = build_scene(environment, cell.stopping, seeds)

    progress.component = cell.policy
    briefing = scene.briefing(cell.policy.cls)

    setup = scene.setup(cell.policy.cls, briefing)
    metrics = []
    for component in cell.metrics:
        progress.component = component
        metrics.append(component.build(setup))

    progress.component = cell.policy
    started = time.thread_time()
    policy = cell.policy.build(briefing.problem, seeds.policy())
    return Assembly(scene, briefing, policy, metrics, time.thread_time() - started)
