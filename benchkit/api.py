"""What Python users call, and the commands too: running and loading suites and tracks."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchkit.analysis.suite_results import read_cells
from benchkit.engine.generators import callers_globals
from benchkit.errors import choose
from benchkit.files import DEFAULT_STORE
from benchkit.loading.registry import Registry
from benchkit.loading.specs import as_list, read_spec
from benchkit.planning.options import Options
from benchkit.planning.suite import Source, Suite
from benchkit.report.results import Results
from benchkit.running.execution import Executor
from benchkit.running.session import Say, Session
from benchkit.running.suites import carry_out, prepare
from benchkit.store.database import Store
from benchkit.store.records import TRACK_PREFIX
from benchkit.tracks.track_file import is_track

if TYPE_CHECKING:
    from benchkit.report.track_results import TrackResults
    from benchkit.tracks.board import Board
    from benchkit.tracks.edition import Edition
    from benchkit.tracks.entering import Entered

Place = str | PathLike[str]


def installed_registry(stacklevel: int = 3) -> Registry:
    """The installed plugins, with a warning to the user's line for each that is broken."""
    registry = Registry.installed()
    for trouble in registry.troubles:
        warnings.warn(trouble, stacklevel=stacklevel)
    return registry


@contextlib.contextmanager
def open_session(
    store: Place | None, jobs: int | None, scheduler: Any, timeout: float | None, force: bool
) -> Iterator[Session]:
    """For a call from Python, whose global generators are left as they were."""
    with callers_globals(), Executor(jobs, scheduler, timeout) as executor:
        yield Session(installed_registry(stacklevel=5), executor, store, force)


def run_suite(
    suite: Source,
    *,
    policies: Any = None,
    only: Any = None,
    set: Mapping[str, Any] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    store: Place | None = DEFAULT_STORE,
    force: bool = False,
    timeout: float | None = None,
    scheduler: Any = None,
    name: str | None = None,
    interpret: bool = False,
) -> Results:
    """Run a suite, and return its results.

    Args:
        suite: Its name, its file, or a dict of the same shape as the file.
        policies: More policies. Each is a class, a string such as "ucb[c=0.5]", or a dict with an
            "id".
        only: The ids or labels of the suite's own policies to keep. By default, all are kept.
        set: New values for parameters of the environments or stopping rules, by name.
        runs: The number of runs, in place of the suite's.
        seed: The seed, in place of the suite's.
        jobs: The number of worker processes. By default there is one for each core.
        store: The file that keeps the runs, or None to keep nothing.
        force: Whether to play stored runs again.
        timeout: The seconds after which a run fails.
        scheduler: A Dask address or Client, to run on a cluster.
        name: What to store the results under. By default, the suite's name.
        interpret: Whether to run compiled classes as plain Python.

    Bad input raises `InputError`. Failed runs and skipped cells give a warning, and are in the
    result.
    """
    options = Options(policies, only, set or {}, runs, seed, name, interpret)
    with open_session(store, jobs, scheduler, timeout, force) as session:
        results = play_suite(find_suite(suite, session.registry), options, session)

    for note in results.notes:
        warnings.warn(note, stacklevel=2)
    return results


def find_suite(source: Source, registry: Registry) -> Suite:
    """The suite, or else the track of that name as a suite of its official policies."""
    is_a_suite = isinstance(source, Mapping) or source in registry.items["suite"]
    if is_a_suite or not is_track(str(source), registry):
        return Suite.load(source, registry)

    from benchkit.tracks.edition import Edition
    from benchkit.tracks.track_file import Track

    return Edition.of(Track.load(str(source), registry)).as_suite()


def play_suite(suite: Suite, options: Options, session: Session) -> Results:
    """Plays what the session's store lacks."""
    planned = prepare(suite, session.registry, options)
    return Results(*carry_out(planned, session), session.store.path).counted_by(session)


def run_track(
    track: Place,
    *,
    policies: Any = None,
    full: bool = False,
    board: Place | None = None,
    jobs: int | None = None,
    store: Place | None = DEFAULT_STORE,
    force: bool = False,
    timeout: float | None = None,
    scheduler: Any = None,
    interpret: bool = False,
) -> "TrackResults":
    """Enter any policies on a track, and return its standings.

    Args:
        track: NAME, NAME@EDITION or the track's file.
        policies: Those to enter. Each is a class, a string such as "ucb[c=0.5]", or a dict with an
            "id".
        full: Whether they play all the runs for a rank, and not a tenth for a provisional place.
        board: The folder of a board, whose entries are then shown too.
        jobs: The number of worker processes. By default there is one for each core.
        store: The file that keeps your entries, or None to keep nothing.
        force: Whether to play stored runs again.
        timeout: The seconds after which a run fails.
        scheduler: A Dask address or Client, to run on a cluster.
        interpret: Whether to run compiled classes as plain Python.

    Bad input raises `InputError`. Failed runs and skipped settings give a warning.
    """
    jobs = jobs if as_list(policies) else 1  # so that no worker starts in vain
    with open_session(store, jobs, scheduler, timeout, force) as session:
        results = play_track(track, board, as_list(policies), session, full, interpret)

    for note in results.troubles():
        warnings.warn(note, stacklevel=2)
    return results


def find_track(
    source: Place, board: Place | None, registry: Registry
) -> tuple["Edition", "Board | None"]:
    """The edition, and the board if one is named. There, NAME is the newest that it keeps."""
    from benchkit.tracks.board import Board
    from benchkit.tracks.edition import Edition

    name = str(source).removeprefix(TRACK_PREFIX)
    if board is None:
        return Edition.load(name, registry), None

    opened = Board.open(board)
    if name.lower().endswith(".toml"):
        name = Edition.load(name, registry).terms.label
    return opened.edition(name, registry), opened


def if_any(path: Path | None) -> Store | None:
    """The store at the path, if there is one."""
    return Store(path) if path is not None and path.expanduser().exists() else None


def show_track(
    edition: "Edition", board: "Board | None", store: Store | None, entered: "Entered | None" = None
) -> "TrackResults":
    """The standings of the official entries, the board's and the store's. Nothing is played."""
    from benchkit.report.track_results import TrackResults
    from benchkit.tracks.entry import TrackEntry
    from benchkit.tracks.standings import standings

    terms = edition.terms
    submitted, damaged = board.entries(terms) if board else ([], [])
    entries = [*edition.entries, *submitted]
    if store is not None:
        entries += [TrackEntry(each, "local", store=store) for each in store.entries(terms.name)]
    return TrackResults(standings(terms, entries), store.path if store else None, entered, damaged)


def remove_entry(edition: "Edition", store: Store | None, label: str) -> None:
    """Takes the local entry that has this label out of the store, with its earlier versions."""
    from benchkit.tracks.entrants import is_same
    from benchkit.tracks.entry import TrackEntry

    table = show_track(edition, None, store).table
    hidden = [*table.field.strays, *(own for own, _ in table.field.twins)]
    local = {each.record.name: each for each in hidden}
    local |= {each.name: each.entry for each in table.rows if each.entry.source == "local"}
    entry = local[choose(label, local, "local entry")]
    assert store is not None

    versions = [
        each for each in store.entries(edition.terms.name) if each.edition == entry.record.edition
    ]
    store.remove_entries(
        [e for e in versions if is_same(TrackEntry(e, "local", store=store), entry)]
    )


def play_track(
    source: Place,
    board: Place | None,
    policies: list[Any],
    session: Session,
    full: bool,
    interpret: bool,
    say: Say | None = None,
) -> "TrackResults":
    """Enters any policies, and gives the standings."""
    from benchkit.tracks.entering import enter, plan_entries

    edition, opened = find_track(source, board, session.registry)
    if not policies:
        return show_track(edition, opened, if_any(session.path))

    specs = [read_spec(entry, "--policy") for entry in policies]
    planned = plan_entries(edition, specs, interpret=interpret)
    entered = enter(edition, planned, session, full=full, say=say)
    return show_track(edition, opened, session.store, entered).counted_by(session)


def load(
    name: Place | None = None, store: Place = DEFAULT_STORE, *, board: Place | None = None
) -> Results:
    """The results of a suite as it was last run, or of a track. Nothing is played.

    Args:
        name: A suite's or a track's name or file, or a name that results were stored under. By
            default, the last one run. If a stored suite has a track's name, write "track:NAME".
        store: The file that keeps the runs. A track's official results need none.
        board: The folder of a board, whose entries are added to a track's.

    A name or a store that doesn't exist raises `InputError`.
    """
    opened = Store(Path(store)) if name is None else if_any(Path(store))
    wanted = opened.last_name() if opened and name is None else str(name)

    if board is not None or opened is None or wanted not in opened.suite_names():
        with callers_globals():
            registry = Registry.installed()
            if track := _track_called(wanted, registry) or (board and wanted):
                return show_track(*find_track(track, board, registry), opened)

    opened = opened or Store(Path(store))  # which says that it is missing
    manifest = opened.suite(wanted)
    return Results(manifest, read_cells(opened, manifest), opened.path)


def _track_called(name: str, registry: Registry) -> str | None:
    """A track that isn't installed is known by its file, which may be written without .toml."""
    bare = name.removeprefix(TRACK_PREFIX)
    options = (bare, f"{bare.partition('@')[0]}.toml")
    found = next((each for each in options if is_track(each, registry)), None)
    return found or (bare if name != bare else None)
