"""`benchkit check` and `benchkit new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from benchkit.cli.shared import flag, load_registry, option, warn
from benchkit.errors import InputError
from benchkit.report.escaping import printable
from benchkit.workers.streams import quiet_plugins


def check(
    component: Annotated[
        str, typer.Argument(metavar="P", help="A policy, environment, stopping rule or metric.")
    ],
    env: Annotated[list[str] | None, option("E", "Try it on these only. Repeatable.")] = None,
    stop: Annotated[str | None, option("S", "Try it under this stopping rule.")] = None,
) -> None:
    """Test a component against the contract, and time it."""
    from benchkit.tools.conformance.checking import examine

    lines = examine(component, env or [], load_registry(), stop)
    passed = True
    while True:
        with quiet_plugins():
            line = next(lines, None)
        if line is None:
            raise typer.Exit(0 if passed else 1)

        print(printable(line.text), flush=True)
        passed &= line.good


def new(
    folder: Annotated[Path, typer.Argument(metavar="NAME")],
    board: Annotated[
        bool, flag("--board", "Start a board, with a workflow that keeps it.")
    ] = False,
    track: Annotated[
        list[str] | None,
        option("TRACK", "For the board. Repeatable. Default: all installed.", "--track"),
    ] = None,
    source: Annotated[
        str | None,
        option(
            "REQUIREMENT",
            "Where the board installs benchkit from. Default: the git URL that it came from.",
            "--benchkit",
        ),
    ] = None,
) -> None:
    """Start a plugin package with a policy, a suite and a test; or a board."""
    from benchkit.tools.scaffold import write_board, write_package

    if (track or source) and not board:
        raise InputError("--track and --benchkit go with --board.")
    if board:
        if not write_board(folder, track or [], load_registry(), source):
            warn("Before you publish it, say in its requirements.txt where benchkit comes from.")
        print(f"Wrote {folder}. Its README.md says how to keep it, and board.toml has its tracks.")
        return

    name = write_package(folder, load_registry())
    path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    print(f"Wrote {folder}. Next:")
    print(f"  pip install -e {path}")
    print(f"  benchkit check {name}")
    print(f"  benchkit track causal-unknown --policy {name}")


COMMANDS = (check, new)
