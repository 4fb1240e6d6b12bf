"""`benchkit submit` and `benchkit accept`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.running import resumable
from benchkit.cli.shared import (
    Jobs,
    NoStore,
    Scheduler,
    StoreOption,
    Timeout,
    load_registry,
    quiet_plugins,
    warn,
)
from benchkit.cli.tracks import TrackName
from benchkit.errors import InputError
from benchkit.files import DEFAULT_STORE
from benchkit.report.escaping import one_line

if TYPE_CHECKING:
    from benchkit.tracks.accepting import Accepted
    from benchkit.tracks.board import Board
    from benchkit.tracks.standings import Standing


def submit(
    source: TrackName,
    policy: Annotated[str, typer.Option(metavar="P", help="The policy to enter.")],
    author: Annotated[str, typer.Option(metavar="TEXT", help="Who made it.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The submission's folder.")],
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Its name on a board. Default: its label.")
    ] = None,
    paper: Annotated[str, typer.Option(metavar="TEXT", help="Default: the class's `paper`.")] = "",
    url: Annotated[
        str, typer.Option("--url", "--code-url", metavar="URL", help="Where its code is.")
    ] = "",
    jobs: Jobs = None,
    store: StoreOption = DEFAULT_STORE,
    no_store: NoStore = False,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Play a policy's missing runs on a track, and write a folder that a board can accept."""
    from benchkit.running.execution import Executor

    path = None if no_store else store
    with resumable(path), Executor(jobs, scheduler, timeout) as executor:
        from benchkit.api import find_track, show_track
        from benchkit.loading.specs import read_spec
        from benchkit.store.database import Store
        from benchkit.store.records import Credit
        from benchkit.tracks import submitting

        registry = load_registry()
        spec = read_spec({"id": policy} | ({"label": name} if name else {}), "--policy")
        credit = Credit(author=author, paper=paper, url=url)
        with quiet_plugins():
            edition, _ = find_track(source, None, registry)
            opened = Store(path, create=True)
            entered = submitting.submit(
                edition, spec, credit, out.expanduser(), opened, executor, warn
            )

    warn(f"{entered.counts.reused} runs reused, {entered.counts.computed} computed.")
    key = entered.entries[0].record.key
    for standing in show_track(edition, None, opened).table.rows:
        if standing.entry.record.key == key:
            print(_result(standing, edition.terms.label))
    print(
        one_line(f"Wrote {out}. Add it to a board's submissions/, or on a board of your own run:")
    )
    print(one_line(f"  benchkit accept {shlex.quote(str(out))} --board BOARD"))


def _result(standing: "Standing", track: str) -> str:
    from benchkit.report.tables.texts import ratio_interval, times

    assert standing.score is not None
    score = f"{times(standing.score.value)} {ratio_interval(standing.score)}"
    return one_line(f"{standing.name} scores {score} on {track}, for rank {standing.rank}.")


def accept(
    board: Annotated[Path, typer.Option(metavar="DIR", help="The board's folder.")],
    submissions: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[SUBMISSION]...", help="Default: all in the board's submissions/."),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Replay N random runs of each setting, and not all."),
    ] = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a submission's code, check its numbers, and add it to a board as verified.

    Read the code first: it runs with your permissions. Exits with 1 if a claim doesn't hold.
    """
    from benchkit.running.execution import Executor
    from benchkit.tracks import accepting
    from benchkit.tracks.board import Board
    from benchkit.tracks.submission import remove_copied

    opened = Board.open(board)
    waiting = opened.waiting()
    if not submissions and not waiting:
        warn(f"No submission is waiting on {board}.")
        return

    status = 0
    with resumable(None), Executor(jobs, scheduler, timeout) as executor:
        registry = load_registry()
        for folder in [each.expanduser() for each in submissions or waiting]:
            try:
                with quiet_plugins():
                    accepted = accepting.accept(folder, opened, registry, executor, sample, warn)
            except InputError as error:
                refused = isinstance(error, accepting.Refused)
                warn(f"refused: {folder}: {error}" if refused else f"error: {error}")
                status = max(status, 1 if refused else 2)
                continue

            _print_accepted(accepted, opened)
            if not folder.is_symlink() and folder.resolve() in map(Path.resolve, waiting):
                for path in remove_copied(folder):
                    warn(f"{path} is no part of the entry, and was left where it is.")
    raise typer.Exit(status)


def _print_accepted(accepted: "Accepted", board: "Board") -> None:
    from benchkit.api import show_track
    from benchkit.report.track_notes import verification_text

    entry = accepted.entry
    rows = show_track(accepted.edition, board, None).table.rows
    standing = next(each for each in rows if each.entry.folder == entry.folder)
    print(_result(standing, accepted.edition.terms.label))
    print(verification_text(entry))
    print(one_line(f"{'Replaced' if accepted.replaced else 'Wrote'} {entry.folder}."))


COMMANDS = (submit, accept)
