"""Writes the leaderboard: a static site, leaderboard.md and leaderboard.json."""

import shlex
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from benchkit.analysis.suite_results import read_cells
from benchkit.errors import InputError
from benchkit.loading.libraries import DISTRIBUTION
from benchkit.report import escaping, track_notes
from benchkit.report.results import Results
from benchkit.report.site import addresses
from benchkit.report.site.entry_page import EntryPage
from benchkit.report.site.folder import replacing
from benchkit.report.site.mirrors import panels
from benchkit.report.site.track_page import SHADES, TrackPage, title_of
from benchkit.report.tables import formats, layouts, texts, track_tables
from benchkit.report.track_results import TrackResults
from benchkit.store.database import Store
from benchkit.tracks.board import Board
from benchkit.tracks.requirements import name_in, own_pin

JSON_FORMAT = 2


def write_site(
    folder: Path, tracks: Sequence[TrackResults], store: Store | None, board: Board | None = None
) -> None:
    """Shows these tracks, and each of the store's suites as it was last run."""
    suites = []
    if store is not None:
        latest = {manifest.name: manifest for _, manifest in store.suites()}
        suites = [Results(each, read_cells(store, each)) for _, each in sorted(latest.items())]
    if not suites and not tracks:
        raise InputError("there is no track and no stored suite to show.")

    with replacing(folder) as new:
        for name, content in _files(list(map(TrackPage, tracks)), suites, board, new):
            (new / name).write_text(content, "utf-8")


def _files(
    tracks: Sequence[TrackPage], suites: Sequence[Results], board: Board | None, folder: Path
) -> Iterator[tuple[str, str]]:
    """Each file's name and text. Figures are written to `folder` on the way."""
    templates = _templates(tracks, suites, board)
    for name in ("site.css", "site.js", "charts.js", "track.js"):
        yield name, files(__name__).joinpath("templates", name).read_text("utf-8")

    yield "index.html", templates.get_template("index.html").render()
    documents = [each.document() for each in (*(track.results for track in tracks), *suites)]
    yield (
        "leaderboard.md",
        "\n".join(["# Leaderboard\n", *map(layouts.markdown_document, documents)]),
    )
    yield "leaderboard.json", formats.to_json(_as_json(tracks, suites))

    for track in tracks:
        yield track.address, templates.get_template("track.html").render(track=track)
        for entry in track.entry_pages:
            yield (
                entry.address,
                templates.get_template("entry.html").render(track=track, entry=entry),
            )

    for suite in suites:
        address = addresses.of_suite(suite.outline.name)
        figures = list(_figures(suite, folder / address))
        yield address, templates.get_template("suite.html").render(suite=suite, figures=figures)


def _as_json(tracks: Sequence[TrackPage], suites: Sequence[Results]) -> dict[str, Any]:
    def of_track(track: TrackPage) -> dict[str, Any]:
        results = track.results
        fixed = ("name", "edition", "title", "question", "floor", "reference", "assumes")
        return {name: getattr(track.terms, name) for name in fixed} | {
            "runs": results.outline.runs,
            "metric": track.measure.name,
            "told": list(track.terms.told),
            "standings": results.track_rows(),
            "settings": results.track_rows(by_setting=True),
            "notes": [*track.notes, *results.left_out],
            "policies": list(map(EntryPage.as_json, track.entry_pages)),
        }

    def of_suite(suite: Results) -> dict[str, Any]:
        header = suite.outline.model_dump(include={"name", "title", "source", "runs", "seed"})
        return header | {"rows": suite.rows(compare=True), "notes": suite.notes}

    return {
        "format": JSON_FORMAT,
        "tracks": list(map(of_track, tracks)),
        "suites": list(map(of_suite, suites)),
    }


def _figures(suite: Results, page: Path) -> Iterator[tuple[str, str | None, str | None]]:
    """Each metric, with the name of its figure or else the reason why it has none."""
    for position, metric in enumerate(suite.metrics):
        path = page.with_name(f"{page.stem}-{position}.svg")
        try:
            suite.plot(path, metric=metric)
        except InputError as error:
            yield metric, None, str(error)
        else:
            yield metric, path.name, None


def _templates(
    tracks: Sequence[TrackPage], suites: Sequence[Results], board: Board | None
) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: escaping.printable(value) if type(value) is str else value,
    )

    editions: dict[str, list[TrackPage]] = {}
    for track in sorted(tracks, key=lambda each: (each.terms.name, -each.terms.edition)):
        editions.setdefault(track.terms.name, []).append(track)
    topics: dict[str, list[TrackPage]] = {}
    for newest, *_ in editions.values():
        topics.setdefault(newest.terms.topic, []).append(newest)

    templates.globals.update(
        site_title=(board and board.title) or "benchkit leaderboard",
        board=board,
        install=_install_line(board),
        editions=editions,
        topics=topics,
        panels=list(panels(editions)),
        suites=suites,
        addresses=addresses,
        texts=texts,
        track_tables=track_tables,
        track_notes=track_notes,
        shades=SHADES,
        title_of=title_of,
        quote=shlex.quote,
    )
    return templates


def _install_line(board: Board | None) -> str | None:
    """None unless it is known where benchkit comes from."""
    lines = board.requirements if board else [own_pin() or ""]
    if DISTRIBUTION not in map(name_in, lines):
        return None
    if any(line.startswith("-") or " --" in line for line in lines):  # options for pip
        return "pip install -r requirements.txt"
    return shlex.join(["pip", "install", *lines])
