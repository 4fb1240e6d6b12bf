"""Uniting stores. What the target already holds is never changed."""

import math
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

import numpy as np

from benchkit.errors import InputError
from benchkit.store.database import Store
from benchkit.store.records import CellRecord

TOLERANCE = 1e-9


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


# What two stores must agree on. Each row is a run, a metric or nothing, and then its numbers.
_RESULTS = {
    "measures": "run, metric, value",
    "runs": "run, '', capped, rounds",
    "curves": "run, metric, rounds, points",
}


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


def _count_runs(connection: Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM runs").fetchone()[0])


def _copy(ours: Connection, theirs: Connection) -> None:
    # Nobody can verify a failure, so another store's must not count against runs that we hold.
    played = {cell for (cell,) in ours.execute("SELECT DISTINCT cell FROM runs")}
    failures = theirs.execute("SELECT * FROM failures")
    new_failures = (row for row in failures if row[0] not in played)
    ours.executemany("INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?)", new_failures)

    for table in ("cells", "metrics", "runs", "measures", "curves", "suites"):
        rows = theirs.execute(f"SELECT * FROM {table}")
        marks = ", ".join("?" * len(rows.description))
        ours.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)


def _copy_entries(target: Store, ours: Connection, source: Store) -> None:
    """An entry names its file from its store, so it is named anew."""
    for entry in source.entries():
        file = entry.file and target.path_from_here(source.file_at(entry.file))
        moved = entry.but(file=file)
        row = moved.key, moved.track, moved.made, moved.model_dump_json()
        ours.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", row)


def _refuse_conflicts(ours: Connection, theirs: Connection) -> None:
    for (cell,) in theirs.execute("SELECT key FROM cells").fetchall():
        known = ours.execute("SELECT record FROM cells WHERE key = ?", (cell,)).fetchone()
        if known is None:
            continue

        for run, conflict in _conflicts(ours, theirs, cell):
            record = CellRecord.model_validate_json(known[0])
            raise InputError(
                f"two different results for run {run} of {record.policy.id} on "
                f"{record.environment.id}: {conflict}. Nothing was merged. "
                "`benchkit verify` shows which store is right."
            )


def _conflicts(ours: Connection, theirs: Connection, cell: str) -> Iterator[tuple[int, str]]:
    for table, columns in _RESULTS.items():
        statement = f"SELECT {columns} FROM {table} WHERE cell = ?"
        held = {(run, metric): own for run, metric, *own in ours.execute(statement, (cell,))}
        for run, metric, *new in theirs.execute(statement, (cell,)):
            old = held.get((run, metric))
            if old and table == "curves" and not same_curve(old, new):
                yield run, "the curves differ"
            if old and table != "curves" and not all(map(same_value, old, new)):
                yield run, f"{new[-1]!r} against {old[-1]!r}"
