"""Suite files, read into a frozen Suite."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from annotated_types import Interval

from benchkit import limits
from benchkit.errors import InputError, located
from benchkit.files import read_text
from benchkit.loading.parameters import read_keys
from benchkit.loading.registry import Registry
from benchkit.loading.specs import Spec, as_list, read_spec
from benchkit.store.records import UNNAMED

Runs = Annotated[int, Interval(ge=1, le=limits.RUNS)]
Seed = Annotated[int, Interval(ge=0, lt=2**63)]
Source = str | PathLike[str] | Mapping[str, Any]

_SCALARS: dict[str, Any] = {
    "title": str,
    "source": str,
    "runs": Runs,
    "seed": Seed,
    "plot": dict[str, Any],
}
_LISTS = dict.fromkeys(("environments", "stopping", "settings", "policies", "metrics"), Any)
_SETTING_SCALARS: dict[str, Any] = {"title": str | None, "seed": Seed | None, "runs": Runs | None}


@dataclass(frozen=True)
class Crossing:
    """Settings: each of these environments under each of these stopping rules.

    A suite's [[environments]] and [[stopping]] are one crossing, and each of its [[settings]] is
    another, which may have its own title, seed and runs.
    """

    environments: tuple[Spec, ...]
    stopping: tuple[Spec, ...]
    title: str | None = None
    seed: int | None = None
    runs: int | None = None


@dataclass(frozen=True)
class Suite:
    """What a suite's file says. It is `standard` while no option has changed its numbers."""

    name: str
    crossings: tuple[Crossing, ...]
    policies: tuple[Spec, ...]
    metrics: tuple[Spec, ...]
    title: str = ""
    source: str = ""
    runs: int = 100
    seed: int = 0
    plot: Mapping[str, Any] = field(default_factory=dict)
    standard: bool = True
    interpret: bool = False

    @classmethod
    def load(cls, source: Source, registry: Registry) -> Self:
        """From a registered name, a file, or a dict of the same shape as the file."""
        if isinstance(source, Mapping):
            return cls.from_table(source, UNNAMED, Path(), "")

        path = Path(source).expanduser()
        name = path.stem
        if isinstance(source, str) and (source in registry.items["suite"] or not _is_path(path)):
            item = registry.get("suite", source)
            path = Path(item.target)
            name = item.id
        return cls.from_table(read_toml(path), name, path.parent, path.name)

    @classmethod
    def of_flags(cls, env: Any, stop: Any, policy: Any = None, metric: Any = None) -> Self:
        """From the options of these names, each of which has one entry or several."""

        def specs(entries: Any, flag: str) -> tuple[Spec, ...]:
            return tuple(read_spec(entry, flag) for entry in as_list(entries))

        crossing = Crossing(specs(env, "--env"), specs(stop, "--stop"))
        return cls(UNNAMED, (crossing,), specs(policy, "--policy"), specs(metric, "--metric"))

    @classmethod
    def from_table(cls, table: Mapping[str, Any], name: str, folder: Path, file: str) -> Self:
        """From a file's contents. Paths in it start at `folder`, and errors name `file`."""
        with located(file or "suite"):
            fields = read_keys(table, _SCALARS | _LISTS)
            _require_settings(fields)

        reader = _Reader(f"{file}, " if file else "", folder)
        rules = reader.specs(fields, "stopping")
        crossings = []
        if fields.get("environments"):
            crossings.append(Crossing(reader.specs(fields, "environments"), rules))
        for position, entry in enumerate(as_list(fields.get("settings")), start=1):
            crossings.append(reader.crossing(entry, f"settings[{position}]", rules))

        if rules and not any(crossing.stopping is rules for crossing in crossings):
            raise InputError(f"{rules[0].place}: no setting uses it, since each has its own rule.")
        policies = reader.specs(fields, "policies")
        metrics = reader.specs(fields, "metrics")
        scalars = {key: fields[key] for key in fields.keys() & _SCALARS}
        return cls(name, tuple(crossings), policies, metrics, **scalars)


def read_toml(path: Path) -> dict[str, Any]:
    """The contents of a suite's or a track's file."""
    try:
        return tomllib.loads(read_text(path, limits.SUITE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = ' TOML writes true, 0.5 and "text".' if "Invalid value" in str(error) else ""
        raise InputError(f"{path.name} is not valid TOML: {error}.{advice}") from None


@dataclass(frozen=True)
class _Reader:
    """Reads the specs of one file, and gives each its place."""

    prefix: str
    folder: Path

    def specs(self, fields: Mapping[str, Any], key: str) -> tuple[Spec, ...]:
        entries = enumerate(as_list(fields.get(key)), start=1)
        return tuple(self.spec(entry, f"{key}[{position}]") for position, entry in entries)

    def spec(self, entry: Any, place: str) -> Spec:
        return read_spec(entry, self.prefix + place, self.folder)

    def crossing(self, entry: Any, place: str, rules: tuple[Spec, ...]) -> Crossing:
        with located(self.prefix + place):
            if not isinstance(entry, Mapping):
                raise InputError("it must be a table with an `environment` and a `stopping` rule.")
            fields = read_keys(entry, _SETTING_SCALARS | {"environment": Any, "stopping": Any})
            if "environment" not in fields:
                raise InputError("it has no `environment`.")
            if "stopping" not in fields and not rules:
                raise InputError("it has no `stopping`, and the suite has no [[stopping]] entry.")

        environment = self.spec(fields["environment"], f"{place}.environment")
        if "stopping" in fields:
            rules = (self.spec(fields["stopping"], f"{place}.stopping"),)
        return Crossing((environment,), rules, *map(fields.get, _SETTING_SCALARS))


def _require_settings(fields: Mapping[str, Any]) -> None:
    if not fields.get("environments") and not fields.get("settings"):
        raise InputError("it has no [[environments]] entry, and no [[settings]] entry.")
    if fields.get("environments") and not fields.get("stopping"):
        raise InputError("it has no [[stopping]] entry.")


def _is_path(path: Path) -> bool:
    if path.suffix.lower() == ".toml" or len(path.parts) > 1:
        return True
    return len(str(path)) < 200 and path.is_file()  # a longer name makes is_file raise
