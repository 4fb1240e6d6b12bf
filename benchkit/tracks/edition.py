"""An edition of a track: its file, and the official entries that were played as it asks.

The entries keep their numbers when a component's revision rises. Only playing the edition needs
today's code to repeat them.
"""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

from benchkit.errors import InputError
from benchkit.loading import parameters
from benchkit.loading.component import Component
from benchkit.loading.notation import write_spec
from benchkit.loading.registry import Registry
from benchkit.loading.specs import Spec
from benchkit.planning.recording import as_json, can_repeat, former_defaults, record_of
from benchkit.planning.suite import Suite
from benchkit.planning.variants import Variant, description_of, is_ours, paper_of, size_of
from benchkit.store.records import ComponentRecord, Credit, Entry, EntryRecord, Part, Setting
from benchkit.tracks.entry import TrackEntry, read_entries
from benchkit.tracks.standings import OUT_OF_DATE
from benchkit.tracks.terms import Terms
from benchkit.tracks.track_file import Track


@dataclass(frozen=True)
class Edition:
    """`found` has, by label, the official entries whose results are up to date."""

    track: Track
    found: dict[str, TrackEntry]

    @classmethod
    def load(cls, source: str | PathLike[str], registry: Registry) -> Self:
        """Raises InputError unless the reference's results are up to date."""
        edition = cls.of(Track.load(source, registry))
        terms = edition.terms
        if terms.reference in edition.found:
            return edition

        command = shlex.join(["benchkit", "official", terms.address, "--write"])
        if not edition.track.results_files:
            raise InputError(f"{terms.name} has no official results yet. Make them with: {command}")
        raise InputError(
            f"the official results of {terms.name} are out of date: its terms, or the parameters "
            f"or data of a component, have changed. Regenerate them with: {command}"
        )

    @classmethod
    def of(cls, track: Track) -> Self:
        """With whatever results there are."""
        terms = track.terms
        stored = stored_entries(track)

        def find(variant: Variant, among: Sequence[TrackEntry]) -> dict[str, TrackEntry]:
            alike = [each for each in among if _has_grid(each.record, variant, track)]
            alike.sort(key=lambda each: each.record.name != variant.label)
            return {variant.label: _in_todays_words(alike[0], variant, track)} if alike else {}

        current = [each for each in stored if _is_as_the_file_asks(each.record, track)]
        found = find(track.reference, current)
        for reference in list(found.values()):
            fitting = [each for each in stored if terms.fit(each.record, reference.record)]
            for variant in track.official:
                found |= find(variant, fitting)
        return cls(track, found)

    @property
    def terms(self) -> Terms:
        """What the edition fixes."""
        return self.track.terms

    @property
    def reference(self) -> EntryRecord:
        """The entry that scores are measured against."""
        return self.found[self.terms.reference].record

    @property
    def settings(self) -> list[Setting]:
        """As the reference met them."""
        return self.reference.settings

    @property
    def entries(self) -> list[TrackEntry]:
        """One for each official policy. One that is out of date is skipped in every setting."""
        return [self.found.get(each.label) or self._absent(each) for each in self.track.official]

    def _absent(self, variant: Variant) -> TrackEntry:
        row = Entry(policy=variant.component.id, label="", name="", skipped=OUT_OF_DATE)
        parts = {"parts": self.reference.parts, "practice": self.reference.practice}
        changes = {key: [Part(row=row)] * len(own) for key, own in parts.items()}
        record = self.reference.but(**changes | {"name": variant.label})
        return TrackEntry(record, "official")

    def revised(self) -> list[str]:
        """A line for each component of the terms that no longer gives the edition's numbers."""
        if self.terms.reference not in self.found:
            return []
        return [
            f"{record.id} is at revision {record_of(variant.component).revision}, and "
            f"{self.terms.label} was played at {record.revision}"
            for variant, record in _components(self.reference, self.track)
            if not can_repeat(record, variant.component.cls)
        ]

    def suite(self, policies: Sequence[Spec]) -> Suite:
        """These policies on the terms, with any defaults as they were when those were set."""
        suite = replace(self.track.suite, policies=tuple(policies))
        if self.terms.reference not in self.found:
            return suite

        specs = (_as_it_was(*pair) for pair in _components(self.reference, self.track))
        crossings = tuple(
            replace(each, environments=(next(specs),), stopping=(next(specs),))
            for each in suite.crossings
        )
        return replace(suite, crossings=crossings, metrics=tuple(specs))

    def official_spec(self, variant: Variant) -> Spec:
        """An official policy as it was played, with the values that tuning chose."""
        if variant.label not in self.found:
            return variant.spec
        return _official_spec(variant, self.found[variant.label].record)

    def as_suite(self) -> Suite:
        """The official policies on the track's settings, to be changed and played as any suite."""
        suite = self.suite([self.official_spec(each) for each in self.track.official])
        return replace(suite, source=f"The settings and official policies of {self.terms.label}")


def stored_entries(track: Track) -> list[TrackEntry]:
    """All that the track's results files hold, of any edition."""
    return [entry for path in track.results_files for entry in read_entries(path, "official")]


def _is_as_the_file_asks(record: EntryRecord, track: Track) -> bool:
    """Whether it could be the reference of the terms that the track's file has now."""
    terms = track.terms
    shape = (record.edition, len(record.parts), len(record.metrics), bool(record.practice))
    if shape != (terms.edition, len(terms.settings), len(track.metrics), terms.practice):
        return False

    played = zip(record.parts, terms.settings, strict=True)
    if any(p.cell and (p.cell.seed, p.runs) != (own.seed, own.runs) for p, own in played):
        return False
    if record.terms not in ("", terms.stamp(record)):
        return False
    return all(
        _admits(variant.component, variant.spec, stored)
        for variant, stored in _components(record, track)
    )


def _components(record: EntryRecord, track: Track) -> Iterator[tuple[Variant, ComponentRecord]]:
    """Each setting's environment and rule, and then the metrics, as the entry met them."""
    for part, (environment, rule) in zip(record.parts, track.worlds, strict=True):
        if part.cell:
            yield environment, part.cell.environment
            yield rule, part.cell.stopping
    yield from zip(track.metrics, record.metrics, strict=True)


def _has_grid(record: EntryRecord, variant: Variant, track: Track) -> bool:
    tuning_runs = track.tuning_runs if variant.spec.tune else 0
    sizes = (len(variant.choices), size_of([variant.spec]))  # old editions didn't try the default
    if record.tuning_runs != tuning_runs or len(record.grid) not in sizes:
        return False
    pairs = zip(variant.choices, record.grid, strict=False)
    return all(_admits(choice.component, variant.spec, stored) for choice, stored in pairs)


def _given(spec: Spec, cls: type) -> set[str]:
    return {parameters.declared_name(cls, key) for key in (*spec.given, *spec.tune)}


def _admits(component: Component, spec: Spec, stored: ComponentRecord) -> bool:
    """Whether the stored component is the one that the spec asks for, at any revision."""
    if stored.id != component.id:
        return False

    cls = component.cls
    given = _given(spec, cls)
    former = former_defaults(stored, cls)
    declared = parameters.parameters_of(cls)
    same_revision = stored.revision == record_of(component).revision
    for name, value in component.parameters.items():
        # What the spec leaves out is the default of the stored revision.
        asked = as_json(value) if name in given or name not in former else former[name]
        played = (former | stored.parameters).get(name, _NEW)
        if played is _NEW:
            played = as_json(declared[name].default) if name in given else asked
        if played != asked and (name in given or same_revision):
            return False
    return True


_NEW: Any = object()  # the value of a parameter that was added since


def _as_it_was(variant: Variant, stored: ComponentRecord) -> Spec:
    cls = variant.component.cls
    given = _given(variant.spec, cls)
    former = {key: value for key, value in former_defaults(stored, cls).items() if key not in given}
    return replace(variant.spec, given={**former, **variant.spec.given})


def _official_spec(variant: Variant, record: EntryRecord) -> Spec:
    spec = _as_it_was(variant, record.grid[record.chosen])
    values = variant.choices[record.chosen].component.parameters
    tuned = {name: values[name] for name in parameters.canonical(variant.component.cls, spec.tune)}
    return replace(spec, given={**spec.given, **tuned}, tune={}, label=variant.label)


def _in_todays_words(entry: TrackEntry, variant: Variant, track: Track) -> TrackEntry:
    """Its numbers come from its file, and its name, look and credit from the track's."""
    record = entry.record
    choice = variant.choices[record.chosen]
    cls = choice.component.cls
    given = parameters.canonical(cls, _official_spec(variant, record).given)
    asked = choice.component.parameters | {
        name: parameters.check(parameters.parameters_of(cls)[name].annotation, given[name])
        for name in given.keys() - _given(variant.spec, cls)  # the former defaults
    }

    titles = zip(record.settings, track.terms.settings, strict=True)
    paper = variant.look.paper or paper_of(variant.component)
    record = record.but(
        track=track.terms.name,
        name=variant.label,
        credit=Credit(paper=paper, description=description_of(cls)),
        policy=write_spec(choice.address, {name: asked[name] for name in given}),
        settings=[own.but(title=each.title) for own, each in titles],
    )
    look = variant.look
    return replace(
        entry,
        record=record,
        look={"colour": look.colour, "tex": look.tex, "ours": is_ours(variant.component)},
        asked=as_json(asked),
        repeatable=can_repeat(record.grid[0], cls),
    )
