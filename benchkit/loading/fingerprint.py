"""Digests of live code: its bytecode and every value that it reads.

Numba freezes globals into machine code, and a notebook's class has no file, so neither can be
keyed by source text. A value is first described as nested tuples and lists, and the description
is digested. Whatever can't be described in full has no digest.
"""

import dataclasses
import enum
import functools
import hashlib
import inspect
import re
import types
from collections import Counter, OrderedDict, defaultdict, deque
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args, get_origin

import numpy as np

from benchkit.files import read_bytes
from benchkit.loading import bytecode, libraries, sources
from benchkit.loading.bytecode import (
    attributes_of,
    closure_of,
    globals_of,
    members_of,
    operands,
    unwrap,
)

Names = frozenset[str]
_NO_NAMES: Names = frozenset()
_SCALARS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_BOOKKEEPING = frozenset(
    {"_abc_impl", "_is_protocol", "__annotate__", "__annotate_func__", "__firstlineno__"}
)
_SLOT_DESCRIPTORS = ("member_descriptor", "getset_descriptor", "_tuplegetter")
_C_METHODS = (types.WrapperDescriptorType, types.MethodDescriptorType)

# Library classes whose instances hold nothing but what `_content` and their attributes show.
_TRANSPARENT = frozenset(
    {object, int, float, str, bytes, tuple, list, set, frozenset, dict, np.ndarray}
    | {defaultdict, OrderedDict, Counter, deque, types.SimpleNamespace, functools.partial}
)
_TRANSPARENT_MODULES = ("abc", "collections.abc", "enum", "typing", "numpy.ma", "numpy.ma.core")


class Unkeyable(Exception):
    """The code reads something whose content can't be digested."""


def digest(*parts: object) -> str:
    """A digest of values whose `repr` shows all that they hold."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def fingerprint(value: Any, *, whole_classes: bool) -> str | None:
    """A digest of the value and all that it reads, or None if there can be none.

    With `whole_classes`, as for a result's identity, every member of a class counts. Without, as
    for machine code, only the members that the code names do.
    """
    describer = _ForResults() if whole_classes else _ForMachineCode()
    try:
        return digest(describer.describe_all(value))
    except (Unkeyable, ValueError, RecursionError):
        return None


def own_members(cls: type) -> dict[str, Any]:
    """What a class itself defines, without the records that Python keeps on it."""
    return {name: member for name, member in vars(cls).items() if _counts(name, member)}


def _counts(name: str, member: Any) -> bool:
    if name in _BOOKKEEPING or type(member).__name__ in _SLOT_DESCRIPTORS:
        return False
    if name.startswith("__") and name.endswith("__") and not name.startswith("__benchkit_"):
        is_number = isinstance(member, int | float | np.number | np.ndarray)
        return is_number or callable(member) or hasattr(type(member), "__get__")
    return True


def _array(array: np.ndarray[Any, Any]) -> object:
    plain = np.asarray(array)  # a subclass may give other bytes: a masked array fills its gaps
    content = hashlib.sha256(plain.tobytes()).hexdigest()
    return str(plain.dtype), plain.shape, plain.flags.f_contiguous, content


class _Describer:
    """What both kinds of digest share. `names` are the attributes that the code at hand names."""

    def __init__(self) -> None:
        # The values are kept alive, so that no other takes the same id.
        self._seen: dict[tuple[int, Names], tuple[int, object]] = {}

    def describe_all(self, value: Any) -> object:
        return self.describe(value)

    def describe(self, value: Any, names: Names = _NO_NAMES) -> object:
        if (simple := self._simple(value, names)) is not None:
            return simple
        if self._is_named(value):
            return libraries.library_name(value)

        visit = id(value), names if isinstance(value, ModuleType | type) else _NO_NAMES
        if visit in self._seen:
            return "again", self._seen[visit][0]
        self._seen[visit] = len(self._seen), value

        if isinstance(value, FunctionType):
            return self._function(value)
        if type(value) is property:
            return "property", self.describe((value.fget, value.fset))
        if isinstance(value, staticmethod | classmethod):
            return type(value).__name__, self.describe(value.__func__)
        if inspect.ismethod(value):
            return "method", self.describe((value.__func__, value.__self__))
        return self._other(value, names)

    def _simple(self, value: Any, names: Names) -> object:
        """None unless the value is of a kind that can't lead back to itself."""
        if type(value) in _SCALARS or isinstance(value, np.dtype):
            return repr(value)
        if not libraries.is_library(type(value).__module__):  # a subclass may hold more
            return None
        if isinstance(value, Path) and value.is_file():
            return repr(value), hashlib.sha256(read_bytes(value)).hexdigest()
        if isinstance(value, PurePath):
            return repr(value)
        if isinstance(value, re.Pattern):
            return "pattern", value.pattern, value.flags
        if isinstance(value, np.generic) and not value.dtype.hasobject:
            return str(value.dtype), value.tobytes()
        if type(value) is tuple:
            return tuple(self.describe(item, names) for item in value)
        if type(value) is slice:  # from Python 3.14, `a[1:]` makes a constant of this type
            return "slice", self.describe((value.start, value.stop, value.step))
        if type(value) is frozenset:
            return "frozenset", self._unordered(value)
        return self._code(value) if isinstance(value, CodeType) else None

    def _code(self, code: CodeType) -> object:
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_freevars
        constants = self.describe(code.co_consts)
        return code.co_code, code.co_exceptiontable, code.co_names, arguments, constants

    def _function(self, function: FunctionType) -> object:
        imported = sources.sources_of(operands(function.__code__, "IMPORT_NAME"))
        if imported.edited:
            raise Unkeyable(f"it imports {imported.edited[0]}, which has been edited")

        names = attributes_of(function)
        return (
            self.describe((function.__code__, function.__defaults__)),
            self._named(function.__kwdefaults__ or {}, names),
            self._named(globals_of(function) | closure_of(function), names),
            imported.digest,
        )

    def _named(self, values: dict[str, Any], names: Names) -> object:
        return [(name, self.describe(values[name], names)) for name in sorted(values)]

    def _unordered(self, items: Any) -> object:
        return sorted(repr(self.describe(item)) for item in items)

    def _content(self, value: Any, names: Names) -> object:
        """What a container or a scalar's subclass holds, apart from its attributes."""
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return value.shape, self.describe(np.asarray(value).tolist(), names)
            return _array(value)
        if isinstance(value, dict):
            pairs = (OrderedDict if isinstance(value, OrderedDict) else dict).items(value)
            return [self.describe(pair, names) for pair in pairs]
        if isinstance(value, set | frozenset):
            return self._unordered(value)
        for base in (list, tuple, deque):
            if isinstance(value, base):
                return [self.describe(item, names) for item in base.__iter__(value)]  # type: ignore[arg-type]
        scalars = (base for base in (int, float, str, bytes) if isinstance(value, base))
        return [base.__repr__(value) for base in scalars]

    def _is_named(self, value: Any) -> bool:
        """Whether the value's name is enough to identify it."""
        raise NotImplementedError

    def _other(self, value: Any, names: Names) -> object:
        """A module, a class or an instance."""
        raise NotImplementedError


class _ForMachineCode(_Describer):
    """Covers what numba can freeze into a function."""

    def describe(self, value: Any, names: Names = _NO_NAMES) -> object:
        return super().describe(unwrap(value), names)

    def _is_named(self, value: Any) -> bool:
        return libraries.is_native(value)

    def _other(self, value: Any, names: Names) -> object:
        if isinstance(value, enum.Enum):
            return type(value).__name__, value.name, self.describe(value.value)
        if isinstance(value, ModuleType | type):
            return getattr(value, "_fields", ()), self._named(members_of(value, names), names)
        if content := self._content(value, names):
            return type(value).__name__, getattr(value, "_fields", ()), content
        if isinstance(value, list | dict | set | tuple):
            return type(value).__name__
        raise Unkeyable(f"it reads a {type(value).__name__}")


class _ForResults(_Describer):
    """Covers all that plain Python could reach from a class or a parameter."""

    def __init__(self) -> None:
        super().__init__()
        self._mentioned: set[str] = set()
        self._passed_over: set[str] = set()

    def describe_all(self, value: Any) -> object:
        description = self.describe(value)
        reachable = self._passed_over & self._mentioned
        if reachable or (self._passed_over and self._mentioned & {"getattr", "vars", "__dict__"}):
            raise Unkeyable("it may read a member of a module that can't be digested")
        return description

    def describe(self, value: Any, names: Names = _NO_NAMES) -> object:
        if (function := unwrap(value)) is not value:
            read = globals_of(function).values()
            if not all(callable(each) or inspect.ismodule(each) for each in read):
                raise Unkeyable("numba may have frozen earlier values of the globals that it reads")
        return super().describe(function, names)

    def _is_named(self, value: Any) -> bool:
        if inspect.isbuiltin(value) and isinstance(value.__self__, type):  # such as tuple.__new__
            return True
        return isinstance(value, _C_METHODS) or libraries.is_fixed(value)

    def _function(self, function: FunctionType) -> object:
        if libraries.is_library(function.__globals__.get("__name__", "")):
            # A library made it, as a decorator makes a wrapper: only what it was given can vary.
            return self.describe((function.__code__, function.__defaults__, closure_of(function)))

        if bytecode.looks_up_globals(function) or bytecode.looks_up_modules(function):
            raise Unkeyable("it finds globals or modules by names that are known only as it runs")

        names = bytecode.names_in(function)
        self._mentioned |= names
        imported = {
            name: members_of(module, names)
            for name, module in bytecode.own_imports(function).items()
        }
        extras = function.__name__, vars(function), imported
        return super()._function(function), self.describe(extras, names)

    def _other(self, value: Any, names: Names) -> object:
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if type(value) in (types.GenericAlias, types.UnionType):  # list[int], or int | str
            return "type", self.describe((get_origin(value), get_args(value)), names)
        if isinstance(value, type):
            ancestry = self.describe((type(value), value.__bases__))
            return value.__name__, ancestry, self._named(own_members(value), names)
        if isinstance(value, functools.cached_property):
            return "cached_property", self.describe(value.func)
        if isinstance(value, bytecode.CACHED_FUNCTION) and libraries.is_plugin(value.__module__):
            # A notebook's cache, unlike a plugin's, may hold answers from earlier globals.
            return "cached", self.describe(value.__wrapped__)
        if isinstance(value, types.MappingProxyType):
            return "read-only", self.describe(tuple(value.items()), names)
        if type(value).__module__ == dataclasses.__name__ and not vars(value):  # a sentinel
            return type(value).__name__
        return self._instance(value, names)

    def _module(self, module: ModuleType, names: Names) -> object:
        """The module may be passed around, so members that this code doesn't name count too."""
        described = [self._named(members_of(module, names), names)]
        for name in sorted(vars(module).keys() - names):
            if name.startswith("__"):
                continue
            before = len(self._seen)
            try:
                described.append((name, self.describe(vars(module)[name])))
            except Unkeyable:
                self._passed_over.add(name)
                while len(self._seen) > before:  # these were not described after all
                    self._seen.popitem()
        return described

    def _instance(self, value: Any, names: Names) -> object:
        for base in type(value).__mro__:
            module = base.__module__
            transparent = base in _TRANSPARENT or module in _TRANSPARENT_MODULES
            if not transparent and libraries.is_library(module):
                raise Unkeyable(f"it reads a {base.__name__}")

        attributes = dict(getattr(value, "__dict__", {}))
        for base in type(value).__mro__:  # slots, and fields such as a defaultdict's factory
            for name, member in vars(base).items():
                if inspect.ismemberdescriptor(member) and not name.startswith("__"):
                    attributes[f"{base.__name__}.{name}"] = getattr(value, name, Unkeyable)
        if isinstance(value, deque):
            attributes["maxlen"] = value.maxlen

        held = self._content(value, names), self._named(attributes, names)
        return self.describe(type(value)), held
