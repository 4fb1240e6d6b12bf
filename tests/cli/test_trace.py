"""`benchkit trace`, and `benchkit.trace`."""

import json
import shutil
import sys
from collections import deque

import numpy as np
import pytest

import benchkit
from benchkit.analysis.pull_history import PullHistory
from benchkit.loading.registry import Registry
from benchkit.report.figures.pull_plot import arms_to_show
from benchkit.tools.tracing.choosing import Request, find_run
from benchkit.tools.tracing.output import Sink
from benchkit.tools.tracing.rows import play_rows
from helpers import COINS, rows, run, write_policy

GAPS = 0.9 - np.linspace(0.1, 0.9, 4)


def store_runs(command, policy, *words, rounds=300):
    flags = ["--env", COINS, "--policy", policy, "--stop", f"horizon[rounds={rounds}]", *words]
    command("run", *flags, "--runs", 7, "--jobs", 1)
    return benchkit.load().runs


def random_policy(tmp_path, **options):
    update = "self.counts[arm] += 1; self.total += 2"
    return write_policy(tmp_path / "mine.py", "return self.rng.integers(0, 4)", update, **options)


@pytest.mark.slow
@pytest.mark.parametrize("compiled", [False, True])
def test_the_worst_run_has_a_row_for_each_round(tmp_path, command, compiled):
    stored = store_runs(command, random_policy(tmp_path, compiled=compiled))
    watch = ["--watch", "total", "--watch", "counts", "--watch", "arm"]
    command(
        "trace", "run", "--policy", "mine.py:Fixed", *watch, "--out", "t.csv", "--plot", "t.png"
    )

    trace = rows((tmp_path / "t.csv").read_text())
    arms = [int(row["arm"]) for row in trace]
    assert [int(row["round"]) for row in trace] == list(range(1, 301))
    assert [float(row["gap"]) for row in trace] == pytest.approx(GAPS[arms])
    assert GAPS[arms].sum() == pytest.approx(stored["value"].max())
    assert [int(row["total"]) for row in trace] == list(range(2, 602, 2))
    assert json.loads(trace[99]["counts"]) == np.bincount(arms[:100]).tolist()
    assert json.loads(trace[5]["revealed"]) == {trace[5]["arm"]: float(trace[5]["reward"])}
    assert {row["policy.arm"] for row in trace} == {"0"}
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_a_frame_of_the_median_run_in_another_setting():
    world = {"id": "random-causal", "n": 4, "sweep": {"m": [1, 2]}}
    results = run(world, ["ucb"], runs=5, interpret=True)
    frame = benchkit.trace(results, "ucb", "median", setting="m=2")

    assert frame["gap"].sum() == pytest.approx(results.runs.query("m == 2")["value"].median())
    for name, values in zip(frame["arm_name"], frame["values"], strict=True):
        for variable, value in (part[1:].split("=") for part in name.split()):
            assert values[int(variable)] == int(value) - 1


class Recent:
    def __init__(self, problem, rng):
        self.last = (deque(maxlen=2),)

    def select(self, t):
        return t % 4

    def update(self, arm, feedback):
        self.last[0].append(arm)


def test_each_row_keeps_the_attribute_as_it_was():
    results = run(COINS, [Recent], "horizon[rounds=3]", runs=1, interpret=True)
    frame = benchkit.trace(results, Recent, 0, watch="last")
    assert [list(last[0]) for last in frame["last"]] == [[1], [1, 2], [2, 3]]


def test_a_failed_run_is_traced_up_to_its_failure(tmp_path, command):
    policy = write_policy(tmp_path / "mine.py", "return 0 // (t != 9)")
    command("run", "--env", COINS, "--policy", policy, "--runs", 2, "--jobs", 1, status=1)
    done = command("trace", "--policy", policy, status=1)
    assert len(rows(done.stdout)) == 8
    assert "round 9: ZeroDivisionError" in done.stderr


def test_an_edited_policy_is_not_passed_off_as_the_stored_run(tmp_path, command):
    store_runs(command, random_policy(tmp_path))
    write_policy(tmp_path / "mine.py", "return 3")
    assert "not the stored run" in command("trace", "--policy", "mine.py:Fixed", status=1).stderr


def test_only_code_that_this_user_ran_is_imported_unasked(tmp_path, command, monkeypatch):
    policy = write_policy(tmp_path / "far" / "mine.py")
    store_runs(command, f'{policy}[label="Mine"]')
    assert len(rows(command("trace", "--policy", "Mine").stdout)) == 300

    shutil.copy(".benchkit/results.sqlite", "theirs.sqlite")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another-user"))
    words = ["trace", "--policy", "Mine", "--store", "theirs.sqlite"]
    assert "--with" in command(*words, status=2).stderr
    assert len(rows(command(*words, "--with", policy).stdout)) == 300


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--run", "7"], "Runs count from 0, and it has 7"),
        (["--run", "best"], "a number, worst or median"),
        (["--watch", "totl"], "Did you mean 'total'"),
        (["--setting", "4"], "no setting '4'"),
    ],
)
def test_a_bad_request_names_the_cause_and_keeps_the_old_file(tmp_path, command, words, cause):
    policy = random_policy(tmp_path)
    store_runs(command, policy)
    (tmp_path / "t.csv").write_text("old")
    assert cause in command("trace", "--policy", policy, "--out", "t.csv", *words, status=2).stderr
    assert (tmp_path / "t.csv").read_text() == "old"


@pytest.mark.slow
def test_memory_does_not_grow_with_the_run(tmp_path):
    results = run(COINS, ["uniform"], "horizon[rounds=8000]", runs=1, interpret=True)
    stored = find_run(results, Request("uniform"), Registry.installed())
    blocks = []
    with (tmp_path / "t.csv").open("w") as file:
        sink = Sink(file)

        def take(batch):
            sink.take(batch)
            blocks.append(sys.getallocatedblocks())

        play_rows(stored, [], take)
    assert len(blocks) > 20
    assert blocks[-2] - blocks[4] < 3000  # keeping the rows would take several for each round


@pytest.mark.parametrize(("usual_gap", "rare_gap"), [(0.0, 0.5), (0.5, 0.0)])
def test_the_plot_shows_a_rare_arm_that_costs_most_or_is_best(usual_gap, rare_gap):
    history = PullHistory()
    history.add(-1, "rare", rare_gap)
    for t in range(300):
        history.add(t % 30, "usual", usual_gap)

    shown = [arm.name for arm in arms_to_show(history)]
    assert (len(shown), shown.count("rare")) == (20, 1)


def test_the_history_keeps_every_round_and_a_late_favourite():
    history = PullHistory()
    for t in range(10_000):
        history.add(t if t < 8000 else -1, "", 0.5)

    assert len(history.bins) <= 256
    assert sum(each.rounds for each in history.bins) == 10_000
    assert sum(each.regret for each in history.bins) == 5000
    assert [arm.number for arm, _ in history.pulls.most_common(1)] == [-1]
