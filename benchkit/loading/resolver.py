"""From a Spec to a Component: finding its class, checking its parameters and reading its files."""

import difflib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchkit.contract import KINDS, is_changing
from benchkit.errors import InputError, choose, located
from benchkit.loading import parameters
from benchkit.loading.addresses import Address
from benchkit.loading.component import Code, Component, DataFile
from benchkit.loading.data import has_file
from benchkit.loading.nested import mapped
from benchkit.loading.notation import write_spec
from benchkit.loading.registry import Item, Registry
from benchkit.loading.specs import RESERVED_KEYS, Spec, read_spec

_KEYS_OF_THE_SUITE = ("title", "source", "runs", "seed", "metrics")


@dataclass(frozen=True)
class Found:
    """A class, with its id, where it is from, and how a command in any folder would name it."""

    kind: str
    id: str
    code: Code
    origin: str
    address: str


class Resolver:
    """Finds classes and reads data files, each once, so that a suite sees one version of each."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._files: dict[Path, DataFile] = {}
        self._found: dict[tuple[str | None, str | type, Path], Found] = {}

    def find(self, kind: str | None, spec: Spec) -> Found:
        """The spec's class. With no kind, it is whichever the id or the class's methods show."""
        key = (kind, spec.target, spec.folder)
        if key not in self._found:
            with located(spec.place):
                found = self._find(kind, spec)
                _require_protocol(found.kind, found.code.cls)
            self._found[key] = found
        return self._found[key]

    def component(
        self, found: Found, spec: Spec, given: Mapping[str, Any]
    ) -> tuple[Component, str]:
        """The component with these parameters, and its text for a command line."""
        cls = found.code.cls
        place = spec.place if found.id in spec.place else f"{spec.place} ({found.id})"
        with located(place):
            _refuse_misplaced_keys(cls, given)
            given = parameters.canonical(cls, given)
            checked = parameters.resolve(cls, self._with_stand_ins(cls, given))
            values = mapped(lambda value: self._read_file(value, spec.folder), checked)

        written = {name: values[name] if has_file(values[name]) else given[name] for name in given}
        component = Component(found.kind, found.id, found.code, values, found.origin)
        return component, write_spec(found.address, written)

    def single(self, kind: str | None, entry: Any, place: str) -> Component:
        """The one component that a string, a class or a table names."""
        spec = read_spec(entry, place)
        if spec.sweep or spec.tune:
            raise InputError(f"{place}: `sweep` and `tune` can't be used here.")
        return self.component(self.find(kind, spec), spec, spec.given)[0]

    def _find(self, kind: str | None, spec: Spec) -> Found:
        target = spec.target
        kinds = [kind] if kind else KINDS
        items = [item for item in self.registry.all() if item.kind in kinds]
        if isinstance(target, type):
            registered = [item for item in items if item.target is target]
            return _installed(registered[0]) if registered else _from_python(kind, target)
        if ".py:" in target or target.endswith(".py"):
            return _from_file(kind, target, spec.folder)

        if ":" in target and target.casefold() not in {item.id.casefold() for item in items}:
            raise InputError(
                f"unknown id '{target[:80]}'. A class in a file is written FILE.py:Class."
            )

        if kind is None:
            kind_of_id = {item.id: item.kind for item in items}
            kind = kind_of_id[choose(target, kind_of_id, "id")]
        return _installed(self.registry.get(kind, target))

    def _with_stand_ins(self, cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
        """Each address becomes a path that stands for it, so that it is checked as one."""

        def stand_in(value: Any) -> Any:
            if type(value) is not dict:
                return value
            address = Address.of(value)
            path = Path("/", str(id(self)), str(hash(address)), address.name).absolute()
            self._files.setdefault(path, DataFile.at(address))
            return path

        replaced = dict(given)
        for name, parameter in parameters.parameters_of(cls).items():
            if name in given and "Path" in parameters.describe(parameter.annotation):
                with located(name):
                    replaced[name] = mapped(stand_in, given[name], _is_address)
        return replaced

    def _read_file(self, value: Any, folder: Path) -> Any:
        """A DataFile in place of a path."""
        if isinstance(value, set | frozenset) and any(isinstance(item, Path) for item in value):
            return tuple(self._read_file(item, folder) for item in sorted(value))
        if not isinstance(value, Path):
            return value

        path = folder / value.expanduser()
        if path.absolute() not in self._files:
            self._files[path.absolute()] = DataFile.read(path)
        return self._files[path.absolute()]


def _is_address(table: Mapping[Any, Any]) -> bool:
    return any(str(key).casefold() in ("url", "sha256", "package") for key in table)


def _installed(item: Item) -> Found:
    return Found(item.kind, item.id, item.code(), item.plugin, item.id)


def _from_python(kind: str | None, cls: type) -> Found:
    try:
        file = inspect.getsourcefile(cls)
    except (TypeError, OSError):
        file = None

    name = cls.__name__
    address = f"{Path(file).absolute() if file else 'FILE.py'}:{name}"
    return Found(kind or _kind_of(cls), name, Code.live(cls), f"class {name}", address)


def _from_file(kind: str | None, target: str, folder: Path) -> Found:
    if target.endswith(".py"):
        raise InputError(f"name the class too, as in {target}:ClassName.")

    file, _, name = target.rpartition(":")
    path = folder / Path(file).expanduser()
    code = Code.from_file(path, name)
    if code.cls.__name__.casefold() == name.casefold():
        name = code.cls.__name__  # so that mine.py:greedy and mine.py:Greedy are one entry

    address = f"{path.absolute()}:{name}"
    return Found(kind or _kind_of(code.cls), f"{path.name}:{name}", code, path.name, address)


def _kind_of(cls: type) -> str:
    for kind, contract in KINDS.items():
        if hasattr(cls, contract.methods[0]):
            return kind
    return "policy"


def _require_protocol(kind: str, cls: type) -> None:
    contract = KINDS[kind]
    for method in contract.methods:
        if method == "mean" and is_changing(cls):
            continue  # its `gap` stands in
        if not callable(getattr(cls, method, None)):
            nearest = difflib.get_close_matches(method, dir(cls), n=1, cutoff=0.75)
            hint = f" Is {nearest[0]}() a misspelling?" if nearest else ""
            raise InputError(
                f"{cls.__name__} has no {method}() method, which every {contract.noun} needs.{hint}"
            )

    keywords = dict.fromkeys(parameters.parameters_of(cls))
    try:
        inspect.signature(cls).bind(*contract.arguments, **keywords)
    except TypeError:
        raise InputError(
            f"{cls.__name__} must be written as __init__(self, {', '.join(contract.arguments)}), "
            "with any parameters after `*,`."
        ) from None


def _refuse_misplaced_keys(cls: type, given: Mapping[str, Any]) -> None:
    declared = parameters.parameters_of(cls)
    for key in sorted(given.keys() - declared.keys()):
        if key in _KEYS_OF_THE_SUITE:
            raise InputError(
                f"'{key}' belongs to the suite. In a file, move `{key}` to the top, "
                "above any [[...]]."
            )

        nearest = difflib.get_close_matches(key, [*declared, *RESERVED_KEYS], n=1)
        if nearest and nearest[0] in RESERVED_KEYS:
            raise InputError(f"unknown key '{key}'. Did you mean '{nearest[0]}'?")
