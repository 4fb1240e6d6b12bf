"""Which entries are in an edition's standings. This is where an entry's identity is decided.

- A local entry is a class, with its parameters or its tuning grid. Its name is only what it is
  called.
- When the class's code changes, all its earlier entries are out of date.
- An entry with an official entry's id and parameters is that entry, and so is one with a board
  entry's code and parameters.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from benchkit.errors import InputError
from benchkit.loading.bundle import Bundle
from benchkit.loading.libraries import DISTRIBUTION
from benchkit.store.records import ComponentRecord, EntryRecord
from benchkit.tracks.entry import TrackEntry
from benchkit.tracks.terms import Terms


class Entrants(NamedTuple):
    """Those `shown`, the `strays` that are on other terms, and each twin with the entry it is."""

    shown: list[TrackEntry]
    strays: list[TrackEntry]
    twins: list[tuple[TrackEntry, TrackEntry]]


def entrants(terms: Terms, reference: EntryRecord, entries: Sequence[TrackEntry]) -> Entrants:
    """The official entries come first, then a board's, and then the local ones by their age."""
    strays = [each for each in entries if not terms.fit(each.record, reference)]
    fitting = [each for each in entries if each not in strays]
    submitted = [each for each in fitting if each.source == "board"]
    public = [each for each in fitting if each.source == "official"]
    public += sorted(submitted, key=lambda each: (each.record.name, str(each.folder)))

    shown = list(public)
    twins = []
    for own in _latest([each for each in fitting if each.source == "local"]):
        if twin := twin_of(own, public):
            twins.append((own, twin))
        else:
            shown.append(own)
    return Entrants(shown, strays, twins)


def twin_of(entry: TrackEntry, public: Sequence[TrackEntry]) -> TrackEntry | None:
    """The official or submitted entry that this one is."""
    own = entry.record.component

    def is_it(other: TrackEntry) -> bool:
        theirs = other.record.component
        if own is None or theirs is None or own.id != theirs.id:
            return False
        if other.source == "board":
            return _version(own) == _version(theirs) and _grid(entry.record) == _grid(other.record)
        same_class = _is_built_in(own) or own.code == theirs.code
        return same_class and own.parameters in (other.asked, theirs.parameters)

    return next(filter(is_it, public), None)


def is_same(first: TrackEntry, second: TrackEntry) -> bool:
    """Whether two local entries are one class with one grid, in any version of its code."""
    return _grid(first.record) == _grid(second.record) and _is_same_class(first, second)


def _grid(record: EntryRecord) -> list[dict[str, object]]:
    return [each.parameters for each in record.grid or filter(None, [record.component])]


def _is_same_class(first: TrackEntry, second: TrackEntry) -> bool:
    """An entry whose file has gone is known only by that file's name."""
    files = {each.file for each in (first, second) if each.file and each.file.exists()}
    return first.record.policy_id == second.record.policy_id and len(files) < 2


def _latest(local: Sequence[TrackEntry]) -> list[TrackEntry]:
    """Each entry once, under its last name. Those that are out of date come last."""
    by_age = sorted(local, key=lambda each: each.record.made)
    kept: list[TrackEntry] = []
    for new in by_age:
        for old in [each for each in kept if is_same(each, new)]:
            kept.remove(old)
            # Under another NumPy the same code has other runs, and then the most are kept.
            if not _differs(old, new) and old.stored_runs > new.stored_runs:
                new = replace(old, record=old.record.but(name=new.record.name))
        kept.append(new)

    def is_out_of_date(own: TrackEntry) -> bool:
        newest = [each for each in by_age if _is_same_class(each, own)][-1]
        return _differs(own, newest) or _has_been_edited(own)

    marked = [replace(each, out_of_date=is_out_of_date(each)) for each in kept]
    return sorted(marked, key=lambda each: each.out_of_date)


def _is_built_in(policy: ComponentRecord) -> bool:
    return policy.origin.startswith(f"{DISTRIBUTION}:")


def _version(policy: ComponentRecord) -> object:
    return policy.revision if _is_built_in(policy) else policy.code


def _differs(old: TrackEntry, new: TrackEntry) -> bool:
    """Whether one class had other code in the two. Release 0.3 digested files in another way."""
    if old.file and old.file.exists() and new.record.files_digest and not old.record.files_digest:
        return _has_been_edited(old)
    versions = (each.record.component for each in (old, new))
    return len({_version(each) for each in versions if each}) > 1


def _has_been_edited(entry: TrackEntry) -> bool:
    """Its files are read, and never run."""
    record = entry.record
    if entry.file is None or record.component is None or not entry.file.is_file():
        return False
    with contextlib.suppress(InputError):
        bundle = Bundle.read(entry.file)
        if record.files_digest:
            return bundle.digest() != record.files_digest
        return bundle.digest_in_0_3(record.policy_id.rpartition(":")[2]) != record.component.code
    return True
