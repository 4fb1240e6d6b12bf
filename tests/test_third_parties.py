import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint

import numpy as np
import pytest

import benchkit
from benchkit.loading.registry import Registry
from engine.test_runs import Steps
from helpers import COINS, DATA, cli, install, rows, write

HOOK = "import benchkit\nclass A: pass\n@benchkit.hookimpl\ndef {}():\n    return {}\n"


def test_a_broken_plugin_is_named_and_the_rest_load(tmp_path, monkeypatch):
    plugins = {
        "p_broken": "import no_such_module",
        "p_raises": HOOK.format("benchkit_metrics", "1 / 0"),
        "p_misspelt": HOOK.format("benchkit_polices", "{}"),
        "p_list": HOOK.format("benchkit_policies", "[A]"),
        "p_unmarked": "def benchkit_policies(): pass",
        "p_first": HOOK.format("benchkit_policies", "{'twin': A, 'fine': A}"),
        "p_second": HOOK.format("benchkit_policies", "{'twin': A}"),
    }
    for name, text in plugins.items():
        write(tmp_path / f"{name}.py", text)
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry(EntryPoint(name, name, "benchkit") for name in plugins)
    expected = [
        "no_such_module",
        "ZeroDivisionError",
        "Did you mean 'benchkit_policies'",
        "dict",
        "hookimpl",
        "p_first and",
    ]
    for trouble, name, cause in zip(
        registry.troubles, [n for n in plugins if n != "p_first"], expected, strict=True
    ):
        assert name in trouble
        assert cause in trouble
    assert registry.get("policy", "fine").plugin == "p_first"
    with pytest.raises(benchkit.InputError, match="duplicate policy id 'twin'"):
        registry.get("policy", "twin")


def test_importing_plugins_loads_nothing_heavy():
    script = (
        "import sys, benchkit.loading.registry as r\n"
        "assert not r.Registry.installed().troubles\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "benchkit_plugins.graphs.tas_fg" in loaded
    assert not loaded & {"numba", "scipy", "cvxpy", "pandas", "matplotlib", "pgmpy"}


@pytest.mark.slow
def test_a_new_kind_of_problem_reaches_the_leaderboard(tmp_path):
    shutil.copytree(DATA / "linear_plugin", tmp_path / "site-packages")
    install(tmp_path / "site-packages", "linear_bandits", ["linear_bandits"])
    environ = os.environ | {"PYTHONPATH": str(tmp_path / "site-packages")}
    assert "linear_bandits:linear_bandits" in cli("list", "policies", env=environ).stdout
    for name in "linear", "lin-ucb", "energy", "alignment":
        assert "ok       linear" in cli("check", name, env=environ).stdout
    assert len(rows(cli("suite", "linear-small", "--format", "csv", env=environ).stdout)) == 8
    assert "0 differences" in cli("verify", env=environ).stdout
    write(tmp_path / "board.toml", "tracks = []")
    cli("leaderboard", ".benchkit/results.sqlite", "--board", ".", "--out", "site")  # no plugin
    (suite,) = json.loads((tmp_path / "site" / "leaderboard.json").read_text())["suites"]
    assert [(row["rank"], row["label"]) for row in suite["rows"][::2][:2]] == [
        (1, "lin-ucb"),
        (2, "uniform"),
    ]


@pytest.mark.slow
def test_every_kind_of_component_can_come_from_a_file(command):
    file = DATA / "linear_plugin" / "linear_bandits" / "__init__.py"
    parts = {
        "--env": "Linear",
        "--policy": "LinUcb",
        "--stop": "Energy[budget=100]",
        "--metric": "Alignment",
    }
    words = [word for flag, name in parts.items() for word in (flag, f"{file}:{name}")]
    here, away = (
        command("run", *words, "--runs", 4, "--jobs", jobs, "--no-store", "--format", "csv").stdout
        for jobs in (1, 2)
    )
    assert here == away
    assert 0 < float(rows(here)[0]["mean"]) < 1


@pytest.mark.slow
def test_a_new_package_passes_its_own_tests(tmp_path, command):
    command("new", "My_Idea")
    assert tomllib.loads((tmp_path / "My_Idea" / "pyproject.toml").read_text())["project"][
        "dependencies"
    ] == ["benchkit-bandits"]
    install(tmp_path / "My_Idea" / "src", "my_idea", ["my_idea"])
    environ = os.environ | {"PYTHONPATH": str(tmp_path / "My_Idea" / "src")}
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd="My_Idea",
        env=environ,
        capture_output=True,
        text=True,
    )
    assert "2 passed" in tested.stdout
    assert "best of" in cli("suite", "my-idea", "--runs", 3, env=environ).stdout
    for name, cause in (
        ("My_Idea", "not empty"),
        ("a b", "letters"),
        ("json", "module"),
        ("ucb", "installed policy"),
    ):
        assert cause in command("new", name, status=2).stderr


class Sound:
    def __init__(self, problem, rng):
        self.rng, self.n = rng, problem.n_arms

    def select(self, t):
        return self.rng.integers(0, self.n)

    def update(self, arm, feedback):
        pass


class OffByOne(Sound):
    def select(self, t):
        return self.rng.integers(1, self.n + 1)


class GlobalRandomness(Sound):
    def select(self, t):
        return np.random.randint(self.n)


class Unseeded(Sound):
    def select(self, t):
        return np.random.default_rng().integers(0, self.n)


class Remembers(Sound):
    runs = []  # noqa: RUF012

    def __init__(self, problem, rng):
        self.runs.append(1)

    def select(self, t):
        return len(self.runs) % 4


class WritesFeedback(Sound):
    def update(self, arm, feedback):
        feedback.observations[0] = -1


class WritesProblem(Sound):
    def __init__(self, problem, rng):
        problem.n_arms = 1


@benchkit.compiled
class SumsDifferently(Sound):
    def select(self, t):
        terms = self.rng.random(1000)
        return int(terms.sum() * 2.0**44) % 4


class LiesAboutMeans(Steps):
    def mean(self, arms):
        return 0.8 * arms


class UnpairedNoise(Steps):
    def step(self, arm):
        self.feedback.reward = arm + self.rng.normal(size=arm + 1).mean()


@pytest.mark.parametrize(
    ("broken", "advice"),
    [
        (OffByOne, "valid arms: select returned 4.*count from 0"),
        (Unseeded, "two runs differ"),
        (Remembers, "no state between runs: .*on self"),
        (WritesFeedback, "no writes.*copy"),
        (WritesProblem, "no writes.*read-only"),
        (SumsDifferently, "compiled equals interpreted"),
        (LiesAboutMeans, "exact means: arm 1"),
        (UnpairedNoise, "paired noise"),
    ],
)
def test_each_check_catches_its_fault(broken, advice):
    with pytest.raises(AssertionError, match=advice):
        benchkit.check(broken, environments=COINS)


def test_a_misspelt_need_is_named():
    class Misspelt(OffByOne):
        needs = ("value",)

    with pytest.raises((AssertionError, benchkit.InputError), match="Did you mean 'values'"):
        benchkit.check(Misspelt, environments="random-causal")


def test_a_policy_that_draws_from_the_global_generator_passes_with_a_note():
    assert "note     it draws from the global" in benchkit.check(
        GlobalRandomness, environments=COINS
    )


@pytest.mark.slow
def test_sound_components_pass_and_are_timed():
    assert "us a round" in benchkit.check(Sound)
    assert "us a round" in benchkit.check(Steps)
