"""A store, a track's results, a submission and a board, as release 0.3 wrote them."""

import json
import tarfile
from pathlib import Path

import pytest

from benchkit.store.database import Store
from helpers import DATA
from small_track import standings


@pytest.fixture(autouse=True)
def _old_project(tmp_path):
    with tarfile.open(DATA / "release-0.3.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with Store(Path(".benchkit/results.sqlite")).transaction(write=True) as connection:
        moved = "/tmp/project", str(tmp_path)  # as if it had been written here
        connection.execute("UPDATE entries SET record = replace(record, ?, ?)", moved)


def test_all_opens_whole_and_a_verified_entry_stays_verified(command):
    found = standings(command, "--board", "board", track="coins")
    released = json.loads(Path("standings.json").read_text())
    assert [{key: row[key] for key in released[0]} for row in found.values()] == released
    assert found["Two"]["status"] == "verified"
    assert command("report", "kept", "--format", "csv").stdout == Path("kept.csv").read_text()


@pytest.mark.slow
def test_its_submission_is_accepted(command, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 1)  # one fresh seed in 1,000 refuses it
    command("accept", "submission", "--board", "board", "--jobs", 1)
    assert standings(command, "--board", "board")["Waiting"]["status"] == "verified"


def test_its_entries_go_out_of_date_only_with_their_code(command):
    assert standings(command, "--policy", "mine.py:Fixed[arm=0]")["Tuned"]["status"] == "ranked"
    Path("mine.py").write_text(Path("mine.py").read_text().replace("0.8", "0.9"))
    assert "out of date" in standings(command)["Tuned"]["status"]
