"""What a store holds, for `benchkit results`."""

import datetime
from typing import Any

from benchkit.report.tables.documents import Document, Grid, plain_row
from benchkit.store.database import Store
from benchkit.store.records import TRACK_PREFIX, EntryRecord

_HEADERS = ("name", "last run", "settings", "policies", "runs", "seed", "title")
_LEGEND = (
    "A row shows the last time that its name was run. To keep a variation too, give it a --name."
)
_CHANGED = "* marks a suite whose settings, runs or seed an option changed."


def listing_rows(store: Store) -> list[dict[str, Any]]:
    """A row for each name that results were stored under, with the last one run at the end."""
    rows: dict[str, dict[str, Any]] = {}
    for saved, manifest in store.suites():
        rows[manifest.name] = {
            "name": manifest.name,
            "saved": saved,
            "settings": len(manifest.settings),
            "policies": len({entry.name for entry in manifest.entries}),
            "runs": max(map(manifest.runs_of, manifest.settings)),
            "seed": manifest.seed,
            "standard": manifest.standard,
            "title": manifest.title,
        }

    tracks: dict[str, list[EntryRecord]] = {}
    for entry in store.entries():
        tracks.setdefault(TRACK_PREFIX + entry.track_label, []).append(entry)
    for name, entries in tracks.items():
        rows[name] = {
            "name": name,
            "saved": entries[-1].made,
            "settings": len(entries[-1].parts),
            "policies": len({(entry.file, entry.written or entry.name) for entry in entries}),
            "runs": None,
            "seed": None,
            "standard": True,
            "title": "Entries on the track",
        }

    by_time = sorted(rows.values(), key=lambda row: row["saved"])
    return [row | {"saved": _local_time(row["saved"])} for row in by_time]


def _local_time(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds).isoformat(" ", "minutes")


def listing_document(store: Store) -> Document:
    """Those rows as a table."""
    listed = listing_rows(store)
    cautions = [] if all(row["standard"] for row in listed) else [_CHANGED]
    rows = []
    for row in listed:
        name = row["name"] if row["standard"] else f"{row['name']} *"
        counts = [
            "" if row[column] is None else str(row[column])
            for column in ("settings", "policies", "runs", "seed")
        ]
        rows.append(plain_row(name, row["saved"], *counts, row["title"]))

    grid = Grid(f"Results in {store.path}", [], _HEADERS, (0, 6), rows, unwrapped=["name"])
    return Document("results", "", "", [grid], cautions, _LEGEND)
