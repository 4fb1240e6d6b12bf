"""Whether a problem meets a component's needs, and what a policy is told."""

import difflib
from collections.abc import Collection
from typing import Any, NamedTuple

from benchkit.contract import (
    EnvironmentTraits,
    LearnerTraits,
    PolicyTraits,
    RuleTraits,
    split_need,
)
from benchkit.errors import Incompatible
from benchkit.protocols import Feedback, Problem
from benchkit.questions import BEST_ARM, Question

_RULE_LACKS = {
    "horizon": "the stopping rule has no fixed horizon",
    "delta": "the stopping rule promises no error rate",
    "epsilon": "the stopping rule promises no error rate",
    "budget": "the stopping rule has no budget",
    "top": "the stopping rule doesn't ask for the best m arms",
    "above": "the stopping rule doesn't ask for the arms above a threshold",
}


class Briefing(NamedTuple):
    """What a policy gets: its problem, and how many arms it may pull.

    `told` names the privileged facts in that problem. A `yardstick` is told too much to be ranked.
    """

    problem: Problem
    n_arms: int
    told: list[str]
    yardstick: bool
    stops_itself: bool


def require_needs(
    learner: LearnerTraits,
    problem: Problem,
    feedback: Feedback,
    environment: EnvironmentTraits,
    extra_arms: Collection[str] = (),
) -> None:
    """Raises Incompatible, with the reason, if the problem lacks anything that is needed."""
    for need in learner.needs:
        place, name = split_need(need)
        in_problem = name in vars(problem) and place != "feedback"
        in_feedback = name in vars(feedback) and place != "problem"
        if not (in_problem or in_feedback or need in extra_arms):
            reasons = {**_RULE_LACKS, **environment.lacks}
            if name in reasons:
                raise Incompatible(f"needs '{name}', and {reasons[name]}.")

            offered = {*vars(problem), *vars(feedback), *environment.privileged} - {name}
            hint = "".join(f" Did you mean '{each}'?" for each in _spelt_like(name, offered))
            raise Incompatible(f"needs '{name}', and this environment does not offer it.{hint}")

    if not isinstance(problem, learner.problem_class):
        wanted = learner.problem_class.__name__
        raise Incompatible(f"needs a {wanted}, and this environment's problem is not one.")


def _spelt_like(name: str, offered: Collection[str]) -> list[str]:
    """The name that is within a typing slip of this one, if there is one."""
    return difflib.get_close_matches(name, sorted(offered), n=1, cutoff=0.85)


def briefing_for(
    policy: PolicyTraits,
    problem: Problem,
    feedback: Feedback,
    environment: EnvironmentTraits,
    rule: RuleTraits,
    context: Any = None,
) -> Briefing:
    """Adds to the public problem what the policy asks for. Raises Incompatible if that can't be."""
    needs = policy.need_names
    public = {*vars(problem), *rule.facts}
    told = [need for need in needs if need in environment.privileged and need not in public]
    privileged = {need: environment.privileged[need] for need in told}

    on_request = rule.facts_on_request | ({} if context is None else {"context": context})
    offered = rule.facts | {need: on_request[need] for need in needs if need in on_request}
    # A fact of the environment's own keeps its name.
    facts = {n: fact for n, fact in offered.items() if n not in vars(problem) or n == "horizon"}

    own_problem = problem.with_facts(**facts | privileged)
    require_needs(policy, own_problem, feedback, environment, environment.extra_arms)
    _require_question(policy, rule.question)

    stops_itself = "delta" in facts and "delta" in needs and policy.should_stop is not None
    if rule.cannot_stop and not stops_itself:
        raise Incompatible(f"doesn't stop by itself, and the stopping rule {rule.cannot_stop}.")

    larger = [environment.extra_arms[need] for need in needs if need in environment.extra_arms]
    return Briefing(
        problem=own_problem,
        n_arms=max([problem.n_arms, *larger]),
        told=told,
        yardstick=any(need not in environment.hints for need in told),
        stops_itself=stops_itself,
    )


def _require_question(policy: PolicyTraits, question: Question | None) -> None:
    asked = question.name if question else BEST_ARM
    made_for = policy.questions
    if made_for is None:
        needs_its_facts = question and not question.facts.keys().isdisjoint(policy.need_names)
        made_for = (asked,) if needs_its_facts or policy.recommend is None else (BEST_ARM,)
    if asked not in made_for:
        raise Incompatible(
            f"is made for the question {' or '.join(made_for)}, and the stopping rule asks "
            f"{asked}. A policy lists those that it answers in `questions`."
        )
