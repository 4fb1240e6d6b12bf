"""What makes two entries one, and that suites and tracks judge an entry alike."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import benchkit
from benchkit.store.database import Store
from helpers import write, write_policy
from small_track import standings

OFFICIAL = {"Uniform", "Tuned UCB", "Slow UCB"}


def own_rows(command, *words):
    rows = standings(command, *words).items()
    return {label: row["status"].partition(":")[0] for label, row in rows if label not in OFFICIAL}


def enter(command, policy, *words):
    return own_rows(command, "--policy", policy, "--full", *words)


@pytest.mark.slow
def test_old_code_keeps_no_rank_under_any_name(coins, command):
    policy = write_policy(Path("mine.py"))
    enter(command, policy)
    command("submit", coins, "--policy", policy, "--name", "Named", "--author", "A", "--out", "s")
    enter(command, policy + '[arm=1,label="One"]')
    assert enter(command, policy + '[tune={arm=[0,2]},label="Tuned"]') == dict.fromkeys(
        ["Named", "One", "Tuned"], "ranked"
    )

    write_policy(Path("mine.py"), top="# A remark.")
    assert set(own_rows(command).values()) == {"ranked"}
    write_policy(Path("mine.py"), "return 2 - self.arm")
    assert set(own_rows(command).values()) == {"out of date"}
    assert enter(command, policy) == {
        policy: "ranked",
        "One": "out of date",
        "Tuned": "out of date",
    }

    assert own_rows(command, "--remove", "one", "--remove", policy) == {"Tuned": "out of date"}
    assert "unknown local entry" in command("track", coins, "--remove", "Uniform", status=2).stderr


def test_an_entry_stays_itself_when_its_folder_is_renamed(coins, command, tmp_path, monkeypatch):
    def inside(name):
        monkeypatch.chdir(tmp_path / name)

    write_policy(Path("before/mine.py"))
    for path in coins, coins.with_suffix(".npz"):
        shutil.copy(path, "before")
    inside("before")
    enter(command, "mine.py:Fixed")
    enter(command, 'mine.py:Fixed[arm=1,label="One"]')

    (tmp_path / "before").rename(tmp_path / "after")
    inside("after")
    write_policy(Path("mine.py"), "return 2")
    assert enter(command, "mine.py:Fixed") == {"mine.py:Fixed": "ranked", "One": "out of date"}
    assert str(tmp_path / "after" / "mine.py") in command("track", "coins.toml").stdout


def test_two_files_of_one_name_are_two_classes(coins, command):
    enter(command, write_policy(Path("a/mine.py"), "return 1"))
    assert (
        list(enter(command, write_policy(Path("b/mine.py"), "return 2")).values()) == ["ranked"] * 2
    )


@pytest.mark.slow
def test_the_printed_command_ranks_the_same_entry(coins, command):
    policy = write_policy(Path("mine.py")) + "[tune={arm=[0,2]}]"
    options = ["--store", "named.sqlite"]
    text = command("track", coins, "--policy", policy, *options, "--jobs", 1).stdout
    (line,) = [each for each in text.splitlines() if each.startswith("Rank it with: ")]
    command(*shlex.split(line)[4:], "--jobs", 1)
    assert own_rows(command, *options) == {"mine.py:Fixed": "ranked"}
    assert standings(command, *options)["mine.py:Fixed"]["tuned"] == "arm=2"

    command("leaderboard", "named.sqlite", "--track", coins, "--out", "site")
    tracks = json.loads(Path("site/leaderboard.json").read_text())["tracks"]
    commands = {each["name"]: each["command"] for each in tracks[-1]["policies"]}
    assert commands["mine.py:Fixed"] == line.removeprefix("Rank it with: ")


@pytest.mark.slow
def test_a_provisional_place_agrees_with_the_paired_comparison(coins):
    policies = {"id": "ucb", "unplayed": 1e9, "sweep": {"c": [c / 100 for c in range(2, 16)]}}
    table = benchkit.run_track(coins, policies=policies, jobs=1, store=None).standings
    provisional = table.query("status == 'provisional'")
    assert ((provisional["place"] == 1) == (provisional["vs_leader"] >= 1 - 1e-9)).all()
    assert provisional["place"].nunique() > 1


COUNTING = """
from benchkit.engine.seeds import Seeds

class Wrong:
    "It names the worse arm in so many of the first 100 runs."
    needs = ()
    def __init__(self, problem, rng, *, errors: int = 0):
        runs = [Seeds(1, run).small.ties for run in range(errors)]
        self.answer = 0 if problem.tie_seed in runs else 1
    def select(self, t):
        return self.answer
    def update(self, arm, feedback):
        pass

class Hasty:
    needs, delta = (), 0.1
    def __init__(self, problem):
        pass
    def should_stop(self, t, arm, feedback):
        self.arm = arm
        return True
    def recommend(self):
        return self.arm
"""
TRACK = """
title = "Errors"
question = "Who errs?"
edition = 1
runs = 100
metric = "stopping-time"
checks = ["error"]
floor = 1
reference = "Never"
stopping = "wrong.py:Hasty"
policies = [{ id = "wrong.py:Wrong", label = "Never" }]
""" + "".join(
    f'[[settings]]\ntitle = "s{n}"\nseed = {n}\n'
    f'environment = "bandit[means=[0,{n}],shuffle=false]"\n'
    for n in range(1, 5)
)


@pytest.mark.parametrize(("errors", "sound"), [(16, True), (18, False)])
def test_a_rank_and_a_comparison_are_refused_together(command, errors, sound):
    write(Path("wrong.py"), COUNTING)
    write(Path("errors.toml"), TRACK)
    command("official", "errors.toml", "--write", "--jobs", 1)
    policy = f'wrong.py:Wrong[errors={errors},label="Mine"]'
    row = standings(command, "--policy", policy, "--full", track="errors.toml")["Mine"]
    compared = command("compare", "errors.toml", "Mine", "Never", "--format", "csv").stdout
    assert (row["rank"] is not None, "not compared" not in compared) == (sound, sound)


def test_force_plays_each_run_of_a_tuned_entry_once(coins):
    options = {"policies": "ucb[tune={c=[0.1,0.2,1,3,9]}]", "full": True, "jobs": 1}
    first = benchkit.run_track(coins, **options)
    forced = benchkit.run_track(coins, force=True, **options)
    again = benchkit.run_track(coins, **options)

    stored = Store(again.path).query("SELECT count(*) FROM runs")[0][0]
    assert [each.computed for each in (first, forced, again)] == [stored, stored, 0]
    assert [each.reused for each in (first, forced, again)] == [0, 0, stored]


def test_the_default_that_tuning_tries_keeps_a_swept_value(coins):
    policy = "ucb[sweep={unplayed=[3,4]},tune={c=[0.1,9]}]"
    made = benchkit.run_track(coins, policies=policy, jobs=1)
    grids = [each.grid for each in Store(made.path).entries()]
    assert [[one.parameters["unplayed"] for one in grid] for grid in grids] == [[3] * 3, [4] * 3]


class Paired:
    def __init__(self, problem, rng, *, prior: tuple[float, float] = (1, 1)):
        pass

    def select(self, t):
        return 0

    def update(self, arm, feedback):
        pass


def test_a_default_that_the_grid_has_in_another_spelling_is_tried_once(coins):
    policy = {"id": Paired, "tune": {"prior": [[2, 2], [1, 1]]}}
    (entry,) = Store(benchkit.run_track(coins, policies=policy, jobs=1).path).entries()
    assert [each.parameters["prior"] for each in entry.grid] == [[2, 2], [1, 1]]
