"""Collects the figures that the benchmarks derive, and prints them at the end. None is asserted."""

import io
import os
import subprocess
import sys
import tarfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

from helpers import ROOT, write

RELEASE = "13122da"
FIGURES = []


@pytest.fixture
def figure(benchmark):
    def record(name, value, unit, target=""):
        benchmark.extra_info[name] = value
        FIGURES.append(f"{name:66} {value:10.4g} {unit:4} {target}")

    return record


def pytest_terminal_summary(terminalreporter):
    if FIGURES:
        terminalreporter.section("figures, each the best of its repeats, and their targets")
        terminalreporter.write_line("\n".join(FIGURES))


@dataclass(frozen=True)
class Version:
    """One version of benchkit, run by this Python with these libraries."""

    environ: dict

    def python(self, *words, **environ):
        """What a new process prints."""
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(command, env=self.environ | environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def wall(self, *words, **environ):
        """The seconds that a command takes."""
        started = time.perf_counter()
        self.python("-m", "benchkit", *words, **environ)
        return time.perf_counter() - started


def _version(scratch, name, folders=()):
    """Both versions keep their bytecode, as installed packages do, but not in their checkouts."""
    environ = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        "NUMBA_CACHE_DIR": str(scratch / f"{name}-cache"),
    }
    return Version(environ)


@pytest.fixture(scope="session")
def current(tmp_path_factory):
    return _version(tmp_path_factory.getbasetemp(), "current")


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The latest release, from the checkout that BENCHKIT_RELEASE names, or else from git."""
    folder = tmp_path_factory.mktemp("release")
    checkout = Path(os.environ.get("BENCHKIT_RELEASE") or _unpack_release(folder / "source"))

    # Metadata that comes first on the path hides the entry points of the installed version.
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    points = (f"{name} = {module}" for name, module in project["entry-points"]["benchkit"].items())
    info = folder / f"benchkit_bandits-{project['version']}.dist-info"
    write(info / "entry_points.txt", "\n".join(["[benchkit]", *points]))
    write(info / "METADATA", f"Name: {project['name']}\nVersion: {project['version']}\n")

    folders = folder, checkout, checkout / "plugins", checkout / "suites"
    return _version(tmp_path_factory.getbasetemp(), "release", folders)


def _unpack_release(folder):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {RELEASE}; set BENCHKIT_RELEASE to a checkout of it")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
