"""The instances that a search may choose from: an environment's own draws, and ranges."""

import math
import typing
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchkit import limits
from benchkit.engine.assembly import build_environment, build_scene
from benchkit.engine.generators import seeded_globals
from benchkit.engine.seeds import Seeds
from benchkit.errors import InputError, blame, located
from benchkit.loading import parameters
from benchkit.loading.parameters import INSTANCE_SEED
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import as_list
from benchkit.planning.variants import Variant, expand
from benchkit.protocols import Floats

MOST_NUMBERS = 200
_TRIES = 200
_DIGITS = 3  # of a range's width, so that what is found is short to write

Ranges = dict[str, tuple[float, float]]


def read_ranges(vary: Any) -> Ranges:
    """From texts such as "p=0.1:0.9", or a dict such as {"p": (0.1, 0.9)}."""
    texts = [] if isinstance(vary, Mapping) else as_list(vary)
    pairs = [str(text).partition("=")[::2] for text in texts] or dict(vary or {}).items()

    ranges: Ranges = {}
    for name, ends in pairs:
        name = str(name).strip()
        with located(f"--vary {name}"):
            try:
                low, high = map(float, ends.split(":") if isinstance(ends, str) else ends)
            except (TypeError, ValueError):
                raise InputError("write NAME=LOW:HIGH, as in means=0.05:0.95.") from None
            if not (low < high and math.isfinite(high - low)):
                raise InputError(f"{low:g}:{high:g} must be two finite numbers, the lower first.")
            if name in ranges:
                raise InputError("it is given twice.")
        ranges[name] = low, high
    return ranges


class _Axis(NamedTuple):
    """A parameter that varies: one number, or with a `shape` each item of a list."""

    name: str
    low: float
    high: float
    shape: tuple[int, ...]
    whole: bool

    def value_at(self, shares: Floats) -> Any:
        """Each share, from 0 to 1, says how far along the range an item is."""
        if self.whole:
            values = np.floor(self.low + shares * (self.high + 1 - self.low))
            return np.minimum(values, self.high).astype(int).reshape(self.shape).tolist()
        decimals = _DIGITS - math.floor(math.log10(self.high - self.low))
        values = np.round(self.low + shares * (self.high - self.low), decimals)
        return values.clip(self.low, self.high).reshape(self.shape).tolist()


class Space:
    """A point has `size` numbers from 0 to 1. With `draws`, a seed also chooses the instance."""

    def __init__(
        self, environment: Variant, rule: Variant, ranges: Ranges, resolver: Resolver
    ) -> None:
        self._rule = rule.component
        self._environment = environment
        self._resolver = resolver
        cls = environment.component.cls
        self._given = parameters.canonical(cls, environment.spec.given)

        with located("--vary"):
            named = parameters.canonical(cls, ranges)
        self._axes = [self._axis(name, *ends) for name, ends in named.items()]
        self.size = sum(math.prod(axis.shape) for axis in self._axes)
        limits.require(self.size, MOST_NUMBERS, "numbers to vary")
        self.draws = parameters.holds_instances(cls) and self._draws()

    def _axis(self, name: str, low: float, high: float) -> _Axis:
        component = self._environment.component
        value = component.parameters.get(name)
        declared = parameters.parameters_of(component.cls).get(name)
        kinds = set(_types_in(declared.annotation)) if declared else set()
        with located(f"--vary {name}"):
            items = np.array(value, object)
            is_list = items.ndim > 0 and all(type(each) in (int, float) for each in items.flat)
            if not (is_list or type(value) in (int, float) or _takes_a_number(declared)):
                advice = f" To vary a list, give it one: {name}=[0.5,0.5]." * (list in kinds)
                raise InputError(f"it is {value!r:.40}, and not a number or a list.{advice}")

            whole = int in kinds and float not in kinds
            if whole and math.ceil(low) > math.floor(high):
                raise InputError(f"it is a whole number, and there is none in {low:g}:{high:g}.")
        if whole:
            low, high = math.ceil(low), math.floor(high)
        return _Axis(name, low, high, items.shape if is_list else (), whole)

    def _draws(self) -> bool:
        """Whether it draws more than the order of its arms."""
        component = self.sample().component
        if INSTANCE_SEED in component.parameters:
            return False
        if component.parameters.get("shuffle", False) in (True, None):
            component = replace(component, parameters=component.parameters | {"shuffle": False})

        seeds = Seeds(0, 0)
        rng = seeds.instance()
        with blame(component.id), seeded_globals(seeds):
            component.build(rng, seeds.noise(), original_files=True)
        has_spawned = rng.bit_generator.seed_seq.n_children_spawned  # type: ignore[attr-defined]
        return bool(has_spawned) or rng.bit_generator.state != seeds.instance().bit_generator.state

    def at(self, point: Floats, seed: int | None) -> Variant:
        """The environment there. Raises InputError if it or the rule refuses them."""
        given = dict(self._given)
        first = 0
        for axis in self._axes:
            end = first + math.prod(axis.shape)
            given[axis.name] = axis.value_at(point[first:end])
            first = end
        if seed is not None and self.draws:
            given[INSTANCE_SEED] = seed

        spec = replace(self._environment.spec, given=given, label=None)
        (environment,) = expand("environment", spec, self._resolver)

        seeds = Seeds(0, 0)
        with blame(environment.component.id, refusals_too=True), seeded_globals(seeds):
            built = build_environment(environment.component, seeds, original_files=True)
            build_scene(built, self._rule, seeds, original_files=True)
        return environment

    def sample(self) -> Variant:
        """One that isn't refused. The environment as given may be, as when its means are equal."""
        refusals = []
        for point in np.random.default_rng(0).random((_TRIES if self.size else 1, self.size)):
            try:
                return self.at(point, None)
            except InputError as reason:
                refusals.append(reason)
        raise InputError(f"every instance is refused. The first: {refusals[0]}")


def _types_in(annotation: Any) -> Iterator[Any]:
    yield typing.get_origin(annotation) or annotation
    for argument in typing.get_args(annotation):
        yield from _types_in(argument)


def _takes_a_number(declared: parameters.Parameter | None) -> bool:
    members = parameters.members_of(declared.annotation) if declared else ()
    return any(getattr(each, "__origin__", each) in (int, float, Any) for each in members)
