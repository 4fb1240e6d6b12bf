"""The site's files. test_site.py has what readers do with them."""

import itertools
import json
import sys
from pathlib import Path

import pytest

from benchkit.cli import publishing
from benchkit.report import site
from benchkit.store.database import Store
from helpers import run_suite, write


@pytest.fixture
def board(command, monkeypatch):
    """Builds the site of plain suites alone, and gives its JSON."""
    monkeypatch.setattr(publishing, "_track_results", lambda board, store, files: [])

    def build(*stores):
        command("leaderboard", *stores, "--out", "site")
        return json.loads(Path("site/leaderboard.json").read_text())

    return build


COIN_SUITE = """
runs = 10
[[environments]]
id = "bandit"
family = "bernoulli"
sweep = {{ arms = {arms} }}
[[policies]]
id = "uniform"
label = "Uniform"
[[policies]]
id = "ucb"
label = "Standard UCB"
[[stopping]]
id = "horizon"
rounds = 100
"""


def coin_suite(name, arms, store="s.sqlite", **options):
    write(Path(f"{name}.toml"), COIN_SUITE.format(arms=arms))
    return run_suite(f"{name}.toml", store=store, **options)


def test_a_suites_page_shows_its_last_report(board, command):
    coin_suite("a", [3, 4])
    coin_suite("a", [5], policies="thompson")
    coin_suite("b", [3], store="other.sqlite")
    first, second = board("s.sqlite", "other.sqlite")["suites"]

    report = command("report", "a", "--store", "s.sqlite", "--compare", "--format", "json")
    assert (first["rows"], second["name"]) == (json.loads(report.stdout), "b")
    markdown = command("report", "a", "--store", "s.sqlite", "--format", "markdown").stdout
    assert markdown in Path("site/leaderboard.md").read_text()


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["building", "swapping"])
def test_an_interruption_leaves_a_whole_site(tmp_path, board, monkeypatch, stage):
    coin_suite("a", [3])
    board("s.sqlite")
    old = files_in("site")
    coin_suite("b", [4], store="other.sqlite")
    site.write_site(Path("new"), [], Store(Path("other.sqlite")))

    holder, name = (Path, "write_text") if stage == "building" else (site.folder.shutil, "move")
    original = getattr(holder, name)
    calls = itertools.count()

    def interrupted(*arguments):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(holder, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        site.write_site(Path("site"), [], Store(Path("other.sqlite")))
    assert files_in("site") == (old if stage == "building" else files_in("new"))
    assert not list(tmp_path.glob(".site*"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux swaps two folders in one step")
def test_at_no_moment_does_the_folder_hold_pages_of_two_sites(tmp_path, board, monkeypatch):
    coin_suite("a", [3])
    write(tmp_path / "site" / "CNAME", "example")
    board("s.sqlite")
    old, identity = files_in("site"), Path("site").stat().st_ino
    coin_suite("b", [4], store="other.sqlite")

    moments = []
    move = site.folder.shutil.move
    monkeypatch.setattr(
        site.folder.shutil, "move", lambda *paths: (moments.append(files_in("site")), move(*paths))
    )
    board("other.sqlite")
    assert moments
    assert all(each in (old, files_in("site")) for each in moments)
    assert (Path("site").stat().st_ino, Path("site/CNAME").read_text()) == (identity, "example")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["index.html", "leaderboard.md", "leaderboard.json"])
@pytest.mark.parametrize("built_before", [False, True])
def test_a_file_that_benchkit_did_not_write_is_kept(tmp_path, board, command, name, built_before):
    coin_suite("a", [3])
    write(tmp_path / "site" / "CNAME", "example")
    if built_before:
        board("s.sqlite")
        board("s.sqlite")
    write(tmp_path / "site" / name, "my own")

    before = files_in("site")
    assert name in command("leaderboard", "s.sqlite", "--out", "site", status=2).stderr
    assert files_in("site") == before
    assert before["CNAME"] == b"example"
