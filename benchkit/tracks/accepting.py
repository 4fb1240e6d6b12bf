"""Accepting a submission onto a board: its numbers are a claim until they are played here."""

import datetime
import hashlib
import math
import secrets
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchkit.analysis.cell_results import CellResult, read_cell
from benchkit.analysis.statistics import binomial_interval
from benchkit.errors import InputError, located
from benchkit.files import read_bytes
from benchkit.loading.registry import Registry
from benchkit.loading.specs import Spec, read_spec
from benchkit.planning.work import Candidate, Plan
from benchkit.running.evaluation import evaluate
from benchkit.running.execution import Executor
from benchkit.running.tuning import Tuning, tune
from benchkit.running.verification import sample_of, version_changes
from benchkit.store.database import CellData, Store
from benchkit.store.merge import same_value
from benchkit.store.records import Entry, EntryRecord, Part, key_of
from benchkit.tracks.board import STAMP_FILE, Board
from benchkit.tracks.edition import Edition
from benchkit.tracks.entering import entry_records, plan_entries
from benchkit.tracks.entrants import Entrant, entrants, have_same_values
from benchkit.tracks.entry import TrackEntry, Verification, packed
from benchkit.tracks.names import require_own_name, shape_of, slug_of
from benchkit.tracks.scores import Ratio, Scale
from benchkit.tracks.standings import too_often_wrong
from benchkit.tracks.submission import (
    CODE,
    ENTRY_FILE,
    contents,
    other_files,
    read_entry,
    read_files,
    write_folder,
)
from benchkit.tracks.submitting import require_rank

LEVEL = 0.001  # of each one-sided test, which is how often it refuses an honest entry
_MOST_DIFFERING = 0.05  # the share of runs that another machine's rounding may change
_FEWEST_FRESH_RUNS = 30


class Refused(InputError):
    """A well-formed submission whose claim didn't hold."""


@dataclass(frozen=True)
class Accepted:
    """The entry as the board keeps it, and whether it took the place of an earlier version."""

    edition: Edition
    entry: TrackEntry
    replaced: bool


def accept(
    folder: Path,
    board: Board,
    registry: Registry,
    executor: Executor,
    sample: int | None,
    say: Callable[[str], None],
) -> Accepted:
    """Plays the submission's code, and writes to the board only if everything holds.

    With `sample`, only so many runs of each setting are played again, unless one of them differs.
    """
    claim = read_entry(folder)
    record = claim.record
    files = read_files(folder, record)
    edition = board.edition(record.track_label, registry)
    with located(folder):
        _require_whole(claim, edition)
        place = _place(record, edition, board)

    # The copy has only the files that the entry names, and an edit can't reach it.
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary, "submission")
        write_folder(copy, {**files, ENTRY_FILE: b""})
        spec = _spec(record, copy)
        say(f"Running the code of {record.name}, by {record.credit.author}, with your permissions.")
        planned = plan_entries(edition, [spec])
        planned, _ = tune(planned, Tuning(planned.runs_of), Store(None), executor)

        entry, replayed, differed = _replay(claim, edition, planned, executor, sample)
        require_rank(edition, entry)
        own = _entrant(edition, entry)
        seed, fresh_runs, fresh_score = _play_afresh(own, edition, planned, executor)

    kept = contents(entry, files)
    verification = Verification(
        digest=hashlib.sha256(kept[ENTRY_FILE]).hexdigest(),
        date=datetime.date.today().isoformat(),
        replayed=replayed,
        runs=sum(part.runs for part in _parts(record)),
        differed=differed,
        fresh_seed=seed,
        fresh_runs=fresh_runs,
        fresh_score=(fresh_score.value, fresh_score.low, fresh_score.high),
    )
    replaced = place.exists()
    for path in other_files(place, [STAMP_FILE]):  # such as a licence that the keeper put there
        name = path.relative_to(place).as_posix()
        if not name.startswith(f"{CODE}/"):
            kept.setdefault(name, read_bytes(path))
    write_folder(place, kept | {STAMP_FILE: verification.model_dump_json(indent=1).encode()})
    return Accepted(edition, replace(entry, folder=place, verification=verification), replaced)


def _parts(record: EntryRecord) -> list[Part]:
    return record.parts + record.practice


def _require_whole(claim: TrackEntry, edition: Edition) -> None:
    record = claim.record
    if not record.credit.author.strip():
        raise InputError("it names no author.")

    def shape(each: EntryRecord) -> list[tuple[int, int]]:
        return [(part.runs if part.cell else 0, len(part.row.measures)) for part in _parts(each)]

    strays = entrants(edition.terms, [edition.found[edition.terms.reference], claim]).strays
    if strays or shape(record) != shape(edition.reference):
        raise InputError(f"it doesn't hold every run of {edition.terms.label}, on its terms.")


def _place(record: EntryRecord, edition: Edition, board: Board) -> Path:
    """The entry's folder. It may replace only an older entry of the same name and author."""
    name = record.name
    taken = [variant.label for variant in edition.track.official]
    stem = f"{slug_of(name)}-{key_of(shape_of(name))[:6]}"
    place = board.folder_of(edition.terms) / stem
    for other in board.entries(edition.terms):
        old = other.record
        if (old.name, old.credit.author) != (name, record.credit.author):
            taken.append(old.name)
        elif old.made > record.made:
            raise InputError(f"the board has a newer version of {name}. Withdraw that one first.")
        else:
            place = other.folder or place

    require_own_name(name, taken)
    return place


def _spec(record: EntryRecord, folder: Path) -> Spec:
    spec = read_spec(record.policy, "its policy", folder)
    file, in_a_file, _ = str(spec.target).rpartition(".py:")
    if spec.sweep or spec.tune or (in_a_file and f"{file}.py" not in record.files):
        raise InputError(f"its policy, {record.policy[:80]}, must be one class of its own files.")
    return replace(spec, label=record.name)


def _replay(
    claim: TrackEntry, edition: Edition, planned: Plan, executor: Executor, sample: int | None
) -> tuple[TrackEntry, int, int]:
    """The entry as it is played here, the number of runs that were, and of those that differed."""
    (record,) = entry_records(edition, planned)
    if skipped := next((part.row.skipped for part in record.parts if not part.cell), None):
        raise Refused(f"{record.name} doesn't play every setting: it {skipped}")

    parts = _parts(record)
    ranked = [work.candidates[0] for work in planned.work]
    cycled = zip(ranked * 2, parts, strict=False)
    candidates = [each.reseeded(part.cell.seed) for each, part in cycled if part.cell]
    claimed = [claim.runs[str(part.row.cell)] for part in _parts(claim.record)]

    store = Store(None)
    for size in dict.fromkeys([sample, None]):
        runs = [sample_of(range(len(data.done)), size) for data in claimed]
        gains = np.concatenate(_compare(candidates, claimed, runs, parts, store, executor))
        if np.isnan(gains).all():
            break
        _require_rounding(gains, claim.record)

    if len(gains) == sum(len(data.done) for data in claimed):
        entry = packed(TrackEntry(record, "board", store=store), edition.terms, edition.settings)
    else:
        entry = _with_claimed_runs(record, claim)
    return _with_claimed_words(entry, claim.record), len(gains), int(np.isfinite(gains).sum())


def _compare(
    candidates: Sequence[Candidate],
    claimed: Sequence[CellData],
    runs: Sequence[list[int]],
    parts: Sequence[Part],
    store: Store,
    executor: Executor,
) -> list[list[float]]:
    """For each run, NaN if it came out as claimed, or else how much better the claim is."""
    # Backwards, since state that is kept between runs would repeat itself in the first order.
    wanted = [(each, own[::-1]) for each, own in zip(candidates, runs, strict=True)]
    evaluate(wanted[::-1], store, executor, title="replaying")

    gains = []
    for candidate, said, own, part in zip(candidates, claimed, runs, parts, strict=True):
        data = store.load(candidate.record.key, candidate.metric_keys, len(said.done))
        if data.failures:
            raise Refused(f"a run fails here: {next(iter(data.failures.values()))}")

        here, there = (np.array([*d.values.values(), d.rounds, d.capped]).T for d in (data, said))
        sign = 1 if part.row.measures[0].higher_is_better else -1
        same = {run: all(map(same_value, here[run], there[run])) for run in own}
        gains.append([math.nan if same[r] else sign * (there[r, 0] - here[r, 0]) for r in own])
    return gains


def _require_rounding(gains: np.ndarray, record: EntryRecord) -> None:
    """Rounding changes few runs, and as many for the worse as for the better."""
    differing = int(np.isfinite(gains).sum())
    flattering = int((gains > 0).sum())
    signed = flattering + int((gains < 0).sum())
    too_many = binomial_interval(differing, len(gains), 2 * LEVEL)[0] > _MOST_DIFFERING
    if too_many or (signed and binomial_interval(flattering, signed, 2 * LEVEL)[0] > 0.5):
        versions = version_changes(next(part.cell for part in record.parts if part.cell))
        hint = f" Its runs were {versions[0]}." if versions else ""
        raise Refused(
            f"{differing:,} of {len(gains):,} runs differ from the claim, {flattering:,} of them "
            f"for the worse. That is more than rounding explains.{hint}"
        )


def _with_claimed_runs(record: EntryRecord, claim: TrackEntry) -> TrackEntry:
    """What was planned here, with the values of a claim whose sample held."""
    runs = {}

    def filled(part: Part, said: Part) -> Part:
        assert part.cell is not None
        data = claim.runs[str(said.row.cell)]
        keys = dict(zip(data.values, (each.key for each in part.row.measures), strict=True))

        def rekeyed(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {keys[key]: array for key, array in arrays.items()}

        own = {"values": rekeyed(data.values), "mean_curves": rekeyed(data.mean_curves)}
        runs[str(part.row.cell)] = replace(data, record=part.cell, **own)  # type: ignore[arg-type]
        return said.model_copy(update={"row": part.row, "cell": part.cell})

    changes = {
        "parts": list(map(filled, record.parts, claim.record.parts)),
        "practice": list(map(filled, record.practice, claim.record.practice)),
    }
    return TrackEntry(record.model_copy(update=changes), "board", runs)


def _with_claimed_words(entry: TrackEntry, said: EntryRecord) -> TrackEntry:
    """Who made it and how it was tuned are the author's to say. Its LaTeX is not taken."""
    tuning = said.parts[0].row

    def row(own: Entry) -> Entry:
        words = {"tuned": tuning.tuned, "tried": tuning.tried, "tex": None, "run_command": ""}
        return own.model_copy(update=words)

    def parts(own: list[Part]) -> list[Part]:
        return [part.model_copy(update={"row": row(part.row)}) for part in own]

    record = entry.record
    told = ("made", "credit", "policy", "written", "grid", "chosen", "tuning_runs", "files")
    changes = {name: getattr(said, name) for name in (*told, "requirements")}
    changes |= {"parts": parts(record.parts), "practice": parts(record.practice)}
    return replace(entry, record=record.model_copy(update=changes))


def _entrant(edition: Edition, entry: TrackEntry) -> Entrant:
    *official, own = entrants(edition.terms, [*edition.entries, entry]).shown
    if twin := next((each for each in official if have_same_values(own, each)), None):
        raise Refused(f"{own.name} repeats the official entry {twin.name}, run for run.")
    return own


def _play_afresh(
    own: Entrant, edition: Edition, planned: Plan, executor: Executor
) -> tuple[int, int, Ratio]:
    """Plays the entry and the reference on a new seed. Returns that, the runs, and the score."""
    terms = edition.terms
    variant = next(each for each in edition.track.official if each.label == terms.reference)
    reference = plan_entries(edition, [edition.official_spec(variant)])
    seed = secrets.randbits(62)
    counts = [max(s.provisional_runs, min(s.runs, _FEWEST_FRESH_RUNS)) for s in terms.settings]

    def play(plan: Plan) -> list[CellResult]:
        store = Store(None)
        fresh = [work.candidates[0].reseeded(seed + at) for at, work in enumerate(plan.work)]
        evaluate(list(zip(fresh, counts, strict=True)), store, executor, title="fresh seeds")
        rows = [
            w.entry.model_copy(update={"cell": c.record.key})
            for w, c in zip(plan.work, fresh, strict=True)
        ]
        return list(map(read_cell, [store] * len(rows), edition.settings, rows, counts))

    cells, rivals = play(planned), play(reference)
    for cell in cells + rivals:
        if cell.skipped or cell.failed or too_often_wrong(cell, 2 * LEVEL / len(cells)):
            cause = cell.skipped or next(
                iter(cell.data.failures.values()), "it is too often wrong."
            )
            raise Refused(f"on fresh seeds, {cell.entry.name} in {cell.setting.title}: {cause}")

    measure = own.cells[0].entry.measures[0]
    scale = Scale(terms.floor, measure.higher_is_better)

    def score(first: Sequence[CellResult], second: Sequence[CellResult], alpha: float) -> Ratio:
        values = ([c.values(c.entry.measures[0].name) for c in side] for side in (first, second))
        return scale.score(next(values), next(values), alpha)

    (official,) = entrants(terms, [edition.found[terms.reference]]).shown
    claimed = score(own.cells, official.cells, 2 * LEVEL)
    fresh = score(cells, rivals, 2 * LEVEL)
    slack = math.hypot(math.log(claimed.value / claimed.low), math.log(fresh.high / fresh.value))
    if math.log(claimed.value / fresh.value) > slack + 1e-9:
        raise Refused(
            f"on fresh seeds {own.name} scores {fresh.value:.3g}, where it claims "
            f"{claimed.value:.3g}. Chance explains that less than once in {1 / LEVEL:,.0f} times."
        )
    return seed, sum(counts), score(cells, rivals, 0.05)
