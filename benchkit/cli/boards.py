"""`benchkit submit` and `benchkit accept`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.running import resumable
from benchkit.cli.shared import (
    BoardOption,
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
    from benchkit.running.execution import Executor
    from benchkit.tracks.accepting import Admission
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
    board: BoardOption = None,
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
            edition, aimed_at = find_track(source, board, registry)
            for line in aimed_at.other_versions() if aimed_at else ():
                warn(line)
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
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the entry of this name, whoever made it.")
    ] = False,
    requirements: Annotated[
        bool, typer.Option("--requirements", help="Only print the packages that it needs.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the entry here, and not to the board.")
    ] = None,
    played: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Run no code, and take the entry that --out wrote here."),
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
    from benchkit.tracks.submitting import Refused

    opened = Board.open(board)
    waiting = opened.waiting()
    folders = [each.expanduser() for each in submissions or waiting]
    if (out or played) and len(folders) != 1:
        raise InputError("--out and --played are for one submission, so name it.")
    if out and out.exists():
        raise InputError(f"--out: {out} exists already.")
    if not folders:
        warn(f"No submission is waiting on {board}.")

    status = 0
    with resumable(None), Executor(jobs, scheduler, timeout) as executor:
        registry = load_registry()
        for folder in folders:
            try:
                with quiet_plugins():
                    admission = accepting.admit(folder, opened, registry, replacing=replace)
                if requirements:
                    sys.stdout.writelines(f"{line}\n" for line in admission.requirements)
                else:
                    is_waiting = folder.resolve() in map(Path.resolve, waiting)
                    with quiet_plugins():
                        files = _verified(admission, played, executor, sample)
                    _keep(admission, files, out, folder if is_waiting else None)
            except Refused as error:
                warn(f"refused: {folder}: {error}")
                status = max(status, 1)
            except InputError as error:
                warn(
                    f"error: {error}" if str(folder) in str(error) else f"error: {folder}: {error}"
                )
                status = 2
    raise typer.Exit(status)


def _verified(
    admission: "Admission", played: Path | None, executor: "Executor", sample: int | None
) -> dict[str, bytes]:
    from benchkit.tracks.accepting import verified_elsewhere, verify

    if played:
        return verified_elsewhere(admission, played)
    return verify(admission, executor, sample, warn)


def _keep(
    admission: "Admission", files: dict[str, bytes], out: Path | None, waiting: Path | None
) -> None:
    from benchkit.api import show_track
    from benchkit.report.track_notes import verification_text
    from benchkit.tracks.accepting import keep
    from benchkit.tracks.submission import remove_copied, write_folder

    if out:
        write_folder(out, files)
        print(one_line(f"Wrote {out}."))
        return

    verb = "Replaced" if admission.place.exists() else "Wrote"
    keep(admission, files)
    rows = show_track(admission.edition, admission.board, None).table.rows
    standing = next(each for each in rows if each.entry.folder == admission.place)
    print(_result(standing, admission.edition.terms.label))
    print(verification_text(standing.entry))
    print(one_line(f"{verb} {admission.place}."))
    for path in remove_copied(waiting) if waiting and not waiting.is_symlink() else ():
        warn(f"{path} is no part of the entry, and was left where it is.")


COMMANDS = (submit, accept)
