"""Reading and writing a store."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchkit.errors import InputError, choose
from benchkit.protocols import Floats, Ints
from benchkit.store import rows
from benchkit.store.connection import Database
from benchkit.store.records import (
    TRACK_PREFIX,
    CellRecord,
    ComponentRecord,
    EntryRecord,
    Manifest,
    Record,
    key_of,
)
from benchkit.store.rows import CellData, Finished, StoredRun

__all__ = ["CellData", "Finished", "Store", "StoredRun"]

R = TypeVar("R", bound=Record)


class Store(Database):
    """With no path, a temporary store. Every write is a transaction, so a kill leaves it whole."""

    def register(self, cells: Iterable[CellRecord], metrics: Iterable[ComponentRecord]) -> None:
        """Describes cells and metrics, which must be done before their runs are added."""
        cell_rows = [(cell.key, _dump(cell)) for cell in cells]
        distinct = {id(metric): metric for metric in metrics}.values()
        metric_rows = [(metric.key, _dump(metric)) for metric in distinct]
        with self.transaction(write=True) as connection:
            connection.executemany("INSERT OR IGNORE INTO cells VALUES (?, ?)", cell_rows)
            connection.executemany("INSERT OR IGNORE INTO metrics VALUES (?, ?)", metric_rows)

    def save_suite(self, manifest: Manifest) -> None:
        """Makes this the store's latest suite."""
        text = _dump(manifest)
        row = key_of(text), manifest.name, time.time(), text
        with self.transaction(write=True) as connection:
            connection.execute(
                """INSERT INTO suites VALUES (?, ?, ?, ?)
                ON CONFLICT (key) DO UPDATE SET saved = excluded.saved""",
                row,
            )

    def add(self, finished: Sequence[Finished], *, replace: bool = False) -> None:
        """Stores the runs. With `replace`, a failure removes the run's older numbers."""
        with self.transaction(write=True) as connection:
            rows.write(connection, finished, replace)

    def forget(self, cells: Sequence[str]) -> None:
        """Deletes the runs of these cells."""
        with self.transaction(write=True) as connection:
            for table in ("runs", "measures", "curves", "failures"):
                connection.executemany(f"DELETE FROM {table} WHERE cell = ?", zip(cells))

    def cells(self) -> list[CellRecord]:
        """The descriptions of all the registered cells."""
        return [self._parse(CellRecord, text) for (text,) in self.query("SELECT record FROM cells")]

    def cell(self, key: str) -> CellRecord:
        """The description of a registered cell."""
        return self._record(CellRecord, "cells", key)

    def metric(self, key: str) -> ComponentRecord:
        """The description of a registered metric."""
        return self._record(ComponentRecord, "metrics", key)

    def suites(self) -> list[tuple[float, Manifest]]:
        """Every suite that was run, oldest first, after its time in seconds since 1970."""
        found = self.query("SELECT CAST(saved AS REAL), record FROM suites ORDER BY saved")
        return [(saved, self._parse(Manifest, text)) for saved, text in found]

    def save_entry(self, entry: EntryRecord) -> None:
        """Records a track's entry, whose cells are registered."""
        row = entry.key, entry.track, entry.made, _dump(entry)
        with self.transaction(write=True) as connection:
            connection.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", row)

    def remove_entries(self, entries: Sequence[EntryRecord]) -> None:
        """Their runs stay, and are reused if they are entered again."""
        with self.transaction(write=True) as connection:
            for key, text in connection.execute("SELECT key, record FROM entries").fetchall():
                if self._parse(EntryRecord, text) in entries:
                    connection.execute("DELETE FROM entries WHERE key = ?", (key,))

    def path_from_here(self, file: Path) -> str:
        """How this store names a file, so that the two can be moved together."""
        with contextlib.suppress(ValueError):  # on another drive
            if self.path is not None:
                return Path(os.path.relpath(file.resolve(), self.path.resolve().parent)).as_posix()
        return str(file.resolve())

    def file_at(self, path: str) -> Path:
        """The reverse of `path_from_here`."""
        return ((self.path.resolve().parent if self.path else Path()) / path).resolve()

    def entries(self, track: str | None = None) -> list[EntryRecord]:
        """Those of one track or of all, oldest first."""
        statement = "SELECT record FROM entries WHERE track = coalesce(?, track) ORDER BY saved"
        return [self._parse(EntryRecord, text) for (text,) in self.query(statement, track)]

    def suite_names(self) -> list[str]:
        """The names that suites were stored under, with the last one run at the end."""
        return [each for (each,) in self.query("SELECT name FROM suites ORDER BY saved")]

    def last_name(self) -> str:
        """What was run last: a suite's name, or "track:" and a track's."""
        times = self.query("SELECT CAST(saved AS REAL), name FROM suites")
        times += [(each.made, TRACK_PREFIX + each.track_label) for each in self.entries()[-1:]]
        return str(max(times)[1]) if times else self.suite(None).name

    def suite(self, name: str | None) -> Manifest:
        """The suite as it was last run. With no name, the last of all."""
        names = self.suite_names()
        with self.errors():
            if not names:
                raise InputError("it holds no suite yet.")
            if name is None:
                name = names[-1]
            elif name not in names and name.lower().endswith(".toml"):
                name = Path(name).stem
            name = choose(name, set(names), "stored suite")

        latest = "SELECT record FROM suites WHERE name = ? ORDER BY saved DESC LIMIT 1"
        [(text,)] = self.query(latest, name)
        return self._parse(Manifest, text)

    def has_runs(self, cell: str) -> bool:
        """Whether any run of the cell has finished."""
        return bool(self.query("SELECT 1 FROM runs WHERE cell = ? LIMIT 1", cell))

    def load(self, cell: str, metrics: Sequence[str], runs: int) -> CellData:
        """The first `runs` runs of a cell, without their curves."""
        record = self.cell(cell)
        with self.transaction() as connection:
            return rows.read_cell(connection, cell, record, metrics, runs)

    def curves(self, cell: str, metric: str, runs: range) -> Iterator[tuple[int, Ints, Floats]]:
        """Each of these runs that has a curve, with the curve's rounds and values."""
        statement = """
            SELECT run, rounds, points FROM curves
            WHERE cell = ? AND metric = ? AND run >= ? AND run < ? ORDER BY run"""
        for run, rounds, points in self.query(statement, cell, metric, runs.start, runs.stop):
            if not _is_curve(rounds, points):
                with self.errors():
                    raise sqlite3.DatabaseError("a curve is malformed")
            yield run, np.frombuffer(rounds, "<i8"), np.frombuffer(points, "<f8")

    def measured_cells(self) -> dict[str, list[str]]:
        """The key of each cell that has any value, with the keys of its metrics."""
        metrics: dict[str, list[str]] = {}
        for cell, metric in self.query("SELECT DISTINCT cell, metric FROM measures"):
            metrics.setdefault(cell, []).append(metric)
        return metrics

    def measured_runs(self, cell: str) -> list[int]:
        """The cell's runs that have a value of any metric, in order."""
        statement = "SELECT DISTINCT run FROM measures WHERE cell = ? ORDER BY run"
        return [run for (run,) in self.query(statement, cell)]

    def stored_run(self, cell: str, metrics: Sequence[str], run: int) -> StoredRun:
        """All that is stored of one run for these metrics."""
        with self.transaction() as connection:
            return rows.read_run(connection, cell, metrics, run)

    def _record(self, model: type[R], table: str, key: str) -> R:
        found = self.query(f"SELECT record FROM {table} WHERE key = ?", key)
        if not found:
            with self.errors():
                raise sqlite3.DatabaseError(f"one of its {table} is missing")
        return self._parse(model, found[0][0])

    def _parse(self, model: type[R], text: str) -> R:
        with self.errors():
            return model.model_validate(json.loads(text))


def _dump(record: Record) -> str:
    return json.dumps(record.model_dump())


def _is_curve(rounds: object, points: object) -> bool:
    if not isinstance(rounds, bytes) or not isinstance(points, bytes):
        return False
    return len(rounds) == len(points) and len(rounds) % 8 == 0
