"""Which of the core's files are in the reuse key."""

import ast
import os
import shutil

import pytest

from benchkit.loading.sources import digest_of_core, imports_in, without_remarks
from helpers import ROOT, cli, write, write_policy


@pytest.fixture
def core(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "benchkit", tmp_path / "benchkit", ignore=ignored)


@pytest.mark.parametrize("folder", ["engine", "engine/jit", "loading"])
def test_a_file_at_any_depth_changes_the_key(core, folder):
    path = write(core / folder / "extra.py", "RATE = 1")
    before = digest_of_core(core)
    path.write_text("RATE = 2")
    assert digest_of_core(core) != before


@pytest.mark.parametrize("folder", ["workers", "report", "analysis", "cli"])
def test_code_that_changes_no_number_stays_out_of_the_key(core, folder):
    before = digest_of_core(core)
    write(core / folder / "extra.py", "RATE = 1")
    assert digest_of_core(core) == before


@pytest.mark.parametrize(
    "source",
    [
        "class A:\n  def f(self):\n    with x:\n      import pkg.aid",
        "try: pass\nexcept E:\n  if x: pass\n  else: from pkg import aid",
        "try: pass\nfinally:\n  match x:\n    case 1: from . import aid",
        "f = lambda: importlib.import_module('pkg.aid')",
        "x = [import_module('.aid', __package__)]",
    ],
)
def test_an_import_is_found_wherever_it_stands(source):
    assert set(imports_in(source.encode(), "pkg")) == {"pkg", "pkg.aid"}


@pytest.mark.slow
def test_a_run_is_keyed_by_the_code_that_it_reaches_and_not_by_remarks(core, tmp_path):
    policy = write_policy(tmp_path / "mine.py", top="from benchkit.problems import Tally")

    def reused_after(path, addition):
        path.write_text(path.read_text() + addition)
        words = ["run", "--env", "bandit", "--policy", policy, "--runs", 1, "--interpret"]
        environ = os.environ | {"PYTHONPATH": str(tmp_path)}
        return "1 runs reused" in cli(*words, "--jobs", 1, env=environ).stderr

    assert not reused_after(tmp_path / "mine.py", "")
    assert reused_after(core / "problems/causal/model.py", "RATE = 1\n")
    for path in core / "engine/run.py", core / "problems/tally.py", tmp_path / "mine.py":
        path.write_text(f'"""A docstring."""\n\n{path.read_text()}# A comment.\n')
    assert reused_after(tmp_path / "mine.py", "")
    assert not reused_after(core / "problems/tally.py", "RATE = 1\n")


@pytest.mark.parametrize(
    "code",
    [
        'x = "# a"',
        'x = """\n\na"""',
        'f(\n  """a"""\n)',
        'x = \\\n "a"',
        '"a".join(x)',
        "x = '\\'#a'",
    ],
)
def test_a_string_that_is_used_is_no_remark(code):
    ast.parse(code)
    assert without_remarks(code.encode()) != without_remarks(code.replace("a", "b").encode())


def test_code_that_holds_all_the_building_blocks_reaches_them_all():
    some = b"from benchkit import compiled\nfrom benchkit.problems import Tally"
    for source in b"from benchkit import problems", b"import benchkit\nbenchkit.problems.Tally":
        assert "benchkit.problems.*" in set(imports_in(source, ""))
    assert "benchkit.problems.*" not in set(imports_in(some, ""))
