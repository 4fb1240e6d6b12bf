"""The optional members of each kind of component, each declared once.

`PolicyTraits.of(policy)` reads them from a class or an instance into a frozen record, with the
defaults below for those that it lacks. Generic code reads these records and never probes a
component. The required members are in `benchkit.protocols`.
"""

import dataclasses
import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from benchkit.errors import InputError
from benchkit.protocols import Floats, Ints, Problem, Trace
from benchkit.questions import Question

DEFAULT_MAX_ROUNDS = 10**7
OUR_PAPER = "None: it is ours, written for benchkit."  # the `paper` of our own policies

Edge = tuple[int, int, float]


class _Nothing(dict[str, Any]):
    """An empty mapping that a dataclass accepts as a default."""

    __hash__ = object.__hash__  # type: ignore[assignment]


_NOTHING = _Nothing()


def _typed(kind: Any, default: Any = None) -> Any:
    """A member that counts only if it has this type, so that a class can use the name otherwise."""
    return field(default=default, metadata={"type": kind})


@functools.cache
def _member_types(traits: Any) -> dict[str, Any]:
    members = dataclasses.fields(traits)
    return {member.name: member.metadata.get("type", object) for member in members}


@functools.lru_cache(maxsize=1024)
def _members_to_read(traits: Any, cls: Any, own: tuple[str, ...]) -> list[tuple[str, Any]]:
    """Those that the class has, or that are among an instance's `own` attributes.

    A property with a method's name is the class's own affair, and may be costly to evaluate.
    """
    present = {*dir(cls), *own}
    computed = (property, functools.cached_property)
    return [
        (name, kind)
        for name, kind in _member_types(traits).items()
        if name in present or hasattr(cls, "__getattr__")
        if kind is not Callable or not isinstance(inspect.getattr_static(cls, name, None), computed)
    ]


@dataclass(frozen=True)
class Traits:
    """What any component may declare."""

    revision: int = 1
    """Raise it when the component's numbers change. Results are compared within a revision."""

    paper: str | None = _typed(str)
    """Where it was published, for the leaderboard."""

    former_defaults: Mapping[int, Mapping[str, Any]] | None = _typed(Mapping)
    """For each earlier revision whose numbers it can still give: the parameters whose defaults
    have changed since, with the values that give those numbers."""

    @classmethod
    def of(cls, component: object) -> Self:
        """The members that a class or an instance has."""
        owner = component if isinstance(component, type) else type(component)
        own = tuple(getattr(component, "__dict__", ()))

        # Every run reads several of these, so the defaults are left on the class.
        traits = object.__new__(cls)
        found = vars(traits)
        for name, kind in _members_to_read(cast(Any, cls), cast(Any, owner), own):
            value = getattr(component, name, None)
            if value is not None and (
                callable(value) if kind is Callable else isinstance(value, kind)
            ):
                found[name] = value
        traits.__post_init__()
        return traits

    def __post_init__(self) -> None:
        """Where a kind of traits puts its members in their usual form."""

    @classmethod
    def members(cls) -> list[str]:
        """The names of the optional members."""
        return list(_member_types(cast(Any, cls)))

    @classmethod
    def methods(cls) -> list[str]:
        """The names of those that are methods."""
        return [name for name, kind in _member_types(cast(Any, cls)).items() if kind is Callable]


@dataclass(frozen=True)
class EnvironmentTraits(Traits):
    """What an environment may declare."""

    kind: str | None = None
    """The kind of problem. `benchkit check` tries a class on one environment of each kind."""

    setting_title: str | None = _typed(str)
    """Its parameters in words, such as "8 variables, 1 parent, 3 set"."""

    caveat: str | None = _typed(str)
    """A warning for tables to print."""

    privileged: Mapping[str, Any] = _NOTHING
    """Facts by name, added to the problem of a policy that names them in `needs`."""

    hints: Sequence[str] = ()
    """The privileged facts that a ranked policy may be told. Any other makes it a yardstick."""

    fact_caveats: Mapping[str, str] | None = _typed(Mapping)
    """A privileged fact's name, and a warning to print with each entry that is told it."""

    extra_arms: Mapping[str, int] = _NOTHING
    """A need's name, and the larger number of arms open to a policy that declares it."""

    lacks: Mapping[str, str] = _NOTHING
    """A need's name, and the reason why this instance can't meet it."""

    changing: bool = _typed(bool, False)
    """Whether its means move. Each `step` then sets `gap`: the round's best mean less the pulled
    arm's."""

    hindsight_gap: Callable[[], float] | None = _typed(Callable)
    """If it is changing: what `gap` would add up to so far for the best fixed arm. Regret is then
    measured against that arm."""

    fill_context: Callable[[int], None] | None = _typed(Callable)
    """Called before the policy chooses in round t, to fill the NumPy array `context` in place. A
    policy that needs "context" reads it as `problem.context`."""

    examples: Sequence[Mapping[str, Any]] = ({},)
    """Dicts of parameters, on which `benchkit check` tries it and other components."""

    revealed_rewards: Callable[[int], Iterable[tuple[int, float]]] | None = _typed(Callable)
    """Given the arm just pulled, the (arm, reward) pairs in the feedback, for `check` to compare
    with the means. The default is that arm and `feedback.reward`."""

    describe: Callable[[int, float], Mapping[str, Any]] | None = _typed(Callable)
    """Given a horizon and a delta, facts by name for `inspect`."""

    swept_facts: Mapping[str, str] | None = _typed(Mapping)
    """The one or two facts that `inspect --sweep` draws, each with its axis label."""

    arm_name: Callable[[int], str] = _typed(Callable, str)
    """An arm in words."""

    graph: Callable[[], tuple[list[str], list[Edge]]] | None = _typed(Callable)
    """The vertices' names, and the (from, to, weight) edges that `inspect` draws."""

    bidirected_edges: Callable[[], list[tuple[int, int]]] | None = _typed(Callable)
    """The pairs of those vertices that are joined by a dashed arc with two heads."""


def is_changing(environment: object) -> bool:
    """Whether it declares that its means move."""
    return getattr(environment, "changing", False) is True


def context_of(environment: object) -> np.ndarray | None:
    """Its `context`, which counts only if it is an array that `fill_context` fills."""
    if not callable(getattr(environment, "fill_context", None)):
        return None
    context = getattr(environment, "context", None)
    if context is not None and not isinstance(context, np.ndarray):
        raise InputError("__init__ must set self.context to a NumPy array, for fill_context.")
    return context


@dataclass(frozen=True)
class LearnerTraits(Traits):
    """What a policy or a stopping rule may declare."""

    needs: Sequence[str] = ("reward",)
    """The feedback fields, facts and extra arms that it uses. Where one is missing, it is skipped.
    A bare name is looked for everywhere; "feedback.values" or "problem.k" says where."""

    problem_class: type = _typed(type, Problem)
    """The subclass of Problem whose methods it uses. On any other problem it is skipped."""

    recommend: Callable[[], Any] | None = _typed(Callable)
    """Its answer: the best arm, or a list of arms if the question asks for that. Metrics call it
    after the run."""

    proven: bool | None = _typed(bool)
    """If it ends runs with a promised error rate: whether that promise has a proof."""

    def __post_init__(self) -> None:
        if type(self.needs) is not tuple:
            needs = (self.needs,) if isinstance(self.needs, str) else tuple(self.needs)
            object.__setattr__(self, "needs", needs)

    @property
    def need_names(self) -> list[str]:
        """The needs without their places."""
        return [split_need(need)[1] for need in self.needs]


@functools.lru_cache(maxsize=1024)
def split_need(need: str) -> tuple[str | None, str]:
    """A need's place, which is "feedback", "problem" or None for any, and its name."""
    if need == "reward":
        return "feedback", need

    place, _, name = need.partition(".")
    return (place, name) if name and place in ("feedback", "problem") else (None, need)


@dataclass(frozen=True)
class PolicyTraits(LearnerTraits):
    """What a policy may declare. It is told the rule's `delta` and `epsilon` if it needs them."""

    should_stop: Callable[[int], bool] | None = _typed(Callable)
    """Whether round t was the last. If the policy also needs "delta", it ends the run in place of
    the suite's rule, and its `recommend()` is the answer."""

    questions: Sequence[str] | None = _typed(tuple)
    """The names of the questions that it is made for. By default, those whose facts it needs; or
    else "best-arm" if it has `recommend`, and any question if it has not."""

    parents: Callable[[], Iterable[int]] | None = _typed(Callable)
    """Its guess at the reward's parents."""

    causal_graph: Callable[[], Any] | None = _typed(Callable)
    """Its estimate of the causal graph, for the metric `graph-error`: a matrix that is true at
    [parent, child], with a row and a column for each variable and the reward's last."""

    warnings: Callable[[], Mapping[str, int]] | None = _typed(Callable)
    """Counts of troubles by name, which tables report."""

    papers: Mapping[tuple[str, Any], str] | None = _typed(Mapping)
    """For a parameter's name and a value of it, the paper to credit in place of `paper`."""

    colour: str | None = None
    """As "#RRGGBB", for plots. A subclass doesn't inherit it."""


@dataclass(frozen=True)
class RuleTraits(LearnerTraits):
    """What a stopping rule may declare. It is told only public facts."""

    horizon: int | None = None
    """The number of rounds, if it is fixed. Policies then have `problem.horizon`."""

    max_rounds: int | None = None
    """Where a run is cut off and counted as capped. The default is `horizon`, or else 10**7."""

    delta: float | None = _typed(numbers.Real)
    """The error rate that it promises."""

    epsilon: float = _typed(numbers.Real, 0.0)
    """How far below the best mean the arm that it names may be. It counts only if `__init__` has
    a parameter of this name, since the slack is for the rule's user to choose."""

    question: Question | None = _typed(Question)
    """What a run must answer. By default, an arm within `epsilon` of the best."""

    separates: bool = _typed(bool, False)
    """Whether it goes on until the answer is clear. It is then refused where means tie, unless the
    question has a slack."""

    vet: Callable[[Any], None] | None = _typed(Callable)
    """Given the environment before a run, it raises `Incompatible` if the instance breaks an
    assumption of the rule. It must keep nothing that it sees there."""

    cannot_stop: str | None = _typed(str)
    """Why it can't end runs on this problem. Only policies that stop by themselves then run."""

    policy_facts: Mapping[str, Any] | None = _typed(Mapping)
    """More facts for policies, by name, such as a `budget`."""

    allows_pull: Callable[[int, int], bool] | None = _typed(Callable)
    """Given round t and the arm that the policy chose, whether it may be pulled. If not, the run
    ends before that round."""

    caveat: str | None = None
    """A warning for tables to print."""

    metrics: Sequence[str] = ("regret",)
    """The ids of the metrics to use when a suite gives none."""

    metrics_with: Mapping[str, Sequence[str]] | None = _typed(Mapping)
    """For a parameter's name, the metrics to use in their place when it is given."""

    plot_scales: Mapping[str, str] | None = _typed(Mapping)
    """For a swept parameter, its axis: "log", or "log-inverse" for ln(1/x)."""

    @classmethod
    def of(cls, component: object) -> Self:
        """The members that a rule's class or instance has."""
        traits = super().of(component)
        own = component if isinstance(component, type) else type(component)
        if traits.epsilon and not any(map(_takes_epsilon, own.__mro__)):
            return dataclasses.replace(traits, epsilon=0.0)
        return traits

    @property
    def promise(self) -> dict[str, float]:
        """Its delta and epsilon by name. A rule with no delta promises nothing."""
        if self.delta is None:
            return {}
        slack = self.question.epsilon if self.question else self.epsilon
        return {"delta": float(self.delta), "epsilon": float(slack)}

    @property
    def facts(self) -> dict[str, Any]:
        """What it tells every policy."""
        facts = {} if self.horizon is None else {"horizon": int(self.horizon)}
        slack = self.facts_on_request.get("epsilon")
        return {
            **facts,
            **({"epsilon": slack} if slack else {}),
            **(self.question.facts if self.question else {}),
            **(self.policy_facts or {}),
        }

    @property
    def facts_on_request(self) -> dict[str, float]:
        """What it tells a policy that names them in its needs."""
        return self.promise | ({"epsilon": float(self.question.epsilon)} if self.question else {})

    @property
    def last_round(self) -> int:
        """The round after which a run ends, whatever the rule says."""
        if self.max_rounds is not None:
            return int(self.max_rounds)
        return int(self.horizon or DEFAULT_MAX_ROUNDS)


@functools.lru_cache(maxsize=1024)
def _takes_epsilon(cls: type) -> bool:
    own = vars(cls).get("__init__")
    return inspect.isfunction(own) and "epsilon" in inspect.signature(own).parameters


@dataclass(frozen=True)
class MetricTraits(Traits):
    """What a metric may declare."""

    update: Callable[[Trace], None] | None = _typed(Callable)
    """Called with each chunk of the run, in order."""

    checkpoints: Iterable[int] = _typed(Iterable, ())
    """The rounds after which `observe` is called."""

    observe: Callable[[int, Any], None] | None = _typed(Callable)
    """Written `observe(self, t, policy)`. It is given one of those rounds and the policy as it is
    then, such as to ask for `recommend()`. By then `update` has had the rounds up to that one.
    With other arguments it is the class's own helper."""

    curve: Callable[[], tuple[Ints, Floats] | None] | None = _typed(Callable)
    """Called after `value`. It returns an array of rounds and an array of values, or None."""

    curve_axis: str = _typed(str, "round")
    """What the first of those arrays counts, such as "cost"."""

    higher_is_better: bool = False
    """Whether the ranking puts the highest mean first."""

    binary: bool = False
    """Whether its values are 0 or 1, which gives them an exact interval and an exact test."""

    cumulative: bool = False
    """Whether a capped run gives only a lower bound."""

    notes: Mapping[str, float] = _NOTHING
    """Numbers by name, printed beside the table if they are the same from run to run."""

    limit: float | None = None
    """A mean significantly above it is flagged."""

    bound: float | None = None
    """A lower bound on the mean, drawn in plots."""

    value_range: tuple[float, float] | None = _typed(tuple)
    """The least and the greatest value that a run can have, within which intervals are kept."""

    def __post_init__(self) -> None:
        if self.observe and list(inspect.signature(self.observe).parameters)[1:] != ["policy"]:
            object.__setattr__(self, "observe", None)


@dataclass(frozen=True)
class Kind:
    """A kind of component: the arguments of `__init__`, and its required and optional members."""

    noun: str
    arguments: tuple[str, ...]
    methods: tuple[str, ...]
    traits: type[Traits]


KINDS = {
    "environment": Kind(
        "environment", ("instance_rng", "noise_rng"), ("step", "mean"), EnvironmentTraits
    ),
    "policy": Kind("policy", ("problem", "rng"), ("select", "update"), PolicyTraits),
    "stopping": Kind("stopping rule", ("problem",), ("should_stop",), RuleTraits),
    "metric": Kind("metric", ("setup",), ("value",), MetricTraits),
}
