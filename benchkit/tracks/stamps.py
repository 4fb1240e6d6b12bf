"""The stamp that marks a board's entry as verified, and what it covers."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from benchkit.errors import InputError
from benchkit.files import read_bytes
from benchkit.store.records import key_of
from benchkit.tracks.entry import TrackEntry, Verification
from benchkit.tracks.submission import CODE, ENTRY_FILE, other_files, read_entry, read_files

STAMP_FILE = "verified.json"


def with_stamp(files: Mapping[str, bytes], checked: Verification) -> dict[str, bytes]:
    """An entry's files, and the stamp of what was checked."""
    checked = checked.but(digest=hashlib.sha256(files[ENTRY_FILE]).hexdigest())
    sealed = checked.but(seal=_seal_of(checked))
    return {**files, STAMP_FILE: sealed.model_dump_json(indent=1).encode()}


def read_stamped(folder: Path) -> TrackEntry:
    """It is verified only while its numbers, its code and its stamp are as `accept` wrote them."""
    entry = replace(read_entry(folder), folder=folder)
    try:
        stamp = _valid_stamp(entry, folder)
    except InputError as error:
        return replace(entry, unverified=str(error).replace(str(folder), folder.name))

    if stamp.replayed == stamp.runs:
        return replace(entry, verification=stamp)
    caution = f"sampled: only {stamp.replayed:,} of its {stamp.runs:,} runs were played again."
    return replace(entry, verification=stamp, look={"cautions": [caution]})


def _valid_stamp(entry: TrackEntry, folder: Path) -> Verification:
    if not (folder / STAMP_FILE).is_file():
        raise InputError(f"it has no {STAMP_FILE}.")
    try:
        stamp = Verification.model_validate(json.loads(read_bytes(folder / STAMP_FILE)))
    except ValueError:
        raise InputError(f"{STAMP_FILE} is damaged.") from None

    if stamp.digest != hashlib.sha256(read_bytes(folder / ENTRY_FILE)).hexdigest():
        raise InputError(f"{ENTRY_FILE} has changed since it was accepted.")
    if entry.record.sealed and stamp.seal != _seal_of(stamp):
        raise InputError(f"{STAMP_FILE} has changed since it was written.")

    read_files(folder, entry.record)
    for path in other_files(folder, record=entry.record):
        if path.is_relative_to(folder / CODE):
            raise InputError(f"{path} was added after it was accepted.")
    return stamp


def _seal_of(stamp: Verification) -> str:
    return key_of(stamp.model_dump(exclude={"seal"}))
