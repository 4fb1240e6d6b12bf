"""A board's workflow: its own shell steps are played against a local bare repository."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from boards import new_board, snapshot
from helpers import ROOT, write, write_policy

WORKFLOW = ".github/workflows/board.yml"
PACKAGED = ("benchkit", "plugins", "suites", "pyproject.toml", "README.md")
needs_bash = pytest.mark.skipif(sys.platform == "win32", reason="the steps are for bash")


def git(*words, cwd="."):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    done = subprocess.run(["git", *who, *map(str, words)], cwd=cwd, check=True, capture_output=True)
    return done.stdout.decode().strip()


def commit_all(folder):
    git("init", "-b", "main", cwd=folder)
    git("add", "--all", cwd=folder)
    git("commit", "-m", "Change", cwd=folder)


def shell(script, cwd, environ):
    words = ["bash", "-e", "-c", script]
    return subprocess.run(words, cwd=cwd, env=environ, capture_output=True, text=True)


@pytest.fixture
def environ(tmp_path):
    """A Python with benchkit's dependencies, in which pip needs no index."""
    for name in PACKAGED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
            ROOT / name, write(tmp_path / "source/.gitignore", "__pycache__").parent / name
        )
    commit_all("source")

    subprocess.run([sys.executable, "-m", "venv", "python"], check=True)
    (packages,) = Path("python/lib").glob("*/site-packages")
    write(packages / "dependencies.pth", "\n".join(site.getsitepackages()))
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_COMPILE": "0"}
    offline |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_VALUE_0": "https://example.invalid"}
    offline["GIT_CONFIG_KEY_0"] = f"url.{tmp_path.as_uri()}.insteadOf"
    path = f"{tmp_path / 'python/bin'}{os.pathsep}{os.environ['PATH']}"
    return os.environ | offline | {"PATH": path, "GITHUB_RUN_ID": "1", "GITHUB_RUN_ATTEMPT": "1"}


class Run:
    """One run of the workflow after a push. Each job has a clone and a folder of its own."""

    def __init__(self, environ):
        self.environ = environ
        self.artifacts = {}
        self.names = self.job("list")[1].partition("=")[2].strip()
        self.played = {name: self.job("play", name)[0] for name in json.loads(self.names)}
        self.published = self.job("publish")[0]

    def job(self, job, name=""):
        temp = Path(tempfile.mkdtemp(dir=".")).absolute()
        self.clone = temp / "clone"
        git("clone", "hub.git", self.clone)
        own = {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": write(temp / "output", ""), "NAME": name}
        own["NAMES"] = getattr(self, "names", "")
        environ = self.environ | {key: str(value) for key, value in own.items()}

        for step in yaml.safe_load((self.clone / WORKFLOW).read_text())["jobs"][job]["steps"]:
            if "upload-artifact" in step.get("uses", ""):
                self.artifacts[f"played-{name}"] = temp / "entry"
            for artifact, folder in (
                self.artifacts.items() if "download" in step.get("uses", "") else ()
            ):
                shutil.copytree(folder, temp / "played" / (artifact * (len(self.artifacts) > 1)))
            if "run" in step and "fork" not in step.get("if", ""):
                done = shell(step["run"], self.clone, environ)
                if done.returncode:
                    return done.stdout + done.stderr, ""
        return "ok", (temp / "output").read_text()


@needs_bash
@pytest.mark.slow
def test_a_boards_first_day(coins, command, environ):
    start = """
        pip install git+https://example.invalid/source && benchkit new board --board
        cp coins.* board && echo 'tracks = ["coins.toml"]' > board/board.toml
    """
    assert shell(start, ".", environ).returncode == 0
    assert git("rev-parse", "HEAD", cwd="source") in Path("board/requirements.txt").read_text()

    def submit(name, select, top=""):
        options = ["--policy", write_policy(Path(f"{name}.py"), select, top=top), "--name", name]
        options += ["--author", "A", "--out", f"board/submissions/{name}", "--jobs", 1]
        command("submit", coins, *options)

    submit("first", "return 0")
    command("accept", "--board", "board", "--jobs", 1)
    neighbour = snapshot("board/entries")
    submit("good", "return 1")
    submit("vandal", "return 2", "import shutil\nshutil.rmtree('entries', ignore_errors=True)")
    write(Path("board/submissions/good/LICENSE"), "MIT")
    write(Path("board/submissions/good/requirements.txt"), "never-installed==1")
    write(Path("board/submissions/damaged/entry.npz"), "cut")
    commit_all("board")
    git("clone", "--bare", "board", "hub.git")

    run = Run(environ)
    assert (run.played["good"], run.published) == ("ok", "ok")
    assert "cut short or damaged" in run.played["damaged"]
    assert "changed or deleted" in run.played["vandal"]
    (track,) = json.loads((run.clone / "site/leaderboard.json").read_text())["tracks"]
    verified = {row["label"] for row in track["standings"] if row["status"] == "verified"}
    assert verified == {"first", "good"}

    git("clone", "hub.git", "reader")
    assert snapshot("reader/entries").items() > neighbour.items()
    assert list(snapshot("reader/submissions")) == ["README.md"]
    assert {"1-1/good/LICENSE", "1-1/damaged/entry.npz"} <= snapshot("reader/set-aside").keys()

    head = git("rev-parse", "main", cwd="hub.git")
    again = Run(environ)
    assert (again.played, again.published) == ({}, "ok")
    assert git("rev-parse", "main", cwd="hub.git") == head


@pytest.fixture
def steps(coins, command):
    return yaml.safe_load((new_board(command) / WORKFLOW).read_text())["jobs"]["list"]["steps"]


@needs_bash
def test_the_workflow_stops_if_it_is_not_known_where_benchkit_comes_from(steps):
    done = shell(steps[2]["run"], "board", os.environ)
    assert (done.returncode, "where benchkit comes from" in done.stdout) == (1, True)


@needs_bash
@pytest.mark.parametrize(
    ("change", "status"),
    [("touch submissions/new", 0), ("rm coins.npz", 1), ("rm submissions/*", 1), ("touch x", 1)],
)
def test_a_fork_may_only_add_to_the_submissions(steps, change, status):
    commit_all("board")
    shell(change, "board", os.environ)
    commit_all("board")
    assert shell(steps[1]["run"], "board", os.environ).returncode == status


def test_submitted_code_runs_only_where_nothing_can_be_written(steps):
    text = Path("board", WORKFLOW).read_text()
    assert "secrets." not in text.replace("no secrets.", "")
    for name, job in yaml.safe_load(text)["jobs"].items():
        scripts = "\n".join(step.get("run", "") for step in job["steps"])
        runs_it = re.search("benchkit accept(?!.*--played)", scripts) is not None
        assert runs_it == (name == "play")
        assert not runs_it or job["permissions"] == {"contents": "read"}


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline"]])
def test_the_workflow_passes_its_linters(steps, linter):
    found = shutil.which(
        linter[0], path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    if not found:
        pytest.skip(f"{linter[0]} is not on the PATH")
    done = subprocess.run([found, *linter[1:], Path("board", WORKFLOW)], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
