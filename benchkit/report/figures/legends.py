"""A figure's legend, in as many columns as fit its width."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.panels import Chart
from benchkit.analysis.slopes import horizon_slopes
from benchkit.analysis.suite_results import SuiteResults
from benchkit.report.figures.canvas import fit, plain
from benchkit.report.figures.looks import Look, bound_line
from benchkit.report.figures.marks import has_boxes
from benchkit.report.run_counts import own_runs
from benchkit.report.tables.texts import ours
from benchkit.report.titles import in_brackets, tex_label

_LONGEST_LABEL = 3.2  # inches


@dataclass(frozen=True)
class Key:
    """A line of the legend. `maths` is the label with the user's own LaTeX, if there is any."""

    handle: Artist
    label: str
    maths: str | None = None


def keys_of(results: SuiteResults, chart: Chart, looks: Mapping[str, Look]) -> list[Key]:
    """A key for each line, and one for the metric's lower bound if that is drawn."""
    slopes = _slopes(results, chart)
    keys = []
    for name, cells in chart.lines.items():
        handle = _handle(chart, looks[name])
        suffix = in_brackets(*_remarks(cells), *slopes.get(name, []))
        keys.append(Key(handle, name + suffix, _maths(chart, cells[0], suffix)))

    cells = [cell for panel in chart.panels for cell in panel.cells]
    bounded = any(cell.measures[chart.metric].bound is not None for cell in cells)
    if bounded and chart.kind != "curves":
        keys.append(Key(Line2D([], [], **bound_line()), "lower bound"))
    return keys


def _handle(chart: Chart, look: Look) -> Artist:
    if has_boxes(chart):
        return Patch(**look.box)
    return Line2D([], [], **(look.point if chart.kind == "box" else look.line))


def _remarks(cells: Sequence[CellResult]) -> list[str]:
    remarks = [ours(cells[0].entry)]
    if any(cell.data.record.yardstick for cell in cells):
        remarks.append("yardstick")
    if any(cell.capped for cell in cells):
        remarks.append("capped")
    if runs := own_runs(cells):
        remarks.append(runs)
    return remarks


def _slopes(results: SuiteResults, chart: Chart) -> dict[str, list[str]]:
    """Each line's slope against the horizon, where one panel gives it only one."""
    if chart.axis is None or not chart.axis.is_horizon or len(chart.panels) > 1:
        return {}
    return {
        slope.cells[0].entry.name: [f"slope {slope.estimate.value:z.2f}"]
        for slope in horizon_slopes(results)
        if slope.metric == chart.metric and slope.estimate is not None
    }


def _maths(chart: Chart, cell: CellResult, suffix: str) -> str | None:
    along = chart.axis.column if chart.axis and chart.axis.of_policy else None
    label = tex_label(cell.entry, without=along)
    if label is None:
        return None

    own, swept = label
    rest = plain(swept + suffix)
    return own + (rest if matplotlib.rcParams["text.usetex"] else rest.replace("$", r"\$"))


def add_legend(figure: Figure, keys: Sequence[Key]) -> float:
    """Put the legend under the panels, and return its height in inches."""
    room = figure.get_figwidth() - 0.1

    # One column shows how wide each label is, and what a column takes beside its label.
    legend = _legend(figure, keys, 1, _LONGEST_LABEL)
    widths = [_inches(figure, text)[0] for text in legend.get_texts()]
    beside = _inches(figure, legend)[0] - max(widths)
    em = legend.get_texts()[0].get_fontproperties().get_size_in_points() / 72
    legend.remove()

    def width_in(columns: int) -> float:
        rows, longer = divmod(len(keys), columns)
        starts = [column * rows + min(column, longer) for column in range(columns + 1)]
        widest = [max(widths[starts[column] : starts[column + 1]]) for column in range(columns)]
        return sum(widest) + columns * beside + (columns - 1) * legend.columnspacing * em

    fitting = [columns for columns in range(1, len(keys) + 1) if width_in(columns) <= room]
    rows = math.ceil(len(keys) / max(fitting, default=1))
    columns = min((each for each in fitting if each * rows >= len(keys)), default=1)

    legend = _legend(figure, keys, columns, min(_LONGEST_LABEL, room - beside))
    return _inches(figure, legend)[1]


def _legend(figure: Figure, keys: Sequence[Key], columns: int, label_inches: float) -> Legend:
    # The labels are set afterwards, since matplotlib may leave out one that starts with "_".
    handles = [key.handle for key in keys]
    legend = figure.legend(handles, ["-"] * len(keys), loc="outside lower center", ncols=columns)
    for text, key in zip(legend.get_texts(), keys, strict=True):
        if key.maths is None or not _set_maths(text, key):
            fit(text, key.label, label_inches)
    return legend


def _set_maths(text: Text, key: Key) -> bool:
    """Whether matplotlib could set the key's LaTeX. Without usetex, it knows only $...$."""
    outside = str(key.maths).replace(r"\$", "").split("$")[::2]
    text.set(text=key.maths, parse_math=True)
    try:
        text.get_window_extent()
        if text.get_usetex() or not any("\\" in part for part in outside):
            return True
    except ValueError:
        pass

    warnings.warn(
        f"matplotlib can't set the `tex` of {key.label}, so its label is used.", stacklevel=2
    )
    text.set_parse_math(False)
    return False


def _inches(figure: Figure, artist: Artist) -> tuple[float, float]:
    box = artist.get_window_extent()
    return box.width / figure.dpi, box.height / figure.dpi
