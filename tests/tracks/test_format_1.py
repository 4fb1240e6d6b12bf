"""A user's track, its results and a store, as release 0.2 wrote them."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import benchkit
from helpers import DATA, write
from small_track import standings

OLD = DATA / "track-format-1"
COPY = "from benchkit_plugins.bandits.uniform import Uniform\nclass Copy(Uniform): pass"
STANDINGS = {row["label"]: row for row in json.loads((OLD / "coins.json").read_text())}


@pytest.fixture(autouse=True)
def _old_files(tmp_path):
    for name in "coins.toml", "coins.npz":
        shutil.copy(OLD / name, tmp_path)
    (tmp_path / "s.sqlite").write_bytes(gzip.decompress((OLD / "store.sqlite.gz").read_bytes()))


def assert_as_before(found):
    for label, old in STANDINGS.items():
        assert {column: found[label][column] for column in old} == pytest.approx(old)


def test_they_open_whole_and_reading_changes_nothing(command):
    before = Path("s.sqlite").read_bytes()
    found = standings(command, "--store", "s.sqlite")
    assert list(found) == list(STANDINGS) == ["UCB", "Uniform", "Done", "ucb #2"]
    assert_as_before(found)

    results = benchkit.load(store="s.sqlite")
    assert set(results.curves["label"]) == {"Done", "ucb #2"}
    assert len(results.plot().axes) == 8
    assert "0 differences" in command("verify", "s.sqlite", "--all", "--jobs", 1).stdout
    assert Path("s.sqlite").read_bytes() == before


def test_new_entries_meet_the_old_defaults(command):
    """The file doesn't say `shuffle`, which was then false."""
    copy = write(Path("copy_of.py"), COPY)
    found = standings(
        command, "--store", "s.sqlite", "--policy", f'{copy}:Copy[label="New"]', "--full"
    )
    assert (found["New"]["score_low"], found["New"]["score_high"]) == (1, 1)
    assert_as_before({**found, **{n: found[n] | ranks(n) for n in ("Done", "ucb #2")}})


def ranks(label):
    return {column: STANDINGS[label][column] for column in ("rank", "place")}


@pytest.mark.slow
def test_the_results_are_checked_and_rewritten_unchanged(command):
    assert "0 differences" in command("official", "coins.toml", "--jobs", 1).stdout
    assert "Played nothing" in command("official", "coins.toml", "--write", "--jobs", 1).stderr
    assert_as_before(standings(command, "--store", "s.sqlite"))
