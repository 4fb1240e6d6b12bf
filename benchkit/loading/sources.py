"""Finds the source files that a component depends on, and digests them."""

import ast
import functools
import hashlib
import sys
import time
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from benchkit.loading.libraries import CORE, is_library, is_native, spec_of, top_of
from benchkit.protocols import IMPORTED_AT

__all__ = [
    "Sources",
    "digest_of_core",
    "engine_digest",
    "hash_files",
    "imports_in",
    "is_native",
    "keyed_files",
    "platform",
    "sources_of",
]

_CORE_FOLDER = Path(__file__).parent.parent
_KEYED_MODULES = ("protocols.py", "contract.py", "questions.py", "files.py")
_KEYED_FOLDERS = ("loading", "engine", "problems")
_IMPORT_FUNCTIONS = ("import_module", "__import__")
_AS_A_SCRIPT = ("__name__ == '__main__'", "'__main__' == __name__")
_CLOCK_SKEW_SECONDS = 60


def hash_files(files: Iterable[tuple[str, bytes]]) -> str:
    """A digest of Python files, given by name and content. Like Python, it ignores line ends."""
    total = hashlib.sha256()
    for name, content in sorted(files):
        total.update(name.encode())
        total.update(hashlib.sha256(content.replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()[:32]


def keyed_files(core: Path) -> list[Path]:
    """The core's files that a run's numbers can depend on, at any depth."""
    files = [core / name for name in _KEYED_MODULES]
    for folder in _KEYED_FOLDERS:
        files += (core / folder).rglob("*.py")
    return sorted(files)


def digest_of_core(core: Path) -> str:
    """A digest of the keyed files of the package at `core`."""
    return hash_files(
        (path.relative_to(core).as_posix(), path.read_bytes()) for path in keyed_files(core)
    )


@functools.cache
def engine_digest() -> str:
    """The core's part of the reuse key."""
    return digest_of_core(_CORE_FOLDER)


@functools.cache
def platform() -> dict[str, str]:
    """What must be the same, beside the components, for a run to give the same numbers."""
    return {"engine": engine_digest(), "numpy": version("numpy"), "numba": version("numba")}


def imports_in(source: bytes, package: str) -> Iterator[str]:
    """Every module that the source may import when it is imported itself, and their packages."""
    tree = ast.parse(source)
    for statement in tree.body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) in _AS_A_SCRIPT:
            statement.body = []

    calls_import = any(name.encode() in source for name in _IMPORT_FUNCTIONS)
    for node in ast.walk(tree) if calls_import else _statements(tree):
        if isinstance(node, (ast.Import, ast.ImportFrom, ast.Call)):
            for name in _imported_by(node, package):
                yield from _with_packages(name)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. It is several times quicker than visiting the expressions too."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield child
            yield from _statements(child)


def _with_packages(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


def _imported_by(node: ast.Import | ast.ImportFrom | ast.Call, package: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]

    if isinstance(node, ast.ImportFrom):
        parts = package.split(".")
        above = parts[: len(parts) + 1 - node.level] if node.level else []
        base = [part for part in (*above, node.module) if part]
        return [".".join([*base, alias.name]) for alias in node.names]

    called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
    if called in _IMPORT_FUNCTIONS and node.args and isinstance(node.args[0], ast.Constant):
        name = str(node.args[0].value)
        return [package + name if name.startswith(".") else name]
    return []


@functools.lru_cache(maxsize=4096)
def _read(path: Path, package: str, modified: float) -> tuple[bytes, frozenset[str]]:
    """A module's content and imports. `modified` is only there to key the cache."""
    content = path.read_bytes()
    try:
        return content, frozenset(imports_in(content, package))
    except (SyntaxError, ValueError):  # a compiled extension, or a file that won't import
        return content, frozenset()


class Sources(NamedTuple):
    """The digest of some `modules`. The `edited` ones may no longer be the code that runs."""

    digest: str
    modules: frozenset[str]
    edited: list[str]


def sources_of(modules: Iterable[str]) -> Sources:
    """Covers these modules and all that they import, other than libraries and the core."""
    files = {}
    edited = []
    pending = {name for module in modules for name in _with_packages(module)}
    seen = set(pending)
    while pending:
        name = pending.pop()
        spec = None if top_of(name) == CORE or is_library(name) else spec_of(name)
        if spec is None or not (spec.has_location and spec.origin and Path(spec.origin).is_file()):
            continue

        path = Path(spec.origin)
        modified = path.stat().st_mtime
        files[name], imported = _read(path, spec.parent or "", modified)
        if name in sys.modules and IMPORTED_AT < modified <= time.time() + _CLOCK_SKEW_SECONDS:
            edited.append(name)
        pending |= imported - seen
        seen |= imported
    return Sources(hash_files(files.items()), frozenset(files), edited)
