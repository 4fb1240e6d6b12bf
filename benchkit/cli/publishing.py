"""The commands that unite, check and publish stores."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.playing import Workers
from benchkit.cli.shared import DataFiles, Supplied, flag, load_registry, option, warn
from benchkit.errors import InputError
from benchkit.files import DEFAULT_STORE
from benchkit.report.escaping import printable
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.report.track_results import TrackResults
    from benchkit.running.verification import Verdict
    from benchkit.store.database import Store
    from benchkit.tracks.board import Board

_SHOWN = 50


def leaderboard(
    out: Annotated[Path, option("DIR", "The site's folder.")],
    stores: Annotated[list[Path] | None, typer.Argument(metavar="[STORE]...")] = None,
    board: Annotated[
        Path | None, option("DIR", "Show this board's tracks and entries, and no default store.")
    ] = None,
    track: Annotated[
        list[Path] | None, option("FILE", "Also show a track that isn't installed. Repeatable.")
    ] = None,
) -> None:
    """Write a static site of every track and stored suite, with leaderboard.md and .json."""
    from benchkit.api import if_any
    from benchkit.report.site import write_site
    from benchkit.tracks.board import Board

    opened = Board.open(board) if board else None
    store = _united(stores) if stores else if_any(None if board else DEFAULT_STORE)
    write_site(out, _track_results(opened, store, track or []), store, opened)
    warn(f"Wrote {out / 'index.html'}.")


def _united(paths: list[Path]) -> "Store":
    from benchkit.store import merge as merging
    from benchkit.store.database import Store

    opened = [Store(path) for path in paths]
    if len(opened) == 1:
        return opened[0]

    united = Store(None)
    merging.merge(united, opened)
    return united


def _track_results(
    board: "Board | None", store: "Store | None", files: list[Path]
) -> list["TrackResults"]:
    """The board's tracks or else the installed ones, and these files'."""
    from benchkit.api import show_track
    from benchkit.tracks.edition import Edition

    registry = load_registry()
    with quiet_plugins():
        editions = board.editions(registry) if board else []
        for name in [] if board else sorted(registry.items["track"]):
            try:
                editions.append(Edition.load(name, registry))
            except InputError as error:
                warn(f"warning: the track {name} is left out: {error}")
        editions += [Edition.load(file, registry) for file in files]

    stored = {entry.track for entry in store.entries()} if store else set()
    for name in sorted(stored - {each.terms.name for each in editions}):
        warn(f"warning: the runs on the track {name} are left out. Give its file with --track.")
    distinct = {each.terms.label: each for each in editions}
    return [show_track(each, board, store) for each in distinct.values()]


def merge(
    stores: Annotated[list[Path], typer.Argument(metavar="STORE...")],
    store: Annotated[Path, option("PATH", "The store to add them to.")] = DEFAULT_STORE,
) -> None:
    """Add stores to one, refusing two different results for a run."""
    from benchkit.store import merge as merging
    from benchkit.store.database import Store

    sources = [Store(path) for path in stores]
    warn(f"Added {merging.merge(Store(store, create=True), sources)} runs to {store}.")


def verify(
    workers: Workers,
    store: Annotated[Path, typer.Argument(metavar="STORE")] = DEFAULT_STORE,
    sample: Annotated[int, option("N", "Random runs to check in each cell.", min=1)] = 3,
    every: Annotated[bool, flag("--all", "Check every run.")] = False,
    supplied: Supplied = None,
    data: DataFiles = None,
) -> None:
    """Rerun stored runs and report any mismatch. Exits with 1 unless every cell is verified."""
    from benchkit.running import verification
    from benchkit.running.revival import Reviver
    from benchkit.store.database import Store

    opened = Store(store)
    with workers.open() as session, quiet_plugins():
        reviver = Reviver(session.registry, supplied or [], data or [])
        verdict = verification.verify(opened, reviver, session.executor, None if every else sample)

    if verdict.passed and not verdict.checked:
        raise InputError(f"store {store} holds no finished runs.")
    print_verdict(verdict)
    raise typer.Exit(0 if verdict.passed else 1)


def print_verdict(verdict: "Verdict") -> None:
    """Prints each kind of finding under its heading, and then the counts."""
    findings = {
        "VERSIONS": sorted(verdict.versions),
        "MISMATCH": sorted(verdict.mismatches),
        "DIFFERS UNDER OTHER VERSIONS": sorted(verdict.other_versions),
        "NOT VERIFIED": verdict.unverified,
    }
    for heading, lines in findings.items():
        for line in lines[:_SHOWN]:
            print(printable(f"{heading}: {line}"))
        if len(lines) > _SHOWN:
            print(f"{heading}: and {len(lines) - _SHOWN} more.")

    if not verdict.passed:
        print("A cell is one policy's runs in one setting, on one set of seeds.")
    counts = [f"{len(verdict.mismatches)} differences"]
    if verdict.other_versions:
        counts.append(f"{len(verdict.other_versions)} more under other versions")
        print("NumPy changes some random streams between releases. Install the stored versions.")
    counts.append(f"{len(verdict.unverified)} cells not verified")
    print(f"{verdict.checked} runs checked: {', '.join(counts)}.")
    if verdict.checked < verdict.stored:
        print(
            f"That is a sample: {verdict.checked:,} of {verdict.stored:,}. --all checks every run."
        )


COMMANDS = (leaderboard, merge, verify)
