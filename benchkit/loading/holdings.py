"""What an outside class holds between runs: its attributes, and the globals that its code reaches.

They are copied before its first run. A later run can then be played as if it were the first.
"""

import contextlib
import copy
import dis
import functools
import hashlib
import inspect
import operator
import pickle
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from benchkit.loading import bytecode, libraries
from benchkit.loading.code import Code
from benchkit.loading.fingerprint import own_members

_ABSENT: Any = object()
_CODE = (FunctionType, ModuleType, type, property, staticmethod, classmethod)
_SET_WORDS = frozenset({"set", "frozenset", "hash", "keys", "mis", "pomis"})
_WITHOUT_SETS = ("numpy", "numba", "scipy", "annotated_types", libraries.CORE)

Values = list[dict[str, Any]]  # by name, for each place


class _Place:
    """Some `names` of a class, a closure's cell or a dict of globals. Without names, all it has."""

    def __init__(self, holder: Any, names: frozenset[str] | None = None) -> None:
        self._holder = holder
        self._names = names

    def read(self) -> dict[str, Any]:
        holder = self._holder
        if isinstance(holder, type):
            return own_members(holder)
        if not isinstance(holder, dict):
            with contextlib.suppress(ValueError):  # an empty cell
                return {name: getattr(holder, name) for name in sorted(self._names or ())}
            return {}
        names = holder if self._names is None else sorted(self._names & holder.keys())
        return {name: holder[name] for name in names if not name.startswith("__")}

    def write(self, values: dict[str, Any]) -> None:
        holder = self._holder
        now = self.read()
        for name in now.keys() - values.keys():
            (dict.pop if isinstance(holder, dict) else delattr)(holder, name)
        for name, value in values.items():
            if now.get(name, _ABSENT) is not value:
                (operator.setitem if isinstance(holder, dict) else setattr)(holder, name, value)


class Holdings:
    """All that can be reached from `root`, a class or a module, as it is when this is made.

    `may_use_sets` says whether that code may depend on the order of a set.
    """

    def __init__(self, root: type | ModuleType) -> None:
        self.may_use_sets = False
        self._places: list[_Place] = []
        self._caches: list[Any] = []
        self._seen: dict[int, object] = {}
        self._visit(root)

        self._kept: dict[int, Any] = {}  # what can't be copied, by id
        self._first = self._copied(self._values())
        self._digest = self._digest_now()
        self._changed = self._digest is None

    @property
    def changed(self) -> bool:
        """Whether any of it may have changed since."""
        self._changed = self._changed or self._digest_now() != self._digest
        return self._changed

    @contextlib.contextmanager
    def as_at_first(self) -> Iterator[None]:
        """While this lasts, the code has a fresh copy of what it first held."""
        now = self._values()
        try:
            self._write(self._copied(self._first))
            for cached in self._caches:
                cached.cache_clear()
            yield
        finally:
            self._write(now)

    def _values(self) -> Values:
        return [place.read() for place in self._places]

    def _write(self, values: Values) -> None:
        for place, own in zip(self._places, values, strict=True):
            place.write(own)

    def _copied(self, values: Values) -> Values:
        """Values that share an object share its copy."""
        memo = dict(self._kept)

        def copied(value: Any) -> Any:
            try:
                made = value if _is_code(value) else copy.deepcopy(value, memo)
                if isinstance(made, np.ndarray) and hasattr(made, "__dict__"):
                    vars(made).update(copy.deepcopy(vars(value), memo))  # NumPy leaves these out
                return made
            except Exception:  # such as an open file
                return self._kept.setdefault(id(value), memo.setdefault(id(value), value))

        return [{name: copied(value) for name, value in own.items()} for own in values]

    def _digest_now(self) -> bytes | None:
        def held(value: Any) -> Any:
            return id(value) if _is_code(value) or id(value) in self._kept else value

        data = [{name: held(value) for name, value in own.items()} for own in self._values()]
        sizes = [cached.cache_info().misses for cached in self._caches]
        try:
            return hashlib.sha256(pickle.dumps((data, sizes))).digest()
        except Exception:
            return None

    def _add(self, place: _Place) -> None:
        self._places.append(place)
        for value in place.read().values():
            self._visit(value)

    def _visit(self, value: Any) -> None:
        value = bytecode.unwrap(value)
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value

        if isinstance(value, bytecode.CACHED_FUNCTION) and not _is_given(value):
            self._caches.append(value)
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, ModuleType | type):
            self._visit_namespace(value)
        else:
            self.may_use_sets |= isinstance(value, set | frozenset)
            for inner in ("fget", "__func__", "__wrapped__", "func"):
                self._visit(getattr(value, inner, None) if _is_code(value) else None)
            self._visit(type(value))

    def _visit_namespace(self, value: ModuleType | type) -> None:
        if _is_given(value):
            self._note_library(libraries.library_name(value)[0])
        elif isinstance(value, ModuleType):
            self._add(_Place(vars(value)))
        else:
            self._add(_Place(value))
            for base in value.__bases__:
                self._visit(base)

    def _visit_function(self, function: FunctionType) -> None:
        if _is_given(function):
            self._note_library(function.__globals__.get("__name__", ""))
            self._visit(getattr(function, "__wrapped__", None))
            return

        names = bytecode.names_in(function)
        self.may_use_sets |= bool(names & _SET_WORDS) or _builds_a_set(function)
        self._add(_Place(function.__globals__, names))
        self._add(_Place(function, frozenset({"__defaults__", "__kwdefaults__", "__dict__"})))
        for cell in function.__closure__ or ():
            self._add(_Place(cell, frozenset({"cell_contents"})))
        for name in bytecode.operands(function.__code__, "IMPORT_NAME"):
            self._note_library(name)

    def _note_library(self, module: str) -> None:
        """One such as networkx returns sets."""
        top = libraries.top_of(module)
        is_known = top in sys.stdlib_module_names or top in _WITHOUT_SETS or top in libraries.OURS
        self.may_use_sets |= not is_known


def _is_code(value: Any) -> bool:
    """Whether it is taken to stay as it is, as a library's callable is."""
    kinds = (*_CODE, functools.cached_property)
    return isinstance(value, kinds) or (callable(value) and _is_given(type(value)))


def _is_given(value: Any) -> bool:
    """Whether it is a library's or benchkit's, and not the user's."""
    module = libraries.library_name(value)[0]
    if inspect.isfunction(value):
        module = value.__globals__.get("__name__", "")
    return libraries.top_of(module) in libraries.OURS or libraries.is_library(module)


def _builds_a_set(function: FunctionType) -> bool:
    codes = bytecode.code_objects(function.__code__)
    steps = (step for code in codes for step in dis.get_instructions(code))
    return any(step.opname == "BUILD_SET" or isinstance(step.argval, frozenset) for step in steps)


def holdings_of(code: Code) -> Holdings:
    """A class's, from the first time that this process asked. A file's classes share them."""
    if code.bundle is None:
        return _holdings(code.cls, code.digest)
    return _holdings(code.bundle.load(), "")


@functools.lru_cache(maxsize=64)
def _holdings(root: type | ModuleType, digest: str) -> Holdings:
    return Holdings(root)
