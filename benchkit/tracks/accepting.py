"""Accepting a submission onto a board: its numbers are a claim until they are played here."""

import datetime
import hashlib
import itertools
import math
import secrets
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchkit.analysis.cell_results import CellResult, read_cell
from benchkit.analysis.statistics import binomial_interval
from benchkit.errors import InputError, located
from benchkit.files import read_bytes
from benchkit.loading.registry import Registry
from benchkit.loading.specs import Spec, read_spec
from benchkit.planning.work import Plan
from benchkit.running.evaluation import evaluate
from benchkit.running.execution import Executor
from benchkit.running.replaying import Claim, Mismatch, replay
from benchkit.running.tuning import Tuning, tune
from benchkit.running.verification import sample_of, version_changes
from benchkit.store.database import Store
from benchkit.store.records import EntryRecord, Measure, Part, key_of
from benchkit.tracks.board import STAMP_FILE, Board
from benchkit.tracks.edition import Edition
from benchkit.tracks.entering import entry_records, plan_entries
from benchkit.tracks.entrants import twin_of
from benchkit.tracks.entry import TrackEntry, Verification, packed
from benchkit.tracks.names import require_own_name, shape_of, slug_of
from benchkit.tracks.scores import Ratio, Scale
from benchkit.tracks.standings import Standing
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
        own = require_rank(edition, entry)
        if twin := twin_of(entry, edition.entries):
            raise Refused(f"{record.name} repeats the official entry {twin.record.name}.")
        seed, fresh_runs, fresh_score = _play_afresh(own, edition, planned, executor)

    kept = contents(entry, files)
    verification = Verification(
        digest=hashlib.sha256(kept[ENTRY_FILE]).hexdigest(),
        date=datetime.date.today().isoformat(),
        replayed=replayed,
        runs=sum(part.runs for part in record.all_parts),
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


def _require_whole(claim: TrackEntry, edition: Edition) -> None:
    record = claim.record
    if not record.credit.author.strip():
        raise InputError("it names no author.")

    parts = zip(record.all_parts, edition.reference.all_parts, strict=False)
    whole = all(
        own.cell and own.runs and len(own.points) == len(model.points) for own, model in parts
    )
    if not (whole and edition.terms.fit(record, edition.reference)):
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
    store = Store(None)
    (record,) = entry_records(edition, planned, store)
    if skipped := next((part.row.skipped for part in record.parts if not part.cell), None):
        raise Refused(f"{record.name} doesn't play every setting: it {skipped}")

    ranked = itertools.cycle(work.candidates[0] for work in planned.work)
    candidates = [next(ranked).reseeded(part.cell.seed) for part in record.all_parts if part.cell]
    claimed = [claim.runs[str(part.row.cell)] for part in claim.record.all_parts]

    for size in dict.fromkeys([sample, None]):
        claims = [
            Claim(own, sample_of(range(len(data.done)), size), partial(data.run, own.metric_keys))
            for own, data in zip(candidates, claimed, strict=True)
        ]
        replayed = sum(len(each.runs) for each in claims)
        if not (mismatches := replay(claims, executor, store)):
            break
        _require_rounding(mismatches, replayed, claim.record, record.parts[0].row.measures[0])

    if replayed == sum(len(data.done) for data in claimed):
        entry = packed(TrackEntry(record, "board", store=store), edition.terms, edition.settings)
    else:
        entry = _with_claimed_runs(record, claim)
    return _with_claimed_words(entry, claim.record), replayed, len(mismatches)


def _require_rounding(
    mismatches: Sequence[Mismatch], runs: int, record: EntryRecord, scored: Measure
) -> None:
    """Rounding changes few runs, and as many for the worse as for the better."""
    for error in filter(None, (each.again.error for each in mismatches)):
        raise Refused(f"a run fails here: {error}")

    gains = [each.said.values[scored.key] - each.again.values[scored.key] for each in mismatches]
    flattering = sum(gain > 0 if scored.higher_is_better else gain < 0 for gain in gains)
    signed = sum(map(bool, gains))
    too_many = binomial_interval(len(gains), runs, 2 * LEVEL)[0] > _MOST_DIFFERING
    if too_many or (signed and binomial_interval(flattering, signed, 2 * LEVEL)[0] > 0.5):
        versions = version_changes(next(part.cell for part in record.parts if part.cell))
        hint = f" Its runs were {versions[0]}." if versions else ""
        raise Refused(
            f"{len(gains):,} of {runs:,} runs differ from the claim, {flattering:,} of them "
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
    words = {"tuned": tuning.tuned, "tried": tuning.tried, "tex": None, "run_command": ""}

    def parts(own: list[Part]) -> list[Part]:
        return [part.model_copy(update={"row": part.row.model_copy(update=words)}) for part in own]

    record = entry.record
    told = ("made", "credit", "policy", "written", "grid", "chosen", "tuning_runs", "files")
    changes = {name: getattr(said, name) for name in (*told, "requirements")}
    changes |= {"parts": parts(record.parts), "practice": parts(record.practice)}
    return replace(entry, record=record.model_copy(update=changes))


def _play_afresh(
    own: Standing, edition: Edition, planned: Plan, executor: Executor
) -> tuple[int, int, Ratio]:
    """Plays the entry and the reference on a new seed. Returns that, the runs, and the score."""
    terms = edition.terms
    reference = plan_entries(edition, [edition.official_spec(edition.track.reference)])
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
        if cell.skipped or cell.failed or cell.too_often_wrong(2 * LEVEL / len(cells)):
            cause = cell.skipped or next(
                iter(cell.data.failures.values()), "it is too often wrong."
            )
            raise Refused(f"on fresh seeds, {cell.entry.name} in {cell.setting.title}: {cause}")

    measure = own.cells[0].entry.measures[0]
    scale = Scale(terms.floor, measure.higher_is_better)

    def score(first: Sequence[CellResult], second: Sequence[CellResult], alpha: float) -> Ratio:
        values = ([c.values(c.entry.measures[0].name) for c in side] for side in (first, second))
        return scale.score(next(values), next(values), alpha)

    official = edition.found[terms.reference].cells(terms, edition.reference, terms.reference)
    claimed = score(own.cells, official, 2 * LEVEL)
    fresh = score(cells, rivals, 2 * LEVEL)
    slack = math.hypot(math.log(claimed.value / claimed.low), math.log(fresh.high / fresh.value))
    if math.log(claimed.value / fresh.value) > slack + 1e-9:
        raise Refused(
            f"on fresh seeds {own.name} scores {fresh.value:.3g}, where it claims "
            f"{claimed.value:.3g}. Chance explains that less than once in {1 / LEVEL:,.0f} times."
        )
    return seed, sum(counts), score(cells, rivals, 0.05)
