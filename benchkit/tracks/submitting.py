"""Making a submission: a policy's runs on a track, with its code and no path of this machine."""

import functools
import itertools
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

from benchkit import limits
from benchkit.analysis.cell_results import CellResult
from benchkit.errors import InputError
from benchkit.files import read_bytes
from benchkit.loading import sources
from benchkit.loading.component import DataFile
from benchkit.loading.data import digest_of
from benchkit.loading.libraries import OURS, spec_of, top_of
from benchkit.loading.specs import Spec
from benchkit.planning.variants import Variant
from benchkit.running.session import Say, Session
from benchkit.store.records import Credit, EntryRecord
from benchkit.tracks.edition import Edition
from benchkit.tracks.entering import enter, plan_entries, spec_text
from benchkit.tracks.entrants import twin_of
from benchkit.tracks.entry import TrackEntry, packed
from benchkit.tracks.names import require_own_name, require_plain_credit
from benchkit.tracks.requirements import pin
from benchkit.tracks.standings import RANKED, Standing, judge
from benchkit.tracks.submission import CODE, FILE_NAME, contents, other_files, write_folder

_SHIM = "submitted.py"  # imports the class of a package that can't be installed from anywhere


class Refused(InputError):
    """A well-formed submission whose claim didn't hold, or that is no new entry."""


def submit(
    edition: Edition, spec: Spec, credit: Credit, out: Path, session: Session, say: Say
) -> TrackEntry:
    """Plays what the store lacks, and writes the folder `out`."""
    _require_free(out)
    require_plain_credit(credit)
    if spec.sweep:
        raise InputError("--policy: a submission is one entry, so it can't have a `sweep`.")

    planned = plan_entries(edition, [spec])
    (variant,) = planned.variants
    require_own_name(variant.label, [each.label for each in edition.track.official])
    code = _Code(variant)
    for name in itertools.filterfalse(FILE_NAME.fullmatch, code.files):
        raise InputError(f"a board can't keep a file called {name}. Rename it.")

    (local,) = enter(edition, planned, session, full=True, say=say).entries
    require_rank(edition, local, [])

    entry = packed(local, edition.terms, edition.settings)
    record = entry.record
    _require_no_paths(record)
    text = functools.partial(spec_text, variant, target=code.target, place=code.add_data)
    given = {key: words.strip() for key, words in credit.model_dump().items() if words.strip()}
    record = record.but(
        policy=text(variant.choices[record.chosen]),
        written=text(variant.choices[0], tune=True),
        credit=record.credit.but(**given),
        files={name: digest_of(content) for name, content in code.files.items()},
        requirements=sorted(code.requirements),
    )
    files = contents(replace(entry, record=record), code.files)
    limits.require(sum(map(len, files.values())), limits.SUBMISSION_BYTES, "bytes in a submission")
    _require_free(out)  # again, since playing takes time
    write_folder(out, files)
    say("\n  ".join([f"Packed into {out}:", *sorted(files)]))
    return local


def require_rank(edition: Edition, entry: TrackEntry, submitted: Sequence[TrackEntry]) -> Standing:
    """Its standing by itself. It is refused if it has no rank, or has another entry's runs."""
    terms = edition.terms
    cells = entry.cells(terms, edition.reference, entry.record.name)
    standing = judge(replace(entry, source="local"), cells, terms)
    if standing.status != RANKED:
        causes = [note for cell in cells for note in cell.notes()]
        raise InputError(f"{standing.name} has no rank: {standing.status}. {''.join(causes[:1])}")

    def values(own: Sequence[CellResult]) -> list[list[float] | None]:
        metric = standing.policy.measures[0].name
        return [None if cell.skipped else cell.values(metric).tolist() for cell in own]

    for other in (*edition.entries, *submitted):
        theirs = other.cells(terms, edition.reference, other.record.name)
        if twin_of(entry, [other]) or values(theirs) == values(cells):
            kind = "official entry" if other.source == "official" else "entry"
            raise Refused(f"{standing.name} repeats the {kind} {other.record.name}, run for run.")
    return standing


def _require_free(out: Path) -> None:
    """Only an earlier submission is replaced, and only if nothing in it was added or edited."""
    if others := [out] if out.is_file() else other_files(out):
        raise InputError(
            f"{out} exists, and holds more than a submission: {others[0].name} was added or "
            "edited, and would be lost. Move it, or choose another --out."
        )


def _require_no_paths(record: EntryRecord) -> None:
    """A path that is given as text is not known to be a file, so it would be published as it is."""
    for policy in record.grid:
        for name, value in policy.parameters.items():
            if re.search(r"""(^|[\[ ])"(~?/|[A-Za-z]:\\)[^"]*[/\\]""", json.dumps(value)):
                raise InputError(
                    f"its `{name}` holds a path of this machine, which would be published. "
                    "Annotate that parameter with pathlib.Path, so that its file is packed instead."
                )


class _Code:
    """The files and the pinned requirements from which another machine gets the same class."""

    def __init__(self, variant: Variant) -> None:
        self.files: dict[str, bytes] = {}
        self.requirements = set[str]()
        self._owners = packages_distributions()
        self._imported: set[str] = set()

        component = variant.component
        bundle = component.code.bundle
        name = component.cls.__name__
        self.target = component.id
        if bundle is not None:
            self.target = f"{CODE}/{bundle.path.name}:{component.id.rpartition(':')[2]}"
            for file in bundle.modules.values():
                place = Path(file.path).relative_to(bundle.path.parent).as_posix()
                self.files[f"{CODE}/{place}"] = file.source
            self._add_modules(bundle.outside)
        elif not component.is_built_in:
            self._add_modules({component.cls.__module__})
            if self.files:
                self.target = f"{CODE}/{_SHIM}:{name}"
                shim = f"from {component.cls.__module__} import {name}\n"
                self.files[f"{CODE}/{_SHIM}"] = shim.encode()

    def _add_modules(self, names: frozenset[str] | set[str]) -> None:
        """Pins the package of each module, or else copies the module and what that imports."""
        for name in sorted(names - self._imported):
            self._imported.add(name)
            top = top_of(name)
            if top in sys.stdlib_module_names or top in OURS:
                continue
            pins = [pin(distribution(owner)) for owner in self._owners.get(top, [])]
            if pins and all(pins):
                self.requirements.update(map(str, pins))
            elif (spec := spec_of(name)) and spec.origin and spec.origin.endswith(".py"):
                source = read_bytes(Path(spec.origin))
                tail = "/__init__.py" if spec.submodule_search_locations else ".py"
                self.files[f"{CODE}/{name.replace('.', '/')}{tail}"] = source
                self._add_modules({top, *sources.imports_in(source, spec.parent or "")})

    def add_data(self, file: DataFile) -> str:
        """Takes in a file that a parameter names, and returns its name in the folder."""
        name = f"{CODE}/{file.digest[:8]}/{file.path.name}"
        if not FILE_NAME.fullmatch(name):
            name = f"{CODE}/{file.digest[:8]}/data{''.join(file.path.suffixes[-2:])}"
        self.files[name] = file.content
        return name
