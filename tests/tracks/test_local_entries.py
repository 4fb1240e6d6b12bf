"""A store's entries: which are shown, under which name, and who gets no rank."""

from pathlib import Path

import pytest

import benchkit
from benchkit.loading import sources
from benchkit.store.database import Store
from helpers import write, write_policy
from small_track import standings

FIXED = ("policy", "score", "score_low", "score_high", "status", "worst_factor")


def enter(command, policy, store, *words, track="coins.toml", status=0):
    return standings(
        command, "--policy", policy, "--store", store, *words, track=track, status=status
    )


@pytest.mark.slow
def test_no_later_entry_changes_anothers_name_or_score(coins, command):
    enter(command, 'ucb[c=1,label="Mine"]', "s.sqlite", "--full")
    before = enter(command, 'ucb[c=2,label="Early"]', "s.sqlite")
    assert (before["Mine"]["status"], before["Early"]["status"]) == ("ranked", "provisional")

    oracle = write_policy(Path("oracle.py"), "return len(self.counts) - 1")
    for policy in oracle, "ucb[sweep={c=[0.2,0.4]}]", 'ucb[c=0.3,label="Better"]':
        enter(command, policy, "s.sqlite", "--full")
    for label in "Uniform", "Mine", " mine ", "Early":
        after = enter(command, f'ucb[c={len(label)},label="{label}"]', "s.sqlite")

    for label, row in before.items():
        assert [after[label][column] for column in FIXED] == [row[column] for column in FIXED]
    assert {"Uniform #2", "Mine #2", "Early #2"} <= after.keys()
    assert (after[oracle]["rank"], after[oracle]["score"] < 1000) == (1, True)  # by the floor


@pytest.mark.slow
def test_an_entry_on_other_terms_is_left_out(coins, command):
    easier = coins.read_text().replace("rounds = 120", "rounds = 12", 3)
    write(Path("edited/coins.toml"), easier)
    command("official", "edited/coins.toml", "--write", "--jobs", 1)
    assert enter(command, "ucb[c=7]", "s.sqlite", "--full", track="edited/coins.toml")["ucb[c=7]"]

    assert "ucb[c=7]" not in standings(command, "--store", "s.sqlite")
    assert "run on other terms" in command("track", coins, "--store", "s.sqlite").stdout


@pytest.mark.slow
def test_an_edited_policy_supersedes_itself_and_the_store_keeps_both(coins, command):
    scores = []
    for select in "return 1", "return 2", "return 1":
        policy = write_policy(Path("mine.py"), select)
        done = command("track", coins, "--policy", policy, "--full", "--jobs", 1)
        found = standings(command)
        assert [label for label in found if "mine" in label] == [policy]
        scores.append(found[policy]["score"])
    assert scores[0] == scores[2] != scores[1]
    assert "240 runs reused, 0 computed" in done.stderr


@pytest.mark.slow
def test_repeating_an_entry_makes_no_twin(coins, command, monkeypatch):
    official = standings(command)
    for policy in "uniform", "ucb[unplayed=inf]", 'ucb[c=5,unplayed=inf,label="Mine"]':
        assert enter(command, policy, "s.sqlite", "--full") == official
    assert "as it repeats Tuned UCB" in command("track", coins, "--store", "s.sqlite").stdout

    before = enter(command, "ucb[c=1]", "s.sqlite", "--full")
    here = sources.platform()
    monkeypatch.setattr(sources, "platform", lambda: here | {"numpy": "9.0"})
    assert enter(command, "ucb[c=1]", "s.sqlite") == before
    assert enter(command, "ucb[c=1]", "s.sqlite", "--full").keys() == before.keys()


GUESSING = """
import numpy as np
import benchkit

class Boxes:
    def __init__(self, instance_rng, noise_rng, *, arms: int = 3):
        self.problem = benchkit.Problem(n_arms=arms)
        self.feedback = benchkit.Feedback(reward=0.0)
        self.best_mean = 1.0
        self.privileged = {"best": 1, "size": arms}
    def step(self, arm):
        self.feedback.reward = float(arm == 1)
    def mean(self, arms):
        return (arms == 1) * 1.0

class Credulous:
    "Names the first arm pulled other than 0."
    needs, delta, max_rounds = (), 0.05, 20
    def __init__(self, problem):
        self.arm = 0
    def should_stop(self, t, arm, feedback):
        self.arm = arm
        return arm != 0
    def recommend(self):
        return self.arm

class Patient:
    def __init__(self, problem, rng, *, wait: int = 4, arm: int = 1, fewest: int = 0):
        if problem.n_arms < fewest:
            raise benchkit.Incompatible("needs more arms.")
        self.wait, self.arm = wait, arm
    def select(self, t):
        return self.arm if t >= self.wait else 0
    def update(self, arm, feedback):
        pass

class Hinted(Patient):
    needs = ("size",)

class Told(Patient):
    needs = ("best",)

class Independent(Patient):
    needs = ("delta",)
    def should_stop(self, t):
        return True
    def recommend(self):
        return 1
"""
GUESSING_TRACK = """
title = "Guessing"
question = "Who names the box soonest?"
edition = 1
runs = 10
metric = "stopping-time"
checks = ["error"]
floor = 1
told = ["size"]
reference = "Patient"
stopping = "guessing.py:Credulous"
policies = [{ id = "guessing.py:Patient", label = "Patient" }]
"""
BOXES = """
[[settings]]
title = "{0} boxes"
seed = {0}
environment = "guessing.py:Boxes[arms={0}]"
"""


@pytest.fixture
def guessing(command):
    write(Path("guessing.py"), GUESSING)
    write(Path("guessing.toml"), GUESSING_TRACK + "".join(map(BOXES.format, range(3, 11))))
    command("official", "guessing.toml", "--write", "--jobs", 1)


def test_each_reason_for_having_no_rank_is_given(guessing):
    expected = {
        "Patient[wait=2]": ("ranked", 2),
        "Hinted[wait=1]": ("ranked", 4),
        "Told[wait=1]": ("told too much: best", 4),
        "Independent": ("stopped by its own rule", 4),
        "Patient[wait=1,arm=2]": ("too often wrong in 8 settings", 4),
        "Patient[wait=30]": ("capped in 80 runs", None),
        "Patient[arm=3]": ("failed in 10 runs", None),
        "Patient[fewest=5]": ("can't run on 2 of 8 settings", None),
    }
    policies = [f"guessing.py:{name}" for name in expected]
    with pytest.warns(UserWarning, match="not ranked"):
        results = benchkit.run_track("guessing.toml", policies=policies, full=True, jobs=1)

    found = results.standings.set_index("label")
    for name, (status, score) in expected.items():
        row = found.loc[f"guessing.py:{name}"]
        assert status in row["status"]
        assert row["score"] == pytest.approx(score or float("nan"), nan_ok=True)
    assert found["score_at_most"].dropna().to_dict() == {
        "guessing.py:Patient[wait=30]": pytest.approx(4 / 20)
    }
    assert found["rank"].dropna().to_dict() == {
        "guessing.py:Hinted[wait=1]": 1,
        "guessing.py:Patient[wait=2]": 2,
        "Patient": 3,
    }


def test_verify_catches_a_hidden_stopping_rule(guessing, command):
    enter(command, "guessing.py:Independent", "s.sqlite", track="guessing.toml")
    code = [f"--with=guessing.py:{name}" for name in ("Boxes", "Credulous", "Independent")]
    command("verify", "s.sqlite", *code, "--jobs", 1)

    with Store(Path("s.sqlite")).transaction(write=True) as connection:
        lie = ('"stops_itself": true', '"stops_itself": false')
        connection.execute("UPDATE entries SET record = replace(record, ?, ?)", lie)
    assert "by its own rule" in command("verify", "s.sqlite", *code, "--jobs", 1, status=1).stdout


def test_verify_reports_other_versions_apart(coins, command, monkeypatch):
    enter(command, "ucb", "s.sqlite")
    with Store(Path("s.sqlite")).transaction(write=True) as connection:
        connection.execute("UPDATE measures SET value = value + 1")
    same = command("verify", "s.sqlite", "--jobs", 1, status=1).stdout
    assert "MISMATCH" in same
    assert "VERSIONS" not in same

    here = sources.platform()
    monkeypatch.setattr(sources, "platform", lambda: here | {"numpy": "9.0"})
    other = command("verify", "s.sqlite", "--jobs", 1, status=1).stdout
    assert f"NumPy {here['numpy']}, and this is 9.0" in other
    assert "DIFFERS UNDER OTHER VERSIONS" in other
    assert "MISMATCH" not in other


def test_a_late_label_renames_an_entry(coins, command):
    enter(command, "ucb[c=1]", "mine.sqlite", "--full")
    found = enter(command, "ucb[c=1,label=\"Late\",tex='$U_1$']", "mine.sqlite")
    assert ("ucb[c=1]" in found, found["Late"]["status"]) == (False, "ranked")

    table = command("track", "coins.toml", "--store", "mine.sqlite", "--format", "latex").stdout
    assert "$U_1$" in table
    assert "Late" not in table


@pytest.mark.parametrize(("grid", "at_edge"), [("[1]", False), ("[1,300,3000]", True)])
def test_tuning_says_when_it_chose_the_edge_of_a_grid(coins, command, grid, at_edge):
    policy = f"ucb[unplayed=2,tune={{factor={grid}}}]"
    done = command("track", "coins.toml", "--policy", policy, "--jobs", 1)
    assert ("tuning chose factor=1, at the edge" in done.stdout) == at_edge
