"""A plan: what a suite will show, and the cells that have to be played for it."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from benchkit.analysis.cell_results import CellResult, read_cell
from benchkit.engine.cell import Cell
from benchkit.planning.variants import Variant
from benchkit.store.database import CellData, Store
from benchkit.store.records import CellRecord, ComponentRecord, Entry, Manifest


@dataclass(frozen=True)
class Candidate:
    """A cell, its records, the `words` of a command that plays it, and its point of a grid."""

    cell: Cell
    record: CellRecord
    metrics: list[ComponentRecord]
    words: tuple[str, ...] = ()
    tuned: dict[str, Any] = field(default_factory=dict)

    @property
    def command(self) -> str:
        """The command that repeats it."""
        return shlex.join([*self.words, "--seed", str(self.cell.seed)])

    def reseeded(self, seed: int, *, tuning: bool = False) -> "Candidate":
        """The same on other seeds. Tuning has its own for each seed."""
        record = self.record.but(seed=seed, tuning=tuning)
        return replace(self, cell=replace(self.cell, seed=seed, tuning=tuning), record=record)

    @property
    def metric_keys(self) -> list[str]:
        """The keys under which the store holds its values."""
        return [metric.key for metric in self.metrics]

    @property
    def keys(self) -> tuple[str, ...]:
        """Its cell's and its metrics'. Two candidates with the same share their runs."""
        return self.record.key, *self.metric_keys

    def row(self, entry: Entry) -> Entry:
        """The entry with this as its cell."""
        return entry.but(cell=self.record.key, tuned=self.tuned, run_command=self.command)

    def runs_in(self, store: Store, runs: int) -> CellData:
        """Its first runs, as the store has them."""
        return store.load(self.record.key, self.metric_keys, runs)


class Position(NamedTuple):
    """Where an entry stands in the manifest."""

    setting: int
    entry: int


@dataclass(frozen=True)
class Work:
    """An entry that can run, with one candidate, or one for each point of its tuning grid."""

    position: Position
    entry: Entry
    candidates: list[Candidate]


@dataclass(frozen=True)
class Plan:
    """The manifest's entries get their cells once the candidates are chosen.

    `variants` go with each setting's entries.
    """

    manifest: Manifest
    work: list[Work]
    variants: list[Variant]

    def work_of(self, entry: int) -> list[Work]:
        """One policy's, in the settings that it can play."""
        return [work for work in self.work if work.position.entry == entry]

    def runs_of(self, work: Work) -> int:
        """The runs of the work's setting."""
        return self.manifest.runs_of(self.manifest.settings[work.position.setting])

    def read(self, work: Work, candidate: Candidate, store: Store, runs: int) -> CellResult:
        """The first runs of one of the work's candidates, on whichever seeds."""
        setting = self.manifest.settings[work.position.setting]
        return read_cell(store, setting, candidate.row(work.entry), runs)

    def with_work(self, work: Iterable[Work]) -> "Plan":
        """The plan with this work in place of its own, and the work's entries in its manifest."""
        work = list(work)
        entries = [list(setting.entries) for setting in self.manifest.settings]
        for each in work:
            entries[each.position.setting][each.position.entry] = each.entry

        settings = [
            setting.but(entries=own)
            for setting, own in zip(self.manifest.settings, entries, strict=True)
        ]
        return Plan(self.manifest.but(settings=settings), work, self.variants)
