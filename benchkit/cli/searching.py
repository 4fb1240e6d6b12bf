"""`benchkit hardest`."""

from pathlib import Path
from typing import Annotated

import typer

from benchkit.cli.playing import Playing
from benchkit.cli.shared import (
    Format,
    FormatOption,
    Interpret,
    option,
    print_as,
    report_counts,
    warn,
)


def hardest(
    policy: Annotated[str, option("P", "The policy to find fault with.")],
    playing: Playing,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[TRACK-OR-SUITE]", help="Search each of its settings."),
    ] = None,
    env: Annotated[str | None, option("E", "The environment.")] = None,
    stop: Annotated[str | None, option("S", "The stopping rule. Default: horizon.")] = None,
    against: Annotated[
        str | None, option("P", "Maximise the ratio to it. Default: a track's best entry.")
    ] = None,
    metric: Annotated[str | None, option("M", "What to make worst. Default: the rule's.")] = None,
    vary: Annotated[
        list[str] | None,
        option(
            "NAME=LOW:HIGH",
            "A range for a parameter of the environment, or each of its items. Repeatable.",
        ),
    ] = None,
    budget: Annotated[float | None, option("ROUNDS", "For each setting. Default: 5e7.")] = None,
    runs: Annotated[
        int | None, option("N", "Fresh runs of what is found. Default: by budget.")
    ] = None,
    seed: Annotated[int, option("N", "It decides the whole search.")] = 0,
    out: Annotated[Path | None, option("FILE", "Write what is found as a suite.")] = None,
    plot: Annotated[Path | None, option("FILE", "Draw the policies on what is found.")] = None,
    interpret: Interpret = False,
    form: FormatOption = Format.table,
) -> None:
    """Find the instance on which a policy does worst."""
    with playing.session() as session:
        from benchkit.tools.hardest.hunting import Request, hunt

        sought = source, env, policy, against, stop, metric, vary, budget, runs, seed
        results = hunt(Request(*sought, out, plot, interpret), session, warn)

    report_counts(results)
    print_as(form, results.rows, results.document)
    if form in (Format.csv, Format.json):
        warn(*results.notes)
    if results.failed:
        raise typer.Exit(1)


COMMANDS = (hardest,)
