"""A track's results, as Python users get them and as commands print them."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchkit.analysis.cell_results import CellResult
from benchkit.report import track_notes
from benchkit.report.results import Results
from benchkit.report.tables import frames, track_tables
from benchkit.report.tables.documents import Document
from benchkit.store.records import TRACK_PREFIX, Outline
from benchkit.tracks.standings import Standing, Standings
from benchkit.tracks.terms import Terms

if TYPE_CHECKING:
    from pandas import DataFrame

    from benchkit.tracks.entering import Entered


class TrackResults(Results):
    """What `run_track` returns. Print it for the standings.

    `standings` is a pandas frame with a row for each entry, and `settings` has one for each entry
    and setting. The rest is as for a suite, except that `curves` has only the store's entries.
    """

    def __init__(
        self,
        table: Standings,
        path: Path | None = None,
        entered: "Entered | None" = None,
        damaged: Sequence[str] = (),
    ) -> None:
        self.table = table
        self.terms = table.terms
        self.left_out = [*damaged, *track_notes.left_out(table)]
        rows = table.rows
        in_order = sorted(rows, key=lambda each: table.field.shown.index(each.entry))
        by_setting = list(zip(*(each.cells for each in in_order), strict=True))
        super().__init__(_outline(self.terms, by_setting), by_setting, path)

        keys = {each.record.key for each in entered.entries} if entered else set()
        self._entered = [each for each in rows if keys and each.entry.record.key in keys]
        self._refusals = entered.refusals if entered else []
        self.failed = sum(cell.failed for each in self._entered for cell in each.cells)

    @functools.cached_property
    def standings(self) -> "DataFrame":
        """The rows that `benchkit track --format csv` prints."""
        rows = self.track_rows()
        frame = frames.frame_of(rows, [key for key in rows[0] if all(e[key] is None for e in rows)])
        return frame.astype({"rank": "Int64", "place": "Int64"})

    @functools.cached_property
    def settings(self) -> "DataFrame":
        """The rows that `benchkit track --settings --format csv` prints."""
        return frames.frame_of(self.track_rows(by_setting=True)).astype({"rank": "Int64"})

    def troubles(self) -> list[str]:
        """What went wrong with the policies that were just entered."""
        spoilt = [each for each in self._entered if each.score is None]
        return [*self._refusals, *(line for each in spoilt for line in self._remarks_on(each))]

    def remarks(self) -> list[str]:
        """The notes under the standings: the caveats, and what the store's entries lack."""
        lines = [*track_notes.caveats(self.table), *self._refusals]
        lines += [line for each in self.table.rows for line in self._remarks_on(each)]
        return lines + self.left_out

    def _remarks_on(self, standing: Standing) -> list[str]:
        lines = track_notes.cautions(standing)
        if standing.entry.unverified:
            lines.insert(0, f"not verified: {standing.entry.unverified}")
        if standing.entry.source == "local" and standing.rank is None:
            missing = track_notes.what_is_missing(self.terms, standing)
            lines.insert(0, "\n".join([missing, *track_notes.remedy(self.terms, standing)]))

        if standing in self._entered and standing.name != standing.entry.record.name:
            policy = standing.cells[0].entry.policy
            lines.insert(0, f"this is the {policy} just entered. Another entry has its label.")
        return [f"{standing.name}: {line}" for line in lines]

    def document(self, *, by_setting: bool = False) -> Document:
        """The standings, or a table of means for each setting."""
        lay_out = track_tables.settings_document if by_setting else track_tables.standings_document
        return lay_out(self.table, self.remarks())

    def track_rows(self, *, by_setting: bool = False) -> list[dict[str, Any]]:
        """The same as rows of values, for CSV and JSON."""
        return (track_tables.setting_rows if by_setting else track_tables.standing_rows)(self.table)


def _outline(terms: Terms, by_setting: Sequence[Sequence[CellResult]]) -> Outline:
    settings = [
        cells[0].setting.but(entries=[cell.entry for cell in cells], runs=own.runs)
        for own, cells in zip(terms.settings, by_setting, strict=True)
    ]
    return Outline(
        name=TRACK_PREFIX + terms.label,
        title=terms.title,
        source=f"The track {terms.name}, edition {terms.edition}",
        runs=max(each.runs for each in terms.settings),
        settings=settings,
    )
