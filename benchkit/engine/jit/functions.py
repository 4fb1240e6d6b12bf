"""Compiled copies of users' functions and classes, each named by a digest of all that it reads.

Numba freezes globals into machine code, and its cache watches only the outermost function's file.
With these names, an edit anywhere gives new names all the way up, so nothing can go stale.
"""

import uuid
from enum import Enum
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from benchkit.engine.jit import shapes
from benchkit.engine.jit.libraries import inner_function
from benchkit.engine.jit.messages import refusal
from benchkit.engine.jit.pipelines import FunctionPipeline
from benchkit.engine.jit.rewrites import OWNER
from benchkit.engine.jit.shapes import Field, Items, Shape
from benchkit.engine.jit.states import Member, State
from benchkit.engine.jit.usage import DEEPEST_NAMESPACE, Usage, function_in, owner_of, super_prefix
from benchkit.loading import bytecode, libraries
from benchkit.loading import fingerprint as prints

UNKEYED = "unkeyed"  # in the name of what reads a value that can't be digested

_INLINED_BYTES = 1200  # of bytecode
_copies: dict[str, Any] = {}


def renamed(
    function: FunctionType, name: str, closure: tuple[CellType, ...] | None = None
) -> FunctionType:
    """A copy of a function under another name, with no globals yet."""
    namespace = {"__name__": __name__}
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, closure)
    copy.__qualname__ = name
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def state_of(shape: Shape, usage: Usage, *, checked: bool) -> State:
    """The numba type of an object, with compiled copies of the methods that are used."""
    inner = {
        offset: state_of(held, usage, checked=checked)
        for offset, held in shapes.objects_in(shape.fields)
    }
    members = {
        name: Member(type(member), _compiled_copy(function_in(member), checked))
        for name, member in usage.methods_of(shape.cls).items()
    }

    def describe(field: Field) -> object:
        if isinstance(field.slot, Shape):
            return field.name, field.offset, inner[field.offset].name
        if isinstance(field.slot, Items):
            return field.name, [describe(item) for item in field.slot.fields]
        return field

    code = [
        (name, member.kind.__name__, member.function.py_func.__qualname__)
        for name, member in members.items()
    ]
    description = repr(([describe(field) for field in shape.fields], code, shape.readonly))
    prefix = UNKEYED if UNKEYED in description else "State"
    return State(f"{prefix}_{prints.digest(description)}", shape, members, inner)


def _name_of(function: FunctionType, checked: bool) -> str:
    key = prints.fingerprint(function, whole_classes=False) or UNKEYED + uuid.uuid4().hex
    owner = owner_of(function)
    prefix = super_prefix(owner) if owner else ""
    return f"{prefix}{function.__name__.strip('<>')}_{key}_{checked:d}"


def _compiled_copy(function: FunctionType, checked: bool) -> Any:
    """Its globals lead to compiled copies of the functions that it calls."""
    name = _name_of(function, checked)
    if name in _copies:
        return _copies[name]

    closure = bytecode.closure_of(function)
    cells = tuple(CellType() for _ in closure)
    copy = renamed(function, name, cells or None)
    _copies[name] = inner_function(
        copy,
        pipeline_class=FunctionPipeline,
        boundscheck=checked,
        forceinline=len(function.__code__.co_code) < _INLINED_BYTES,
    )

    def translate(value: Any) -> Any:
        if bytecode.unwrap(value) is function:
            return _copies[name]
        return _translate(value, bytecode.attributes_of(function), checked)

    try:
        for key, value in bytecode.globals_of(function).items():
            copy.__globals__[key] = translate(value)
        for cell, value in zip(cells, closure.values(), strict=True):
            cell.cell_contents = translate(value)
    except BaseException:
        del _copies[name]  # it is only half made
        raise
    copy.__globals__[OWNER] = owner_of(function)
    return _copies[name]


def _translate(value: Any, names: frozenset[str], checked: bool, depth: int = 0) -> Any:
    """What compiled code gets for a global. A module or class becomes its compiled members."""
    value = bytecode.unwrap(value)
    if isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap):
        raise refusal(f"it reads a {type(value).__name__}, and only plain arrays can be compiled.")
    if not isinstance(value, FunctionType | ModuleType | type) or libraries.is_native(value):
        return value
    if isinstance(value, FunctionType):
        return _compiled_copy(value, checked)

    members = bytecode.members_of(value, names)
    is_numbas_own = isinstance(value, type) and issubclass(value, tuple | BaseException | Enum)
    if is_numbas_own or (isinstance(value, type) and not members) or depth >= DEEPEST_NAMESPACE:
        return value

    namespace = ModuleType(value.__name__)
    for key, member in members.items():
        setattr(namespace, key, _translate(member, names, checked, depth + 1))
    return namespace
