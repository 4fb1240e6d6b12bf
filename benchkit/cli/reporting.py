"""The commands that show stored results."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.shared import (
    BoardOption,
    Compare,
    Format,
    FormatOption,
    StoreOption,
    finish_report,
    flag,
    option,
    print_as,
    print_report,
    warn,
)
from benchkit.errors import InputError
from benchkit.files import DEFAULT_STORE
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.report.results import Results


SuiteName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SUITE]", help="A suite as it was last run, or a track. Default: the last run."
    ),
]
Metric = Annotated[str | None, option("NAME", "Default: the suite's first.")]
Only = Annotated[
    list[str] | None, option("POLICY", "Show only this policy, by label or id. Can be repeated.")
]
Settings = Annotated[
    list[str] | None,
    option(
        "SETTING",
        "Show only these settings: a number from 1, a title, an environment's id or a swept "
        "value such as m=3. Can be repeated.",
        "--setting",
        "--settings",
    ),
]


def _load(name: str | None, store: Path, board: Path | None) -> "Results":
    from benchkit.api import load

    with quiet_plugins():
        return load(name, store, board=board)


def report(
    suite: SuiteName = None,
    store: StoreOption = DEFAULT_STORE,
    board: BoardOption = None,
    form: FormatOption = Format.table,
    compare: Compare = False,
    pivot: Annotated[
        bool, flag("--pivot", "One table of policies by settings, for one metric.")
    ] = False,
    metric: Annotated[str | None, option("NAME", "For --pivot. Default: the first.")] = None,
    only: Only = None,
    settings: Settings = None,
    values: Annotated[
        Path | None, option("FILE", "Export each run's values, as .csv or .parquet.")
    ] = None,
    curves: Annotated[
        Path | None, option("FILE", "Export each run's curves, as .csv or .parquet.")
    ] = None,
) -> None:
    """Print stored results again, or export their runs."""
    from benchkit.analysis.selection import choose_metric, narrowed
    from benchkit.report.tables import formats, frames
    from benchkit.report.tables.pivot import pivot_document, pivot_rows

    if values and values == curves:
        raise InputError("--values and --curves name the same file.")
    if metric and not pivot:
        raise InputError("--metric goes with --pivot. Without that, every metric is shown.")
    if compare and pivot:
        raise InputError("--compare adds columns to the full report, so it can't go with --pivot.")

    whole = _load(suite, store, board)
    shown = narrowed(whole, only or (), settings or ())
    if values:
        formats.export(frames.runs_frame(shown), values)
    if curves:
        formats.export(frames.curves_frame(shown), curves)

    if pivot:
        name = choose_metric(shown, metric)
        print_as(form, lambda: pivot_rows(shown, name), lambda: pivot_document(shown, name))
    else:
        print_report(shown, form, compare=compare)
    finish_report(shown, form, pivot=pivot, whole=whole)


@dataclass
class PlotFlags:
    """The keys of a suite's [plot] table, as options."""

    metric: Metric = None
    kind: Annotated[
        str | None, option("KIND", "curves, sweep or box. Default: the one that fits.")
    ] = None
    size: Annotated[str | None, option("WxH", "In inches, such as 3.25x2 for a column.")] = None
    only: Only = None
    settings: Settings = None
    x: Annotated[
        str | None, option("NAME", "The swept parameter along the x axis, a policy's too.", "--x")
    ] = None
    xscale: Annotated[
        str | None,
        option("SCALE", "linear, log, or log-inverse for ln(1/x).", "--xscale", "--x-scale"),
    ] = None
    yscale: Annotated[str | None, option("SCALE", "linear or log.", "--yscale", "--y-scale")] = None
    title: Annotated[str | None, option("TEXT", "Default: the suite's, or none with --size.")] = (
        None
    )
    xlabel: Annotated[str | None, option("TEXT", "The label of the x axis.")] = None
    ylabel: Annotated[str | None, option("TEXT", "The label of the y axis.")] = None
    columns: Annotated[int | None, option("N", "Panels in a row.")] = None


def plot(
    out: Annotated[Path, option("FILE", "A .png, .svg or .pdf file.")],
    flags: PlotFlags,
    suite: SuiteName = None,
    store: StoreOption = DEFAULT_STORE,
    board: BoardOption = None,
) -> None:
    """Plot stored results. An option replaces the same key of the suite's [plot] table."""
    from benchkit.report import messages
    from benchkit.report.figures import canvas, plots

    canvas.check_file_name(out)
    whole = _load(suite, store, board)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        plan = plots.plan_plot(whole, vars(flags))
        plots.draw(plan, out)

    lines = [f"warning: {warning.message}" for warning in caught]
    lines += messages.stderr_lines(plan.results, tables_shown=False, whole=whole)
    lines += messages.tex_lines(plan.results)
    if not plan.has_default_title:
        lines.append(f"For the caption: {plan.what_it_shows}.")
    warn(*dict.fromkeys(lines))


def compare(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="A stored suite, or a track.")],
    a: Annotated[str, typer.Argument(metavar="A", help="A policy's label or id.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another's.")],
    store: StoreOption = DEFAULT_STORE,
    board: BoardOption = None,
    form: FormatOption = Format.table,
    metric: Metric = None,
    settings: Settings = None,
) -> None:
    """Compare two policies in each setting: paired differences, and A's wins, ties and losses."""
    from benchkit.analysis.head_to_head import head_to_head
    from benchkit.analysis.selection import narrowed
    from benchkit.report import messages
    from benchkit.report.tables import comparison, formats

    whole = _load(suite, store, board)
    shown = narrowed(whole, settings=settings or ())
    pair = head_to_head(shown, a, b, metric)
    print_as(
        form,
        lambda: comparison.comparison_rows(pair),
        lambda: comparison.comparison_document(shown, pair),
    )

    as_data = form in formats.DATA_FORMATS
    both = narrowed(shown, only=(pair.a, pair.b))
    warn(*messages.stderr_lines(both, tables_shown=not as_data, whole=whole))
    if as_data:
        warn(comparison.tally(pair))


def results(store: StoreOption = DEFAULT_STORE, form: FormatOption = Format.table) -> None:
    """List the stored results, by the names that `report`, `plot` and `compare` take."""
    from benchkit.report.tables.listing import listing_document, listing_rows
    from benchkit.store.database import Store

    opened = Store(store)
    print_as(form, lambda: listing_rows(opened), lambda: listing_document(opened))


COMMANDS = (report, plot, compare, results)
