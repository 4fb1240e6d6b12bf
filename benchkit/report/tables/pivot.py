"""One table of policies by settings."""

from collections.abc import Sequence
from typing import Any

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.rankings import Ranking, Row
from benchkit.analysis.suite_results import SuiteResults
from benchkit.report.run_counts import all_runs, own_runs
from benchkit.report.tables import texts
from benchkit.report.tables.documents import (
    Document,
    Grid,
    GridRow,
    Text,
    entry_text,
    grouped_notes,
    tex_names,
)
from benchkit.report.titles import factor, in_brackets, setting_titles

_LEGEND = "Bold marks the best ranked policy in a setting, and those that can't be told from it."
_UNRANKED = "‡"


def pivot_rows(results: SuiteResults, metric: str) -> list[dict[str, Any]]:
    """A row for each entry: its `label`, and its mean under each setting's name."""
    settings = [setting.name for setting in results.outline.settings]
    rows = []
    for name, cells in _by_entry(results).items():
        means = {c.setting.name: each.mean for c in cells if (each := c.summary(metric))}
        rows.append({"label": name} | {setting: means.get(setting) for setting in settings})
    return rows


def pivot_document(results: SuiteResults, metric: str) -> Document:
    """Each entry's mean and interval in each setting."""
    outline = results.outline
    rankings = [ranking for ranking in results.rankings if ranking.measure.name == metric]
    places = {
        (ranking.setting.name, row.cell.entry.name): row
        for ranking in rankings
        for row in ranking.rows
    }
    shared, headers = factor(setting_titles(outline.settings))

    rows = []
    for name, cells in _by_entry(results).items():
        values = [_value(places.get((each.name, name)), metric) for each in outline.settings]
        rows.append(GridRow([_name(cells), *values]))

    runs = all_runs(results.cells, outline)
    facts = [texts.direction(rankings[0].measure), "means with 95% intervals", runs]
    header_of = {each.name: text for each, text in zip(outline.settings, headers, strict=True)}
    notes = _notes(results, rankings, header_of)
    grid = Grid(
        title=outline.title or outline.name,
        details=[*filter(None, [shared]), "; ".join(facts)],
        headers=["policy", *headers],
        left=[0],
        rows=rows,
        notes=list(notes),
        note_columns=notes,
        divisible=True,
    )

    cautions = texts.few_runs_notes(outline.fewest_runs)
    legend = " ".join([_LEGEND, *texts.ours_legend(outline.entries)])
    part = "" if metric == results.metrics[0] else metric
    tex = tex_names(outline.entries)
    return Document(outline.name, "", "", [grid], cautions, legend, part, tex)


def _by_entry(results: SuiteResults) -> dict[str, list[CellResult]]:
    entries: dict[str, list[CellResult]] = {}
    for cell in results.cells:
        entries.setdefault(cell.entry.name, []).append(cell)
    return entries


def _name(cells: Sequence[CellResult]) -> Text:
    played = [cell for cell in cells if not cell.skipped]
    remarks = [texts.ours(cells[0].entry)]
    if any(cell.data.record.yardstick for cell in played):
        remarks.append("yardstick")
    if tried := max(cell.entry.tried for cell in cells):
        remarks.append(f"best of {tried}")
    return entry_text(cells[0].entry, in_brackets(*remarks, own_runs(cells)))


def _value(row: Row | None, metric: str) -> Text:
    if row is None:
        return Text("-")
    mean = texts.mean_text(row.cell, metric)
    if row.summary is not None and row.cell.flags:
        mean += _UNRANKED
    return Text(f"{mean} {texts.interval_text(row.cell, metric)}".strip(), bold=row.leads)


def _notes(
    results: SuiteResults, rankings: list[Ranking], header_of: dict[str, str]
) -> dict[str, list[str]]:
    """Each note, with the headers of the columns that it concerns."""
    notes = grouped_notes(
        {
            header_of[cells[0].setting.name]: _setting_notes(cells)
            for cells in filter(None, results.by_setting)
        }
    )

    for ranking in rankings:
        header = header_of[ranking.setting.name]
        for row in ranking.rows:
            if row.summary and row.summary.dominated:
                notes.setdefault(texts.DOMINATED_LEGEND, []).append(header)
            if row.summary and row.cell.flags:
                notes.setdefault(f"{_UNRANKED} Not ranked.", []).append(header)
    return notes


def _setting_notes(cells: Sequence[CellResult]) -> list[str]:
    notes = texts.caveats_of(cells)

    played = [cell for cell in cells if not cell.skipped]
    if any(cell.entry.stops_itself for cell in played):
        stopped: dict[str, list[str]] = {}
        for cell in played:
            stopped.setdefault(texts.stopped_by(cell), []).append(cell.entry.name)
        notes += [f"stopped by {who}: {'; '.join(names)}." for who, names in stopped.items()]

    for cell in cells:
        # A flag's count differs from setting to setting, and would make a note for each.
        own = cell.notes()
        if cell.is_provisional:
            own[0] = "not ranked, as it is provisional."
        elif cell.flags and not cell.failed:
            reasons = [flag.lstrip("0123456789, ") for flag in cell.flags]
            own[0] = f"not ranked: {', '.join(reasons)}."
        notes += [f"{cell.entry.name}: {note}" for note in own]
    return notes
