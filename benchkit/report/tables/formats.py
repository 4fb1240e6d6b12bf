"""The five output formats, and the export of each run's values and curves."""

import csv
import io
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.console import Console

from benchkit.errors import InputError, missing_extra
from benchkit.files import writing
from benchkit.loading.nested import mapped
from benchkit.report import escaping
from benchkit.report.tables import layouts
from benchkit.report.tables.documents import Document
from benchkit.report.tables.latex import latex_document

DATA_FORMATS = ("csv", "json")  # rows of named values; the others lay out a document


def render_rows(rows: list[dict[str, Any]], form: str) -> str:
    """Rows with the same keys, as CSV or JSON."""
    if form == "json":
        return to_json(rows)
    return to_csv(rows[0] if rows else (), (row.values() for row in rows))


def render_document(document: Document, form: str) -> str:
    """A document as LaTeX, Markdown or plain tables."""
    if form == "latex":
        return latex_document(document)
    if form == "markdown":
        return layouts.markdown_document(document)

    out = io.StringIO()
    console = Console(file=out, width=100, force_jupyter=False, color_system=None)
    layouts.print_document(document, console)
    return out.getvalue()


def to_csv(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    """CSV in which no text is a spreadsheet's formula."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow(map(escaping.spreadsheet, row))
    return out.getvalue()


def to_json(data: Any) -> str:
    """Strict JSON, in which an infinite parameter is the string "inf"."""
    return json.dumps(mapped(_finite, data), indent=1) + "\n"


def _finite(value: Any) -> Any:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def export(frame: Any, path: Path) -> None:
    """Write a pandas frame as CSV or Parquet, whichever the file's name says."""
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path}: the name must end in .csv or .parquet.")

    words = [name for name in frame if frame[name].dtype.kind not in "biuf"]
    with writing(path):
        if suffix == ".csv":
            escaped = {name: frame[name].map(escaping.spreadsheet) for name in words}
            frame.assign(**escaped).to_csv(path, index=False)
            return
        try:
            frame.astype(dict.fromkeys(words, "string")).to_parquet(path, index=False)
        except ImportError:
            raise missing_extra("Parquet", "parquet") from None
