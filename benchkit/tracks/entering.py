"""Playing policies on an edition's terms, and recording them in a store as its entries."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchkit.analysis.differences import FEWEST_RUNS
from benchkit.errors import InputError
from benchkit.loading import parameters
from benchkit.loading.data import DataFile, has_file
from benchkit.loading.nested import mapped
from benchkit.loading.notation import write_spec
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec
from benchkit.planning.options import Options, apply
from benchkit.planning.plan import plan
from benchkit.planning.recording import record_of
from benchkit.planning.variants import Choice, Variant, description_of, paper_of, size_of
from benchkit.planning.work import Candidate, Plan, Work
from benchkit.running import own_code
from benchkit.running.forecast import forecast
from benchkit.running.playing import register
from benchkit.running.session import Say, Session
from benchkit.running.tuning import Tuning, tune
from benchkit.store.database import Store
from benchkit.store.records import Credit, EntryRecord, Part
from benchkit.tracks.edition import Edition
from benchkit.tracks.entry import TrackEntry


@dataclass(frozen=True)
class Entered:
    """The entries that a command played, and a line for each policy that fits no setting."""

    entries: list[TrackEntry]
    refusals: list[str]


def plan_entries(edition: Edition, policies: Sequence[Spec], *, interpret: bool = False) -> Plan:
    """Checks the policies against every setting. Nothing is played."""
    if revised := edition.revised():
        raise InputError(
            f"{revised[0]}. Its standings hold, but it can be played only with that revision."
        )

    resolver = Resolver(edition.track.registry)
    suite = edition.suite([replace(spec, tries_default=True) for spec in policies])
    planned = plan(apply(Options(interpret=interpret), suite, resolver), resolver)
    if not planned.work:
        raise InputError("nothing can run. " + "\n".join(_refusals(planned)))
    return planned


def enter(
    edition: Edition, planned: Plan, session: Session, *, full: bool, say: Say | None = None
) -> Entered:
    """Tunes, records the entries, and plays what the store lacks. `say` is told of a long wait."""
    tuning = Tuning(lambda work: _tuning_runs(edition, work), edition.terms.floor, planned.runs_of)
    if say is not None:
        # Which point of a grid will be chosen isn't known yet, so its first stands in for it.
        trials = [trial for work in planned.work for trial in tuning.likely_trials(work)]
        for line in forecast([*trials, *_wanted(edition, planned, full=full)], session):
            say(line)

    chosen = tune(planned, tuning, session)
    own_code.remember(work.candidates[0] for work in chosen.work)

    # Recorded first, so that an interrupted entry shows as far as it got.
    store = session.store
    register([each for each, _ in _wanted(edition, chosen, full=True)], store)
    records = entry_records(edition, chosen, store)
    for record in records:
        store.save_entry(record)

    session.evaluate(_wanted(edition, chosen, full=full))
    entries = [TrackEntry(record, "local", store=store) for record in records]
    return Entered(entries, list(_refusals(planned)))


def _tuning_runs(edition: Edition, work: Work) -> int:
    """A setting that has fewer runs than the track has as many fewer for tuning."""
    track = edition.track
    runs = edition.terms.settings[work.position.setting].runs
    return max(FEWEST_RUNS, round(track.tuning_runs * runs / track.suite.runs))


def _wanted(edition: Edition, planned: Plan, *, full: bool) -> Iterator[tuple[Candidate, int]]:
    for work in planned.work:
        setting = edition.terms.settings[work.position.setting]
        candidate = work.candidates[0]
        if edition.terms.practice:
            yield candidate.reseeded(setting.practice_seed), setting.provisional_runs
        if full or not edition.terms.practice:
            yield candidate, setting.runs if full else setting.provisional_runs


def _refusals(planned: Plan) -> Iterator[str]:
    for position, row in enumerate(planned.manifest.settings[0].entries):
        if not planned.work_of(position):
            yield f"{row.name} fits no setting: it {row.skipped}"


def entry_records(edition: Edition, chosen: Plan, store: Store) -> list[EntryRecord]:
    """A record for each policy that fits some setting, once tuning has chosen its values."""
    positions = [at for at in range(len(chosen.variants)) if chosen.work_of(at)]
    return [_record(edition, chosen, position, store) for position in positions]


def _record(edition: Edition, chosen: Plan, position: int, store: Store) -> EntryRecord:
    terms = edition.terms
    variant = chosen.variants[position]
    candidates = {work.position.setting: work.candidates[0] for work in chosen.work_of(position)}
    rows = [setting.entries[position] for setting in chosen.manifest.settings]

    def parts(seeds: Sequence[int]) -> Iterator[Part]:
        for at, (row, seed) in enumerate(zip(rows, seeds, strict=True)):
            if at not in candidates:
                yield Part(row=row)
                continue
            own = candidates[at].reseeded(seed)
            yield Part(row=own.row(row), cell=own.record)

    first = max(candidates.values(), key=lambda each: len(each.metrics))
    best = next(at for at, c in enumerate(variant.choices) if c.component is first.cell.policy)
    component = variant.choices[best].component
    paper = variant.look.paper or paper_of(component)
    bundle = component.code.bundle
    practice_seeds = [each.practice_seed for each in terms.settings]
    record = EntryRecord(
        track=terms.name,
        edition=terms.edition,
        name=rows[0].name,
        labelled=variant.spec.label is not None,
        made=time.time(),
        credit=Credit(paper=paper, description=description_of(component.cls)),
        policy=spec_text(variant, variant.choices[best]),
        written=spec_text(variant, variant.choices[0], tune=True),
        file=store.path_from_here(bundle.path) if bundle else "",
        files_digest=bundle.digest() if bundle else "",
        grid=[record_of(choice.component) for choice in variant.choices],
        chosen=best,
        tuning_runs=edition.track.tuning_runs if variant.spec.tune else 0,
        metrics=first.metrics,
        parts=list(parts([each.seed for each in terms.settings])),
        practice=list(parts(practice_seeds)) if terms.practice else [],
    )
    reference = edition.reference if terms.reference in edition.found else record
    return record.but(terms=terms.stamp(reference))


def spec_text(
    variant: Variant,
    choice: Choice,
    *,
    tune: bool = False,
    target: str | None = None,
    place: Callable[[DataFile], str] = lambda file: str(file.path.absolute()),
) -> str:
    """The choice as a command line writes it, or with `tune` its whole grid.

    Its class is at `target` and its data files where `place` says, or else where they are now.
    """
    component = choice.component
    cls = component.cls
    spec = variant.spec

    def written(value: Any) -> Any:
        return place(value) if isinstance(value, DataFile) and not value.address else value

    tuned = list(parameters.canonical(cls, spec.tune))
    names = [parameters.declared_name(cls, key) for key in (*spec.given, *spec.sweep)] + tuned
    if target:  # a default file is somewhere else there
        names += [name for name, value in component.parameters.items() if has_file(value)]

    values = {name: mapped(written, component.parameters[name]) for name in names}
    if tune and tuned:
        points = [
            mapped(written, e.component.parameters) for e in variant.choices[: size_of([spec])]
        ]
        grid = {name: {repr(each[name]): each[name] for each in points} for name in tuned}
        values = {name: value for name, value in values.items() if name not in tuned}
        values["tune"] = {name: list(own.values()) for name, own in grid.items()}
    return write_spec(target or choice.address, values)
