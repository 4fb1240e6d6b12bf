"""`submit`, `accept` and `new --board`."""

import io
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml

from benchkit.loading.data import digest_of
from benchkit.tracks import accepting
from benchkit.tracks.submission import read_entry, write_folder
from boards import forge, new_board, snapshot
from helpers import cli, install, rows, write, write_policy
from small_track import standings

# The first settings' best arms, with some noise.
GOOD = "return min(helper.BEST, len(self.counts) - 1) if self.rng.random() < 0.8 else 0"


@pytest.fixture(autouse=True)
def _a_seed_for_fresh_runs(monkeypatch):
    """An honest entry is refused on one fresh seed in a thousand."""
    monkeypatch.setattr(accepting.secrets, "randbits", lambda bits: 1)


@pytest.fixture
def board(coins, command):
    return new_board(command)


@pytest.fixture
def submit(coins, command):
    def make(out="mine", *words, select=GOOD, top="import helper", author="A. Name", status=0):
        write(Path("code/helper.py"), "BEST = 5")
        policy = write_policy(Path("code/mine.py").absolute(), select, top=top)
        options = ["--policy", policy, "--author", author, "--out", out, "--jobs", 1, *words]
        return command("submit", coins, *options, status=status)

    return make


@pytest.fixture
def accept(board, command):
    def call(folder="mine", *words, status=0):
        before = snapshot(board)
        done = command("accept", folder, "--board", board, "--jobs", 1, *words, status=status)
        assert status == 0 or snapshot(board) == before
        return done.stdout + done.stderr

    return call


def git(*words, cwd):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run(["git", *who, *map(str, words)], cwd=cwd, check=True, capture_output=True)


def run_steps(job, folder, runner_temp):
    """The job's own commands, other than those that install packages."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environ = os.environ | {"PATH": path, "RUNNER_TEMP": str(runner_temp)}
    for step in job["steps"]:
        if "run" in step and "pip install" not in step["run"]:
            words = ["bash", "-e", "-c", step["run"]]
            done = subprocess.run(words, cwd=folder, env=environ, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the workflow's commands are for bash")
def test_the_round_trip(board, submit, tmp_path):
    git("init", "-b", "main", cwd=board)
    git("add", ".", cwd=board)
    git("commit", "-m", "Start", cwd=board)
    git("clone", "--bare", board, "hub.git", cwd=tmp_path)

    git("clone", "hub.git", "fork", cwd=tmp_path)
    submit("fork/submissions/mine", "--name", "Mostly five", "--url", "https://example.org/mine")
    held = snapshot("fork/submissions/mine")
    unpacked = b"".join(
        array.tobytes() for array in np.load(io.BytesIO(held["entry.npz"])).values()
    )
    assert str(tmp_path).encode() not in b"".join([unpacked, *held.values()])
    for words in ("add", "."), ("commit", "-m", "Submit"), ("push",):
        git(*words, cwd="fork")
    for gone in "fork", "code", ".benchkit", "board":
        shutil.rmtree(gone)

    for checkout in "accept", "publish":
        git("clone", "hub.git", checkout, cwd=tmp_path)
    jobs = yaml.safe_load(Path("accept/.github/workflows/board.yml").read_text())["jobs"]
    run_steps(jobs["accept"], "accept", tmp_path)
    shutil.copytree("accept/entries", "accepted/entries")  # the artifact
    run_steps(jobs["publish"], "publish", tmp_path)

    (track,) = json.loads(Path("publish/site/leaderboard.json").read_text())["tracks"]
    (row,) = [each for each in track["standings"] if each["label"] == "Mostly five"]
    assert (row["status"], row["author"], row["rank"] > 0) == ("verified", "A. Name", True)
    (policy,) = [each for each in track["policies"] if each["name"] == "Mostly five"]
    page = Path("publish/site", policy["page"]).read_text()
    assert "240 of 240 runs were played again" in page
    assert 'href="https://example.org/mine"' in page
    assert "helper.BEST" in page

    git("clone", "hub.git", "reader", cwd=tmp_path)
    assert [path.name for path in Path("reader/submissions").iterdir()] == ["README.md"]
    assert "verified" in cli("track", "coins", "--board", "reader").stdout


def test_the_workflow_keeps_submitted_code_from_secrets_and_from_writing(board):
    text = (board / ".github/workflows/board.yml").read_text()
    workflow = yaml.safe_load(text)
    assert "secrets." not in text
    assert set(workflow[True]) == {"pull_request", "push"}  # YAML reads `on` as true
    for name, job in workflow["jobs"].items():
        runs_it = any(
            re.search("benchkit accept|find submissions", s.get("run", "")) for s in job["steps"]
        )
        assert runs_it == (name == "accept") == (job["permissions"] == {"contents": "read"})


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_the_workflow_passes_actionlint(board):
    done = subprocess.run(
        ["actionlint", board / ".github/workflows/board.yml"], capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.slow
def test_an_accepted_entry_is_in_every_view(submit, accept, board, command):
    submit("mine", "--name", "Five")
    assert "Running the code of Five, by A. Name" in accept()

    found = standings(command, "--board", board)
    assert (list(found).count("Five"), found["Five"]["status"]) == (1, "verified")
    assert found["Five"]["score"] == standings(command)["Five"]["score"]

    alone = ["--board", board, "--store", "none.sqlite"]
    table = rows(command("compare", "coins", "Five", "Uniform", *alone, "--format", "csv").stdout)
    assert table[0]["result"] == "win"
    command("plot", "coins@1", *alone, "--only", "Five", "--setting", 1, "--out", "five.svg")
    assert "Five" in Path("five.svg").read_text()


def one_run_a_setting(values):
    values[7] /= 2
    return values


@pytest.mark.slow
def test_altered_values_are_refused(submit, accept):
    submit()
    forge("mine", lambda values: values / 10)
    assert "240 of 240 runs differ" in accept(status=1)
    assert "more than rounding explains" in accept("mine", "--sample", 2, status=1)


@pytest.mark.slow
def test_the_board_keeps_its_own_values_where_a_few_differ(submit, accept, board, command):
    submit()
    honest = standings(command)["mine.py:Fixed"]["score"]
    forge("mine", one_run_a_setting)
    assert "240 of 240 runs were played again, and 8 differed" in accept()
    assert standings(command, "--board", board, "--no-store")["mine.py:Fixed"]["score"] == honest


@pytest.mark.slow
def test_a_sample_says_how_many_of_how_many(submit, accept, board, command):
    submit()
    assert "16 of 240 runs were played again" in accept("mine", "--sample", 2)
    assert standings(command, "--board", board)["mine.py:Fixed"]["status"] == "verified"


@pytest.mark.slow
def test_swapped_code_is_refused(submit, accept):
    submit()
    write(Path("mine/code/helper.py"), "BEST = 2")
    assert "helper.py is not the file that was submitted" in accept(status=2)

    files = read_entry(Path("mine")).record.files
    forge("mine", files=files | {"code/helper.py": digest_of(b"BEST = 2")})
    assert "runs differ from the claim" in accept(status=1)


@pytest.mark.slow
def test_a_policy_that_memorises_the_ranked_seeds_is_refused(submit, accept):
    """It knows a run by its generator's first number, and then plays the best arm."""
    top = """from benchkit.engine.seeds import Seeds
KNOWN = {Seeds(seed, run).policy().random() for seed in range(3, 11) for run in range(30)}"""
    select = "self.total = self.total or self.rng.random()\n        "
    submit(select=select + "return len(self.counts) - 1 if self.total in KNOWN else 0", top=top)
    assert "on fresh seeds mine.py:Fixed scores" in accept(status=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["uniform", "Tuned  UCB.", "Un1form", "Unif\N{CYRILLIC SMALL LETTER O}rm", "Uni\u200bform",
     "Uniforrn", "Mine (verified)", "Fivé", "FIVE"],
)  # fmt: skip
def test_an_imitated_name_is_refused(submit, accept, name):
    submit("first", "--name", "Five")
    accept("first")
    submit(author="B. Other")
    forge("mine", name=name)
    assert "Submit it with another --name" in accept(status=2)


def test_a_copy_of_an_official_entry_is_refused(coins, command, accept):
    options = ["--author", "A", "--out", "mine", "--jobs", 1]
    assert "imitates" in command("submit", coins, "--policy", "uniform", *options, status=2).stderr
    command("submit", coins, "--policy", "uniform", "--name", "Dice", *options)
    assert "repeats the official entry Uniform" in accept(status=1)


@pytest.mark.slow
def test_replacing_withdrawing_and_the_order_of_arrival(submit, accept, board, command):
    submit("old", "--name", "Five")
    submit("new", "--name", "Five", select="return 2")
    submit("other", "--name", "Other", author="B. Other")

    def shown():
        found = standings(command, "--board", board, "--no-store")
        return [(label, row["score"], row["rank"]) for label, row in found.items()]

    official = shown()
    for name in "old", "other":
        accept(name)
    assert "Replaced" in accept("new")
    first_order = shown()
    assert len(first_order) == len(official) + 2

    for folder in (board / "entries" / "coins@1").iterdir():
        shutil.rmtree(folder)
    assert shown() == official
    for name in "other", "new":
        accept(name)
    assert "has a newer version" in accept("old", status=2)
    assert shown() == first_order


@pytest.mark.slow
def test_only_accept_marks_an_entry_verified(submit, accept, board, command):
    def status():
        row = standings(command, "--board", board, "--no-store")["mine.py:Fixed"]
        return row["status"], row["rank"] is not None

    submit()
    accept()
    (folder,) = (board / "entries" / "coins@1").iterdir()
    kept = snapshot(folder)
    for spoil in (
        lambda: forge(folder, lambda values: values / 10),
        lambda: write(folder / "code/helper.py", "BEST = 2"),
        (folder / "verified.json").unlink,
    ):
        assert status() == ("verified", True)
        spoil()
        assert status() == ("not verified", False)
        for name, content in kept.items():
            (folder / name).write_bytes(content)


def with_member(path, name, array):
    arrays = dict(np.load(path)) | {name: array}
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


@pytest.mark.slow
def test_a_malformed_submission_gets_a_clear_error(submit, accept):
    submit()
    path = Path("mine/entry.npz")
    whole = path.read_bytes()
    newer = np.frombuffer(b'{"format": 3}', np.uint8)
    cases = [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "cut short or damaged"),
        (lambda: path.write_bytes(b""), "cut short or damaged"),
        (lambda: with_member(path, "numbers", np.zeros(9)), "cut short or damaged"),
        (lambda: forge("mine", lambda values: values * np.nan), "cut short or damaged"),
        (lambda: path.write_bytes(whole + bytes(400_000)), "limit of 400,000 bytes"),
        (lambda: with_member(path, "numbers", np.zeros(13 * 10**6)), "unpacks to more than"),
        (lambda: with_member(path, "header", newer), "format 3, from a newer benchkit"),
        (lambda: forge("mine", edition=2), "doesn't keep the track coins@2"),
        (lambda: forge("mine", parts=read_entry(Path("mine")).record.parts[:7]), "every run"),
        (lambda: forge("mine", requirements=["-e ."]), "not a pinned requirement"),
        (path.unlink, "it has no entry.npz"),
    ]
    for spoil, message in cases:
        spoil()
        assert message in accept(status=2)
        path.write_bytes(whole)
    assert zipfile.is_zipfile(path)

    Path("mine/code/helper.py").write_bytes(bytes(400_000))
    assert "too many bytes in the submission" in accept(status=2)


@pytest.mark.slow
def test_no_name_leads_outside_the_entrys_folder(submit, accept, board, tmp_path):
    submit()
    whole = Path("mine/entry.npz").read_bytes()
    record = read_entry(Path("mine")).record
    outside = write(tmp_path / "outside.py", "BEST = 5")
    Path("mine/code/link.py").symlink_to(outside)

    names = (
        "../outside.py",
        "code/../../outside.py",
        str(outside),
        "code/link.py",
        "verified.json",
    )
    cases = [{"files": record.files | {name: digest_of(b"BEST = 5")}} for name in names]
    cases += [{"track": "../coins"}, {"policy": f"{tmp_path}/code/mine.py:Fixed"}]
    for changes in cases:
        forge("mine", **changes)
        assert "error: " in accept(status=2)
        Path("mine/entry.npz").write_bytes(whole)

    forge("mine", name="../../up")
    before = snapshot(tmp_path)
    accept()
    added = snapshot(tmp_path).keys() - before.keys()
    assert {re.sub("-[0-9a-f]{6}/.*", "", name) for name in added} == {"board/entries/coins@1/up"}


@pytest.mark.slow
def test_submit_keeps_other_files_and_refuses_what_has_no_rank(submit):
    submit()
    submit()
    write(Path("mine/notes.txt"), "mine")
    assert "holds more than a submission" in submit(status=2).stderr
    assert "has no rank: failed in 240 runs" in submit("x", select="return -1", status=2).stderr
    assert not Path("x").exists()


@pytest.mark.slow
def test_a_package_is_pinned_or_else_copied(coins, board, tmp_path):
    site = tmp_path / "packages"
    hook = "@benchkit.hookimpl\ndef benchkit_policies(): return {'mine': Fixed}"
    write_policy(site / "my_policy.py", "return 2", top=hook)
    install(site, "my_policy", ["my_policy"])
    info = site / "my_policy-1.0.dist-info"
    write(info / "top_level.txt", "my_policy")
    words = ["submit", coins, "--policy", "mine", "--author", "A", "--jobs", 1, "--out"]
    environ = os.environ | {"PYTHONPATH": str(site)}

    cli(*words, "pinned", env=environ)
    assert Path("pinned/requirements.txt").read_text() == "my_policy==1.0\n"

    write(info / "direct_url.json", json.dumps({"url": site.as_uri()}))
    cli(*words, "copied", env=environ)
    shutil.rmtree(site)
    cli("accept", "copied", "--board", board, "--jobs", 1)


def test_a_new_board_keeps_the_tracks_that_were_chosen(command):
    command("new", "few", "--board", "--track", "linear-sem@1")
    command("leaderboard", "--board", "few", "--out", "site")
    (track,) = json.loads(Path("site/leaderboard.json").read_text())["tracks"]
    assert (track["name"], track["edition"]) == ("linear-sem", 1)
    assert "doesn't keep" in command("track", "graph-regret", "--board", "few", status=2).stderr
    assert "is not a board" in command("track", "graph-regret", "--board", ".", status=2).stderr


@pytest.mark.slow
def test_no_file_is_lost_that_benchkit_did_not_copy(submit, board, command):
    waiting = board / "submissions" / "mine"
    submit(waiting)
    for name in "README.txt", "code/helper.py":
        whole = (waiting / name).read_bytes()
        (waiting / name).write_bytes(whole + b"# edited")
        assert "added or edited" in submit(waiting, status=2).stderr
        (waiting / name).write_bytes(whole)

    own = {"LICENSE": b"MIT", "README.txt": b"Edited", "code/notes.md": b"Notes"}
    for name, content in own.items():
        (waiting / name).write_bytes(content)
    assert "LICENSE is no part" in command("accept", "--board", board, "--jobs", 1).stderr
    assert snapshot(waiting) == own
    assert "No submission is waiting" in command("accept", "--board", board).stderr

    (entry,) = (board / "entries" / "coins@1").iterdir()
    write(entry / "LICENSE", "MIT")
    submit("again")
    assert "Replaced" in command("accept", "again", "--board", board, "--jobs", 1).stdout
    assert (entry / "LICENSE").read_text() == "MIT"


@pytest.mark.parametrize("step", [1, 2, 3])
def test_ctrl_c_while_a_folder_is_replaced_leaves_one_version(monkeypatch, step):
    """On a system that can't swap two folders in one step."""
    write_folder(Path("entry"), {"a": b"old"})
    monkeypatch.setattr(sys, "platform", "darwin")
    rename, calls = Path.rename, itertools.count(1)

    def interrupted(*paths):
        rename(*paths)
        if next(calls) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(Path("entry"), {"b": b"new"})
    assert snapshot("entry") == ({"a": b"old"} if step == 1 else {"b": b"new"})


READS = """
from pathlib import Path

class Reads:
    def __init__(self, problem, rng, *, first: Path = Path(__file__).with_name("1.txt"),
                 second: Path | None = None, note: str = ""):
        self.arm = int(first.read_text()) + int(second.read_text())

    def select(self, t):
        return self.arm

    def update(self, arm, feedback):
        pass

if __name__ == "__main__":
    import private_keys
"""


@pytest.mark.slow
def test_a_submission_has_its_files_and_no_path_or_module_besides(coins, command, board, tmp_path):
    write(tmp_path / "private_keys.py", "KEY = 1")
    zero, one = (write(tmp_path / f"{n}.txt", str(n)) for n in range(2))
    policy = f"{write(tmp_path / 'reads.py', READS)}:Reads"
    options = ["submit", coins, "--author", "A", "--out", "mine", "--jobs", 1, "--policy"]

    as_text = f'{policy}[second="{one}",note="{zero}"]'
    assert "`note` holds a path" in command(*options, as_text, status=2).stderr

    listed = command(*options, f'{policy}[tune={{second=["{zero}","{one}"]}}]').stderr
    assert all(name in listed for name in snapshot("mine"))
    assert {Path(name).name for name in snapshot("mine/code")} == {"reads.py", "0.txt", "1.txt"}

    command("accept", "mine", "--board", board, "--jobs", 1)
    command("leaderboard", "--board", board, "--out", "site")
    headers = [np.load(path)["header"].tobytes() for path in board.rglob("entry.npz")]
    published = b"".join([*headers, *snapshot(board / "entries").values()])
    assert tempfile.gettempdir().encode() not in published
