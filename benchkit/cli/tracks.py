"""`benchkit track` and `benchkit official`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli import shared
from benchkit.cli.playing import Playing, Workers
from benchkit.cli.publishing import print_verdict
from benchkit.cli.shared import BoardOption, Format, FormatOption, Interpret, flag, option, warn
from benchkit.collecting import collecting_seldom
from benchkit.errors import InputError
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.report.track_results import TrackResults

TrackName = Annotated[str, typer.Argument(metavar="TRACK", help="NAME, NAME@EDITION or a file.")]


def track(
    source: TrackName,
    playing: Playing,
    policy: Annotated[
        list[str] | None, option("P", "Enter a policy, for a provisional place. Repeatable.")
    ] = None,
    full: Annotated[
        bool, flag("--full", "Play all of its runs, and not a tenth, for a rank.")
    ] = False,
    settings: Annotated[
        bool, flag("--settings", "Show each entry's mean in each setting.")
    ] = False,
    remove: Annotated[
        list[str] | None, option("LABEL", "Take one of your own entries out. Repeatable.")
    ] = None,
    board: BoardOption = None,
    interpret: Interpret = False,
    form: FormatOption = Format.table,
) -> None:
    """Show a track's standings, and enter policies in it."""
    if not policy and (full or playing.force):
        raise InputError("--full and --force are for the policies that --policy enters.")
    if not policy:
        playing.jobs = 1  # so that no worker starts in vain

    with playing.session() as session, contextlib.nullcontext() if policy else collecting_seldom():
        from benchkit.api import find_track, if_any, play_track, remove_entry

        for label in remove or ():
            remove_entry(
                find_track(source, board, session.registry)[0], if_any(session.path), label
            )
            warn(f"Removed {label}. Its runs stay in the store.")
        results = play_track(source, board, policy or [], session, full, interpret, warn)

    if policy:
        shared.report_counts(results)
    _show(results, form, by_setting=settings)
    if results.failed:
        raise typer.Exit(1)


def _show(results: "TrackResults", form: Format, *, by_setting: bool) -> None:
    shared.print_as(
        form,
        lambda: results.track_rows(by_setting=by_setting),
        lambda: results.document(by_setting=by_setting),
    )

    if form is not Format.table:
        warn(*results.remarks())
    elif not sys.stdout.isatty():
        warn(*results.troubles())


def official(
    source: TrackName,
    workers: Workers,
    write: Annotated[
        bool, flag("--write", "Play the entries that are missing or out of date.")
    ] = False,
    sample: Annotated[int, option("N", "Random runs to check in each cell.", min=1)] = 3,
    store: Annotated[
        Path | None, option("PATH", "With --write, keep the runs here, so it can resume.")
    ] = None,
) -> None:
    """Check a track's official results against today's code, or regenerate them."""
    from benchkit.tracks.edition import Edition
    from benchkit.tracks.official import check_official, random_runs, write_official
    from benchkit.tracks.track_file import Track

    with workers.open(store) as session, quiet_plugins():
        if write:
            loaded = Track.load(source, session.registry)
            played = write_official(loaded, session)
            where = loaded.path.parent if loaded.has_folder else loaded.results_files[0]
            warn(f"Played {', '.join(played) or 'nothing'}. Wrote {where}.")
            return
        edition = Edition.load(source, session.registry)
        verdict = check_official(edition, session.executor, random_runs(sample))

    print_verdict(verdict)
    if verdict.mismatches:
        warn("If a component's numbers were meant to change, raise its `revision` first.")
    if not verdict.passed:
        warn("Regenerate the results by adding --write.")
        raise typer.Exit(1)


COMMANDS = (track, official)
