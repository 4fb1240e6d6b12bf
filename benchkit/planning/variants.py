"""Expands a spec into components: one for each point of its sweep."""

import inspect
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchkit.analysis.columns import pairs
from benchkit.contract import OUR_PAPER, PolicyTraits
from benchkit.errors import InputError, located
from benchkit.loading import parameters
from benchkit.loading.component import Component
from benchkit.loading.resolver import Found, Resolver
from benchkit.loading.specs import Spec
from benchkit.planning.labels import default_label, shown

_LOOK_KEYS = {"colour": "colour", "color": "colour", "tex": "tex", "paper": "paper"}


@dataclass(frozen=True)
class Choice:
    """A component at one point of its tuning grid. `text` is how a command line writes it."""

    component: Component
    text: str
    tuned: dict[str, Any]
    address: str  # the text without the parameters
    is_default: bool = False  # known only if its spec tries the default


@dataclass(frozen=True)
class Look:
    """How a policy's entry is shown: its colour, its label as LaTeX, and a paper of its own."""

    colour: str | None = None
    tex: str | None = None
    paper: str | None = None


@dataclass(frozen=True)
class Variant:
    """A spec at one point of its sweep. Only a tuned policy has more than one choice."""

    spec: Spec
    label: str
    swept: dict[str, Any]
    choices: tuple[Choice, ...]
    look: Look = Look()
    suffix: str = ""  # such as " #2", if another of the suite's has the same name

    @property
    def name(self) -> str:
        """Its label with its swept values, which a default label already holds."""
        return " ".join([self.label, *(pairs(self.swept) if self.spec.label else [])])

    @property
    def component(self) -> Component:
        """The first choice's."""
        return self.choices[0].component

    @property
    def text(self) -> str:
        """The first choice's."""
        return self.choices[0].text


def description_of(policy: type) -> str:
    """Its own docstring, and never one that it inherits."""
    return inspect.cleandoc(vars(policy).get("__doc__") or "")


def paper_of(policy: Component) -> str:
    """Its paper. It inherits one only within a module: another author's subclass is other work."""
    cls = policy.cls
    kin = [base for base in cls.__mro__ if base.__module__ == cls.__module__]
    if not any("paper" in vars(base) for base in kin):
        return ""

    traits = PolicyTraits.of(cls)
    for (name, value), paper in (traits.papers or {}).items():
        if policy.parameters.get(name) == value:
            return paper
    return traits.paper or ""


def is_ours(policy: Component) -> bool:
    """Whether it is one of benchkit's own policies, and not a published one."""
    return policy.is_built_in and paper_of(policy) == OUR_PAPER


def size_of(specs: Sequence[Spec]) -> int:
    """How many components these specs expand to, without expanding them."""
    grids = [[*spec.sweep.values(), *spec.tune.values()] for spec in specs]
    return sum(math.prod(map(len, grid)) for grid in grids)


def expand(kind: str, spec: Spec, resolver: Resolver) -> list[Variant]:
    """The spec's variants, with their parameters checked."""
    found = resolver.find(kind, spec)
    cls = found.code.cls
    look = Look()
    with located(spec.place):
        if kind == "policy":
            spec, look = _take_look(spec, cls)
        elif spec.tune:
            raise InputError("only a policy can have `tune`.")
        sweep = parameters.canonical(cls, spec.sweep)
        tune = parameters.canonical(cls, spec.tune)
        _refuse_doubles(cls, spec.given, sweep, tune)

    defaults = {name: parameters.parameters_of(cls)[name].default for name in tune}
    is_required = any(default is parameters.REQUIRED for default in defaults.values())
    tries_default = spec.tries_default and tune and not is_required

    variants = []
    for point in _points(sweep):
        choices = tuple(_choice(found, spec, point, trial, resolver) for trial in _points(tune))
        if tries_default:
            choices = _with_default(choices, _choice(found, spec, point, defaults, resolver))
        values = choices[0].component.parameters

        # An environment's or a rule's swept values go in the setting's name instead.
        named = list(parameters.canonical(cls, spec.given))
        if kind in ("policy", "metric"):
            named += point
        label = spec.label or default_label(found.id, {name: values[name] for name in named})

        swept = {name: shown(values[name]) for name in point}
        variants.append(Variant(spec, label, swept, choices, look))
    return variants


def _take_look(spec: Spec, cls: type) -> tuple[Spec, Look]:
    """Takes the look's keys out of the parameters, unless the class has parameters so named."""
    declared = {name.casefold() for name in parameters.parameters_of(cls)}
    given = {}
    look = {"colour": PolicyTraits.of(cls).colour if "colour" in vars(cls) else None}
    for key, value in spec.given.items():
        if key.casefold() in _LOOK_KEYS and key.casefold() not in declared:
            with located(key):
                look[_LOOK_KEYS[key.casefold()]] = parameters.check(str, value)
        else:
            given[key] = value

    colour = look["colour"]
    if colour is not None and not re.fullmatch("#[0-9A-Fa-f]{6}", str(colour)):
        raise InputError(f'colour is {colour!r}, but it must be written "#RRGGBB".')
    return replace(spec, given=given), Look(**look)


def _refuse_doubles(cls: type, *tables: Mapping[str, Any]) -> None:
    seen: set[str] = set()
    for table in tables:
        names = {parameters.declared_name(cls, key) for key in table}
        if twice := names & seen:
            raise InputError(f"'{min(twice)}' can be given, swept or tuned, but only one of these.")
        seen |= names


def _points(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _choice(
    found: Found, spec: Spec, point: dict[str, Any], trial: dict[str, Any], resolver: Resolver
) -> Choice:
    component, text = resolver.component(found, spec, {**spec.given, **point, **trial})
    tuned = {name: shown(component.parameters[name]) for name in trial}
    return Choice(component, text, tuned, found.address)


def _with_default(choices: tuple[Choice, ...], default: Choice) -> tuple[Choice, ...]:
    """It is marked, and comes last if the grid lacks it."""
    if any(each.tuned == default.tuned for each in choices):
        return tuple(replace(each, is_default=each.tuned == default.tuned) for each in choices)
    tuned = {name: "default" if value is None else value for name, value in default.tuned.items()}
    return *choices, replace(default, tuned=tuned, is_default=True)
