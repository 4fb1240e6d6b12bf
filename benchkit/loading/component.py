"""A class with its parameters, in a form that identifies it in the store and travels to workers."""

import functools
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchkit.loading import patience, shipping
from benchkit.loading.code import Code
from benchkit.loading.data import DataFile
from benchkit.loading.holdings import holdings_of
from benchkit.loading.libraries import DISTRIBUTION, top_of
from benchkit.loading.nested import leaves, mapped
from benchkit.loading.parameters import INSTANCE_SEED, holds_instances

__all__ = ["Code", "Component", "DataFile"]

_IMMUTABLE = frozenset({type(None), bool, int, float, str})


@dataclass(frozen=True)
class Component:
    """`parameters` are checked and complete, with a DataFile for each path.

    `origin` says where the class is from, for people.
    """

    kind: str
    id: str
    code: Code
    parameters: dict[str, Any]
    origin: str

    @property
    def cls(self) -> type:
        """The class that `build` calls."""
        return self.code.cls

    @property
    def is_built_in(self) -> bool:
        """Whether it comes with benchkit, whose own tests then answer for it."""
        return self.origin.startswith(f"{DISTRIBUTION}:")

    def build(self, *arguments: Any, original_files: bool = False) -> Any:
        """A fresh instance, with its own copy of each parameter, so one run can't change the next.

        With `original_files` it is given the user's files, and not copies of them.
        """
        if not self.is_built_in:
            holdings_of(self.code)  # which notes them before __init__ can change them
        parameters = mapped(functools.partial(_fresh, original_files), self.parameters)
        if INSTANCE_SEED in parameters and holds_instances(self.cls):
            arguments = np.random.default_rng(parameters.pop(INSTANCE_SEED)), *arguments[1:]
        if (seconds := patience.limit.get()) is None:
            return self.cls(*arguments, **parameters)
        with patience.alarm(seconds):
            return self.cls(*arguments, **parameters)

    @functools.cached_property
    def _packed_parameters(self) -> bytes:
        # An Enum's member, say, must belong to the class that the component's code will see.
        imported = frozenset(map(top_of, self.code.modules))
        return shipping.pack(self.parameters, f"a parameter of {self.id}", imported)

    def __reduce__(self) -> tuple[Any, ...]:
        if all(map(_holds_no_code, leaves(self.parameters, _has_other_keys))):
            return Component, (self.kind, self.id, self.code, self.parameters, self.origin)
        return _unpacked, (self.kind, self.id, self.code, self._packed_parameters, self.origin)


def _unpacked(kind: str, id: str, code: Code, parameters: bytes, origin: str) -> Component:
    return Component(kind, id, code, shipping.unpack(parameters), origin)


def _fresh(original_files: bool, value: Any) -> Any:
    if type(value) is DataFile:
        return value.path if original_files and not value.address else value.snapshot()
    return value if type(value) in _IMMUTABLE else deepcopy(value)


def _has_other_keys(table: dict[Any, Any]) -> bool:
    return not _IMMUTABLE.issuperset(map(type, table))


def _holds_no_code(value: Any) -> bool:
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return type(value) in _IMMUTABLE or type(value) is DataFile
