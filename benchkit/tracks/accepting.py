"""Accepting a submission onto a board: its numbers are a claim until they are played here."""

import datetime
import itertools
import math
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.statistics import binomial_interval
from benchkit.errors import InputError, located
from benchkit.files import read_bytes
from benchkit.loading.registry import Registry
from benchkit.loading.specs import Spec, read_spec
from benchkit.planning.work import Plan
from benchkit.running.execution import Executor
from benchkit.running.replaying import Claim, Mismatch, replay
from benchkit.running.session import Say, Session
from benchkit.running.tuning import Tuning, tune
from benchkit.running.verification import sample_of, version_changes
from benchkit.store.database import Store
from benchkit.store.records import EntryRecord, Measure, Part, key_of
from benchkit.tracks.board import Board
from benchkit.tracks.edition import Edition
from benchkit.tracks.entering import entry_records, plan_entries
from benchkit.tracks.entry import TrackEntry, Verification, packed, portable_cell
from benchkit.tracks.names import require_own_name, require_plain_credit, shape_of, slug_of
from benchkit.tracks.requirements import beyond_benchkit
from benchkit.tracks.scores import Ratio, Scale
from benchkit.tracks.stamps import STAMP_FILE, read_stamped, with_stamp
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
from benchkit.tracks.submitting import Refused, require_rank

LEVEL = 0.001  # of each one-sided test, which is how often it refuses an honest entry
_MOST_DIFFERING = 0.05  # the share of runs that another machine's rounding may change
_FEWEST_FRESH_RUNS = 30

# Who made an entry and how it was tuned are the author's to say.
_CLAIMED_WORDS = (
    *("name", "made", "credit", "policy", "written"),
    *("grid", "chosen", "tuning_runs", "files", "requirements"),
)


@dataclass(frozen=True)
class Admission:
    """A submission that is whole, and whose name is free. None of its code has been run.

    `place` is its folder on the board, and `others` are the verified entries that stay there.
    """

    claim: TrackEntry
    files: dict[str, bytes]
    board: Board
    edition: Edition
    place: Path
    others: list[TrackEntry]

    @property
    def requirements(self) -> list[str]:
        """The pinned packages that its code needs, beside those that come with benchkit."""
        return beyond_benchkit(self.claim.record.requirements)


def admit(folder: Path, board: Board, registry: Registry, *, replacing: bool = False) -> Admission:
    """It may replace an older entry of its name and author, or with `replacing` any of its name."""
    claim = read_entry(folder)
    record = claim.record
    files = read_files(folder, record)
    edition = board.edition(record.track_label, registry)
    terms = edition.terms
    place = board.folder_of(terms) / f"{slug_of(record.name)}-{key_of(shape_of(record.name))[:6]}"

    with located(folder):
        require_plain_credit(record.credit)
        whole = all(part.cell and part.runs for part in record.all_parts)
        if not (whole and terms.fit(record, edition.reference)):
            raise InputError(f"it doesn't hold every run of {terms.label}, on its terms.")

        others = []
        for other in board.entries(terms)[0]:
            if _is_replaced(other.record, record, replacing):
                place = other.folder or place
            else:
                others.append(other)
        require_own_name(record.name, [each.record.name for each in (*edition.entries, *others)])

    verified = [each for each in others if each.verification and terms.fit(each.record, record)]
    return Admission(claim, files, board, edition, place, verified)


def _is_replaced(old: EntryRecord, new: EntryRecord, replacing: bool) -> bool:
    if replacing or old.name != new.name:
        return replacing and shape_of(old.name) == shape_of(new.name)
    if old.credit.author != new.credit.author:
        raise InputError(
            f"the board has {old.name} by {old.credit.author}. Submit it with another --name, "
            "or if it is a new version of that entry, accept it with --replace."
        )
    if old.made > new.made:
        raise InputError(f"the board has a newer version of {new.name}. Accept it with --replace.")
    return True


def verify(
    admission: Admission, session: Session, sample: int | None, say: Say
) -> dict[str, bytes]:
    """Plays the submission's code. If everything holds, it returns the stamped entry's files.

    With `sample`, only so many runs of each setting are played again, unless one of them differs.
    """
    claim, edition = admission.claim, admission.edition
    record = claim.record
    before = _listing(admission.board)

    # The copy has only the files that the entry names, and an edit can't reach it.
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary, "submission")
        write_folder(copy, {**admission.files, ENTRY_FILE: b""})
        spec = _spec(record, copy)
        say(f"Running the code of {record.name}, by {record.credit.author}, with your permissions.")
        planned = plan_entries(edition, [spec])
        planned = tune(planned, Tuning(planned.runs_of), session)

        entry, replayed, differed = _replay(claim, edition, planned, session.executor, sample)
        own = require_rank(edition, entry, admission.others)
        seed, fresh_runs, fresh_score = _play_afresh(own, edition, planned, session)

    if changed := before ^ _listing(admission.board):
        raise Refused(f"{min(changed)[0]} was changed or deleted while the submission's code ran.")
    verification = Verification(
        date=datetime.date.today().isoformat(),
        replayed=replayed,
        runs=sum(part.runs for part in record.all_parts),
        differed=differed,
        fresh_seed=seed,
        fresh_runs=fresh_runs,
        fresh_score=(fresh_score.value, fresh_score.low, fresh_score.high),
    )
    return with_stamp(contents(entry, admission.files), verification)


def _listing(board: Board) -> set[tuple[Path, int]]:
    files = (path for path in (board.folder / "entries").rglob("*") if path.is_file())
    return {(path, path.stat().st_mtime_ns) for path in files}


def verified_elsewhere(admission: Admission, folder: Path) -> dict[str, bytes]:
    """The files that `verify` gave on another machine, if they are this submission's entry.

    The submitted code ran there, so nothing else that the folder holds is taken.
    """
    entry = read_stamped(folder)
    if entry.verification is None:
        raise InputError(f"{folder} is not verified: {entry.unverified}")

    said = admission.claim.record
    is_its_own = all(getattr(entry.record, key) == getattr(said, key) for key in _CLAIMED_WORDS)
    if not (is_its_own and admission.edition.terms.fit(entry.record, said)):
        raise InputError(f"{folder} is not the entry of the submission {said.name}.")
    require_rank(admission.edition, entry, admission.others)
    return with_stamp(contents(entry, admission.files), entry.verification)


def keep(admission: Admission, files: Mapping[str, bytes]) -> None:
    """Writes the entry to the board. A licence or a note beside an older version stays."""
    place = admission.place
    beside = {path.relative_to(place).as_posix(): path for path in other_files(place, [STAMP_FILE])}
    kept = {name: read_bytes(path) for name, path in beside.items() if name.split("/")[0] != CODE}
    write_folder(place, kept | dict(files))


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
    """What was planned here, with the values of a claim whose sample held.

    A sample can't check the claim's mean curves or its times, so those are left out.
    """
    runs = {}

    def filled(part: Part, said: Part) -> Part:
        data = claim.runs[str(said.row.cell)]
        keys = [each.key for each in part.row.measures]
        values = dict(zip(keys, data.values.values(), strict=True))
        runs[str(part.row.cell)] = replace(data, values=values, mean_curves={})
        cell = part.cell and portable_cell(part.cell)
        return Part(row=part.row, cell=cell, runs=said.runs, points=[0] * len(keys))

    parts = list(map(filled, record.parts, claim.record.parts))
    practice = list(map(filled, record.practice, claim.record.practice))
    return TrackEntry(record.but(parts=parts, practice=practice), "board", runs)


def _with_claimed_words(entry: TrackEntry, said: EntryRecord) -> TrackEntry:
    """The author's LaTeX is not taken."""
    tuning = said.parts[0].row
    words = {"tuned": tuning.tuned, "tried": tuning.tried, "tex": None, "run_command": ""}

    def parts(own: list[Part]) -> list[Part]:
        return [part.but(row=part.row.but(**words)) for part in own]

    record = entry.record
    changes = {name: getattr(said, name) for name in _CLAIMED_WORDS} | {"sealed": True}
    changes |= {"parts": parts(record.parts), "practice": parts(record.practice)}
    return replace(entry, record=record.but(**changes))


def _play_afresh(
    own: Standing, edition: Edition, planned: Plan, session: Session
) -> tuple[int, int, Ratio]:
    """Plays the entry and the reference on a new seed. Returns that, the runs, and the score."""
    terms = edition.terms
    reference = plan_entries(edition, [edition.official_spec(edition.track.reference)])
    seed = secrets.randbits(62)
    counts = [max(s.provisional_runs, min(s.runs, _FEWEST_FRESH_RUNS)) for s in terms.settings]

    def play(plan: Plan) -> list[CellResult]:
        fresh = [work.candidates[0].reseeded(seed + at) for at, work in enumerate(plan.work)]
        session.evaluate(zip(fresh, counts, strict=True), "fresh seeds")
        return list(map(plan.read, plan.work, fresh, itertools.repeat(session.store), counts))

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
