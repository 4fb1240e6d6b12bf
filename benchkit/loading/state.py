"""What an imported class holds now, which its files don't tell.

A script or another plugin may have set an attribute of the class, replaced a method, or changed a
constant that a method reads. The digest of this state is part of the reuse key, and a worker
compares it with that of the class it has imported. It holds no bytecode, so it is quick and is
the same in every version of Python. Unlike a fingerprint it is not exhaustive: it adds to the
digest of the files.
"""

import functools
import hashlib
import inspect
import numbers
import os
import sys
from collections import deque
from pathlib import PurePath
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from benchkit.loading import bytecode, libraries
from benchkit.loading.fingerprint import digest, fingerprint, own_members

_SCALARS: tuple[type, ...] = (type(None), numbers.Number, bytes, range, slice, np.bool_, np.dtype)
_CODE = (FunctionType, ModuleType, type, property, staticmethod, classmethod)
_NAMESPACES = ("SimpleNamespace", "Namespace")  # of types and of argparse
_DEEPEST = 30


def state_of(cls: type, known: frozenset[str], private: str = "") -> str:
    """A digest of the class's attributes and of the globals that its methods name.

    `known` are the modules whose files are digested. Nobody else can reach those in the `private`
    package, so their own values are left out.
    """
    return digest(_State(known, private).of_class(cls))


class _State:
    def __init__(self, known: frozenset[str], private: str) -> None:
        self._known = known
        self._private = private
        self._seen: set[int] = set()
        self._depth = 0

        # Where the code is installed changes no number.
        files = (getattr(sys.modules.get(name), "__file__", None) for name in known)
        self._folders = sorted({os.path.dirname(file) for file in files if file}, reverse=True)

    def of_class(self, cls: type) -> object:
        self._seen.add(id(cls))
        members = self._members(cls.__module__, own_members(cls), frozenset())
        return members, [self._describe(base, frozenset()) for base in cls.__bases__]

    def _members(self, module: str, members: dict[str, Any], names: frozenset[str]) -> object:
        return [
            (name, self._describe(value, names))
            for name, value in sorted(members.items())
            if isinstance(value, _CODE) or self._is_setting(module, name, value)
        ]

    def _is_setting(self, module: str, name: str, value: Any) -> bool:
        if self._is_private(module) or name in ("__file__", "__name__"):
            return False
        # A private container is usually a cache, which fills as runs are played.
        return not name.startswith("_") or isinstance(value, (*_SCALARS, str, tuple))

    def _is_private(self, module: str) -> bool:
        return bool(self._private) and libraries.top_of(module) == self._private

    def _describe(self, value: Any, names: frozenset[str]) -> object:
        if isinstance(value, _SCALARS):
            return hex(value) if type(value) is int else repr(value)
        if isinstance(value, str | PurePath):
            return self._without_folders(str(value))
        if libraries.is_fixed(value):
            return getattr(value, "__name__", "")

        is_shared = not isinstance(value, tuple | frozenset | ModuleType)
        if self._depth > _DEEPEST or (is_shared and id(value) in self._seen):
            return "again"
        self._seen.add(id(value))
        self._depth += 1
        try:
            return self._code(value, names) if _is_code(value) else self._data(value, names)
        finally:
            self._depth -= 1

    def _without_folders(self, text: str) -> str:
        for folder in self._folders:
            if text.startswith(folder):
                return text.removeprefix(folder).replace(os.sep, "/")
        return text

    def _code(self, value: Any, names: frozenset[str]) -> object:
        if isinstance(value, type):
            return value.__qualname__, self.of_class(value)
        if isinstance(value, ModuleType):
            members = {name: vars(value)[name] for name in names & vars(value).keys()}
            return self._members(value.__name__, members, names - members.keys())
        if isinstance(value, property):
            return self._describe((value.fget, value.fset), names)
        if isinstance(value, staticmethod | classmethod):
            return self._describe(value.__func__, names)
        return self._function(bytecode.unwrap(value))

    def _function(self, function: FunctionType) -> object:
        module = function.__globals__.get("__name__", "")
        if _is_generated(function, module):
            return self._describe(getattr(function, "__wrapped__", None), frozenset())
        if module not in self._known and not self._is_private(module):
            return fingerprint(function, whole_classes=True) or os.urandom(16)

        names = bytecode.names_in(function)
        read = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
        read |= {f"default {n}": each for n, each in (function.__kwdefaults__ or {}).items()}
        read |= {"defaults": function.__defaults__} | _closure(function)
        return function.__code__.co_qualname, self._members(module, read, names)

    def _data(self, value: Any, names: frozenset[str]) -> object:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, list | tuple | deque):
            return [self._describe(item, names) for item in value]
        if isinstance(value, dict | MappingProxyType):
            return [(self._describe(k, names), self._describe(v, names)) for k, v in value.items()]
        if isinstance(value, set | frozenset):
            return sorted(repr(item) for item in value if isinstance(item, (*_SCALARS, str)))
        return self._instance(value, names)

    def _instance(self, value: Any, names: frozenset[str]) -> object:
        cls = type(value)
        attributes = _attributes(value)
        if isinstance(value, functools.partial):
            return self._describe((value.func, value.args, value.keywords), names)
        if not libraries.is_library(cls.__module__):
            return self._describe(cls, names), self._members(cls.__module__, attributes, names)
        if cls.__name__ in _NAMESPACES:
            return self._members(cls.__module__, attributes, names)

        # Others, such as a logger, change as they are used. A function with a cache wraps one, and
        # a frozen distribution of SciPy's has arguments.
        parts = tuple(attributes.get(name) for name in ("__wrapped__", "args", "kwds"))
        return self._describe(parts, names)


def _attributes(value: Any) -> dict[str, Any]:
    """An instance's own attributes, whether they are in its dictionary or in slots."""
    slotted = (base for base in type(value).__mro__ if "__slots__" in vars(base))
    slots = {
        name: getattr(value, name, None)
        for base in slotted
        for name, member in vars(base).items()
        if inspect.ismemberdescriptor(member)
    }
    return slots | dict(getattr(value, "__dict__", {}))


def _is_code(value: Any) -> bool:
    return isinstance(value, _CODE) or inspect.isfunction(bytecode.unwrap(value))


def _is_generated(function: FunctionType, module: str) -> bool:
    """Whether a library or the core made it, as with a wrapper or a dataclass's __init__."""
    if libraries.is_library(module) or libraries.top_of(module) == libraries.CORE:
        return True
    from_dataclass = function.__code__.co_qualname.startswith("__create_fn")
    return from_dataclass or module.startswith("namedtuple_")


def _closure(function: FunctionType) -> dict[str, Any]:
    try:
        return {f"enclosed {name}": value for name, value in bytecode.closure_of(function).items()}
    except ValueError:
        return {}
