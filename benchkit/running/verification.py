"""Plays stored runs again, and compares the numbers."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchkit.contract import Traits
from benchkit.engine.assembly import build_environment, build_scene
from benchkit.engine.briefing import Briefing
from benchkit.engine.cell import Cell
from benchkit.engine.seeds import Seeds
from benchkit.errors import Incompatible, InputError, blame
from benchkit.loading import sources
from benchkit.planning.recording import can_repeat
from benchkit.planning.work import Candidate
from benchkit.running.execution import Executor
from benchkit.running.replaying import Claim, replay
from benchkit.running.revival import Reviver
from benchkit.store.database import Store
from benchkit.store.records import CellRecord

_LIBRARIES = {"numpy": "NumPy", "numba": "numba"}


@dataclass
class Verdict:
    """What verification found, as a line for each finding.

    A run that differs is among the `mismatches` if it was stored under today's NumPy and numba.
    Otherwise it is among `other_versions`, since NumPy changes some streams between releases.
    `versions` names the versions that differ, whether or not any number does.
    """

    checked: int = 0
    stored: int = 0
    mismatches: list[str] = field(default_factory=list)
    other_versions: list[str] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    versions: set[str] = field(default_factory=set)

    @property
    def passed(self) -> bool:
        """Whether everything was played again and agreed."""
        return not (self.mismatches or self.other_versions or self.unverified)


def verify(store: Store, reviver: Reviver, executor: Executor, sample: int | None) -> Verdict:
    """Checks `sample` runs of each cell, or all. A submitter can't foresee the sample."""
    verdict = Verdict()
    self_stopping = _claims_to_stop_itself(store)

    claims = []
    for key, metric_keys in store.measured_cells().items():
        record = store.cell(key)
        metrics = [store.metric(metric) for metric in metric_keys]
        if [record.key, *(metric.key for metric in metrics)] != [key, *metric_keys]:
            verdict.mismatches.append(
                f"{_name(record)}: its description was changed after it was stored."
            )
            continue

        try:
            cell = reviver.cell(record, metrics)
            verdict.mismatches += _false_claims(
                record, _briefing(cell), self_stopping.get(key, set())
            )
        except (InputError, Incompatible) as reason:
            verdict.unverified.append(f"{_name(record)}: {reason}")
        else:
            stored = store.measured_runs(key)
            verdict.stored += len(stored)
            candidate = Candidate(cell, record, metrics)
            claims.append(Claim.of_store(candidate, sample_of(stored, sample), store))

    judge(claims, executor, verdict)
    return verdict


def judge(claims: Sequence[Claim], executor: Executor, verdict: Verdict) -> None:
    """Plays the claims' runs afresh, and adds their differences to the verdict."""
    for candidate, runs, _ in claims:
        verdict.checked += len(runs)
        verdict.versions.update(version_changes(candidate.record))

    for candidate, run, _, _, text in replay(claims, executor):
        name = _name(candidate.record)
        # Other code may well give the same numbers. If not, that proves nothing.
        if revised := _code_changes(candidate):
            line = f"{name}: its numbers differ, but {revised[0]}."
            verdict.unverified += [] if line in verdict.unverified else [line]
        elif version_changes(candidate.record):
            verdict.other_versions.append(f"{name}, run {run}: {text}.")
        else:
            verdict.mismatches.append(f"{name}, run {run}: {text}.")


def _code_changes(candidate: Candidate) -> list[str]:
    cell = candidate.cell
    record = candidate.record
    components = (cell.environment, cell.policy, cell.stopping, *cell.metrics)
    records = (record.environment, record.policy, record.stopping, *candidate.metrics)

    changes = []
    for component, stored in zip(components, records, strict=True):
        now = Traits.of(component.cls).revision
        if not can_repeat(stored, component.cls):
            changes.append(f"{stored.id} is at revision {now}, and was stored at {stored.revision}")
        elif not component.is_built_in and component.code.digest != stored.code:
            changes.append(f"this {stored.id} is other code than the one that was stored")
    return changes


def _name(record: CellRecord) -> str:
    return f"{record.policy.id} on {record.environment.id} (cell {record.key[:8]})"


def sample_of(runs: Sequence[int], size: int | None) -> list[int]:
    """So many of the runs, or all. Nobody can foresee which."""
    return sorted(random.Random().sample(runs, min(len(runs), size or len(runs))))


def _claims_to_stop_itself(store: Store) -> dict[str | None, set[bool]]:
    """For each cell, what the suites and entries that name it say."""
    claims: dict[str | None, set[bool]] = {}
    rows = [row for _, manifest in store.suites() for row in manifest.entries]
    rows += [part.row for entry in store.entries() for part in entry.all_parts]
    for row in rows:
        claims.setdefault(row.cell, set()).add(row.stops_itself)
    return claims


def _briefing(cell: Cell) -> Briefing:
    seeds = Seeds(cell.seed, 0)
    with blame("its environment"):
        environment = build_environment(cell.environment, seeds)
        return build_scene(environment, cell.stopping, seeds).briefing(cell.policy.cls)


def _false_claims(record: CellRecord, briefing: Briefing, stops_itself: set[bool]) -> Iterator[str]:
    """What decides whether an entry is ranked is stored too, and must be true."""
    if (briefing.told, briefing.yardstick) != (record.told, record.yardstick):
        yield f"{_name(record)}: it is told {briefing.told}, but was stored as told {record.told}."
    if stops_itself - {briefing.stops_itself}:
        truth = (
            "stops by its own rule" if briefing.stops_itself else "is stopped by the suite's rule"
        )
        yield f"{_name(record)}: it {truth}, but was stored otherwise."


def version_changes(record: CellRecord) -> list[str]:
    """A phrase for each library whose version here is not the one that played the cell."""
    here = sources.platform()
    return [
        f"stored under {name} {record.platform.get(library)}, and this is {here[library]}"
        for library, name in _LIBRARIES.items()
        if record.platform.get(library) != here[library]
    ]
