"""`submit`, `accept` and `new --board`."""

import html
import itertools
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import numpy as np
import pytest

from benchkit.loading.data import digest_of
from benchkit.loading.registry import Registry
from benchkit.report.escaping import printable
from benchkit.tracks import accepting
from benchkit.tracks.board import Board
from benchkit.tracks.names import require_own_name
from benchkit.tracks.requirements import pin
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
    assert standings(command, "--board", board)["mine.py:Fixed"]["status"] == "verified, sampled"
    assert "(sampled)" in command("track", "coins", "--board", board, "--format", "latex").stdout
    assert (
        "sampled"
        in command("compare", "coins", "Uniform", "mine.py:Fixed", "--board", board).stdout
    )
    (entry,) = (board / "entries").glob("*/*")
    assert not any(data.mean_curves for data in read_entry(entry).runs.values())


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
    copy = command("submit", coins, "--policy", "uniform", "--name", "Dice", *options, status=2)
    assert "repeats the official entry Uniform" in copy.stderr


@pytest.mark.slow
def test_replacing_withdrawing_and_the_order_of_arrival(submit, accept, board, command):
    submit("old", "--name", "Five")
    submit("new", "--name", "Five", select="return 2")
    submit("other", "--name", "Other", author="B. Other", select="return 1")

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
    stamp = kept["verified.json"].decode()
    unsealed = json.dumps({key: each for key, each in json.loads(stamp).items() if key != "seal"})
    for spoil, file in (
        (lambda: forge(folder, lambda values: values / 10), "entry.npz"),
        (lambda: write(folder / "code/helper.py", "BEST = 2"), "helper.py"),
        ((folder / "verified.json").unlink, "verified.json"),
        (lambda: write(folder / "verified.json", stamp.replace("240", "2400")), "verified.json"),
        (lambda: write(folder / "verified.json", unsealed), "verified.json"),
        (lambda: write(folder / "code/numpy.py", ""), "numpy.py"),
    ):
        assert status() == ("verified", True)
        spoil()
        assert status() == ("not verified", False)
        command("leaderboard", "--board", board, "--out", "site")
        (page,) = Path("site").glob("policy-mine*")
        assert re.search(f"Not verified: .*{file}", page.read_text())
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
    def __init__(self, problem, rng, *, first: Path = Path(__file__).with_name("prior (1).txt"),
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
    zero, one = write(tmp_path / "0.txt", "0"), write(tmp_path / "prior (1).txt", "1")
    policy = f"{write(tmp_path / 'reads.py', READS)}:Reads"
    options = ["submit", coins, "--author", "A", "--out", "mine", "--jobs", 1, "--policy"]

    as_text = f'{policy}[second="{one}",note="{zero}"]'
    assert "`note` holds a path" in command(*options, as_text, status=2).stderr

    listed = command(*options, f'{policy}[tune={{second=["{zero}","{one}"]}}]').stderr
    assert all(name in listed for name in snapshot("mine"))
    assert {Path(name).name for name in snapshot("mine/code")} == {
        "reads.py",
        "0.txt",
        "prior (1).txt",
    }

    command("accept", "mine", "--board", board, "--jobs", 1)
    command("leaderboard", "--board", board, "--out", "site")
    headers = [np.load(path)["header"].tobytes() for path in board.rglob("entry.npz")]
    published = b"".join([*headers, *snapshot(board / "entries").values()])
    assert tempfile.gettempdir().encode() not in published


@pytest.mark.parametrize("name", ["Uniform++", "Uniform*", "Straße", "Top\N{EN DASH}two", "Łódź"])
def test_a_real_name_is_taken(name):
    assert require_own_name(name, ["Uniform", "Uniform+"]) is None


@pytest.mark.slow
def test_the_keeper_may_replace_an_entry_and_nobody_may_repeat_one(submit, accept):
    submit("first", "--name", "Five")
    accept("first")
    submit("copy", "--name", "Copy", author="B. Other", top="import helper\nUNUSED = 1")
    assert "repeats the entry Five" in accept("copy", status=1)

    submit("second", "--name", "Five", author="A. Name and B. Other")
    assert "--replace" in accept("second", status=2)
    assert "Replaced" in accept("second", "--replace")


@pytest.mark.parametrize(("author", "cause"), [("A" * 201, "limit is 200"), ("A\u202e", "U+202E")])
def test_an_author_can_not_spoil_a_page(submit, author, cause):
    assert cause in submit(author=author, status=2).stderr
    assert "\u202e" not in printable(author)


@pytest.mark.slow
def test_a_damaged_or_stray_entry_is_named_and_blocks_nothing(submit, accept, board, command):
    submit("first", "--name", "Stray", select="return 1")
    accept("first")
    (stray,) = (board / "entries").glob("*/*")
    forge(stray, parts=read_entry(stray).record.parts[:7])
    write(board / "entries/coins@1/broken/entry.npz", "cut")

    submit()
    accept()
    command("leaderboard", "--board", board, "--out", "site")
    (page,) = Path("site").glob("track-*")
    for text in command("track", "coins", "--board", board).stdout, page.read_text():
        assert "broken/entry.npz is cut short" in text
        assert "Stray: not shown" in text


@pytest.mark.slow
def test_a_visitor_can_run_the_commands_of_a_boards_own_track(
    submit, accept, board, command, tmp_path, monkeypatch
):
    submit()
    accept()
    write(
        board / "requirements.txt",
        "benchkit-bandits @ git+https://example.org/b@1 # ours\nnumpy==1",
    )
    command("leaderboard", "--board", board, "--out", "site")
    assert str(tmp_path).encode() not in b"".join(snapshot("site").values())
    page = html.unescape(next(Path("site").glob("track-*")).read_text())
    assert "pip install 'benchkit-bandits @ git+https://example.org/b@1' numpy==1<" in page

    (track,) = json.loads(Path("site/leaderboard.json").read_text())["tracks"]
    (folder,) = (tmp_path / board / "entries").glob("*/*")
    write_policy(board / "mine.py", "return 1")
    write(board / "mine.py", (board / "mine.py").read_text().replace("class Fixed", "class Mine"))
    shown = re.findall(r"(?m)(?:^|>)(benchkit (?:track|leaderboard|submit) [^<\n]*)", page)
    steps = [(board, line) for line in shown]
    steps += [
        (folder if each["verified"] else board, each["command"]) for each in track["policies"]
    ]
    for place, line in steps:
        monkeypatch.chdir(tmp_path / place)
        done = command(*shlex.split(line)[1:], *["--jobs", 1] * ("leaderboard" not in line))
        assert ("board has NumPy 1," in done.stderr) == ("submit" in line)
    assert len(steps) == 8
    assert "mine.py:Mine" in (tmp_path / board / "preview/leaderboard.md").read_text()


def test_no_page_names_a_package_unless_it_is_known_where_benchkit_comes_from(command, board):
    assert "benchkit" not in " ".join(Board.open(board).requirements)
    command("leaderboard", "--board", board, "--out", "site")
    assert b"pip install" not in b"".join(snapshot("site").values())

    command("new", "given", "--board", "--benchkit", "git+https://example.org/b@1")
    assert Board.open("given").requirements[0] == "benchkit-bandits @ git+https://example.org/b@1"


GIT = {"url": "https://example.org/r", "vcs_info": {"vcs": "git", "commit_id": "1"}}


@pytest.mark.parametrize(
    ("origin", "installer", "expected"),
    [
        ({"url": "file:///home/conda/feedstock_root/work"}, "conda", "aid==1.0"),
        (GIT | {"subdirectory": "s"}, "pip", "aid @ git+https://example.org/r@1#subdirectory=s"),
        (GIT | {"url": "file:///home/me/r"}, "pip", None),
    ],
)
def test_how_a_package_is_pinned(tmp_path, origin, installer, expected):
    install(tmp_path, "aid", [])
    info = tmp_path / "aid-1.0.dist-info"
    write(info / "direct_url.json", json.dumps(origin))
    write(info / "INSTALLER", installer)
    assert pin(Distribution.at(info)) == expected


def test_a_bare_name_keeps_the_edition_on_which_a_board_has_entries(command):
    command("new", "bare", "--board")
    write(Path("bare/board.toml"), 'tracks = ["best-set"]')
    Path("bare/entries/best-set@1").mkdir(parents=True)
    editions = Board.open(Path("bare")).editions(Registry.installed())
    assert [each.terms.label for each in editions] == ["best-set@2", "best-set@1"]
