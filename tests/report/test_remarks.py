"""What tables and standard error say beside the numbers."""

import shlex

import numpy as np
import pytest
from rich.console import Console

from benchkit.report.messages import stderr_lines
from benchkit.report.tables.layouts import print_document
from made_up import entry, noisy, render, results, setting

CAVEAT = "unproven threshold"


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "csv", "json"])
def test_cautions_reach_every_format(form):
    made = results(setting(entry("a", noisy(1), cautions=["parts at round 7."])))
    assert "parts at round 7." in render(made, form)
    assert made.notes == ["a on world, rule: parts at round 7."]


@pytest.mark.parametrize("form", ["table", "markdown", "latex"])
@pytest.mark.parametrize(("runs", "said"), [(2, True), (999, True), (1000, False)])
def test_tables_of_few_runs_say_what_they_can_miss(form, runs, said):
    text = render(results(setting(entry("a", noisy(1, runs)))), form)
    assert ("intervals can miss" in text) == said


def test_a_dominated_mean_keeps_its_rank_and_says_how_to_trace_it():
    heavy = np.append(noisy(1, 19), 100)
    first = setting(entry("my policy", noisy(1)), entry("b", noisy(50)))
    second = setting(entry("my policy", heavy), entry("b", noisy(50)), name="second")
    made = results(first, second, store="a store.sqlite")

    assert made.comparisons["rank"].tolist() == [1, 2, 1, 2]
    assert made.notes == []
    assert "† my policy: a few runs dominate" in repr(made)

    note, hint = stderr_lines(made, tables_shown=True)
    assert "my policy on second" in note
    expected = 'made-up --policy "my policy" --run worst --setting 2 --store "a store.sqlite"'
    assert shlex.split(hint.partition("benchkit trace")[2]) == shlex.split(expected)


def test_standard_error_stays_short_with_many_settings():
    heavy = entry("a", np.append(noisy(1, 19), 100), cautions=["odd."])
    made = results(*(setting(heavy, name=f"world {n}") for n in range(8)))
    caution, _, hint, rest = stderr_lines(made, tables_shown=False)
    assert caution == "a on 8 settings: odd."
    assert "benchkit trace" in hint
    assert "7 more means" in rest


def test_a_table_says_who_stopped_each_entry():
    own = entry("lucb", noisy(2), stops_itself=True, proven=True)
    made = results(setting(entry("tas", noisy(1), proven=False), own, caveat=CAVEAT))

    lines = render(made, "markdown").splitlines()
    assert any("tas" in line and "rule, unproven" in line for line in lines)
    assert any("lucb" in line and "itself, proven" in line for line in lines)
    assert f"{CAVEAT} for the entries that rule stops" in render(made, "markdown")
    assert made.comparisons[["rank", "stopped_by", "proven"]].values.tolist() == [
        [1, "rule", False],
        [2, "itself", True],
    ]


def test_a_rules_caveat_concerns_only_the_entries_that_it_stops():
    own = entry("lucb", noisy(2), stops_itself=True, proven=True)
    alone = results(setting(own, caveat=CAVEAT, environment_caveat="odd world"))
    assert CAVEAT not in repr(alone)
    assert stderr_lines(alone, tables_shown=False) == ["note: odd world"]

    usual = results(setting(entry("tas", noisy(1)), caveat=CAVEAT))
    assert CAVEAT in repr(usual)
    assert "stopped" not in repr(usual)
    assert "stopped_by" not in usual.summary


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_loses_no_digit(width, capsys):
    errors = np.arange(1000) < 11
    entries = entry("a long name for a policy", errors), entry("b", ~errors, stops_itself=True)
    made = results(setting(*entries), measure={"binary": True})
    print_document(made.document(), Console(width=width))

    text = capsys.readouterr().out
    assert "0.0110 [0.00550, 0.0196]" in text
    assert "itself," in text
    assert max(map(len, text.splitlines())) <= 80


def printed(made, width, capsys):
    print_document(made.document(), Console(width=width))
    return " ".join(capsys.readouterr().out.split())


def test_a_footnote_explains_only_the_columns_that_are_shown(capsys):
    made = results(setting(entry("a long name for a policy", noisy(1)), entry("b", noisy(50))))
    wide, narrow = (printed(made, width, capsys) for width in (120, 45))
    assert "The column ratio" in wide
    assert "Widen" not in wide
    assert "The column ratio" not in narrow
    assert narrow.endswith("Widen the terminal to see more columns: median, ratio.")


@pytest.mark.parametrize(("mean", "tied"), [(1, True), (50, False)])
def test_a_footnote_explains_only_the_marks_that_are_there(mean, tied):
    made = results(setting(entry("a", noisy(1)), entry("b", noisy(mean), ours=tied)))
    for form in "table", "markdown", "latex":
        text = " ".join(render(made, form).split())
        assert ("= marks a policy" in text) == ("(ours) marks a policy" in text) == tied
        assert "told too much" not in text
