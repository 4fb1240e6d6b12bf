"""`benchkit suite` and `benchkit run`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchkit.cli import shared
from benchkit.cli.playing import Playing
from benchkit.cli.shared import Compare, Format, FormatOption, Interpret, option
from benchkit.errors import InputError
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.planning.options import Options
    from benchkit.planning.suite import Suite
    from benchkit.report.results import Results


@dataclass
class Variation:
    """The options that `suite` and `run` share."""

    runs: Annotated[int | None, option("N", "Runs of each cell.")] = None
    seed: Annotated[int | None, option("N", "The seed that all runs derive from.")] = None
    name: Annotated[str | None, option("TEXT", "The name to store the results under.")] = None
    interpret: Interpret = False
    form: FormatOption = Format.table
    compare: Compare = False

    def options(self, **others: Any) -> "Options":
        """What they change in a suite."""
        from benchkit.planning.options import Options

        own = Options(runs=self.runs, seed=self.seed, name=self.name, interpret=self.interpret)
        return replace(own, **others)

    def show(self, results: "Results") -> None:
        """Prints the counts, the tables and the notes."""
        shared.report_counts(results)
        shared.print_report(results, self.form, compare=self.compare)
        shared.finish_report(results, self.form)


def suite(
    source: Annotated[str, typer.Argument(metavar="NAME-OR-FILE")],
    variation: Variation,
    playing: Playing,
    policy: Annotated[list[str] | None, option("P", "Add a policy. Repeatable.")] = None,
    only: Annotated[
        list[str] | None, option("ID", "Keep only these of its policies. Repeatable.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        option("NAME=VALUE", "Replace a parameter of the environments or stopping rules.", "--set"),
    ] = None,
) -> None:
    """Run a suite, or a track as a suite, and print its tables."""
    with playing.session() as session:
        from benchkit.api import find_suite, play_suite

        options = variation.options(policies=policy, only=only, changes=_changes(changes or []))
        results = play_suite(find_suite(source, session.registry), options, session)
    variation.show(results)


def run(
    env: Annotated[list[str], option("E", "An environment. Repeatable.")],
    policy: Annotated[list[str], option("P", "A policy. Repeatable.")],
    variation: Variation,
    playing: Playing,
    stop: Annotated[list[str] | None, option("S", "A stopping rule. Default: horizon.")] = None,
    metric: Annotated[list[str] | None, option("M", "A metric. Default: the rule's.")] = None,
    debug_run: Annotated[
        int | None,
        option("R", "Play only run R, in this process, and let its exception through.", min=0),
    ] = None,
) -> None:
    """Run policies on environments, without a suite file."""
    from benchkit.api import play_suite
    from benchkit.planning.suite import Suite

    made_up = Suite.of_flags(env, stop or ["horizon"], policy, metric or [])
    if debug_run is not None:
        _debug(made_up, variation.options(), debug_run)
        return

    with playing.session() as session:
        results = play_suite(made_up, variation.options(), session)
    variation.show(results)


def _changes(texts: list[str]) -> dict[str, Any]:
    from benchkit.loading.notation import parse_value

    changes = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not value:
            raise InputError(f"--set {text}: write NAME=VALUE, as in --set m=3.")
        if name in changes:
            raise InputError(
                "--set names one parameter twice. To sweep it, write a list: --set 'm=[3,4]'."
            )

        try:
            changes[name] = parse_value(value)
        except InputError:
            changes[name] = value  # a word whose quotes the shell has taken
    return changes


def _debug(made_up: "Suite", options: "Options", run: int) -> None:
    from benchkit.running.suites import debug, prepare

    registry = shared.load_registry()
    with quiet_plugins():
        planned = prepare(made_up, registry, options)
    try:
        for line in debug(planned, run):
            print(line)
    except InputError as error:
        raise RuntimeError(error) from error  # a failed run, for the debugger, and not bad input


COMMANDS = (suite, run)
