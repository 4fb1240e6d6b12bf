"""`benchkit submit` and `benchkit accept`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.playing import Playing, Workers
from benchkit.cli.shared import BoardOption, flag, option, warn
from benchkit.cli.tracks import TrackName
from benchkit.errors import InputError
from benchkit.report.escaping import one_line
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.tracks.accepting import Admission
    from benchkit.tracks.standings import Standing


def submit(
    source: TrackName,
    policy: Annotated[str, option("P", "The policy to enter.")],
    author: Annotated[str, option("TEXT", "Who made it.")],
    out: Annotated[Path, option("DIR", "The submission's folder.")],
    playing: Playing,
    name: Annotated[str | None, option("TEXT", "Its name on a board. Default: its label.")] = None,
    paper: Annotated[str, option("TEXT", "Default: the class's `paper`.")] = "",
    url: Annotated[str, option("URL", "Where its code is.", "--url", "--code-url")] = "",
    board: BoardOption = None,
) -> None:
    """Play a policy's missing runs on a track, and write a folder that a board can accept."""
    with playing.session() as session:
        from benchkit.api import find_track, show_track
        from benchkit.loading.specs import read_spec
        from benchkit.store.records import Credit
        from benchkit.tracks import submitting

        spec = read_spec({"id": policy} | ({"label": name} if name else {}), "--policy")
        credit = Credit(author=author, paper=paper, url=url)
        edition, aimed_at = find_track(source, board, session.registry)
        warn(*aimed_at.other_versions() if aimed_at else ())
        entry = submitting.submit(edition, spec, credit, out.expanduser(), session, warn)

    warn(f"{session.reused} runs reused, {session.computed} computed.")
    for standing in show_track(edition, None, session.store).table.rows:
        if standing.entry.record.key == entry.record.key:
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
    board: Annotated[Path, option("DIR", "The board's folder.")],
    workers: Workers,
    submissions: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[SUBMISSION]...", help="Default: all in the board's submissions/."),
    ] = None,
    sample: Annotated[
        int | None, option("N", "Replay N random runs of each setting, and not all.", min=1)
    ] = None,
    replace: Annotated[
        bool, flag("--replace", "Replace the entry of this name, whoever made it.")
    ] = False,
    requirements: Annotated[
        bool, flag("--requirements", "Only print the packages that it needs.")
    ] = False,
    out: Annotated[
        Path | None, option("DIR", "Write the entry here, and not to the board.")
    ] = None,
    played: Annotated[
        Path | None, option("DIR", "Run no code, and take the entry that --out wrote here.")
    ] = None,
) -> None:
    """Run a submission's code, check its numbers, and add it to a board as verified.

    Read the code first: it runs with your permissions. Exits with 1 if a claim doesn't hold.
    """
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
    with workers.open() as session:
        for folder in folders:
            try:
                with quiet_plugins():
                    admission = accepting.admit(folder, opened, session.registry, replacing=replace)
                if requirements:
                    sys.stdout.writelines(f"{line}\n" for line in admission.requirements)
                    continue

                with quiet_plugins():
                    if played:
                        files = accepting.verified_elsewhere(admission, played)
                    else:
                        files = accepting.verify(admission, session, sample, warn)
                is_waiting = folder.resolve() in map(Path.resolve, waiting)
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
