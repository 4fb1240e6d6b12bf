"""Writes a new plugin package, or a new board."""

import keyword
import re
import sys
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from benchkit.errors import InputError
from benchkit.files import writing
from benchkit.loading.libraries import DISTRIBUTION
from benchkit.loading.notation import toml_value
from benchkit.loading.registry import Registry
from benchkit.tracks.requirements import PINNED_BY_A_BOARD, name_in, own_pin

_NAME = re.compile("[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_LONGEST_NAME = 60
_FILE_OF_TEMPLATE = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "init.py": "src/$module/__init__.py",
    "policy.py": "src/$module/policy.py",
    "suite.toml": "src/$module/suite.toml",
    "test.py": "tests/test_policy.py",
}
_FILE_OF_BOARD_TEMPLATE = {
    "board/board.toml": "board.toml",
    "board/README.md": "README.md",
    "board/requirements": "requirements.txt",
    "board/gitignore": ".gitignore",
    "board/gitattributes": ".gitattributes",
    "board/submissions.md": "submissions/README.md",
    "board/workflow.yml": ".github/workflows/board.yml",
}


def write_package(folder: Path, registry: Registry) -> str:
    """Returns the id of its policy, which is also its suite's name."""
    if not _NAME.fullmatch(folder.name) or len(folder.name) > _LONGEST_NAME:
        raise InputError(
            f"'{folder.name}' can't name a package. "
            "Use letters, digits and hyphens, as in my-policy."
        )
    _require_empty(folder)

    name = folder.name.lower().replace("_", "-")
    module = name.replace("-", "_")
    _refuse_taken(name, module, registry)

    cls = name.title().replace("-", "").removesuffix("Policy") + "Policy"
    _write(folder, _FILE_OF_TEMPLATE, {"name": name, "module": module, "cls": cls})
    return name


def write_board(folder: Path, tracks: list[str], registry: Registry, source: str | None) -> bool:
    """With these installed tracks, or else all. Returns whether benchkit's `source` is known."""
    _require_empty(folder)
    source = " ".join(source.split()) if source else own_pin()
    if source and name_in(source) != DISTRIBUTION:
        if "://" not in source:
            raise InputError("--benchkit: give a URL such as git+https://HOST/REPOSITORY@COMMIT.")
        source = f"{DISTRIBUTION} @ {source}"

    ids = [registry.get("track", name).id for name in tracks] or sorted(registry.items["track"])
    words = {
        "title": toml_value(folder.absolute().name),
        "tracks": "".join(f"    {toml_value(each)},\n" for each in dict.fromkeys(ids)),
        "requirement": source or "",
        "python": "{}.{}".format(*sys.version_info),
        **{name: version(name) for name in PINNED_BY_A_BOARD},
    }
    _write(folder, _FILE_OF_BOARD_TEMPLATE, words)
    return source is not None


def _require_empty(folder: Path) -> None:
    with writing(folder):
        held = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
        if folder.is_file() or held - {".git"}:
            raise InputError(f"{folder} already exists and is not empty.")


def _write(folder: Path, file_of_template: dict[str, str], words: dict[str, str]) -> None:
    for template, file in file_of_template.items():
        text = files(__name__).joinpath("templates", f"{template}.txt").read_text("utf-8")
        path = folder / Template(file).substitute(words)
        with writing(path):
            path.write_text(Template(text).safe_substitute(words), "utf-8")


def _refuse_taken(name: str, module: str, registry: Registry) -> None:
    spec = find_spec(module)
    is_module = module in sys.stdlib_module_names or (spec is not None and spec.origin is not None)
    if keyword.iskeyword(module) or is_module or name == DISTRIBUTION:
        raise InputError(
            f"'{module}' is already the name of a Python keyword or module. Choose another."
        )
    if name in registry.items["policy"] or name in registry.items["suite"]:
        raise InputError(f"'{name}' is already an installed policy or suite. Choose another name.")
