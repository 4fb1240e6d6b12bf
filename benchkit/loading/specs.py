"""What users write for a component, such as `ucb[c=0.5]` or a table with an `id`, as a Spec."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchkit.errors import InputError, located
from benchkit.loading import parameters
from benchkit.loading.notation import parse_table

RESERVED_KEYS = ("id", "label", "sweep", "tune")
_SPEC = re.compile(r"(?P<id>.+?\.py:\w+|[^\[\]]+?)\s*(\[(?P<table>.*)\])?", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    """One item of a suite's lists as it was written, before it is checked.

    `place` is where it was written, for errors. Its paths are relative to `folder`. It is `added`
    if it came from --policy.
    """

    target: str | type
    place: str
    folder: Path = Path()
    given: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    sweep: Mapping[str, list[Any]] = field(default_factory=dict)
    tune: Mapping[str, list[Any]] = field(default_factory=dict)
    tries_default: bool = False  # beside the grid of `tune`
    added: bool = False


def read_spec(entry: Any, place: str, folder: Path = Path()) -> Spec:
    """From a string, a class, or a table with an `id`."""
    with located(place):
        table = entry if isinstance(entry, Mapping) else {"id": entry}
        given = {_reserved_in_lower_case(key): value for key, value in table.items()}
        if "id" not in given:
            raise InputError(f"it has no `id`. Its keys are: {', '.join(table) or 'none'}.")

        target, inline = _split_id(given.pop("id"))
        given = inline | given
        label = _label(given.pop("label", None))
        sweep = _grid(given.pop("sweep", {}), "sweep")
        tune = _grid(given.pop("tune", {}), "tune")
        return Spec(target, place, folder, given, label, sweep, tune)


def as_list(entries: Any) -> list[Any]:
    """One entry stands for a list of one, and None for an empty list."""
    if entries is None:
        return []
    if isinstance(entries, Iterable) and not isinstance(entries, str | Mapping | type):
        return list(entries)
    return [entries]


def _reserved_in_lower_case(key: str) -> str:
    return key.lower() if key.lower() in RESERVED_KEYS else key


def _split_id(written: Any) -> tuple[str | type, dict[str, Any]]:
    """The id or class, and the parameters in its brackets."""
    if isinstance(written, type):
        return written, {}

    match = _SPEC.fullmatch(written.strip()) if isinstance(written, str) else None
    if match is None:
        raise InputError(
            "expected an id such as name[key=value], file.py:Class, or a class, "
            f"but got {written!r:.60}."
        )
    return match["id"], parse_table(match["table"] or "")


def _label(written: Any) -> str | None:
    if isinstance(written, int | float):
        return str(written)
    label: str | None = parameters.check(str | None, written)
    return label


def _grid(table: Any, name: str) -> dict[str, list[Any]]:
    if not isinstance(table, Mapping):
        raise InputError(
            f"write `{name}` as a table of lists, such as {name} = {{ c = [0.1, 1] }}."
        )

    for key, values in table.items():
        is_list = hasattr(values, "__len__") and not isinstance(values, str | Mapping)
        if not is_list or len(values) == 0:
            raise InputError(f"{name}.{key} must be a list of at least one value.")
    return {key: list(values) for key, values in table.items()}
