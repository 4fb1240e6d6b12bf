"""Checks a track's official results against today's code, and regenerates them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from benchkit.errors import InputError
from benchkit.planning.variants import Variant
from benchkit.protocols import Ints
from benchkit.running.execution import Executor
from benchkit.running.replaying import Claim
from benchkit.running.session import Session
from benchkit.running.suites import prepare
from benchkit.running.verification import Verdict, judge, sample_of
from benchkit.store.records import Part
from benchkit.tracks.edition import Edition, stored_entries
from benchkit.tracks.entering import enter, plan_entries
from benchkit.tracks.entry import TrackEntry, packed, write_entries
from benchkit.tracks.names import slug_of
from benchkit.tracks.standings import OUT_OF_DATE, standings
from benchkit.tracks.track_file import Track

# Given an entry's place among the policies, a setting's place, and the length of each run there,
# it returns the runs to play again.
Sampler = Callable[[int, int, Ints], Sequence[int]]


def random_runs(count: int) -> Sampler:
    """Picks this many runs of every entry in every setting."""
    return lambda entry, setting, lengths: sample_of(range(len(lengths)), count)


def check_official(
    edition: Edition, executor: Executor, sample: Sampler, *, interpret: bool = False
) -> Verdict:
    """Plays some official runs again. What today's code can't repeat is `unverified`."""
    official = edition.track.official
    current = [variant for variant in official if variant.label in edition.found]
    absent = [f"{each.label}: {OUT_OF_DATE}." for each in official if each not in current]
    verdict = Verdict(unverified=edition.revised() or absent)
    if edition.revised() or not current:
        return verdict

    planned = plan_entries(edition, list(map(edition.official_spec, current)), interpret=interpret)
    claims = []
    for position, variant in enumerate(current):
        entry = edition.found[variant.label]
        work = {each.position.setting: each for each in planned.work_of(position)}
        for setting, part in enumerate(entry.record.parts):
            if part.cell is None:
                continue  # a policy may refuse a problem only once it is built

            own = work.get(setting)
            today = own and (own.candidates[0].record.told, own.entry.stops_itself)
            if own is None or today != (part.cell.told, part.row.stops_itself):
                title = edition.terms.settings[setting].title
                verdict.mismatches.append(f"{variant.label} is told or fits otherwise in: {title}.")
                continue

            data = entry.runs[str(part.row.cell)]
            candidate = replace(own.candidates[0], record=part.cell, metrics=entry.record.metrics)
            runs = sample(official.index(variant), setting, data.rounds)
            claims.append(
                Claim(candidate, runs, functools.partial(data.run, candidate.metric_keys))
            )

    judge(claims, executor, verdict)
    return verdict


def write_official(track: Track, session: Session) -> list[str]:
    """Brings the results up to date, and returns the labels of the entries that it played.

    Entries that are up to date are kept, once a sample of their runs has come out the same. Each
    new one is written as soon as it is finished, and the reference first.
    """
    stored = stored_entries(track)
    other_editions = [each for each in stored if each.record.edition != track.terms.edition]
    edition = _kept(
        track, [each for each in stored if each not in other_editions], session.executor
    )

    stale = [variant for variant in track.official if variant.label not in edition.found]
    stale.sort(key=lambda variant: variant.label != track.terms.reference)
    for variant in stale:
        edition.found[variant.label] = _play(edition, variant, session)
        if variant.label == track.terms.reference:
            _require_sound_reference(edition)
        _write(edition, other_editions, [variant.label])

    _write(edition, other_editions, [])
    return [variant.label for variant in stale]


def _kept(track: Track, stored: Sequence[TrackEntry], executor: Executor) -> Edition:
    """The edition with those of its old entries that still hold."""
    terms = track.terms
    edition = Edition.of(track)
    had_reference = any(each.record.name == terms.reference for each in stored)
    if had_reference and terms.reference not in edition.found:
        raise InputError(
            f"the terms of {terms.name} have changed, so raise its `edition`. If edition "
            f"{terms.edition} was never released, delete {track.results_files[0]} instead."
        )

    verdict = check_official(edition, executor, random_runs(3))
    if verdict.mismatches:
        raise InputError(
            f"{verdict.mismatches[0]} A component's numbers have changed, so raise its `revision`."
        )
    if verdict.other_versions or edition.revised():
        return Edition(track, {})
    return Edition(track, {name: each for name, each in edition.found.items() if each.repeatable})


def _play(edition: Edition, variant: Variant, session: Session) -> TrackEntry:
    planned = plan_entries(edition, [replace(variant.spec, label=variant.label)])
    (entry,) = enter(edition, planned, session, full=True).entries

    settings = [each.but(entries=[]) for each in planned.manifest.settings]
    entry = packed(entry, edition.terms, settings)
    parts = entry.record.parts
    if variant.label == edition.terms.reference and edition.track.bound:
        parts = list(_with_bounds(parts, edition, variant, session))
    record = entry.record.but(settings=settings, parts=parts)
    return TrackEntry(record, "official", entry.runs)


def _with_bounds(
    parts: Sequence[Part], edition: Edition, reference: Variant, session: Session
) -> Iterator[Part]:
    """Each with the mean of the track's `bound` in its setting. It may be slow, so it is kept."""
    assert edition.track.bound is not None
    suite = replace(
        edition.suite([replace(reference.spec, tune={})]), metrics=(edition.track.bound,)
    )
    planned = prepare(suite, session.registry)
    session.evaluate((work.candidates[0], planned.runs_of(work)) for work in planned.work)
    bounds = {}
    for work in planned.work:
        cell = planned.read(work, work.candidates[0], session.store, planned.runs_of(work))
        summary = None if cell.skipped else cell.summary(cell.entry.measures[0].name)
        bounds[work.position.setting] = summary.mean if summary else None

    for at, part in enumerate(parts):
        scored = [each.but(bound=bounds.get(at)) for each in part.row.measures[:1]]
        yield part.but(row=part.row.but(measures=scored + part.row.measures[1:]))


def _write(edition: Edition, others: Sequence[TrackEntry], new: Sequence[str]) -> None:
    """In an edition's folder, only `new` entries are written, and those of no policy removed."""
    track = edition.track

    def portable(entry: TrackEntry) -> TrackEntry:
        # The track's file has the policy, whose text may name this machine's folders.
        return replace(entry, record=entry.record.but(policy="", written=""))

    if not track.has_folder:
        own = [edition.found[each.label] for each in track.official if each.label in edition.found]
        write_entries(track.path.with_suffix(".npz"), [*others, *map(portable, own)])
        return

    files: dict[str, str] = {}
    for variant in track.official:
        stem = slug_of(variant.label)
        stem += f"-{len(files)}" if f"{stem}.npz" in files.values() else ""
        files[variant.label] = f"{stem}.npz"
    for label, entry in edition.found.items():
        if label in new or not (track.path.parent / files[label]).exists():
            write_entries(track.path.parent / files[label], [portable(entry)])
    for path in [] if new else track.results_files:
        if path.name not in files.values():
            path.unlink()


def _require_sound_reference(edition: Edition) -> None:
    name = edition.terms.reference
    if skipped := next(
        (part.row.skipped for part in edition.reference.parts if not part.cell), None
    ):
        raise InputError(f"the reference, {name}, must play every setting, but it {skipped}")

    (reference,) = standings(edition.terms, [edition.found[name]]).rows
    if reference.rank is None:
        raise InputError(f"the reference, {name}, must have a rank, but is {reference.status}.")
