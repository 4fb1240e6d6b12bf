"""Finds what a component's per-round methods use, by following the names in their bytecode."""

import dis
import inspect
import itertools
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from benchkit.loading import libraries
from benchkit.loading.bytecode import (
    attributes_of,
    closure_of,
    code_objects,
    globals_of,
    members_of,
    operands,
    unwrap,
)

DEEPEST_NAMESPACE = 4  # as in package.module.Class.function

_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")


@dataclass(frozen=True, eq=False)
class Usage:
    """What some methods, and all that they call, make use of."""

    names: frozenset[str]  # of attributes and methods, whatever they belong to
    assigned: frozenset[str]
    inherited: frozenset[tuple[type, str]]  # each `super().name`, with the class that it is in
    constants: dict[type, list[str]]  # the class attributes among the names
    draws_globally: bool  # from `np.random` or `random`

    def methods_of(self, cls: type) -> dict[str, Any]:
        """The methods, properties and static methods that are used, as the class holds them."""
        return _methods_of(cls, self.names, self.inherited)


def usage_of(classes: Iterable[type], methods: Iterable[str]) -> Usage:
    """Follows calls from `methods` through these classes and through helper functions."""
    classes = list(classes)
    names = set(methods)
    inherited: set[tuple[type, str]] = set()
    seen: set[FunctionType] = set()
    helpers: set[Any] = set()

    while True:
        members = [each for cls in classes for each in _methods_of(cls, names, inherited).values()]
        pending = {*map(function_in, members), *map(unwrap, helpers)} - seen
        if not pending:
            break
        seen |= pending
        for function in pending:
            names |= attributes_of(function)
            inherited |= set(_super_reads(function))
            for value in (globals_of(function) | closure_of(function)).values():
                helpers |= set(_functions_in(value, attributes_of(function)))

    # A function that its author gave to numba draws from numba's generators in plain runs too.
    jitted = {unwrap(helper) for helper in helpers if unwrap(helper) is not helper}
    assigned = [operands(function.__code__, "STORE_ATTR") for function in seen]
    return Usage(
        names=frozenset(names),
        assigned=frozenset().union(*assigned),
        inherited=frozenset(inherited),
        constants={cls: _constants_of(cls, names) for cls in classes},
        draws_globally=any(map(_draws_globally, seen - jitted)),
    )


def function_in(member: Any) -> Any:
    """The Python function of a method, a property or a static method."""
    if isinstance(member, property):
        return unwrap(member.fget)
    return unwrap(getattr(member, "__func__", member))


def owner_of(function: FunctionType) -> type | None:
    """The class whose body defines a function that uses `super`."""
    return closure_of(function).get("__class__")


def super_prefix(owner: type) -> str:
    """In a method of `owner`, `super().name` is compiled as the member with this before `name`."""
    return f"super_{owner.__name__}_{len(owner.__mro__)}_"


def _methods_of(
    cls: type, names: Iterable[str], inherited: Iterable[tuple[type, str]]
) -> dict[str, Any]:
    defined = {
        name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()
    }
    members = {name: defined[name] for name in defined.keys() & names if not name.startswith("__")}
    for owner, name in inherited:
        if owner in cls.__mro__:
            above = cls.__mro__[cls.__mro__.index(owner) + 1 :]
            found = (vars(base)[name] for base in above if name in vars(base))
            members[super_prefix(owner) + name] = next(found, None)

    return {
        name: members[name]
        for name in sorted(members)
        if isinstance(members[name], FunctionType | property | staticmethod)
    }


def _constants_of(cls: type, names: set[str]) -> list[str]:
    methods = _methods_of(cls, names, ())
    return sorted((names & set(dir(cls))) - methods.keys() - set(dir(object)))


def _functions_in(value: Any, names: frozenset[str], depth: int = 0) -> Iterator[Any]:
    """The function that a global is, or those of its members that these names lead to."""
    plain = unwrap(value)
    if not isinstance(plain, FunctionType | ModuleType | type) or libraries.is_native(plain):
        return
    if isinstance(plain, FunctionType):
        yield value
    elif depth < DEEPEST_NAMESPACE:
        for member in members_of(plain, names).values():
            yield from _functions_in(member, names, depth + 1)


def _instructions(function: FunctionType) -> list[dis.Instruction]:
    steps = (
        step for code in code_objects(function.__code__) for step in dis.get_instructions(code)
    )
    return [step for step in steps if step.opname != "EXTENDED_ARG"]


def _super_reads(function: FunctionType) -> Iterator[tuple[type, str]]:
    owner = owner_of(function)
    if owner is None:
        return

    after_super = False
    for step in _instructions(function):
        if step.opname == "LOAD_GLOBAL" and step.argval == "super":
            after_super = True
        elif after_super and step.opname in _ATTRIBUTE_READS:
            after_super = False
            yield owner, step.argval


def _draws_globally(function: FunctionType) -> bool:
    read = globals_of(function) | closure_of(function)
    for value in read.values():
        generator = getattr(value, "__self__", None) if inspect.isroutine(value) else None
        if isinstance(generator, random.Random | np.random.RandomState):
            return True
        if value is random or value is np.random:
            return True

    numpys = {name for name, value in read.items() if value is np}
    if not numpys or "random" not in attributes_of(function):
        return False
    return any(
        first.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        and first.argval in numpys
        and second.argval == "random"
        for first, second in itertools.pairwise(_instructions(function))
    )
