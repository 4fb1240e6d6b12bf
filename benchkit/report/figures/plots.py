"""A suite's figure: curves, a final value against a swept parameter, or box plots."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchkit.analysis.columns import counted
from benchkit.analysis.panels import Chart, chart_of
from benchkit.analysis.plot_options import PlotOptions, options_for
from benchkit.analysis.selection import narrowed, short_name
from benchkit.analysis.suite_results import SuiteResults
from benchkit.errors import InputError
from benchkit.report.figures import canvas
from benchkit.report.figures.canvas import fit
from benchkit.report.figures.legends import add_legend, keys_of
from benchkit.report.figures.looks import looks_of
from benchkit.report.figures.marks import Painter, has_boxes
from benchkit.report.figures.scales import share_y
from benchkit.report.run_counts import all_runs
from benchkit.report.tables.texts import caveats_of
from benchkit.report.titles import factor, panel_titles

# In inches.
_PANEL = (4.6, 3.3)
_NARROWEST_FIGURE = 6.4
_Y_AXIS = 0.45  # what a panel's ticks and label take of its width
_X_AXIS = 0.5  # and with its title, of its height
_NARROW_PANEL = 1.3  # narrower ones share their y axis
_SMALLEST_PANEL = 0.25

_LONGEST_TITLE = 45  # characters; beyond it, compact panels leave out what their titles share


@dataclass(frozen=True)
class PlotPlan:
    """The results that a figure shows, how they are arranged, and the options that chose them."""

    results: SuiteResults
    chart: Chart
    options: PlotOptions

    @property
    def compact(self) -> bool:
        """Whether it was given a size, as for a paper."""
        return self.options.size is not None

    @property
    def has_default_title(self) -> bool:
        """A compact figure goes over a caption, so it has no title unless one is asked for."""
        return self.options.title is None and not self.compact

    @property
    def what_it_shows(self) -> str:
        """The number of runs and the meaning of the marks."""
        cells = [cell for panel in self.chart.panels for cell in panel.cells]
        runs = all_runs(cells, self.results.outline)
        marks = "boxes, with + at the mean" if has_boxes(self.chart) else "means with 95% intervals"
        return f"{runs}; {marks}"


def plot(results: SuiteResults, path: Path | None = None, **given: Any) -> Figure:
    """The figure, also saved if there is a `path`. The keywords are the fields of PlotOptions."""
    return draw(plan_plot(results, given), path)


def plan_plot(results: SuiteResults, given: Mapping[str, Any]) -> PlotPlan:
    """What to draw, from the given options and the suite's own."""
    options = options_for(results.outline, given)
    shown = narrowed(results, options.only, options.settings)
    return PlotPlan(shown, chart_of(shown, options), options)


def draw(plan: PlotPlan, path: Path | None = None) -> Figure:
    """The planned figure, also saved if there is a `path`."""
    if path is not None:
        canvas.check_file_name(path)
    with canvas.styled(compact=plan.compact):
        figure = _figure(plan)
        if path is not None:
            canvas.save(figure, path)
    return figure


def _figure(plan: PlotPlan) -> Figure:
    chart = plan.chart
    size = plan.options.size
    count = len(chart.panels)
    columns = min(count, plan.options.columns or _columns(count, size))
    rows = math.ceil(count / columns)
    figure = canvas.new_figure(size or _default_size(rows, columns))

    looks = looks_of({name: cells[0].entry for name, cells in chart.lines.items()})
    legend_height = add_legend(figure, keys_of(plan.results, chart, looks))
    if size is None and not canvas.users_own("figure.figsize"):
        figure.set_figheight(figure.get_figheight() + legend_height)
    elif size is None:  # the user's size, unless the legend would take most of it
        figure.set_figheight(max(figure.get_figheight(), 1.5 * rows + legend_height))
    _add_title(figure, plan)

    width = figure.get_figwidth() / columns - _Y_AXIS
    sharing = plan.compact and columns > 1 and width < _NARROW_PANEL
    if sharing:
        width = (figure.get_figwidth() - _Y_AXIS) / columns - 0.15
    height = max(0.7, (figure.get_figheight() - legend_height) / rows - _X_AXIS)
    painter = Painter(chart, plan.options, looks, width)
    xlabels = [
        painter.draw(figure.add_subplot(rows, columns, position), panel)
        for position, panel in enumerate(chart.panels, 1)
    ]

    if sharing:
        share_y(figure.axes, columns)

    _label_panels(figure, plan, xlabels, columns, (width, height))

    if plan.compact:
        _require_room(figure, count, len(looks))
    return figure


def _label_panels(
    figure: Figure, plan: PlotPlan, xlabels: list[str], columns: int, inches: tuple[float, float]
) -> None:
    """A compact figure labels only its outer axes."""
    options = plan.options
    width, height = inches
    metric = short_name(plan.chart.metric, plan.results.metrics)
    ylabel = metric if options.ylabel is None else options.ylabel

    for position, (axes, title) in enumerate(zip(figure.axes, _titles(plan), strict=True)):
        fit(axes.title, title, width, most_lines=4)

        lowest = position + columns >= len(xlabels)
        if not plan.compact or lowest or len(set(xlabels)) > 1:
            xlabel = xlabels[position] if options.xlabel is None else options.xlabel
            fit(axes.xaxis.label, xlabel, width)
        if not plan.compact or position % columns == 0:
            is_unasked = axes.get_yscale() == "log" and not (options.yscale or options.ylabel)
            scale = " (log scale)" if is_unasked and ylabel and not plan.compact else ""
            fit(axes.yaxis.label, ylabel + scale, height)


def _default_size(rows: int, columns: int) -> tuple[float, float]:
    """Without the legend. A size in the user's style is that of one panel."""
    if canvas.users_own("figure.figsize"):
        width, height = matplotlib.rcParams["figure.figsize"]
        return width * columns, height * rows
    return max(_NARROWEST_FIGURE, _PANEL[0] * columns), _PANEL[1] * rows + 0.5


def _columns(panels: int, size: tuple[float, float] | None) -> int:
    """For a given size, the number that gives the largest panels of a usual shape."""
    if size is None:
        return 2 if panels <= 4 else 3

    def largest_panel(columns: int) -> float:
        width = size[0] / columns - _Y_AXIS
        height = (size[1] - 0.6) / math.ceil(panels / columns) - _X_AXIS
        return min(width / 1.3, height)

    return max(range(1, panels + 1), key=largest_panel)


def _add_title(figure: Figure, plan: PlotPlan) -> None:
    outline = plan.results.outline
    room = figure.get_figwidth() - 0.2
    if plan.options.title:
        fit(figure.suptitle(""), plan.options.title, room)
    elif plan.has_default_title:
        title = figure.suptitle("")
        lines = []
        for text in outline.title or outline.name, plan.what_it_shows:
            fit(title, text, room, most_lines=3)
            lines.append(title.get_text())
        title.set_text("\n".join(lines))


def _titles(plan: PlotPlan) -> list[str]:
    panels = plan.chart.panels
    if plan.options.title == "" and len(panels) == 1:
        return [""]

    titles = panel_titles([panel.settings for panel in panels])
    if plan.compact:
        return factor(titles)[1] if max(map(len, titles)) > _LONGEST_TITLE else titles
    return [
        "; ".join([title, *caveats_of(panel.cells)])
        for title, panel in zip(titles, panels, strict=True)
    ]


def _require_room(figure: Figure, panels: int, lines: int) -> None:
    """Refuse a size at which the texts leave no room for the data."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "constrained_layout not applied")
        figure.draw_without_rendering()

    collapsed = any("constrained_layout" in str(warning.message) for warning in caught)
    if collapsed or min(map(_shorter_side, figure.axes)) < _SMALLEST_PANEL * figure.dpi:
        width, height = figure.get_size_inches()
        raise InputError(
            f"{width:g}x{height:g} inches is too small for {counted(panels, 'panel')} and a "
            f"legend of {counted(lines, 'line')}. Give a larger --size, or show less with "
            "--setting or --only."
        )


def _shorter_side(axes: Axes) -> float:
    return min(axes.bbox.width, axes.bbox.height)
