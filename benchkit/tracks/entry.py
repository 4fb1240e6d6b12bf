"""A track's entry with its runs, and the file that holds one or several.

The file is NumPy's compressed archive, with a JSON `header` and one array of `numbers`. For each
part that was played, these are a row of rounds, a row that marks capped runs, a row of values for
each measure, and then each measure's mean curve. The runs' own curves would be a hundred times as
large.
"""

import functools
import io
import json
import math
import shlex
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchkit import limits
from benchkit.analysis.cell_results import CellResult, cell_of, read_cell
from benchkit.analysis.curves import mean_curve
from benchkit.errors import InputError
from benchkit.files import DEFAULT_STORE, read_bytes, write_whole
from benchkit.loading.notation import toml_value
from benchkit.protocols import Floats
from benchkit.store.database import CellData, Store
from benchkit.store.format_1 import convert_results
from benchkit.store.records import CellRecord, ComponentRecord, EntryRecord, Part, Record, Setting
from benchkit.tracks.terms import SettingTerms, Terms

FORMAT = 2
_MOST_UNPACKED = 250  # times the limit on the file's size
_CURVE_ROWS = 4  # rounds, means, lows and highs
_DAMAGED = (ValueError, TypeError, LookupError, AttributeError, EOFError, RuntimeError, OSError)


class Verification(Record):
    """What `accept` did. `digest` is that of the entry's file, and `seal` that of the rest."""

    digest: str = ""
    date: str
    replayed: int
    runs: int
    differed: int
    fresh_seed: int
    fresh_runs: int
    fresh_score: tuple[float, float, float]
    seal: str = ""


@dataclass(frozen=True, eq=False)
class TrackEntry:
    """An official, a board's or a local entry. Its runs are in its `store`, or else in `runs`.

    An official one has its `look` from the track's file. Today's code is `asked` for it with those
    parameters, and gives its numbers if it is `repeatable`.
    """

    record: EntryRecord
    source: Literal["official", "board", "local"]
    runs: Mapping[str, CellData] = field(default_factory=dict)
    store: Store | None = None
    folder: Path | None = None
    verification: Verification | None = None
    unverified: str = ""  # why a board's entry has no verification
    out_of_date: bool = False
    look: Mapping[str, Any] = field(default_factory=dict)
    asked: Mapping[str, Any] | None = None
    repeatable: bool = True

    @functools.cached_property
    def file(self) -> Path | None:
        """That of a local entry's class. Release 0.3 kept it only in the policy's text."""
        path, has_file, _ = self.record.policy.partition(".py:")
        if self.store is None or not has_file:
            return None
        return self.store.file_at(self.record.file or f"{path}.py")

    @property
    def is_sampled(self) -> bool:
        """Whether a board played only some of its runs again."""
        return self.verification is not None and self.verification.replayed < self.verification.runs

    @property
    def stored_runs(self) -> int:
        """How many of a local entry's runs are in its store."""
        cells = (part.row.cell for part in self.record.all_parts)
        return sum(len(self.store.measured_runs(key)) for key in cells if key and self.store)

    def command(self, track: str, board: Path | None = None) -> str:
        """The command that plays all its runs. That of a board's entry starts in its folder."""
        record = self.record
        policy = record.written if self.source == "local" else record.policy
        if self.file is not None:
            policy = f"{self.file}:{policy.partition('.py:')[2]}"
        if self.source == "local" and record.labelled:
            label = f"label={toml_value(record.name)}"
            policy = f"{policy[:-1]},{label}]" if policy.endswith("]") else f"{policy}[{label}]"

        options = ["--board", str(board)] if board else []
        if self.store and self.store.path not in (None, DEFAULT_STORE):
            options += ["--store", str(self.store.path)]
        return shlex.join(["benchkit", "track", track, "--policy", policy, "--full", *options])

    def cell(self, part: Part, setting: Setting, runs: int, name: str) -> CellResult:
        """One part's results under this name. From a store, they are its first `runs` runs."""
        row = part.row.but(**{"name": name, "label": name, **self.look})
        if self.store is not None:
            return read_cell(self.store, setting, row, runs)
        if row.cell not in self.runs:
            return CellResult(setting, row, skipped=row.skipped or "it has no results.")
        return cell_of(setting, row, self.runs[str(row.cell)], None, self.record.metrics)

    def cells(self, terms: Terms, reference: EntryRecord, name: str) -> tuple[CellResult, ...]:
        """One for each setting. Until the entry is complete, they are those of its practice."""

        def cell(part: Part, model: Part, setting: Setting, own: SettingTerms) -> CellResult:
            # A metric that it was run without counts as missing runs, so that hides nothing.
            if part.row.measures != (measures := model.row.measures):
                keys = [measure.key for measure in part.row.measures]
                keys = keys if len(keys) == len(measures) else [""] * len(measures)
                pairs = zip(measures, keys, strict=True)
                measures = [measure.but(key=key) for measure, key in pairs]
                part = Part(row=part.row.but(measures=measures))
            return self.cell(part, setting, own.runs, name)

        shared = reference.parts, reference.settings, terms.settings
        ranked = tuple(map(cell, self.record.parts, *shared))
        practice = tuple(map(cell, self.record.practice, *shared))
        if not practice:
            return ranked
        if any(each.missing for each in ranked) and not any(each.failed for each in ranked):
            return practice
        return tuple(replace(own, practice=too) for own, too in zip(ranked, practice, strict=True))


def packed(entry: TrackEntry, terms: Terms, settings: Sequence[Setting]) -> TrackEntry:
    """A finished entry of a store as a file holds it, with no path of this machine."""
    runs = {}

    def pack(part: Part, setting: Setting, count: int) -> Part:
        cell = entry.cell(part, setting, count, entry.record.name)
        row = part.row.but(run_command="")
        if cell.skipped:
            return Part(row=row.but(cell=None, skipped=cell.skipped))
        if cell.finished < count or row.unmeasured:
            raise InputError(f"{row.name} in {setting.title}: {' '.join(cell.notes())}")

        curves = {each.key: _curve_rows(cell, each.name) for each in row.measures}
        runs[str(row.cell)] = replace(cell.data, mean_curves=curves)
        return Part(
            row=row,
            cell=portable_cell(cell.data.record),
            runs=count,
            points=[curve.shape[1] for curve in curves.values()],
            cpu_seconds=float(cell.data.cpu_seconds.mean()),
            warnings=dict(cell.data.warnings),
        )

    record = entry.record
    counts = [(each.runs, each.provisional_runs) for each in terms.settings]
    full, tenths = zip(*counts, strict=True)
    record = record.but(
        parts=list(map(pack, record.parts, settings, full)),
        practice=list(map(pack, record.practice, settings, tenths)),
        file="",
        grid=list(map(_portable, record.grid)),
        metrics=list(map(_portable, record.metrics)),
    )
    return TrackEntry(record, entry.source, runs)


def portable_cell(record: CellRecord) -> CellRecord:
    """With its files' names in place of their paths."""
    kinds = ("environment", "policy", "stopping")
    return record.but(**{kind: _portable(getattr(record, kind)) for kind in kinds})


def _portable(record: ComponentRecord) -> ComponentRecord:
    files = {digest: Path(path).name for digest, path in record.files.items()}
    return record.but(files=files)


def _curve_rows(cell: CellResult, metric: str) -> Floats:
    curve = mean_curve(cell, metric)
    if curve is None:
        return np.zeros((_CURVE_ROWS, 0))
    rounded = np.array([curve.mean, curve.low, curve.high], np.float32)  # to compress well
    return np.vstack([curve.rounds * 1.0, rounded])


def _played(record: EntryRecord) -> list[Part]:
    return [part for part in record.all_parts if part.cell]


def entry_bytes(entries: Sequence[TrackEntry]) -> bytes:
    """The content of a file of packed entries."""
    numbers: list[Any] = [np.zeros(0)]
    for entry in entries:
        for part in _played(entry.record):
            data = entry.runs[str(part.row.cell)]
            keys = [measure.key for measure in part.row.measures]
            numbers += [data.rounds * 1.0, data.capped * 1.0, *(data.values[key] for key in keys)]
            numbers += [data.mean_curves[key].ravel() for key in keys if key in data.mean_curves]

    header = {"format": FORMAT, "entries": [entry.record.model_dump() for entry in entries]}
    content = io.BytesIO()
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez_compressed(content, allow_pickle=False, header=text, numbers=np.concatenate(numbers))
    return content.getvalue()


def write_entries(path: Path, entries: Sequence[TrackEntry]) -> None:
    """Replaces the file whole, or not at all."""
    content = entry_bytes(entries)
    limits.require(len(content), limits.RESULTS_BYTES, f"bytes in {path.name}")
    write_whole(path, content)


def read_entries(
    path: Path, source: Literal["official", "board"], limit: int = limits.RESULTS_BYTES
) -> list[TrackEntry]:
    """A file's entries. Nothing in it is run."""
    content = read_bytes(path, limit)
    try:
        records, numbers = _contents(content, limit * _MOST_UNPACKED)
        reader = _Numbers(numbers)
        entries = [
            TrackEntry(record, source, {str(p.row.cell): reader.runs(p) for p in _played(record)})
            for record in map(EntryRecord.model_validate, records)
        ]
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except (*_DAMAGED, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is cut short or damaged, or is no file of entries.") from None
    return entries


def _contents(content: bytes, most_unpacked: int) -> tuple[list[Any], Floats]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if sum(member.file_size for member in archive.zip.infolist()) > most_unpacked:
            raise InputError(f"unpacks to more than the limit of {most_unpacked:,} bytes.")

        header = json.loads(archive["header"].tobytes())
        if header["format"] > FORMAT:
            raise InputError(
                f"has format {header['format']}, from a newer benchkit; this one reads up to "
                f"{FORMAT}. Upgrade benchkit."
            )
        if header["format"] == 1:
            return convert_results(header, dict(archive))
        return header["entries"], archive["numbers"].astype(float, casting="equiv").ravel()


class _Numbers:
    """Reads a file's array from the start to the end."""

    def __init__(self, numbers: Floats) -> None:
        self._rest = numbers

    def runs(self, part: Part) -> CellData:
        assert part.cell is not None
        keys = [measure.key for measure in part.row.measures]
        table = self._take(2 + len(keys), part.runs)
        if not np.isfinite(table).all():
            raise ValueError

        rounds, capped, *values = table
        curves = zip(keys, part.points, strict=True)
        return CellData(
            record=part.cell,
            values=dict(zip(keys, values, strict=True)),
            done=np.ones(part.runs, bool),
            rounds=rounds.astype(np.int64),
            capped=capped > 0,
            cpu_seconds=np.full(part.runs, part.cpu_seconds),
            warnings=Counter(part.warnings),
            failures={},
            refused=False,
            mean_curves={key: self._take(_CURVE_ROWS, points) for key, points in curves if points},
        )

    def _take(self, *shape: int) -> Floats:
        size = math.prod(shape)
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken.reshape(shape)
