"""`benchkit inspect`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from benchkit import limits
from benchkit.cli.shared import flag, load_registry, option, warn
from benchkit.errors import InputError
from benchkit.report.escaping import one_line
from benchkit.workers.streams import quiet_plugins

FactsFormat = StrEnum("FactsFormat", ["table", "csv", "json"])


def inspect(
    env: Annotated[str, typer.Argument(metavar="E")],
    means: Annotated[
        bool, flag("--means", "Print each arm's exact mean, as action,mean rows.")
    ] = False,
    seed: Annotated[
        int, typer.Option(min=0, help="With --run, picks the instance that a suite would meet.")
    ] = 0,
    run: Annotated[int, typer.Option(min=0)] = 0,
    horizon: Annotated[
        int, typer.Option(min=1, max=limits.ROUNDS, help="For facts that depend on the horizon.")
    ] = 10_000,
    delta: Annotated[float, typer.Option(help="For facts that depend on the error rate.")] = 0.05,
    plot: Annotated[Path | None, option("FILE", "Draw its graph, as PNG, SVG or PDF.")] = None,
    sweep: Annotated[
        str | None,
        option(
            "NAME=FROM:TO:POINTS", "With --plot, draw its main facts along a parameter instead."
        ),
    ] = None,
    form: Annotated[
        FactsFormat, typer.Option("--format", case_sensitive=False)
    ] = FactsFormat.table,
) -> None:
    """Describe one instance of an environment."""
    from benchkit.engine.seeds import Seeds
    from benchkit.loading.specs import read_spec
    from benchkit.tools.inspection import Inspector

    if sweep and not plot:
        raise InputError("--sweep goes with --plot FILE.")

    registry = load_registry()
    with quiet_plugins():
        inspector = Inspector(
            read_spec(env, "environment"), registry, Seeds(seed, run), horizon, delta
        )
        if plot and sweep:
            for gap in inspector.draw_sweep(plot, sweep):
                warn(f"warning: {gap}")
        elif plot:
            inspector.draw_graph(plot)
        text = _means(inspector.means(), form) if means else _facts(inspector.facts(), form)

    if inspector.caveat:
        warn(f"note: {inspector.caveat}")
    sys.stdout.write(text)


def _means(rows: list[tuple[str, float]], form: FactsFormat) -> str:
    from benchkit.report.tables.formats import to_csv, to_json

    if form is FactsFormat.json:
        return to_json([{"action": action, "mean": mean} for action, mean in rows])
    return to_csv(("action", "mean"), rows)


def _facts(facts: dict[str, Any], form: FactsFormat) -> str:
    from benchkit.report.tables.formats import to_csv, to_json

    if form is FactsFormat.json:
        return to_json(facts)

    if form is FactsFormat.csv:
        rows = [
            (name, _text(value) if isinstance(value, list) else value)
            for name, value in facts.items()
        ]
        return to_csv(("name", "value"), rows)

    width = max(map(len, facts))
    lines = [one_line(f"{name:{width}}  {_text(value)}") for name, value in facts.items()]
    return "\n".join(lines) + "\n"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_item_text, value))
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _item_text(item: Any) -> str:
    if isinstance(item, list):
        return "{" + ", ".join(map(str, item)) + "}"
    return f"{round(item, 6):g}" if isinstance(item, float) else str(item)


COMMANDS = (inspect,)
