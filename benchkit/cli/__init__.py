"""The command line. Commands import what they need when they run, so that it starts quickly."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer

from benchkit.cli.shared import warn
from benchkit.errors import InputError
from benchkit.loading.libraries import DISTRIBUTION

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
)


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter that is annotated with a dataclass stands for its fields, each an option."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: e.annotation for n, e in own.items() if is_dataclass(e.annotation)}
    parameters = [each for name, each in own.items() if name not in groups]
    parameters += [e for cls in groups.values() for e in inspect.signature(cls).parameters.values()]

    def call(**given: Any) -> None:
        for name, cls in groups.items():
            given[name] = cls(**{field.name: given.pop(field.name) for field in fields(cls)})
        command(**given)

    call.__doc__ = command.__doc__
    by_name = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    vars(call)["__signature__"] = inspect.Signature(by_name)
    return call


_MODULES = (
    "running tracks searching boards browsing inspecting plugins reporting tracing publishing"
)
for module in _MODULES.split():
    for command in import_module(f"benchkit.cli.{module}").COMMANDS:
        app.command(command.__name__.rstrip("_"))(_with_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(version(DISTRIBUTION))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Fast, fair and reproducible benchmarks for bandit algorithms.

    A component is written ucb, 'ucb[c=0.5]' or 'mine.py:Greedy[epsilon=0.2]'.
    Start with: benchkit suite regret-k1
    """


def main() -> None:
    """Runs a command. Bad input ends it with one line and status 2."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="benchkit")
    except InputError as error:
        warn(f"error: {error}")
        sys.exit(2)
