"""What the site says of one edition of a track, and the data behind its controls."""

import bisect
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.curves import mean_curve
from benchkit.analysis.head_to_head import Match, NoMatch, matches
from benchkit.report import track_notes
from benchkit.report.run_counts import runs_text
from benchkit.report.site import addresses
from benchkit.report.site.entry_page import EntryPage
from benchkit.report.tables import texts, track_tables
from benchkit.report.tables.documents import Grid
from benchkit.report.tables.latex import latex_by_rows
from benchkit.report.tables.texts import number, times
from benchkit.report.tables.track_columns import marks_of
from benchkit.report.titles import in_brackets
from benchkit.report.track_results import TrackResults
from benchkit.tracks.names import slug_of
from benchkit.tracks.scores import Scale
from benchkit.tracks.standings import PROVISIONAL, Standing

SHADES = (1.1, 1.5, 3, 10)  # factors from the best mean at which a cell gets darker
_MOST_COMPARED = 40  # entries; every pair of them is worked out beforehand
_CHOSEN_AT_FIRST = 5
_MOST_POINTS = 40  # of a curve
_QUANTILES = (0.05, 0.95, 0.25, 0.75)
_MOST_NAMED = 3  # in a sentence


class Square(NamedTuple):
    """A mean in the shaded table. `shade` is 0 near the best, and None if there is no mean."""

    text: str
    hint: str
    key: float | None = None
    shade: int | None = None


class TrackPage:
    """An edition's results, arranged for its page."""

    def __init__(self, results: TrackResults) -> None:
        self.results = results
        self.terms = results.terms
        self.rows = results.table.rows
        self.address = addresses.of_track(self.terms)
        self.entry_pages = [EntryPage(self.terms, each) for each in self.rows if each.played]
        self.links = {page.standing.name: page.address for page in self.entry_pages}

        self._reference = results.table.reference
        self.measure = self._reference.cells[0].entry.measures[0]

    @property
    def verdict(self) -> str:
        """Who leads, by how much, and whether the runs can tell."""
        leader, *others = [each for each in self.rows if each.rank] or [self._reference]
        if not others or others[0].against_leader is None:
            return f"{title_of(leader)} is the only ranked entry."

        if tied := [each for each in others if each.leads]:
            names = list(map(title_of, tied[:_MOST_NAMED]))
            names += [f"{len(tied) - _MOST_NAMED} more"] * (len(tied) > _MOST_NAMED)
            rivals = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            return f"{title_of(leader)} is first, but not significantly ahead of {rivals}."
        margin = times(1 / others[0].against_leader.value)
        second = title_of(others[0])
        return f"{title_of(leader)} leads. It does {margin} as well as {second}, a significant gap."

    @property
    def standings(self) -> Grid:
        """The main table."""
        return track_tables.standings_grid(self.terms, self.rows)

    @property
    def bylines(self) -> dict[str, str]:
        """Under each entry that isn't official: who made it, and whether it was checked."""
        lines = {}
        for each in self.rows:
            if each.entry.source == "board":
                checked = "verified" if each.entry.verification else "not verified"
                lines[each.name] = f"by {each.entry.record.credit.author}, {checked}"
            elif each.entry.source == "local":
                lines[each.name] = "local, not verified"
        return lines

    @functools.cached_property
    def unranked(self) -> dict[str, str]:
        """Why each entry without a rank has none."""
        reasons = {each.name: track_notes.what_is_missing(self.terms, each) for each in self.rows}
        return {name: reason for name, reason in reasons.items() if reason}

    @property
    def notes(self) -> list[str]:
        """What the settings and the entries' runs warn of."""
        own = (f"{each.name}: {line}" for each in self.rows for line in track_notes.cautions(each))
        return [*track_notes.caveats(self.results.table), *own]

    @property
    def citation(self) -> str:
        """A sentence for a paper."""
        terms = self.terms
        runs = runs_text([each.runs for each in terms.settings])
        return (
            f"We evaluate on the benchkit track {terms.name}, edition {terms.edition} "
            f"({terms.label}), which scores {self.measure.name} against {terms.reference} as a "
            f"geometric mean over {len(terms.settings)} settings of {runs}."
        )

    @functools.cached_property
    def squares(self) -> list[tuple[Standing, list[Square]]]:
        """Each entry's means, shaded by their distance from the setting's best ranked mean."""
        columns = [self._column(position) for position in range(len(self.terms.settings))]
        return [(each, [column[at] for column in columns]) for at, each in enumerate(self.rows)]

    def _column(self, setting: int) -> list[Square]:
        metric = self.measure.name
        scale = Scale(self.terms.floor, self.measure.higher_is_better)
        sign = -1 if self.measure.higher_is_better else 1
        cells = [each.cells[setting] for each in self.rows]
        summaries = [None if cell.skipped else cell.summary(metric) for cell in cells]
        ranked = [
            own.mean for own, each in zip(summaries, self.rows, strict=True) if own and each.rank
        ]
        best = min(ranked, key=lambda mean: sign * mean, default=scale.floor)

        squares = []
        for cell, summary in zip(cells, summaries, strict=True):
            if summary is None:
                squares.append(Square("failed" if cell.failed else "-", cell.skipped or ""))
                continue
            behind = float(scale.advantages(np.array(best), np.array(summary.mean)))
            hint = f"95% interval {texts.interval_text(cell, metric)}, {cell.finished:,} runs"
            shade = bisect.bisect_left(SHADES, behind)
            squares.append(Square(texts.mean_text(cell, metric), hint, sign * summary.mean, shade))
        return squares

    @functools.cached_property
    def compared(self) -> list[Standing]:
        """The entries that the page can compare: the best, the reference and the local ones."""
        always = [each for each in self.rows if each.entry.source == "local"][: _MOST_COMPARED // 2]
        kept = list(dict.fromkeys([self._reference, *always, *self.rows]))[:_MOST_COMPARED]
        return [each for each in self.rows if each in kept]

    @property
    def data(self) -> dict[str, Any]:
        """What track.js reads."""
        local = [each.name for each in self.rows if each.entry.source == "local"]
        first = [each.name for each in self.rows[:_CHOSEN_AT_FIRST]]
        pairs = self._pairs()
        runs = {m[-1] for row in pairs for pair in row for m in pair if not isinstance(m, str)}
        return {
            "metric": self.measure.name,
            "entries": list(map(self._entry_data, self.rows)),
            "chosen": list(dict.fromkeys([*first, *local])),
            "settings": [each.title for each in self.terms.settings],
            "axes": [cell.entry.measures[0].curve_axis for cell in self._reference.cells],
            "compared": [each.name for each in self.compared],
            "pairs": pairs,
            "dominated": texts.DOMINATED_LEGEND,
            "few_runs": {count: texts.few_runs_notes(count) for count in runs},
            "latex": self._latex(),
        }

    def _entry_data(self, standing: Standing) -> dict[str, Any]:
        curves = list(map(self._curve, standing.cells))
        notes = [self.unranked.get(standing.name), *track_notes.cautions(standing)]
        return {
            "name": standing.name,
            "title": title_of(standing),
            "notes": list(filter(None, notes)),
            "curves": curves,
            "spreads": list(map(self._spread, standing.cells)),
        }

    def _latex(self) -> dict[str, object]:
        table = self.results.table
        grid = track_tables.standings_grid(self.terms, self.rows, in_print=True)
        always = [f"{grid.title}.", track_tables.score_text(table)]
        always += dict.fromkeys(track_tables.meanings(table, in_print=True).values())
        sentences: list[tuple[str, Sequence[str] | None]] = [(text, None) for text in always]
        sentences += track_tables.marks_in(self.rows).items()
        for each in (row for row in self.rows if not row.place):
            sentences.append((f"{each.name} is not ranked: {each.status}.", [each.name]))
        return latex_by_rows(grid, slug_of(self.terms.label), sentences)

    def _spread(self, cell: CellResult) -> list[float] | None:
        """Its mean, and then its 5%, 95%, 25% and 75% quantiles, or a share's interval."""
        summary = None if cell.skipped else cell.summary(self.measure.name)
        if summary is None:
            return None
        ends = [summary.mean if end is None else end for end in (summary.low, summary.high)]
        if not self.measure.binary:
            ends = np.quantile(cell.values(self.measure.name), _QUANTILES).tolist()
        return [float(f"{value:.4g}") for value in (summary.mean, *ends)]

    def _curve(self, cell: CellResult) -> list[list[float]] | None:
        """Its rounds, means, lows and highs."""
        curve = None if cell.skipped or cell.failed else mean_curve(cell, self.measure.name)
        if curve is None:
            return None
        kept = np.unique(np.linspace(0, len(curve.rounds) - 1, _MOST_POINTS).round().astype(int))
        rows = (
            curve.mean,
            *(curve.mean if end is None else end for end in (curve.low, curve.high)),
        )
        values = [[float(f"{value:.4g}") for value in np.nan_to_num(row[kept])] for row in rows]
        return [curve.rounds[kept].tolist(), *values]

    def _pairs(self) -> list[list[list[Any]]]:
        """[j][i], for i < j, is what `compare` says of entry i against j in each setting."""
        names = [each.name for each in self.compared]
        pairs: list[list[list[Any]]] = [[[] for _ in range(later)] for later in range(len(names))]

        # A setting at a time, since its pairs share their resamples.
        for cells in zip(*(each.cells for each in self.compared), strict=True):
            for later, name in enumerate(names):
                found = matches(cells, names[:later], name, self.measure)
                for pair, match in zip(pairs[later], found, strict=True):
                    pair.append(_as_data(match))
        return pairs


def _as_data(match: Match | NoMatch) -> str | Sequence[str | int]:
    if isinstance(match, NoMatch):
        return match.reason

    runs = len(match.values_a)
    summaries = [cell.summary(match.measure.name) for cell in (match.a, match.b)]
    if not runs == match.a.finished == match.b.finished:  # the cells' own are of other runs
        summaries = [*match.summaries]
    difference = match.difference
    ends = map(number, (difference.mean, difference.low, difference.high))
    return [match.verdict, *ends, *(texts.marked_mean(each) for each in summaries if each), runs]


def title_of(standing: Standing) -> str:
    """Its name, with whether it is ours and whether it lacks a rank."""
    lacking = "provisional" if standing.status == PROVISIONAL else "not ranked"
    return standing.name + in_brackets(*marks_of(standing), None if standing.rank else lacking)
