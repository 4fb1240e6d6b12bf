"""How a component and its parameters are written on a command line: `ucb[c=0.5,anytime=true]`.

The part in brackets is a TOML inline table, in which Python's spellings are understood too.
"""

import dataclasses
import json
import re
import tomllib
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

from benchkit.errors import InputError
from benchkit.loading.data import DataFile

# A quoted string, or a word that is neither a key nor punctuation.
_VALUE = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|(?P<word>[^\s"'=,\[\]{}]++)(?!\s*=)""")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
_TOML_ERRORS = (ValueError, RecursionError)


def _load(text: str) -> Any:
    return tomllib.loads(f"value = {text}")["value"]


def _is_toml(text: str) -> bool:
    try:
        _load(text)
    except _TOML_ERRORS:
        return False
    return True


def _respell(found: re.Match[str]) -> str:
    """TOML's spelling of True, .5, 5. or Inf."""
    word = found["word"]
    if word is None or (len(word) < 100 and _is_toml(word)):
        return found[0]
    if word.lower() in ("true", "false"):
        return word.lower()
    if _NUMBER.fullmatch(word) and not word.lstrip("+-").isdigit():
        return repr(float(word))
    return word


def parse_value(text: str) -> Any:
    """One value. Raises InputError with the cause."""
    try:
        return _load(text)
    except _TOML_ERRORS:
        respelt = _VALUE.sub(_respell, text)

    try:
        return _load(respelt)
    except _TOML_ERRORS as error:
        raise InputError(_cause(respelt, error)) from None


def _cause(text: str, error: Exception) -> str:
    words = [found["word"] for found in _VALUE.finditer(text) if found["word"]]
    word = next((word[:60] for word in words if not _is_toml(word)), None)
    if word is None or "=" not in text:
        return f"{str(error).partition(' (at ')[0]}. Write name=value pairs, with commas between."
    if word.lower() in ("none", "null"):
        return f"{word} is not a value. Leave the parameter out to get its default."
    if word.startswith("("):
        return "a list is written in square brackets, as [1,2]."
    if re.fullmatch(r"[-+*/^().\de]+", word) and re.search(r"\d", word):
        return f"{word} is not a plain number. Write it out, as 0.25 or 1e-3."
    return (
        f"{word} is not a number, true or false. Write strings in double quotes, and quote the "
        """whole for the shell: 'bandit[arms=5,family="bernoulli"]'."""
    )


def parse_table(text: str) -> dict[str, Any]:
    """The name=value pairs between a component's brackets."""
    pairs = text.strip().removesuffix(",")
    try:
        return dict(parse_value(f"{{{pairs}}}"))
    except InputError as error:
        raise InputError(f"can't read [{text[:80]}]: {error}") from None


def write_spec(target: str, given: Mapping[str, Any]) -> str:
    """A component with these parameters, as a command line takes it."""
    pairs = [f"{name}={toml_value(value)}" for name, value in given.items() if value is not None]
    return f"{target}[{','.join(pairs)}]" if pairs else target


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, DataFile):
        return value.written
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value


def toml_value(value: Any) -> str:
    """A value in TOML. One that has no such form is named by its type."""
    value = _plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, str | PurePath):
        return json.dumps(str(value), ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, list | tuple):
        return f"[{','.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        pairs = [f"{toml_value(str(key))}={toml_value(item)}" for key, item in value.items()]
        return "{" + ",".join(pairs) + "}"
    return f"<{type(value).__name__}>"
