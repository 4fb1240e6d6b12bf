"""Uniting stores. What the target already holds is never changed."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchkit.errors import InputError
from benchkit.store.database import Store
from benchkit.store.records import CellRecord

TOLERANCE = 1e-9

Columns = Sequence[Any]


def same_value(first: float, second: float) -> bool:
    """Whether two stored numbers are equal but for another machine's rounding."""
    if not (isinstance(first, int | float) and isinstance(second, int | float)):
        return False
    return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def same_curve(first: Sequence[bytes], second: Sequence[bytes]) -> bool:
    """The same for two curves, each given as its stored rounds and its stored values."""
    if first[0] != second[0] or len(first[1]) != len(second[1]):
        return False

    ours = np.frombuffer(first[1], "<f8")
    theirs = np.frombuffer(second[1], "<f8")
    return bool(np.allclose(ours, theirs, TOLERANCE, TOLERANCE, equal_nan=True))


def _value_conflict(held: Columns, new: Columns) -> str | None:
    if all(map(same_value, held, new)):
        return None
    return f"{new[-1]!r} against {held[-1]!r}"


def _curve_conflict(held: Columns, new: Columns) -> str | None:
    return None if same_curve(held, new) else "the curves differ"


@dataclass(frozen=True)
class _ResultTable:
    """A table in which two stores must agree. Timings are not among its compared columns."""

    name: str
    keys: tuple[str, ...]
    compared: tuple[str, ...]
    conflict: Callable[[Columns, Columns], str | None]

    def rows(self, connection: sqlite3.Connection, cell: str) -> dict[Columns, Columns]:
        columns = ", ".join(self.keys + self.compared)
        found = connection.execute(f"SELECT {columns} FROM {self.name} WHERE cell = ?", (cell,))
        width = len(self.keys)
        return {row[:width]: row[width:] for row in found}


_RESULT_TABLES = (
    _ResultTable("measures", ("run", "metric"), ("value",), _value_conflict),
    _ResultTable("runs", ("run",), ("capped", "rounds"), _value_conflict),
    _ResultTable("curves", ("run", "metric"), ("rounds", "points"), _curve_conflict),
)


def merge(target: Store, sources: Sequence[Store]) -> int:
    """Adds all of the sources or nothing, and returns the number of new runs."""
    with target.transaction(write=True) as ours:
        before = _count_runs(ours)

        for source in sources:
            if source.path and target.path and source.path.samefile(target.path):
                continue
            with source.transaction() as theirs:
                _refuse_conflicts(ours, theirs)
                _copy(ours, theirs)
            _copy_entries(target, ours, source)

        return _count_runs(ours) - before


def _count_runs(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM runs").fetchone()[0])


def _copy(ours: sqlite3.Connection, theirs: sqlite3.Connection) -> None:
    # Nobody can verify a failure, so another store's must not count against runs that we hold.
    played = {cell for (cell,) in ours.execute("SELECT DISTINCT cell FROM runs")}
    failures = theirs.execute("SELECT * FROM failures")
    new_failures = (row for row in failures if row[0] not in played)
    ours.executemany("INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?)", new_failures)

    for table in ("cells", "metrics", "runs", "measures", "curves", "suites"):
        rows = theirs.execute(f"SELECT * FROM {table}")
        marks = ", ".join("?" * len(rows.description))
        ours.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)


def _copy_entries(target: Store, ours: sqlite3.Connection, source: Store) -> None:
    """An entry names its file from its store, so it is named anew."""
    for entry in source.entries():
        file = entry.file and target.path_from_here(source.file_at(entry.file))
        moved = entry.but(file=file)
        row = moved.key, moved.track, moved.made, moved.model_dump_json()
        ours.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)


def _refuse_conflicts(ours: sqlite3.Connection, theirs: sqlite3.Connection) -> None:
    for (cell,) in theirs.execute("SELECT key FROM cells").fetchall():
        known = ours.execute("SELECT record FROM cells WHERE key = ?", (cell,)).fetchone()
        if known is None:
            continue

        for table in _RESULT_TABLES:
            held = table.rows(ours, cell)
            for key, new in table.rows(theirs, cell).items():
                if key in held and (conflict := table.conflict(held[key], new)):
                    record = CellRecord.model_validate_json(known[0])
                    raise InputError(
                        f"two different results for run {key[0]} of {record.policy.id} on "
                        f"{record.environment.id}: {conflict}. Nothing was merged. "
                        "`benchkit verify` shows which store is right."
                    )
