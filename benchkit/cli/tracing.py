"""`benchkit trace`."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated

import typer

from benchkit.cli.shared import DataFiles, StoreOption, Supplied, load_registry, option, warn
from benchkit.errors import InputError
from benchkit.files import DEFAULT_STORE, writing
from benchkit.workers.streams import quiet_plugins


def trace(
    policy: Annotated[str, option("P", "The entry's label or id.")],
    suite: Annotated[
        str | None,
        typer.Argument(metavar="[SUITE]", help="A stored suite, or a track. Default: the last."),
    ] = None,
    run: Annotated[str, option("R", "A number from 0, worst or median.")] = "worst",
    setting: Annotated[
        str | None,
        option(
            "S", "Its number from 1, its title, or a swept value such as m=3. Default: the first."
        ),
    ] = None,
    metric: Annotated[str | None, option("NAME", "What worst goes by. Default: the first.")] = None,
    watch: Annotated[
        list[str] | None, option("NAME", "Add an attribute of the policy. Repeatable.")
    ] = None,
    out: Annotated[Path | None, option("FILE", "A .csv file. Default: standard output.")] = None,
    plot: Annotated[Path | None, option("FILE", "Draw which arms were pulled when.")] = None,
    store: StoreOption = DEFAULT_STORE,
    supplied: Supplied = None,
    data: DataFiles = None,
) -> None:
    """Play one stored run again, with a row for each round."""
    from benchkit.api import load
    from benchkit.tools.tracing.choosing import Request, find_run
    from benchkit.tools.tracing.output import Sink
    from benchkit.tools.tracing.rows import play_rows

    _check_names(out, plot)
    registry = load_registry()
    request = Request(policy, run, setting, metric, supplied or [], data or [])
    with quiet_plugins():
        stored = find_run(load(suite, store), request, registry)

    with _destination(out, printing=plot is None) as file, quiet_plugins():
        sink = Sink(file)
        warning = play_rows(stored, watch or [], sink.take)

    values = "".join(f"; {name} {value:.6g}" for name, value in stored.values.items())
    warn(f"Traced {stored.title}{values}.")
    if plot and sink.history.bins[0].rounds:
        from benchkit.report.figures.pull_plot import draw_pulls

        draw_pulls(plot, stored.title, sink.history)
    if warning:
        warn(f"warning: {warning}")
        raise typer.Exit(1)


def _check_names(out: Path | None, plot: Path | None) -> None:
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the name must end in .csv.")
    if plot:
        from benchkit.report.figures.canvas import check_file_name

        check_file_name(plot)


@contextlib.contextmanager
def _destination(out: Path | None, *, printing: bool) -> Iterator[IO[str] | None]:
    """A file replaces an earlier one only once it is whole."""
    if out is None:
        yield sys.stdout if printing else None
        return

    partial = out.with_name(f".{out.name}.partial")
    with writing(out):
        try:
            with partial.open("w", encoding="utf-8", newline="") as file:
                yield file
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)


COMMANDS = (trace,)
