"""What a command says on standard error, beside the results."""

import shlex

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.columns import counted
from benchkit.analysis.slopes import horizon_slopes
from benchkit.analysis.suite_results import SuiteResults
from benchkit.files import DEFAULT_STORE
from benchkit.report.tables.full_report import slope_text, sweep_title
from benchkit.report.tables.texts import DOMINATED, caveats_of, dominated_note
from benchkit.report.tex import safe_tex

_MOST_HINTS = 3


def stderr_lines(
    results: SuiteResults, *, tables_shown: bool, whole: SuiteResults | None = None
) -> list[str]:
    """How to trace runs that dominate a mean, and what the tables say if they went unseen.

    If `results` were narrowed to some settings, `whole` has them all, by which they are numbered.
    """
    whole = whole or results
    lines = []
    if not tables_shown:
        caveats = [each for cells in results.by_setting if cells for each in caveats_of(cells)]
        lines += [f"note: {caveat}" for caveat in dict.fromkeys(caveats)]
        lines += _note_lines(results)
        lines += slope_lines(results)

    return lines + _dominated_lines(results, whole, tables_shown)


def _note_lines(results: SuiteResults) -> list[str]:
    """Each entry's notes. One that holds in several settings is said once."""
    places: dict[tuple[str, str], list[str]] = {}
    for cell in results.cells:
        for note in cell.notes():
            places.setdefault((cell.entry.name, note), []).append(cell.setting.name)

    lines = []
    for (name, note), settings in places.items():
        where = settings[0] if len(settings) == 1 else counted(len(settings), "setting")
        lines.append(f"{name} on {where}: {note}")
    return lines


def _dominated_lines(results: SuiteResults, whole: SuiteResults, tables_shown: bool) -> list[str]:
    """A hint for each of a few entries, and a count of the rest.

    On a track, the user's own entries get the hints. If they need none, one is example enough.
    """
    dominated = [
        (cell, metric) for cell in results.cells if (metric := _dominated_metric(cell)) is not None
    ]
    firsts: dict[str, tuple[CellResult, str]] = {}
    for cell, metric in dominated:
        firsts.setdefault(cell.entry.name, (cell, metric))

    own = [
        (cell, name) for cell, name in firsts.values() if not cell.on_track or cell.on_track.local
    ]
    hinted = own[:_MOST_HINTS] or dominated[:1]

    numbers = {setting.name: number for number, setting in enumerate(whole.outline.settings, 1)}
    lines = []
    for cell, metric in hinted:
        cause = f"see {DOMINATED} above." if tables_shown else dominated_note(cell, metric)
        lines.append(f"note: {cell.entry.name} on {cell.setting.name}: {cause}")
        lines.append(_trace_hint(results, cell, metric, numbers[cell.setting.name]))
    if more := len(dominated) - len(hinted):
        lines.append(
            f"note: a few runs dominate {counted(more, 'more mean')}, "
            f"which `benchkit report` marks with {DOMINATED}."
        )
    return lines


def _dominated_metric(cell: CellResult) -> str | None:
    return next((metric for metric in cell.measures if dominated_note(cell, metric)), None)


def slope_lines(results: SuiteResults) -> list[str]:
    """The slopes of a horizon sweep, one to a line."""
    return [
        f"{slope.cells[0].entry.name} on {sweep_title(slope)}: "
        f"log-log slope of {slope.metric} against the horizon: {slope_text(slope)}"
        for slope in horizon_slopes(results)
    ]


def tex_lines(results: SuiteResults) -> list[str]:
    """Why an entry's `tex` isn't used, if it isn't."""
    names = {each.name for each in results.outline.entries if each.tex and not safe_tex(each.tex)}
    return [
        f"note: the `tex` of {name} is not used. It may have only macros that set text or "
        "mathematics, and macros of your own that take no argument."
        for name in sorted(names)
    ]


def _trace_hint(results: SuiteResults, cell: CellResult, metric: str, setting: int) -> str:
    command = trace_command(results, cell, metric, setting)
    if results.path is None:
        return f"  To trace its worst run, keep a store and run: {command}"
    return f"  Trace its worst run with: {command}"


def trace_command(results: SuiteResults, cell: CellResult, metric: str, setting: int) -> str:
    """The command that plays a cell's worst run again. `setting` counts from 1."""
    words = ["benchkit", "trace", results.outline.name]
    words += ["--policy", cell.entry.name, "--run", "worst"]
    if setting > 1:
        words += ["--setting", str(setting)]
    if metric != next(iter(cell.measures)):
        words += ["--metric", metric]
    if results.path and results.path.absolute() != DEFAULT_STORE.absolute():
        words += ["--store", str(results.path)]
    return shlex.join(words)
