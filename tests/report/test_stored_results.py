"""Finding stored results again, from the command line and from Python."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

import benchkit
from benchkit.loading.registry import Registry
from helpers import COINS, rows, run, write_policy
from made_up import entry, noisy, results, setting
from small_track import copy_coins


def store(name, mean, runs=20):
    return results(setting(entry("<b>$a$", noisy(mean, runs))), name=name, store="s.sqlite")


def test_stored_results_are_listed_as_they_were_last_run(command):
    store("main", 1)
    store("variation", 1, runs=5)
    store("main", 1, runs=7)
    listed = rows(command("results", "--store", "s.sqlite", "--format", "csv").stdout)
    assert [(row["name"], row["runs"]) for row in listed] == [("variation", "5"), ("main", "7")]
    assert "variation" in command("results", "--store", "s.sqlite").stdout


def test_only_a_changed_suite_is_starred_and_no_name_is_wrapped(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    long = "a-suite-with-a-rather-long-name"
    for name, standard in ("changed", False), (long, True):
        made = setting(entry("a", [1]))
        results(made, name=name, standard=standard, title="long " * 20, store="s.sqlite")
    run(COINS, ["uniform"], runs=2, store="s.sqlite", interpret=True)

    listed = command("results", "--store", "s.sqlite").stdout
    assert re.findall(r"^(\S+( \*)?) +20", listed, re.MULTILINE) == [
        ("changed *", " *"),
        (long, ""),
        ("run", ""),
    ]


def test_load_opens_them():
    main = store("main", 1)
    store("variation", 1, runs=5)
    assert benchkit.load("main", store="s.sqlite").summary.equals(main.summary)
    assert benchkit.load(store="s.sqlite").summary["runs"].tolist() == [5]

    with pytest.raises(benchkit.InputError, match="Did you mean 'main'"):
        benchkit.load("mian", store="s.sqlite")
    with pytest.raises(benchkit.InputError, match="no such file"):
        benchkit.load("main")


def test_a_notebook_shows_tables_and_figures():
    made = store("main", 1)
    assert "<table>" in made._repr_html_()
    assert "&lt;b&gt;$a$" in made._repr_html_()
    assert made.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_track_works_wherever_a_suite_does(command, tmp_path, tmp_path_factory):
    copy_coins(tmp_path, tmp_path_factory)

    pivot = rows(command("report", "coins.toml", "--pivot", "--format", "csv").stdout)
    assert [row["label"] for row in pivot] == ["Uniform", "Tuned UCB", "Slow UCB"]
    assert "8 wins" in command("compare", "coins.toml", "Tuned UCB", "Uniform").stdout
    assert "{tab:coins-standings}" in command("track", "coins.toml", "--format", "latex").stdout
    command("plot", "coins.toml", "--setting", "1", "--out", "p.png")

    official = benchkit.load("coins.toml")
    (line,) = official.plot(settings="3 coins", only="Slow UCB").axes[0].lines
    assert line.get_ydata()[-1] == pytest.approx(float([*pivot[2].values()][1]), rel=1e-3)
    assert not Path(".benchkit").exists()

    command("track", "coins.toml", "--policy", 'ucb[c=1,label="Mine"]', "--jobs", 1)
    assert "Mine" in benchkit.load().standings["label"].tolist()
    compared = rows(command("compare", "coins", "Mine", "Uniform", "--format", "csv").stdout)
    assert {row["runs"] for row in compared} == {"3"}

    runs = "30 runs, except Mine (provisional, 3 runs)"
    some = ("coins", "--setting", "1", "--only", "Mine", "--only", "Uniform")
    assert runs in command("report", *some, "--pivot", "--format", "latex").stdout
    figure = benchkit.load("coins").plot(settings="1", only=["Mine", "Uniform"])
    assert runs in figure.get_suptitle()
    assert figure.legends[0].get_texts()[0].get_text() == "Mine (provisional, 3 runs)"
    standings = command("track", "coins.toml", "--format", "latex").stdout
    assert "from 3 runs in each setting" in standings
    assert "(8) 10 coins" in standings


@pytest.mark.parametrize(
    "call",
    [
        lambda: benchkit.run_track("coins.toml"),
        lambda: benchkit.run_track("coins.toml", policies="uniform", jobs=1, store=None),
        lambda: benchkit.load("coins.toml"),
        lambda: benchkit.trace("coins.toml", "Uniform", 0),
        lambda: benchkit.check("horizon", environments=COINS),
    ],
)
def test_a_plugin_that_seeds_on_import_leaves_the_callers_generators(
    call, tmp_path, tmp_path_factory, monkeypatch
):
    copy_coins(tmp_path, tmp_path_factory)
    registry = Registry.installed()

    def import_plugins():
        np.random.seed(0)
        random.seed(0)
        return registry

    monkeypatch.setattr(Registry, "installed", import_plugins)
    np.random.seed(1)
    random.seed(1)
    call()
    assert np.random.random() == np.random.RandomState(1).random()
    assert random.random() == random.Random(1).random()


def test_a_swept_parameter_may_be_called_slope():
    made = results(setting(entry("a", noisy(1)), swept={"slope": "steep"}))
    assert made.summary["slope"].tolist() == ["steep"]


def test_a_class_in_a_file_can_be_named_without_the_file(tmp_path, command):
    policy = write_policy(tmp_path / "mine.py")
    command("run", "--env", COINS, "--policy", policy, "--policy", "ucb", "--runs", 3, "--jobs", 1)
    by_class = command("compare", "run", policy.rpartition(":")[2], "ucb").stdout
    assert by_class == command("compare", "run", "mine.py:Fixed", "ucb").stdout
