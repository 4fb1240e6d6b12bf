"""A component's class, the digest that identifies it, and how a worker comes by the same class."""

import functools
import importlib
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

from benchkit.errors import InputError, choose, explain, located
from benchkit.loading import libraries, shipping, sources
from benchkit.loading.bundle import Bundle
from benchkit.loading.fingerprint import digest, fingerprint
from benchkit.loading.state import state_of


class Altered(InputError):
    """A worker has the class's files, but the class that they give is not the coordinator's."""

    def __init__(self, name: str, digest: str) -> None:
        super().__init__(f"the class {name} that it imports differs from the coordinator's")
        self.digest = digest


class Recipe(Protocol):
    """Small enough to send, and enough for another process to load the class."""

    def load(self) -> "Code":
        """Loads the class as the coordinator did."""


@dataclass(frozen=True)
class Code:
    """A class and its digest. A worker follows the `recipe`, or without one is sent the class.

    With a recipe, `files` is the digest of the source, which is in the `modules`.
    """

    cls: type
    digest: str
    recipe: Recipe | None = None
    files: str = ""
    modules: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def installed(cls, target: type, recipe: Recipe | None = None, entry: str = "") -> Self:
        """A class from an installed package. `entry` is the plugin's module that registered it."""
        if recipe is None and not libraries.is_importable(target):
            return cls.live(target)

        found = sources.sources_of([entry, *(base.__module__ for base in target.__mro__)])
        if found.edited:
            return cls.live(target)

        files = digest(target.__qualname__, found.digest)
        whole = digest(files, state_of(target, found.modules))
        recipe = recipe or _InModule(target.__module__, target.__qualname__)
        return cls(target, whole, recipe, files, found.modules)

    @classmethod
    def from_file(cls, path: Path, name: str) -> Self:
        """A class from a user's file."""
        bundle = Bundle.read(path)
        with located(path):
            return cls.from_bundle(bundle, name)

    @classmethod
    def from_bundle(cls, bundle: Bundle, name: str) -> Self:
        """A class from a user's file that has been read already."""
        try:
            module = bundle.load()
        except (Exception, SystemExit) as error:
            raise InputError(f"it could not be imported: {explain(error)}") from error

        classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
        name = choose(name, classes, "class")
        if place := bundle.late_path_change():
            raise InputError(
                f"{place}: sys.path is changed in a function, where benchkit can't follow the "
                "imports. Move it to the top of the file."
            )

        target = classes[name]
        outside = sources.sources_of(bundle.outside)
        if outside.edited:
            return cls.live(target)

        files = digest(name, bundle.digest(), outside.digest)
        whole = files
        if outside.modules:
            whole = digest(files, state_of(target, outside.modules, bundle.package))
        return cls(
            target, whole, _InBundle(bundle, name), files, outside.modules | {bundle.package}
        )

    @classmethod
    def live(cls, target: type) -> Self:
        """A class object, which may differ from any file.

        One that can't be digested gets a random key, so that its runs are never reused.
        """
        key = fingerprint(target, whole_classes=True) or f"unkeyed-{uuid.uuid4().hex}"
        return cls(target, digest(key, sources.sources_of(["benchkit.problems.*"]).digest))

    @property
    def bundle(self) -> Bundle | None:
        """The user's files, if the class is from one."""
        return self.recipe.bundle if isinstance(self.recipe, _InBundle) else None

    @functools.cached_property
    def by_value(self) -> Self:
        """The same code, to be sent whole."""
        if libraries.is_library_object(self.cls):  # which is always pickled as its name
            raise InputError(
                f"{self.cls.__name__} has been changed since it was imported, and a library's "
                "class can't be sent to workers. Make the change in a subclass, or use jobs=1."
            )
        return replace(self, recipe=None, modules=frozenset())

    @functools.cached_property
    def _payload(self) -> bytes:
        return shipping.pack(self.cls, self.cls.__name__)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.recipe is None:
            return _from_value, (self._payload, self.digest)
        return _from_recipe, (self.recipe, self.files, self.digest)


@dataclass(frozen=True)
class _InModule:
    module: str
    name: str

    def load(self) -> Code:
        return Code.installed(getattr(importlib.import_module(self.module), self.name))


@dataclass(frozen=True)
class _InBundle:
    bundle: Bundle
    name: str

    def load(self) -> Code:
        return Code.from_bundle(self.bundle, self.name)


def _from_value(payload: bytes, key: str) -> Code:
    return Code(shipping.unpack(payload), key)


# A worker checks a class once. Its runs may change the class's state, and users may edit its files.
_checked: dict[tuple[Recipe, str], Code] = {}


def _from_recipe(recipe: Recipe, files: str, expected: str) -> Code:
    if (recipe, expected) not in _checked:
        code = recipe.load()
        name = code.cls.__name__
        if code.files != files:
            raise InputError(f"its code for {name} differs from the coordinator's")
        if code.digest != expected:
            raise Altered(name, expected)
        _checked[recipe, expected] = code
    return _checked[recipe, expected]
