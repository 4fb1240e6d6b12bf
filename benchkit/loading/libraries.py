"""Telling installed libraries, which are taken on trust, from code that users edit."""

import functools
import os
import site
import sys
import sysconfig
from importlib.machinery import ModuleSpec
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

CORE = "benchkit"
DISTRIBUTION = "benchkit-bandits"
OURS = (CORE, "benchkit_plugins", "benchkit_suites")  # the distribution's packages
ENTRY_POINT_GROUP = "benchkit"
_KNOWN_TO_NUMBA = ("numpy", "numba", "scipy")
_SITE_FOLDER_NAMES = ("site-packages", "dist-packages")
_plugin_packages: set[str] = set()


def top_of(module: str) -> str:
    """The name of the outermost package."""
    return module.partition(".")[0]


def spec_of(name: str) -> ModuleSpec | None:
    """Like `importlib.util.find_spec`, but it imports no parent package."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    if not parent:
        return find_spec(name) if name else None

    above = spec_of(parent)
    if above is None or above.submodule_search_locations is None:
        return None
    folders = list(above.submodule_search_locations)
    found = (finder.find_spec(name, folders) for finder in sys.meta_path)
    return next(filter(None, found), None)


def find_plugins() -> list[EntryPoint]:
    """The entry points of the plugins that are installed now."""
    points = list(entry_points(group=ENTRY_POINT_GROUP))
    _plugin_packages.update([CORE, *(top_of(point.module) for point in points)])
    return points


def is_plugin(name: str) -> bool:
    """Whether a module is in the core or in the package of an installed plugin."""
    if not _plugin_packages:
        find_plugins()
    return top_of(name) in _plugin_packages


def is_library(name: str) -> bool:
    """Whether a module is the standard library's or an installed package's, but not a plugin's."""
    top = top_of(name)
    if top in _KNOWN_TO_NUMBA:
        return True
    if top == "__main__" or is_plugin(top):
        return False

    spec = spec_of(top)
    if spec is None:
        return False
    if spec.origin in ("built-in", "frozen"):
        return True
    place = next(iter(spec.submodule_search_locations or ()), spec.origin)
    return bool(place) and _was_installed(str(place))


@functools.cache
def _was_installed(place: str) -> bool:
    """Whether an installer put this top-level module or package where it is.

    Clusters put such folders on PYTHONPATH, and `pip install --target` gives them any name.
    """
    path = Path(place)
    folder = path.parent
    if folder.name in _SITE_FOLDER_NAMES or folder.suffix == ".egg":
        return True
    return str(folder) in _pythons_folders() or path.name in _recorded_in(folder)


@functools.cache
def _pythons_folders() -> frozenset[str]:
    standard = sysconfig.get_paths()["stdlib"]
    compiled = sysconfig.get_config_var("DESTSHARED") or os.path.join(sys.base_prefix, "DLLs")
    installed = site.getsitepackages()
    return frozenset({standard, compiled, os.path.join(standard, "lib-dynload"), *installed})


@functools.cache
def _recorded_in(folder: Path) -> frozenset[str]:
    """The files and folders here that a wheel brought. A source checkout has no such record."""
    records = (path.read_text("utf-8", "replace") for path in folder.glob("*.dist-info/RECORD"))
    lines = (line for record in records for line in record.splitlines())
    return frozenset(line.partition(",")[0].partition("/")[0] for line in lines)


def library_name(value: Any) -> tuple[str, str]:
    """The module that a value says that it is from, and its name there."""
    if isinstance(value, ModuleType):
        return value.__name__, ""
    module = getattr(value, "__module__", None) or type(value).__module__
    return module, getattr(value, "__qualname__", "")


def is_importable(value: Any) -> bool:
    """Whether a value is a module, or is found in its module under its own name."""
    module, name = library_name(value)
    return isinstance(value, ModuleType) or getattr(sys.modules.get(module), name, None) is value


def is_library_object(value: Any) -> bool:
    """Whether a value is a library's module, or one of its named functions or classes."""
    return is_importable(value) and is_library(library_name(value)[0])


def is_fixed(value: Any) -> bool:
    """Whether a value's name is enough to identify it: it is a library's, or the core's."""
    module = library_name(value)[0]
    return is_importable(value) and (top_of(module) == CORE or is_library(module))


def is_native(value: Any) -> bool:
    """Whether numba must be left to compile a module, function or class in its own way."""
    top = top_of(library_name(value)[0])
    known = top in sys.stdlib_module_names or top in _KNOWN_TO_NUMBA
    return known and is_library_object(value)
