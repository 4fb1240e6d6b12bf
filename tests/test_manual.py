"""Runs the code in the manual, and holds its lists to the product."""

import re
import shlex
import subprocess
import sys

import pytest

from benchkit import limits, problems
from benchkit.contract import KINDS
from benchkit.loading.registry import Registry
from benchkit.tools.describing import catalogue
from helpers import ROOT

PAGES = sorted((ROOT / "docs").rglob("*.md"))
TEXT = {page.stem: page.read_text() for page in PAGES if page.parent.name == "docs"}
BUILT_IN = [i for i in Registry.installed().all() if i.plugin.startswith("benchkit-bandits:")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def pages_with(start):
    pages = [page for page in PAGES if start in page.read_text()]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def save_files(page, folder):
    saved = r"Save\s+this\s+as\s+`(.+?)`:\s+```\w+\n(.*?)```"
    for name, text in re.findall(saved, page.read_text(), re.DOTALL):
        (folder / name).write_text(text)


@pytest.mark.slow
@pages_with("```python")
def test_python_examples(page, tmp_path):
    save_files(page, tmp_path)
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")))
    words = [sys.executable, "-W", "error::UserWarning", "example.py"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
@pages_with("```sh\nbenchkit")
def test_shell_examples(page, tmp_path, command, monkeypatch):
    """A text block right after some commands has parts of their output, with ... between them."""
    monkeypatch.setenv("COLUMNS", "120")
    save_files(page, tmp_path)
    example = r"```sh\n(.*?)```(?:\s+```text\n(.*?)```)?"
    for lines, shown in re.findall(example, page.read_text(), re.DOTALL):
        printed = []
        for line in lines.replace("\\\n", "").splitlines():
            done = command(*shlex.split(line.partition(" > ")[0], comments=True)[1:])
            assert "skipped:" not in done.stderr
            printed += done.stdout.split()

        for part in shown.split("...\n"):
            assert " ".join(part.split()) in " ".join(printed)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *PAGES]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"(?<!\\)\]\(([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in slugs, (page, path)


def test_the_list_of_components_is_their_docstrings():
    assert TEXT["components"] == catalogue(BUILT_IN), "benchkit show --all > docs/components.md"


def test_every_building_block_is_documented():
    manual = TEXT["components"].partition("## Building blocks")[2] + TEXT["building-blocks"]
    assert [name for name in problems.__all__ if not re.search(rf"`{name}\b", manual)] == []


def test_every_suite_is_listed():
    suites = [item.id for item in BUILT_IN if item.kind == "suite"]
    assert [name for name in suites if f"`{name}`" not in TEXT["suites"]] == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_optional_member_is_documented(kind):
    page = TEXT["components"].partition("## Optional members")[2]
    assert [name for name in KINDS[kind].traits.members() if f"`{name}" not in page] == []


def test_every_limit_is_listed():
    for name in filter(str.isupper, vars(limits)):
        value = getattr(limits, name)
        sizes = [f"{value / 2**20:g} MB", f"{value / 10**6:g} MB", f"{value / 1000:g} KB"]
        cells = sizes if name.endswith("BYTES") else [f"{value:,}"]
        assert any(f"| {cell} |" in TEXT["limits"] for cell in cells)


def test_the_task_pages_are_short():
    pages = TEXT.keys() - {"components", "findings", "performance"}
    assert sum(len(TEXT[name].split()) for name in pages) <= 19_000
