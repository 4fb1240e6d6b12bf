"""Describing components for the store, so that equal descriptions mean equal numbers."""

import functools
import platform
import uuid
from enum import Enum
from importlib.metadata import version
from typing import Any

import numpy as np

from benchkit.contract import Traits
from benchkit.engine.briefing import Briefing
from benchkit.engine.cell import Cell
from benchkit.loading import sources
from benchkit.loading.component import Component, DataFile
from benchkit.loading.fingerprint import fingerprint
from benchkit.loading.libraries import DISTRIBUTION
from benchkit.loading.parameters import parameters_of
from benchkit.store.records import CellRecord, ComponentRecord


def record_of(component: Component) -> ComponentRecord:
    """A component's id, parameters, code digest and revision."""
    files: dict[str, str] = {}
    return ComponentRecord(
        id=component.id,
        parameters=_as_json(component.parameters, files),
        code=component.code.digest,
        revision=int(Traits.of(component.cls).revision),
        origin=component.origin,
        files=files,
    )


def can_repeat(record: ComponentRecord, cls: type) -> bool:
    """Whether the class says that it still gives the numbers of the record's revision."""
    traits = Traits.of(cls)
    former = (traits.former_defaults or {}).get(record.revision)
    if former is None:
        return record.revision == traits.revision
    return former.keys() <= parameters_of(cls).keys()


def former_defaults(record: ComponentRecord, cls: type) -> dict[str, Any]:
    """The parameters whose defaults have changed since the record's revision, as they were."""
    former: dict[str, Any] = {}
    for revision, defaults in sorted((Traits.of(cls).former_defaults or {}).items(), reverse=True):
        if revision >= record.revision:
            former |= {name: defaults[name] for name in defaults if name in parameters_of(cls)}
    return dict(as_json(former))


def as_json(value: Any) -> Any:
    """A parameter's value as a record holds it."""
    return _as_json(value, {})


def _as_json(value: Any, files: dict[str, str]) -> Any:
    """A data file stands as its digest, and its path is added to `files`."""
    if isinstance(value, DataFile):
        files[value.digest] = (value.address and value.address.file) or str(value.path)
        return {"sha256": value.digest}
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return _as_json(value.tolist(), files)
    if isinstance(value, Enum):
        return _as_json(value.value, files)
    if isinstance(value, list | tuple):
        return [_as_json(item, files) for item in value]
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: _as_json(item, files) for key, item in value.items()}
    if value is None or type(value) in (bool, int, float, str):
        return value

    # What can't be digested gets a digest that is never seen again, so it is never reused.
    digest = fingerprint(value, whole_classes=True) or uuid.uuid4().hex
    return {"object": type(value).__name__, "digest": digest}


@functools.cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in (DISTRIBUTION, "scipy", "cvxpy")}
    return {"python": platform.python_version(), **libraries}


class Describer:
    """Describes each of a suite's components once."""

    def __init__(self) -> None:
        self._records: dict[int, tuple[Component, ComponentRecord]] = {}

    def component(self, component: Component) -> ComponentRecord:
        """The same record each time."""
        if id(component) not in self._records:
            self._records[id(component)] = (component, record_of(component))
        return self._records[id(component)][1]

    def cell(self, cell: Cell, briefing: Briefing) -> CellRecord:
        """Interpreted runs have a key of their own, since their numbers may differ."""
        interpreted = {"interpreted": "yes"} if cell.interpret else {}
        return CellRecord(
            environment=self.component(cell.environment),
            policy=self.component(cell.policy),
            stopping=self.component(cell.stopping),
            seed=cell.seed,
            tuning=cell.tuning,
            told=briefing.told,
            yardstick=briefing.yardstick,
            platform=sources.platform() | interpreted,
            versions=_versions(),
        )
