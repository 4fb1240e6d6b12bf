"""A suite's whole report: a ranking for each setting and metric, and a horizon sweep's slopes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from benchkit.analysis.columns import counted
from benchkit.analysis.rankings import Ranking, Row
from benchkit.analysis.slopes import Slope, horizon_slopes
from benchkit.analysis.suite_results import SuiteResults
from benchkit.report.tables import texts
from benchkit.report.tables.documents import Document, Grid, GridRow, Text, entry_text, tex_names
from benchkit.report.tables.texts import number
from benchkit.report.titles import in_brackets, shared_title
from benchkit.store.records import Setting

_HEADERS = ("#", "policy", "mean", "95% CI", "median", "ratio", "vs best", "told", "stopped by")
_LEFT = (1, 7, 8)
_MEANINGS = {
    "ratio": "The column ratio is a policy's mean divided by the best ranked policy's mean.",
    "vs best": (
        "The column vs best is a policy's mean minus the best policy's, on the same runs. The "
        "± after it is a 95% margin, which is corrected for multiple comparisons."
    ),
    "told": "The column told lists any facts that a policy asked for beyond what all policies see.",
}
_TIED = "= marks a policy that can't be told apart from the best."
_YARDSTICK = "A policy that is told too much, such as the reward's parents, has no rank."


def report_document(results: SuiteResults) -> Document:
    """What `suite` and `report` print."""
    outline = results.outline
    rows = [row for ranking in results.rankings for row in ranking.rows]
    applies = {
        _TIED: any(row.leads and row.difference for row in rows),
        _YARDSTICK: any(row.cell.data.record.yardstick for row in rows),
        texts.OURS: any(row.cell.entry.ours for row in rows),
    }
    legend = " ".join(text for text in applies if applies[text])

    grids = [*_setting_grids(results), *_slope_grids(results)]
    cautions = texts.few_runs_notes(outline.fewest_runs)
    headings = outline.name, outline.title, outline.source
    tex = tex_names(outline.entries)
    return Document(*headings, grids, cautions, legend, "ranking", tex, meanings=_MEANINGS)


def _setting_grids(results: SuiteResults) -> Iterator[Grid]:
    """Each setting's tables, with its notes under the last. Where nothing ran, only notes."""
    rankings: dict[int, list[Ranking]] = {}
    for ranking in results.rankings:
        rankings.setdefault(id(ranking.cells[0]), []).append(ranking)

    for cells in filter(None, results.by_setting):
        setting = cells[0].setting
        runs = results.outline.runs_of(setting)
        own = [_ranking_grid(ranking, runs) for ranking in rankings.get(id(cells[0]), [])]
        *others, last = own or [_headed(setting, "nothing ran", [])]
        notes = [f"{cell.entry.name}: {note}" for cell in cells for note in cell.notes()]
        yield from others
        yield replace(last, notes=[*last.notes, *notes])


def _headed(setting: Setting, facts: str, rows: list[GridRow]) -> Grid:
    """Headed by its setting in words, and then by its specification."""
    title, *details = dict.fromkeys([setting.title or setting.name, setting.name])
    return Grid(title, [*details, facts], _HEADERS, _LEFT, rows)


def _ranking_grid(ranking: Ranking, runs: int) -> Grid:
    """With only the notes that concern its metric."""
    measure = ranking.measure
    cells = [row.cell for row in ranking.rows]
    facts = [texts.direction(measure), counted(runs, "run")]
    facts += [f"{name.replace('_', ' ')} {number(value)}" for name, value in measure.notes.items()]
    facts += texts.caveats_of(ranking.cells)
    notes = [
        f"{texts.DOMINATED} {cell.entry.name}: {note}"
        for cell in cells
        if (note := texts.dominated_note(cell, measure.name))
    ]

    rows = [_ranking_row(row, measure.name) for row in ranking.rows]
    grid = replace(_headed(ranking.setting, "; ".join(facts), rows), notes=notes)
    if not any(cell.entry.stops_itself for cell in cells):
        grid = grid.without("stopped by")

    # A narrow page does without these, and first without the median of a rate, which says nothing.
    spared = ["median", "ratio"] if measure.binary else ["ratio", "median"]
    nothing_told = not any(cell.data.record.told for cell in cells)
    return grid.with_optional(*["told"] * nothing_told, *spared)


def _ranking_row(row: Row, metric: str) -> GridRow:
    cell = row.cell
    entry = cell.entry
    told = ", ".join(cell.data.record.told)
    tied = "=" if row.leads and row.difference is not None else ""
    columns = [
        Text(f"{row.rank}{tied}" if row.rank else "-", key=row.rank),
        entry_text(entry, in_brackets(texts.ours(entry), texts.tuned_text(entry)), bold=row.leads),
        *_estimates(row, metric),
        Text("" if row.ratio is None else number(row.ratio)),
        Text(_versus_best(row)),
        Text(told or "-"),
        Text(texts.stopped_by(cell)),
    ]
    return GridRow(columns, faint=row.rank is None, entry=entry.name)


def _estimates(row: Row, metric: str) -> list[Text]:
    cell = row.cell
    mean = Text(texts.mean_text(cell, metric), row.leads)
    if row.summary is None:
        share = f"{cell.failed} of {cell.failed + cell.finished}" if cell.failed else ""
        return [mean, Text(share), Text()]

    sign = -1 if cell.measures[metric].higher_is_better else 1
    median = texts.at_least(cell, metric) + number(row.summary.median)
    return [
        replace(mean, key=sign * row.summary.mean),
        Text(texts.interval_text(cell, metric)),
        Text(median, key=sign * row.summary.median),
    ]


def _versus_best(row: Row) -> str:
    cell = row.cell
    if row.difference is not None:
        return texts.difference_text(row.difference)
    if row.rank is not None:
        return "best"
    if row.summary is None or not cell.flags:
        return ""
    if cell.missing:
        return f"{cell.missing} missing"
    return f"{cell.capped} capped" if cell.capped else "flagged"


def slope_text(slope: Slope) -> str:
    """The slope and its interval, or why there is none."""
    estimate = slope.estimate
    if estimate is None:
        return f"none: {slope.reason}"
    if estimate.low is None or estimate.high is None:
        return f"{estimate.value:z.3f}"
    return f"{estimate.value:z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]"


def sweep_title(slope: Slope) -> str:
    """The environment on which the horizon was swept."""
    return shared_title([cell.setting for cell in slope.cells])


def slope_rows(results: SuiteResults) -> list[dict[str, Any]]:
    """A row for each entry, environment and metric of a horizon sweep."""
    rows = []
    for slope in horizon_slopes(results):
        first = slope.cells[0]
        estimate = slope.estimate
        rows.append(
            {
                "setting": sweep_title(slope),
                "policy": first.entry.policy,
                "label": first.entry.name,
                "metric": slope.metric,
                "slope": estimate.value if estimate else None,
                "slope_low": estimate.low if estimate else None,
                "slope_high": estimate.high if estimate else None,
            }
        )
    return rows


def _slope_grids(results: SuiteResults) -> list[Grid]:
    sweeps: dict[tuple[str, ...], list[Slope]] = {}
    for slope in horizon_slopes(results):
        settings = (cell.setting.name for cell in slope.cells)
        sweeps.setdefault((slope.metric, *settings), []).append(slope)

    grids = []
    for slopes in sweeps.values():
        first = slopes[0]
        detail = (
            f"log-log slope of the mean {first.metric} against the horizon, "
            f"from {first.horizons[0]:,} to {first.horizons[-1]:,} rounds"
        )
        rows = [
            GridRow([entry_text(slope.cells[0].entry), Text(slope_text(slope))]) for slope in slopes
        ]
        grids.append(Grid(sweep_title(first), [detail], ("policy", "slope, 95% CI"), (0, 1), rows))
    return grids
