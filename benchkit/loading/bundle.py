"""A user's file and the modules beside it that it imports, held in memory.

A bundle is imported under a private package named after its content. So an edit is never hidden
by an earlier import or a .pyc file, two folders can each have a `helper.py`, and workers need no
files.
"""

import ast
import builtins
import contextlib
import functools
import importlib
import importlib.abc
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

from benchkit.errors import InputError
from benchkit.files import read_bytes
from benchkit.loading import sources
from benchkit.loading.fingerprint import digest
from benchkit.loading.libraries import CORE, top_of

# Each is called with a module's source, and the module is executed inside the context it returns.
IMPORT_CONTEXTS: list[Callable[[bytes], contextlib.AbstractContextManager[object]]] = []

_PRIVATE = "_benchkit_"
_PATH_CHANGES = ("sys.path.append", "sys.path.insert")


class SourceFile(NamedTuple):
    """One module of a bundle."""

    path: str
    source: bytes

    @property
    def is_package(self) -> bool:
        """Whether it is a folder's __init__.py."""
        return self.path.endswith("__init__.py")


@dataclass(frozen=True)
class Bundle(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """`main` names the user's file among the `modules`. `outside` is all else that they import."""

    main: str
    modules: dict[str, SourceFile]
    outside: frozenset[str]

    def __hash__(self) -> int:
        return hash(self.package)

    @classmethod
    def read(cls, path: Path) -> Self:
        """The file, and every file beside it that it imports, directly or not."""
        main = path.stem.replace(".", "_")
        modules: dict[str, SourceFile] = {}
        outside: set[str] = set()
        pending = [(main, path)]
        while pending:
            name, file = pending.pop()
            if name in modules:
                continue
            modules[name] = SourceFile(str(file.absolute()), read_bytes(file))
            for imported in _imports_of(name, modules[name]):
                if beside := _file_of(imported, path.parent):
                    pending.append((imported, beside))
                else:
                    outside.add(imported)

        own = set(map(top_of, modules))
        return cls(main, modules, frozenset(name for name in outside if top_of(name) not in own))

    @property
    def path(self) -> Path:
        """The user's file."""
        return Path(self.modules[self.main].path)

    def digest(self) -> str:
        """Covers the modules' names and code, but not their remarks or where they are."""
        files = self.modules.items()
        return sources.hash_files((name, sources.without_remarks(f.source)) for name, f in files)

    def digest_in_0_3(self, name: str) -> str:
        """The one that release 0.3 stored for this class, if it imported only libraries."""
        return digest(name, self._exact_digest(), sources.hash_files([]))

    def _exact_digest(self) -> str:
        return sources.hash_files((name, file.source) for name, file in self.modules.items())

    @functools.cached_property
    def package(self) -> str:
        """The private package's name. It covers the path too, since code may read `__file__`."""
        place = self.modules[self.main].path
        return _PRIVATE + sources.hash_files([(place, self._exact_digest().encode())])[:12]

    def late_path_change(self) -> str | None:
        """Where a function adds to sys.path, if one does."""
        for file in self.modules.values():
            if b"sys.path" not in file.source:
                continue
            nodes = ast.walk(ast.parse(file.source))
            functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
            for node in (node for function in functions for node in ast.walk(function)):
                if isinstance(node, ast.Attribute) and ast.unparse(node) in _PATH_CHANGES:
                    return f"{Path(file.path).name}, line {node.lineno}"
        return None

    def load(self) -> ModuleType:
        """Imports the main module, once for each version of the bundle."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        return importlib.import_module(f"{self.package}.{self.main}")

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """For the import system: finds the bundle's modules, and the folders above them."""
        package, _, name = fullname.partition(".")
        if package != self.package:
            return None

        is_folder = not name or any(other.startswith(f"{name}.") for other in self.modules)
        if name in self.modules:
            return ModuleSpec(fullname, self, is_package=is_folder or self.modules[name].is_package)
        return ModuleSpec(fullname, self, is_package=True) if is_folder else None

    def exec_module(self, module: ModuleType) -> None:
        """For the import system: runs a module's source, with imports that look here first."""
        file = self.modules.get(module.__name__.partition(".")[2])
        if file is None:  # a folder with no __init__.py
            return

        module.__file__ = file.path
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        with contextlib.ExitStack() as stack:
            for context in IMPORT_CONTEXTS:
                stack.enter_context(context(file.source))
            exec(compile(file.source, file.path, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        top = top_of(name)
        if level or top not in map(top_of, self.modules):
            return __import__(name, globals, locals, fromlist, level)

        module = __import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else getattr(module, top)


def _imports_of(name: str, file: SourceFile) -> list[str]:
    package = name if file.is_package else name.rpartition(".")[0]
    try:
        return list(sources.imports_in(file.source, package))
    except (SyntaxError, ValueError) as error:
        place = Path(file.path).name
        if line := getattr(error, "lineno", None):
            place += f", line {line}"
        raise InputError(f"{place}: {getattr(error, 'msg', error)}.") from None


def _file_of(module: str, folder: Path) -> Path | None:
    """The module's file under the folder, if it has one. Nothing there can stand for the core."""
    if not module or top_of(module) == CORE:
        return None
    stem = folder.joinpath(*module.split("."))
    candidates = stem / "__init__.py", stem.parent / f"{stem.name}.py"
    return next((path for path in candidates if path.is_file()), None)


def forget_imports() -> None:
    """Users' files are imported anew after this, since what they read as they load may differ."""
    for name in [name for name in sys.modules if name.startswith(_PRIVATE)]:
        del sys.modules[name]
