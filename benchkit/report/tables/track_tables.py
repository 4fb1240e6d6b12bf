"""A track's standings, as rows of values and as documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from benchkit.analysis.cell_results import CellResult
from benchkit.report.run_counts import runs_text
from benchkit.report.tables import texts
from benchkit.report.tables.documents import Document, Grid, GridRow, Text, entry_text, tex_names
from benchkit.report.tables.track_columns import Column, columns_of
from benchkit.report.titles import in_brackets
from benchkit.tracks.standings import Standing, Standings
from benchkit.tracks.terms import Terms

_CUT_OFF = "≥ marks a mean that is too low, since some runs were cut off."
_ADDRESS = re.compile(r'\{[^{}]*/([^/"]+)","sha256"="\w+"\}')  # with the file's name
_FIRST_FIELDS = ("label", "policy", "rank", "score", "score_low", "score_high", "status")


def standing_rows(table: Standings) -> list[dict[str, Any]]:
    """A row for each entry, as CSV and JSON give it."""
    columns = columns_of(table.terms)
    return [
        dict.fromkeys(_FIRST_FIELDS) | {k: v for each in columns for k, v in each.data(row).items()}
        for row in table.rows
    ]


def setting_rows(table: Standings) -> list[dict[str, Any]]:
    """A row for each entry in each setting where it was played."""
    rows = []
    for position, setting in enumerate(table.terms.settings):
        for cell, rank in table.ranks_in(position).items():
            if cell.skipped:
                continue
            summary = cell.summary(metric_of(cell))
            rows.append(
                {
                    "setting": setting.title,
                    "label": cell.entry.name,
                    "policy": cell.entry.policy,
                    "mean": summary.mean if summary else None,
                    "ci_low": summary.low if summary else None,
                    "ci_high": summary.high if summary else None,
                    "runs": cell.finished + cell.failed,
                    "failed": cell.failed,
                    "capped": cell.capped,
                    "specification": setting.specification,
                    "rank": rank,
                    "group": setting.group,
                }
            )
    return rows


def metric_of(cell: CellResult) -> str:
    """The one that is scored."""
    return cell.entry.measures[0].name


def estimate_texts(cell: CellResult) -> list[str]:
    """Its scored mean, that mean's interval, and its number of runs."""
    if cell.skipped:
        return ["skipped", "", ""]
    metric = metric_of(cell)
    return [texts.mean_text(cell, metric), texts.interval_text(cell, metric), str(cell.finished)]


def marks_on(cells: Sequence[CellResult]) -> str:
    """A sentence for each mark that one of these cells' means has, after a space."""
    means = "".join(estimate_texts(cell)[0] for cell in cells)
    return "".join(f" {text}" for text in (texts.DOMINATED_LEGEND, _CUT_OFF) if text[0] in means)


def shown_columns(
    terms: Terms, rows: Sequence[Standing], *, in_print: bool = False
) -> list[Column]:
    """Those that aren't empty."""
    columns = [each for each in columns_of(terms) if each.in_print or not in_print]
    filled = [c for c in columns if any(c.text(row).plain not in ("", "-") for row in rows)]
    return filled if columns[0] in filled or not in_print else [columns[0], *filled]


def standings_grid(terms: Terms, standings: Sequence[Standing], *, in_print: bool = False) -> Grid:
    """The track's main table."""
    columns = shown_columns(terms, standings, in_print=in_print)
    rows = [
        GridRow([c.text(row) for c in columns], row.place is None, row.name) for row in standings
    ]
    left = [position for position, column in enumerate(columns) if column.words]
    headers = [column.header for column in columns]
    title = f"The track {terms.name}, edition {terms.edition}"
    grid = Grid(title, [f"times better than {terms.reference}"], headers, left, rows)

    spare = sorted((each for each in columns if each.spare), key=lambda each: -each.spare)
    if not any(row.place for row in standings):  # there the status is what matters
        spare = [each for each in spare if each.header != "status"]
    grid = grid.with_optional(*(each.header for each in spare))
    return replace(grid, unwrapped=[headers[position] for position in left])


def standings_document(table: Standings, notes: Sequence[str]) -> Document:
    """Entries without a place stand apart, so that their long reasons don't crowd the rest."""
    terms = table.terms
    grids = [standings_grid(terms, [each for each in table.rows if each.place])]
    if unplaced := [each for each in table.rows if not each.place]:
        grids.append(replace(standings_grid(terms, unplaced), title="Not ranked", details=[]))
    grids[-1] = replace(grids[-1], notes=notes)

    # A page has no room for the status, which a note gives if it matters.
    unranked = [
        f"{each.name}: not ranked: {each.status}."
        for each in table.rows
        if each.entry.source == "official" and each.rank is None
    ]
    narrow = standings_grid(terms, table.rows, in_print=True)
    narrow = replace(narrow, notes=[*unranked, *notes], optional=())
    legend = " ".join([score_text(table), *marks_in(table.rows)])
    whole = replace(_document(table, grids, legend, "standings"), meanings=meanings(table))
    in_print = replace(whole, grids=[narrow], cautions=[settings_key(terms)])

    old = terms.fault and f"This is an old edition. {terms.fault}"
    return replace(whole, cautions=[settings_key(terms), old, terms.credit], in_print=in_print)


def settings_document(table: Standings, notes: Sequence[str]) -> Document:
    """A table of means for each setting."""
    *others, last = _setting_grids(table)
    words = f"Mean {scored_metric(table)}, with each entry's rank in that setting."
    words += marks_on([cell for each in table.rows for cell in each.played])
    return _document(table, [*others, replace(last, notes=notes)], words, "settings")


def _setting_grids(table: Standings) -> Iterator[Grid]:
    for position, setting in enumerate(table.terms.settings):
        rows = []
        for cell, rank in table.ranks_in(position).items():
            numbers = estimate_texts(cell)
            name = entry_text(cell.entry, in_brackets(texts.ours(cell.entry)))
            rows.append(GridRow([Text(str(rank or "-")), name, *map(Text, numbers)], not rank))

        title = f"({position + 1}) {setting.title}"
        brief = _ADDRESS.sub(r'"\1"', setting.specification)
        yield Grid(title, [brief], ("#", "entry", "mean", "95% CI", "runs"), [1], rows)


def _document(table: Standings, grids: Sequence[Grid], words: str, part: str) -> Document:
    terms = table.terms
    tex = tex_names(each.cells[0].entry for each in table.rows)
    return Document(terms.name, terms.title, terms.question, grids, (), words, part, tex)


def scored_metric(table: Standings) -> str:
    """The name of the metric that the track scores."""
    return metric_of(table.reference.cells[0])


def marks_in(rows: Sequence[Standing]) -> dict[str, list[str]]:
    """What each mark in the standings means, with the names of the entries that have it."""
    has_it: dict[str, list[object]] = {
        "= marks an entry that a paired test can't tell from the leader. An entry whose runs vary "
        "a lot can have it while one above it doesn't.": [
            each.leads and each.against_leader for each in rows
        ],
        "A place in brackets is provisional: it rests on a tenth of the runs.": [
            each.place and not each.rank for each in rows
        ],
        texts.OURS: [each.policy.ours for each in rows],
        "An entry with no number in front of it isn't ranked.": [not each.place for each in rows],
        "≤ marks the best score that an entry could have, since some of its runs were cut off.": [
            each.at_most for each in rows
        ],
    }
    names = [each.name for each in rows]
    return {text: list(compress(names, marks)) for text, marks in has_it.items() if any(marks)}


def score_text(table: Standings) -> str:
    """What the score is."""
    terms = table.terms
    metric = scored_metric(table)
    runs = runs_text([each.runs for each in terms.settings])
    return (
        f"The score says how many times better an entry's mean {metric} is than that of "
        f"{terms.reference}. It is the geometric mean of that ratio over {len(terms.settings)} "
        f"settings of {runs}. If a setting's mean {metric} is below {terms.floor:g}, it counts as "
        f"{terms.floor:g}."
    )


def meanings(table: Standings, *, in_print: bool = False) -> dict[str, str]:
    """What the columns beside the score are, by header."""
    columns = shown_columns(table.terms, table.rows, in_print=in_print)
    return {each.header: each.legend for each in columns if each.legend}


def settings_key(terms: Terms) -> str:
    """The settings by their numbers."""
    titles = [
        f"({at}) {each.title}{f' [{each.group}]' if each.group else ''}"
        for at, each in enumerate(terms.settings, start=1)
    ]
    return f"Settings: {'; '.join(titles)}."
