"""Options and output that several commands share."""

import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchkit.loading.registry import Registry
from benchkit.report.escaping import printable
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.analysis.suite_results import SuiteResults
    from benchkit.report.results import Results
    from benchkit.report.tables.documents import Document

Format = StrEnum("Format", ["table", "csv", "json", "markdown", "latex"])


def option(metavar: str, text: str, *names: str, **checks: Any) -> Any:
    """One that takes a value, which --help calls `metavar`."""
    return typer.Option(*names, metavar=metavar, help=text, **checks)


def flag(name: str, text: str) -> Any:
    """An option that takes no value."""
    return typer.Option(name, help=text)


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the results.")
]
StoreOption = Annotated[Path, option("PATH", "The result store.")]
BoardOption = Annotated[Path | None, option("DIR", "A board, whose entries are shown too.")]
Interpret = Annotated[
    bool, flag("--interpret", "Compile nothing: run every class as plain Python.")
]
Compare = Annotated[
    bool, flag("--compare", "In CSV and JSON, add the paired differences from the best.")
]
Supplied = Annotated[
    list[str] | None, option("FILE.py:Class", "Code that you trust. Repeatable.", "--with")
]
DataFiles = Annotated[
    list[Path] | None, option("FILE", "A data file that the runs read. Repeatable.")
]


def warn(*lines: str) -> None:
    """Prints to standard error, with any control characters made harmless."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def load_registry() -> Registry:
    """The installed plugins, with a warning for each that is broken."""
    with quiet_plugins():
        registry = Registry.installed()
    for trouble in registry.troubles:
        warn(f"warning: {trouble}")
    return registry


def report_counts(results: "Results") -> None:
    """Says on standard error how many runs were reused, computed and failed."""
    failed = f", {results.failed} failed" if results.failed else ""
    warn(f"{results.reused} runs reused, {results.computed} computed{failed}.")


def print_as(
    form: Format, rows: Callable[[], list[dict[str, Any]]], document: Callable[[], "Document"]
) -> None:
    """Print the rows as CSV or JSON, or else the document. Only the one that is needed is made."""
    from rich.console import Console

    from benchkit.report.tables import formats, layouts

    if form in formats.DATA_FORMATS:
        sys.stdout.write(formats.render_rows(rows(), form))
    elif form is Format.table:
        layouts.print_document(document(), Console(highlight=False))
    else:
        sys.stdout.write(formats.render_document(document(), form))


def print_report(results: "SuiteResults", form: Format, *, compare: bool) -> None:
    """Prints a suite's tables. With `compare`, CSV and JSON have the differences from the best."""
    from benchkit.report.tables.frames import summary_rows
    from benchkit.report.tables.full_report import report_document

    print_as(form, lambda: summary_rows(results, compare=compare), lambda: report_document(results))


def finish_report(
    results: "SuiteResults",
    form: Format,
    *,
    pivot: bool = False,
    whole: "SuiteResults | None" = None,
) -> None:
    """Prints the notes that go to standard error, and exits with status 1 if a run failed."""
    from benchkit.report import messages

    tables_shown = form is Format.table and sys.stdout.isatty() and not pivot
    lines = messages.stderr_lines(results, tables_shown=tables_shown, whole=whole)
    if form is Format.latex:
        lines += messages.tex_lines(results)
    warn(*lines)
    if results.failed:
        raise typer.Exit(1)
