"""What `benchkit compare` prints."""

from typing import Any

from benchkit.analysis.columns import counted
from benchkit.analysis.head_to_head import HeadToHead, Match, NoMatch
from benchkit.analysis.suite_results import SuiteResults
from benchkit.report.run_counts import runs_text
from benchkit.report.tables import texts
from benchkit.report.tables.documents import Document, Grid, GridRow, grouped_notes, plain_row
from benchkit.report.tables.frames import difference_columns
from benchkit.report.titles import factor, setting_titles

_HEADERS = ("setting", "A", "B", "A - B", "result", "by run")
_LEGEND = (
    "A - B is the paired difference, with a 95% interval in each setting. It is not corrected for "
    "multiple comparisons. The result is A's, and is a tie if the interval includes 0. The last "
    "column counts the runs in which A did better, the same and worse."
)
_NUMBERS = ("runs", "mean_a", "mean_b", "diff", "diff_low", "diff_high", "wins", "ties", "losses")


def tally(pair: HeadToHead) -> str:
    """The wins, ties and losses over the settings, in a sentence."""
    counts = [
        counted(pair.count("win"), "win"),
        counted(pair.count("tie"), "tie"),
        counted(pair.count("loss"), "loss", "losses"),
    ]
    if left_out := sum(isinstance(each, NoMatch) for each in pair.settings):
        counts.append(f"{left_out} not compared")
    settings = counted(len(pair.settings), "setting")
    return f"{pair.a} against {pair.b} in {settings}: {', '.join(counts)}."


def comparison_rows(pair: HeadToHead) -> list[dict[str, Any]]:
    """A row for each setting. Its `result` is win, tie or loss, or why there is none."""
    metric = pair.measure.name
    rows = []
    for each in pair.settings:
        names = {"setting": each.setting.name, "metric": metric, "a": pair.a, "b": pair.b}
        row = names | dict.fromkeys(_NUMBERS)
        if isinstance(each, NoMatch):
            rows.append(row | {"result": f"not compared: {each.reason}"})
            continue

        numbers = {
            "runs": len(each.values_a),
            "mean_a": float(each.values_a.mean()),
            "mean_b": float(each.values_b.mean()),
            **difference_columns(each.difference),
            **dict(zip(("wins", "ties", "losses"), each.run_counts, strict=True)),
        }
        rows.append(row | numbers | {"result": each.verdict})
    return rows


def comparison_document(results: SuiteResults, pair: HeadToHead) -> Document:
    """The two entries' means and their paired difference in each setting."""
    outline = results.outline
    matches = [each for each in pair.settings if isinstance(each, Match)]
    runs = [len(match.values_a) for match in matches] or [outline.runs]
    shared, titles = factor(setting_titles([each.setting for each in pair.settings]))

    rows = []
    notes = {}
    for title, each in zip(titles, pair.settings, strict=True):
        rows.append(_row(title, each))
        if isinstance(each, NoMatch):
            notes[title] = [f"not compared: {each.reason}"]
        else:
            notes[title] = _notes(each)

    facts = f"{texts.direction(pair.measure)}; {runs_text(runs)}"
    barred = {c.entry.name for c in results.cells if c.on_track and not c.on_track.ranked}
    unranked = [f"{name} has no rank." for name in (pair.a, pair.b) if name in barred]
    details = [f"A is {pair.a} and B is {pair.b}", *filter(None, [shared]), facts]
    footnotes = [*unranked, *grouped_notes(notes)]
    if any(summary.dominated for match in matches for summary in match.summaries):
        footnotes.append(texts.DOMINATED_LEGEND)
    grid = Grid(tally(pair), details, _HEADERS, (0, 4), rows, footnotes)
    cautions = texts.few_runs_notes(min(runs))
    part = f"{pair.a} {pair.b} {pair.measure.name}"
    return Document(outline.name, outline.title, "", [grid], cautions, _LEGEND, part)


def _row(title: str, each: Match | NoMatch) -> GridRow:
    if isinstance(each, NoMatch):
        return plain_row(title, "", "", "", "-", "")
    return plain_row(
        title,
        *map(texts.marked_mean, each.summaries),
        texts.difference_text(each.difference),
        each.verdict,
        "/".join(map(str, each.run_counts)),
    )


def _notes(match: Match) -> list[str]:
    cells = (match.a, match.b)
    notes = texts.caveats_of(cells)
    for cell in cells:
        own = cell.notes()
        if cell.data.record.yardstick:
            own.append(f"a yardstick, told {', '.join(cell.data.record.told)}.")
        if any(each.entry.stops_itself for each in cells):
            own.append(f"stopped by {texts.stopped_by(cell)}.")
        notes += [f"{cell.entry.name}: {note}" for note in own]
    return notes
