"""What to plot and how: a suite's [plot] table, and the options of `plot` that replace it."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from annotated_types import Interval

from benchkit import limits
from benchkit.analysis.selection import entries_called, metric_called, settings_called
from benchkit.errors import InputError, located
from benchkit.loading import parameters
from benchkit.store.records import Outline

FIGURE_INCHES = 50


@dataclass(frozen=True)
class PlotOptions:
    """What is None or empty is chosen to fit the results. docs/figures.md describes each."""

    metric: str | None = None
    kind: Literal["curves", "sweep", "box"] | None = None
    only: Any = ()
    settings: Any = ()
    x: str | None = None
    xscale: Literal["linear", "log", "log-inverse"] | None = None
    yscale: Literal["linear", "log"] | None = None
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    size: Any = None
    columns: Annotated[int, Interval(ge=1, le=limits.PANELS)] | None = None


def read_options(table: Mapping[str, Any], base: PlotOptions | None = None) -> PlotOptions:
    """`base`, with the table's checked values in place of its own. A value of None is left out."""
    checked = parameters.read_keys(table, PlotOptions.__annotations__)
    values = {name: value for name, value in checked.items() if value is not None}
    for name, read in {"only": _names, "settings": _names, "size": _size}.items():
        if name in values:
            with located(name):
                values[name] = read(values[name])
    return replace(base or PlotOptions(), **values)


def check_plot_table(table: Mapping[str, Any], outline: Outline) -> None:
    """Refuse a suite's [plot] table before anything runs, if no plot could follow it.

    The names of entries, settings and parameters are checked only when plotting, since a command's
    options may have removed some.
    """
    options = read_options(table)

    entries = outline.entries
    metrics = {measure.name for entry in entries for measure in entry.measures}
    metrics.update(name for entry in entries for name in entry.unmeasured)
    if options.metric and metrics:
        metric_called(options.metric, metrics)


def options_for(outline: Outline, given: Mapping[str, Any]) -> PlotOptions:
    """The suite's [plot] table, with the given options in place of its own."""
    asked = read_options(given)
    with located(f"the [plot] table of {outline.name}"):
        kept = read_options(outline.plot)

    # Its axes were chosen for its own metric, kind and parameter.
    own_metric = kept.metric or _first_metric(outline)
    if asked.metric and asked.metric.casefold() not in _spellings(own_metric):
        kept = replace(kept, yscale=None, ylabel=None)
    if (asked.x and asked.x != kept.x) or (asked.kind and kept.kind and asked.kind != kept.kind):
        kept = replace(kept, xscale=None, xlabel=None)
    if asked.x and not asked.kind and kept.kind == "curves":
        kept = replace(kept, kind=None)
    return read_options(given, _without_what_was_not_run(kept, outline))


def _spellings(metric: str) -> tuple[str, str]:
    return metric.casefold(), metric.casefold().partition("[")[0]


def _first_metric(outline: Outline) -> str:
    return next((measure.name for entry in outline.entries for measure in entry.measures), "")


def _without_what_was_not_run(options: PlotOptions, outline: Outline) -> PlotOptions:
    """A run with --only or --set may lack some of what the suite's table names."""
    only = [n for n in options.only if entries_called(outline, n) or settings_called(outline, n)]
    settings = [name for name in options.settings if settings_called(outline, name)]
    missing = [name for name in (*options.only, *options.settings) if name not in only + settings]
    if missing:
        warnings.warn(
            f"the [plot] table names what wasn't run: {', '.join(missing)}.", stacklevel=2
        )
    return replace(options, only=tuple(only), settings=tuple(settings))


def _names(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(item.__name__ if isinstance(item, type) else str(item) for item in items)


def _size(value: Any) -> tuple[float, float]:
    sides = value
    if isinstance(value, str):
        sides = re.split(r"[x\N{MULTIPLICATION SIGN}]", value.lower().replace("in", ""))
    try:
        width, height = (float(side) for side in sides)
    except (TypeError, ValueError):
        raise InputError(
            f"{str(value)[:80]!r} is not a width and a height in inches, such as 3.25x2."
        ) from None

    if not (1 <= width <= FIGURE_INCHES and 1 <= height <= FIGURE_INCHES):
        raise InputError(
            f"each side must be from 1 to {FIGURE_INCHES} inches, not {width:g}x{height:g}."
        )
    return width, height
