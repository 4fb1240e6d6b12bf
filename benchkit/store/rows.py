"""Runs' results as rows of the store's tables, written and read back."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchkit.engine.cell import RunResult
from benchkit.protocols import Floats, Ints
from benchkit.store.records import CellRecord

# Rows go in many to a statement. Each statement gives up the GIL, and getting it back from a
# thread that is playing a run takes 5 ms. Old SQLite allows 999 values in a statement.
_ROWS_A_STATEMENT = 150
_FIRST_RUNS = "WHERE cell = ? AND run >= 0 AND run < ?"


class Finished(NamedTuple):
    """A run to be stored, with the keys of its cell and of its metrics."""

    cell: str
    metrics: Sequence[str]
    result: RunResult


@dataclass(frozen=True)
class CellData:
    """A cell's first runs. A run is `done` if it has every metric that was asked for.

    Elsewhere the arrays are NaN or 0. `refused` means that the cell was found incompatible.
    An entry's file has `mean_curves` by metric, with rows of rounds, means, lows and highs.
    """

    record: CellRecord
    values: dict[str, Floats]
    done: NDArray[np.bool_]
    rounds: Ints
    capped: NDArray[np.bool_]
    cpu_seconds: Floats
    warnings: Counter[str]
    failures: dict[int, str]
    refused: bool
    mean_curves: dict[str, Floats] = field(default_factory=dict)

    def run(self, metrics: Sequence[str], run: int) -> "StoredRun":
        """One run, with its values under these keys."""
        values = dict(
            zip(metrics, (float(each[run]) for each in self.values.values()), strict=True)
        )
        return StoredRun(values, None, int(self.rounds[run]), bool(self.capped[run]), None)


@dataclass(frozen=True)
class StoredRun:
    """One run as it is stored, unchecked, with its values and curves by their metrics' keys.

    A curve is its rounds and its values, as bytes. `rounds` and `capped` are None if the run
    didn't finish, and `error` is its last failure, if it has one.
    """

    values: dict[str, float]
    curves: dict[str, tuple[bytes, bytes]] | None  # an entry's file keeps none
    rounds: int | None
    capped: bool | None
    error: str | None


def write(connection: sqlite3.Connection, finished: Sequence[Finished], replace: bool) -> None:
    """Adds the runs. With `replace`, a failure removes the run's older numbers."""
    rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    mended: dict[str, list[int]] = defaultdict(list)
    stale: dict[tuple[str, str], list[int]] = defaultdict(list)
    for cell, metrics, result in finished:
        for table, row in _rows_of(cell, metrics, result):
            rows[table].append(row)
        if result.error is None:
            mended[cell].append(result.run)
        elif replace:
            for metric in metrics:
                stale[cell, metric].append(result.run)

    for cell, runs in mended.items():
        _delete(connection, "failures WHERE cell = ?", [cell], runs)
    for keys, runs in stale.items():
        _delete(connection, "measures WHERE cell = ? AND metric = ?", keys, runs)
        _delete(connection, "curves WHERE cell = ? AND metric = ?", keys, runs)
    for table, new in rows.items():
        _replace(connection, table, new)


def _rows_of(
    cell: str, metrics: Sequence[str], result: RunResult
) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each row, after the name of its table."""
    run = result.run
    if result.error is not None:
        message = result.error.encode(errors="replace").decode()  # SQLite refuses surrogates
        yield "failures", (cell, run, message, result.refused)
        return

    warnings = json.dumps(result.warnings) if result.warnings else None
    yield "runs", (cell, run, result.rounds, result.capped, result.cpu_seconds, warnings)
    for metric, value, curve in zip(metrics, result.values, result.curves, strict=True):
        yield "measures", (cell, metric, run, value)
        if curve:
            yield "curves", (cell, metric, run, *curve)


def _marks(count: int) -> str:
    return f"({', '.join('?' * count)})"


def _replace(connection: sqlite3.Connection, table: str, rows: list[tuple[Any, ...]]) -> None:
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        marks = ", ".join([_marks(len(some[0]))] * len(some))
        values = [value for row in some for value in row]
        connection.execute(f"REPLACE INTO {table} VALUES {marks}", values)


def _delete(
    connection: sqlite3.Connection, rows: str, keys: Sequence[str], runs: list[int]
) -> None:
    for start in range(0, len(runs), _ROWS_A_STATEMENT):
        some = runs[start : start + _ROWS_A_STATEMENT]
        connection.execute(f"DELETE FROM {rows} AND run IN {_marks(len(some))}", [*keys, *some])


def read_cell(
    connection: sqlite3.Connection, cell: str, record: CellRecord, metrics: Sequence[str], runs: int
) -> CellData:
    """The cell's first `runs` runs."""
    try:
        values = {metric: _read_values(connection, cell, metric, runs) for metric in metrics}
        facts, warnings = _read_facts(connection, cell, runs)
        done = np.asarray(np.isfinite([facts[:, 0], *values.values()]).all(axis=0))
        failures, refused = _read_failures(connection, cell, done)
    except (ValueError, TypeError, IndexError) as error:
        raise sqlite3.DatabaseError(error) from None

    facts[~done] = 0
    rounds, capped, cpu_seconds = facts.T
    return CellData(
        record=record,
        values=values,
        done=done,
        rounds=rounds.astype(np.int64),
        capped=capped > 0,
        cpu_seconds=cpu_seconds,
        warnings=warnings,
        failures=failures,
        refused=refused,
    )


def _read_values(connection: sqlite3.Connection, cell: str, metric: str, runs: int) -> Floats:
    values = np.full(runs, np.nan)
    statement = f"SELECT run, value FROM measures {_FIRST_RUNS} AND metric = ?"
    for run, value in connection.execute(statement, (cell, runs, metric)):
        values[run] = value
    return values


def _read_facts(
    connection: sqlite3.Connection, cell: str, runs: int
) -> tuple[Floats, Counter[str]]:
    """A row of (rounds, capped, CPU seconds) for each run, and the sum of their warnings."""
    facts = np.full((runs, 3), np.nan)
    warnings = Counter[str]()
    statement = f"SELECT run, rounds, capped, cpu_seconds, warnings FROM runs {_FIRST_RUNS}"
    for run, rounds, capped, seconds, warned in connection.execute(statement, (cell, runs)):
        facts[run] = rounds, capped, seconds
        if warned:
            warnings.update(json.loads(warned))
    return facts, warnings


def _read_failures(
    connection: sqlite3.Connection, cell: str, done: NDArray[np.bool_]
) -> tuple[dict[int, str], bool]:
    """Each unfinished run's error, and whether the whole cell was refused."""
    statement = f"SELECT run, message, refused FROM failures {_FIRST_RUNS}"
    errors = {}
    refusals = set()
    for run, message, refused in connection.execute(statement, (cell, len(done))):
        if not done[run]:
            errors[run] = str(message)
            if refused:
                refusals.add(run)

    if errors and not done.any() and refusals == errors.keys():
        return errors, True

    # A mean over only the instances that a policy accepts would be biased, so these are failures.
    for run in refusals:
        errors[run] = f"run {run} was refused: {errors[run]}"
    return errors, False


def read_run(
    connection: sqlite3.Connection, cell: str, metrics: Sequence[str], run: int
) -> StoredRun:
    """One run, with whichever of these metrics it has."""
    values = {}
    curves = {}
    where = "WHERE cell = ? AND metric = ? AND run = ?"
    for metric in metrics:
        keys = cell, metric, run
        for (value,) in connection.execute(f"SELECT value FROM measures {where}", keys):
            values[metric] = value
        for curve in connection.execute(f"SELECT rounds, points FROM curves {where}", keys):
            curves[metric] = curve

    where = "WHERE cell = ? AND run = ?"
    ended = connection.execute(f"SELECT rounds, capped FROM runs {where}", (cell, run)).fetchone()
    failed = connection.execute(f"SELECT message FROM failures {where}", (cell, run)).fetchone()
    return StoredRun(
        values=values,
        curves=curves,
        rounds=ended[0] if ended else None,
        capped=bool(ended[1]) if ended else None,
        error=failed[0] if failed else None,
    )
