"""Rebuilds the cells that a store describes.

A store may come from anyone, so code is taken only from installed plugins or from the user, and
data files only by their content.
"""

import site
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchkit.engine.cell import Cell
from benchkit.errors import InputError
from benchkit.loading.addresses import cached_places
from benchkit.loading.component import Component, DataFile
from benchkit.loading.nested import leaves, mapped
from benchkit.loading.parameters import REQUIRED, parameters_of
from benchkit.loading.registry import FILE_KINDS, NOUNS, Registry
from benchkit.loading.resolver import Found, Resolver
from benchkit.loading.specs import Spec, read_spec
from benchkit.planning.recording import former_defaults, record_of
from benchkit.store.records import CellRecord, ComponentRecord


class Reviver:
    """`supplied` are classes that the user trusts, or their names, and `data` are their files."""

    def __init__(
        self, registry: Registry, supplied: Sequence[str | type] = (), data: Sequence[Path] = ()
    ) -> None:
        self._resolver = Resolver(registry)
        specs = [read_spec(entry, getattr(entry, "__name__", str(entry))) for entry in supplied]
        self._supplied = [self._resolver.find(None, spec) for spec in specs]

        self._files: dict[str, DataFile] = {}
        for path in data:
            self._remember(path)

        items = (item for kind in FILE_KINDS for item in registry.items[kind].values())
        self._folders = {Path(), *(Path(item.target).parent for item in items)}

    def cell(self, record: CellRecord, metrics: Sequence[ComponentRecord]) -> Cell:
        """The cell as today's code would play it. Raises InputError if it can't be rebuilt."""
        return Cell(
            environment=self.component("environment", record.environment),
            policy=self.component("policy", record.policy),
            stopping=self.component("stopping", record.stopping),
            metrics=tuple(self.component("metric", metric) for metric in metrics),
            seed=record.seed,
            tuning=record.tuning,
            interpret=record.platform.get("interpreted") == "yes",
        )

    def component(self, kind: str, record: ComponentRecord) -> Component:
        """The component with the record's id, parameters and data. Its revision may be later."""
        place = f"{NOUNS[kind]} {record.id}"
        found = self._find(kind, record, place)
        played = former_defaults(record, found.code.cls) | record.parameters
        given = self._with_files(played, record, as_paths=True)

        # Of an object there is only a digest, so it can be had again only if it was the default.
        objects = [name for name, value in record.parameters.items() if _holds_object(value)]
        declared = parameters_of(found.code.cls)
        for name in objects:
            if name not in declared or declared[name].default is REQUIRED:
                raise _was_an_object(place, name)
            del given[name]
        component, _ = self._resolver.component(found, Spec(record.id, place), given)

        now = record_of(component)
        if now.revision < record.revision:
            raise InputError(
                f"{place} is at revision {now.revision}, and was stored at {record.revision}."
            )
        stored = self._with_files(record.parameters, record, as_paths=False)
        for name, value in stored.items():
            if now.parameters.get(name) == value:
                continue
            if name in objects:
                raise _was_an_object(place, name)
            raise InputError(f"{place}: its `{name}` can't be rebuilt from the store.")
        return component

    def _find(self, kind: str, record: ComponentRecord, place: str) -> Found:
        named = [each for each in self._supplied if record.id in (each.id, each.code.cls.__name__)]
        if named:
            return next((each for each in named if each.code.digest == record.code), named[0])

        registry = self._resolver.registry
        if record.id not in registry.items[kind]:
            raise InputError(
                f"{place} is not installed. If you trust its code, supply it: --with FILE.py:Class."
            )
        return self._resolver.find(kind, Spec(registry.get(kind, record.id).target, place))

    def _with_files(self, value: Any, record: ComponentRecord, *, as_paths: bool) -> Any:
        """A stored value, with each data file as its path here or as its digest today."""

        def here(leaf: Any) -> Any:
            if not isinstance(leaf, dict):
                return leaf
            file = self._file(str(leaf["sha256"]), record)
            return file.path if as_paths else {"sha256": file.digest}

        return mapped(here, value, lambda table: set(table) == {"sha256"})

    def _file(self, digest: str, record: ComponentRecord) -> DataFile:
        stored = Path(record.files.get(digest, "?"))
        beside = [folder / stored.name for folder in self._folders]
        installed = [Path(folder, stored) for folder in site.getsitepackages()]
        for path in (stored, *beside, *cached_places(digest, stored.name), *installed):
            if digest not in self._files and path.is_file():
                self._remember(path)

        if digest not in self._files:
            raise InputError(f"no file has the content of {stored.name}. Supply it: --data FILE.")
        return self._files[digest]

    def _remember(self, path: Path) -> None:
        file = DataFile.read(path)
        for digest in file.digests:
            self._files.setdefault(digest, file)


def _holds_object(value: Any) -> bool:
    """Whether any part of a stored parameter stands for an object that has no JSON."""
    return dict in map(type, leaves(value, lambda table: set(table) == {"object", "digest"}))


def _was_an_object(place: str, name: str) -> InputError:
    return InputError(
        f"{place}: its `{name}` was given as a Python object, of which a store keeps only a "
        "digest, so its runs can't be played again from the store. Run it with a file or plain "
        "lists in that place."
    )
