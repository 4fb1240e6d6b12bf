"""`benchkit track` and `benchkit official`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.publishing import print_verdict
from benchkit.cli.running import report_counts, resumable
from benchkit.cli.shared import (
    BoardOption,
    Force,
    Format,
    FormatOption,
    Interpret,
    Jobs,
    NoStore,
    Scheduler,
    StoreOption,
    Timeout,
    load_registry,
    print_as,
    quiet_plugins,
    warn,
)
from benchkit.collecting import collecting_seldom
from benchkit.errors import InputError
from benchkit.files import DEFAULT_STORE

if TYPE_CHECKING:
    from benchkit.report.track_results import TrackResults

TrackName = Annotated[str, typer.Argument(metavar="TRACK", help="NAME, NAME@EDITION or a file.")]


def track(
    source: TrackName,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="P", help="Enter a policy, for a provisional place. Repeatable."),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Play all of its runs, and not a tenth, for a rank.")
    ] = False,
    settings: Annotated[
        bool, typer.Option("--settings", help="Show each entry's mean in each setting.")
    ] = False,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Take one of your own entries out. Repeatable."),
    ] = None,
    board: BoardOption = None,
    jobs: Jobs = None,
    store: StoreOption = DEFAULT_STORE,
    no_store: NoStore = False,
    force: Force = False,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
    interpret: Interpret = False,
    form: FormatOption = Format.table,
) -> None:
    """Show a track's standings, and enter policies in it."""
    path = None if no_store else store
    for label in remove or ():
        from benchkit.api import find_track, if_any, remove_entry

        with quiet_plugins():
            remove_entry(find_track(source, board, load_registry())[0], if_any(path), label)
        warn(f"Removed {label}. Its runs stay in the store.")

    if not policy:
        from benchkit.api import find_track, if_any, show_track

        if full or force:
            raise InputError("--full and --force are for the policies that --policy enters.")
        with collecting_seldom():
            registry = load_registry()
            with quiet_plugins():
                results = show_track(*find_track(source, board, registry), if_any(path))
            _show(results, form, by_setting=settings)
        return

    from benchkit.running.execution import Executor

    with resumable(path), Executor(jobs, scheduler, timeout) as executor:
        # Imported only now, so that the workers start meanwhile.
        from benchkit.api import find_track, play_track

        registry = load_registry()
        with quiet_plugins():
            edition, opened = find_track(source, board, registry)
            choices = {"full": full, "force": force, "interpret": interpret}
            results = play_track(edition, opened, policy, path, executor, warn, **choices)

    report_counts(results)
    _show(results, form, by_setting=settings)
    if results.failed:
        raise typer.Exit(1)


def _show(results: "TrackResults", form: Format, *, by_setting: bool) -> None:
    print_as(
        form,
        lambda: results.track_rows(by_setting=by_setting),
        lambda: results.document(by_setting=by_setting),
    )

    if form is not Format.table:
        for line in results.remarks():
            warn(line)
    elif not sys.stdout.isatty():
        for line in results.troubles():
            warn(line)


def official(
    source: TrackName,
    write: Annotated[
        bool, typer.Option("--write", help="Play the entries that are missing or out of date.")
    ] = False,
    sample: Annotated[
        int, typer.Option(metavar="N", min=1, help="Random runs to check in each cell.")
    ] = 3,
    store: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="With --write, keep the runs here, so it can resume."),
    ] = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Check a track's official results against today's code, or regenerate them."""
    from benchkit.running.execution import Executor
    from benchkit.store.database import Store
    from benchkit.tracks.edition import Edition
    from benchkit.tracks.official import check_official, random_runs, write_official
    from benchkit.tracks.track_file import Track

    with resumable(store), Executor(jobs, scheduler, timeout) as executor:
        registry = load_registry()
        with quiet_plugins():
            if write:
                loaded = Track.load(source, registry)
                played = write_official(loaded, executor, Store(store, create=True))
                where = loaded.path.parent if loaded.has_folder else loaded.results_files[0]
                warn(f"Played {', '.join(played) or 'nothing'}. Wrote {where}.")
                return
            verdict = check_official(Edition.load(source, registry), executor, random_runs(sample))

    print_verdict(verdict)
    if verdict.mismatches:
        warn("If a component's numbers were meant to change, raise its `revision` first.")
    if not verdict.passed:
        warn("Regenerate the results by adding --write.")
        raise typer.Exit(1)


COMMANDS = (track, official)
