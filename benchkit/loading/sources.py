"""Finds the source files that a component depends on, and digests them."""

import ast
import functools
import hashlib
import re
import sys
import time
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from benchkit.loading.libraries import CORE, is_library, spec_of, top_of
from benchkit.protocols import IMPORTED_AT

_CORE_FOLDER = Path(__file__).parent.parent
_KEYED_MODULES = ("protocols.py", "contract.py", "questions.py", "files.py")
_KEYED_FOLDERS = ("loading", "engine")
_PROBLEMS = f"{CORE}.problems"
_IMPORT_FUNCTIONS = ("import_module", "__import__")
_AS_A_SCRIPT = ("__name__ == '__main__'", "'__main__' == __name__")
_CLOCK_SKEW_SECONDS = 60

# A string, a comment or a bracket.
_TOKEN = re.compile(
    rb"""("{3}|'{3})(?:\\.|(?!\1)[^\\])*+\1|(["'])(?:\\.|(?!\2)[^\\\n])*+\2|#[^\n]*|[][(){}]""",
    re.DOTALL,
)
_REST_OF_LINE = re.compile(rb"[ \t]*(#[^\n]*)?(\n|$)")


@functools.lru_cache(maxsize=4096)
def without_remarks(source: bytes) -> bytes:
    """Python source without its comments, docstrings and empty lines.

    `ast` would take ten times as long, and its output differs between versions of Python.
    """
    source = source.replace(b"\r\n", b"\n")
    depth = 0

    def kept(token: re.Match[bytes]) -> bytes:
        nonlocal depth
        text = token[0]
        depth += (text in b"([{") - (text in b")]}")
        if not (token[1] or token[2]):
            return b"" if text.startswith(b"#") else text

        line_start = source.rfind(b"\n", 0, token.start()) + 1
        starts_line = not source[line_start : token.start()].strip()
        is_continued = depth or source.endswith(b"\\\n", 0, line_start)
        if starts_line and not is_continued and _REST_OF_LINE.match(source, token.end()):
            return b""
        return text.replace(b"\n", b"\0")  # so that its own empty lines count

    lines = _TOKEN.sub(kept, source).splitlines()
    return b"\n".join(filter(None, map(bytes.rstrip, lines)))


def hash_files(files: Iterable[tuple[str, bytes]]) -> str:
    """A digest of files, given by name and content. Like Python, it ignores line ends."""
    total = hashlib.sha256()
    for name, content in sorted(files):
        total.update(name.encode())
        total.update(hashlib.sha256(content.replace(b"\r\n", b"\n")).digest())
    return total.hexdigest()[:32]


def digest_of_core(core: Path) -> str:
    """A digest of the files under `core` that any run's numbers can depend on."""
    files = [core / name for name in _KEYED_MODULES]
    files += [path for folder in _KEYED_FOLDERS for path in (core / folder).rglob("*.py")]
    return hash_files(
        (path.relative_to(core).as_posix(), without_remarks(path.read_bytes())) for path in files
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

    # Code that holds the module itself can reach any of it.
    if re.search(
        rb"(?<!from )benchkit\.problems|from benchkit import (\([^)]*|.*)\bproblems\b",
        without_remarks(source),
    ):
        yield f"{_PROBLEMS}.*"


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
        return without_remarks(content), frozenset(_meant_by(imports_in(content, package)))
    except (SyntaxError, ValueError):  # a compiled extension, or a file that won't import
        return content, frozenset()


class Sources(NamedTuple):
    """The digest of some `modules`. The `edited` ones may no longer be the code that runs."""

    digest: str
    modules: frozenset[str]
    edited: list[str]


@functools.cache
def _building_blocks() -> dict[str, str]:
    """The module that each name in `benchkit.problems` comes from, both written in full."""
    tree = ast.parse((_CORE_FOLDER / "problems" / "__init__.py").read_bytes())
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom))
    return {f"{_PROBLEMS}.{each.name}": str(node.module) for node in imports for each in node.names}


def _meant_by(names: Iterable[str]) -> set[str]:
    """The modules to follow. Of the core, that is only what these names reach in `problems`."""
    blocks = _building_blocks()
    found = {blocks.get(each, each) for name in names for each in _with_packages(name)}
    if f"{_PROBLEMS}.*" in found:
        found.update(blocks.values())
    return {name for name in found if top_of(name) != CORE or name.startswith(f"{_PROBLEMS}.")}


def sources_of(modules: Iterable[str]) -> Sources:
    """Covers these modules and all that they import, other than libraries and the engine."""
    files = {}
    edited = []
    pending = _meant_by(modules)
    seen = set(pending)
    while pending:
        name = pending.pop()
        spec = None if is_library(name) else spec_of(name)
        if spec is None or not (spec.has_location and spec.origin and Path(spec.origin).is_file()):
            continue

        path = Path(spec.origin)
        modified = path.stat().st_mtime
        files[name], imported = _read(path, spec.parent or "", modified)
        is_recent = IMPORTED_AT < modified <= time.time() + _CLOCK_SKEW_SECONDS
        if is_recent and name in sys.modules and top_of(name) != CORE:
            edited.append(name)
        pending |= imported - seen
        seen |= imported

    own = frozenset(name for name in files if top_of(name) != CORE)
    return Sources(hash_files(files.items()), own, edited)
