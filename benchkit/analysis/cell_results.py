"""What the stored runs of one entry in one setting came to."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchkit.analysis.columns import counted
from benchkit.analysis.statistics import ALPHA, Summary, summarise
from benchkit.protocols import Floats
from benchkit.store.database import CellData, Store
from benchkit.store.records import ComponentRecord, Entry, Measure, Setting


class OnTrack(NamedTuple):
    """What a track's standings say of a cell's entry."""

    ranked: bool
    provisional: bool
    local: bool


@dataclass(frozen=True, eq=False)
class CellResult:
    """One entry in one setting. It has `stored` runs, or the reason why it was `skipped`.

    Each of its runs is `finished`, `failed` or `missing`. Those `capped` are among the finished.
    The `store` has each run's curves, unless the runs are from an entry's file. On a track, the
    same entry may also have runs on the `practice` seeds.
    """

    setting: Setting
    entry: Entry
    skipped: str | None = None
    stored: CellData | None = None
    finished: int = 0
    failed: int = 0
    missing: int = 0
    capped: int = 0
    store: Store | None = None
    metrics: Sequence[ComponentRecord] = ()
    practice: "CellResult | None" = None
    on_track: OnTrack | None = None

    @property
    def is_provisional(self) -> bool:
        """Whether it lacks runs because its entry has played only a tenth."""
        return bool(self.missing and self.on_track and self.on_track.provisional)

    @property
    def data(self) -> CellData:
        """The runs of a cell that wasn't skipped."""
        if self.stored is None:
            raise LookupError(f"{self.entry.name} has no runs: {self.skipped}")
        return self.stored

    @functools.cached_property
    def measures(self) -> Mapping[str, Measure]:
        """Its metrics, by name."""
        return {measure.name: measure for measure in self.entry.measures}

    def values(self, metric: str) -> Floats:
        """The metric's value in each finished run."""
        return self.data.values[self.measures[metric].key][self.data.done]

    def summary(self, metric: str) -> Summary | None:
        """None if a run failed, since the others would be a biased sample."""
        return self._summaries.get(metric)

    @functools.cached_property
    def _summaries(self) -> Mapping[str, Summary]:
        if self.failed or not self.finished:
            return {}
        return {
            name: summarise(self.values(name), binary=measure.binary, within=measure.ends)
            for name, measure in self.measures.items()
        }

    def is_lower_bound(self, metric: str) -> bool:
        """Whether capped runs cut the metric's values short."""
        return bool(self.capped) and self.measures[metric].cumulative

    @functools.cached_property
    def flags(self) -> list[str]:
        """The reasons, other than being a yardstick, why it can't be ranked."""
        counts = {"failed": self.failed, "missing": self.missing, "capped": self.capped}
        flags = [counted(count, f"{what} run") for what, count in counts.items() if count]
        return flags + self.too_often_wrong()

    def too_often_wrong(self, alpha: float = ALPHA) -> list[str]:
        """A phrase for each metric whose mean is significantly above its limit."""
        phrases = []
        for name, measure in self.measures.items():
            if measure.limit is None or self.skipped:
                continue
            values = self.values(name)[~self.data.capped[self.data.done]]  # those promised nothing
            if len(values) and values.mean() > measure.limit:
                low = summarise(values, alpha, binary=measure.binary).low
                if low is not None and low > measure.limit:
                    phrases.append(f"{name} significantly above {measure.limit:.3g}")
        return phrases

    def notes(self) -> list[str]:
        """What went wrong, or may have, which a reader must know beside the numbers."""
        if self.skipped:
            return [f"skipped: {self.skipped}", *self.entry.cautions]

        notes = [self._why_unranked()] if self.flags else []
        notes += self.entry.cautions
        notes += [f"{count:,} {what}." for what, count in self.data.warnings.items()]
        notes += [f"no {name}: it {reason}" for name, reason in self.entry.unmeasured.items()]
        if self.entry.tuning_note:
            notes.append(self.entry.tuning_note)
        return notes

    def _why_unranked(self) -> str:
        if self.is_provisional:
            return f"not ranked: provisional, {counted(self.finished, 'run')}."
        note = f"not ranked: {', '.join(self.flags)}."
        if not self.failed:
            return note

        run = min(self.data.failures)
        return (
            f"{note} First cause: {self.data.failures[run]}\n"
            f"Repeat it with: {self.entry.run_command} --debug-run {run}"
        )


def read_cell(store: Store, setting: Setting, entry: Entry, runs: int) -> CellResult:
    """The entry's first `runs` runs, from the store."""
    if entry.cell is None:
        return CellResult(setting, entry, skipped=entry.skipped or "it has no results.")

    keys = [measure.key for measure in entry.measures]
    return cell_of(setting, entry, store.load(entry.cell, keys, runs), store)


def cell_of(
    setting: Setting,
    entry: Entry,
    data: CellData,
    store: Store | None,
    metrics: Sequence[ComponentRecord] = (),
) -> CellResult:
    """Counts the runs. `metrics` are the records of those that the store lacks."""
    if data.refused:
        return CellResult(setting, entry, skipped=next(iter(data.failures.values())), stored=data)

    finished = int(data.done.sum())
    failed = len(data.failures)
    return CellResult(
        setting,
        entry,
        skipped=entry.skipped,
        stored=data,
        finished=finished,
        failed=failed,
        missing=len(data.done) - finished - failed,
        capped=int(data.capped.sum()),
        store=store,
        metrics=metrics,
    )
