"""The built-in tracks, and that today's code gives their official results."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import benchkit
from benchkit.engine.assembly import build_environment
from benchkit.engine.seeds import Seeds
from benchkit.loading.registry import Registry
from benchkit.planning.recording import record_of
from benchkit.planning.variants import size_of
from benchkit.report.site.track_page import TrackPage
from benchkit.running.execution import Executor
from benchkit.store.records import Part
from benchkit.tracks.edition import Edition
from benchkit.tracks.entrants import twin_of
from benchkit.tracks.entry import TrackEntry
from benchkit.tracks.official import check_official
from benchkit.tracks.track_file import Track
from helpers import DATA, component, write

REGISTRY = Registry.installed()
EDITIONS = sorted(REGISTRY.items["track"])
NEWEST = sorted({name.partition("@")[0] for name in EDITIONS})
REAL = ("captions", "networks-known", "networks-unknown")
RELEASED = json.loads((DATA / "released-editions.json").read_text())
FIRST = [name.removesuffix("@2") for name in RELEASED if name.endswith("@2")]


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_editions_standings_never_change(name):
    columns = ("label", "rank", "status", "score", "score_low", "score_high", "tied")
    rows = benchkit.run_track(name, store=None).track_rows()
    for row, released in zip(rows, RELEASED[name], strict=True):
        assert [row[column] for column in columns] == [
            pytest.approx(each, rel=1e-12) if isinstance(each, float) else each for each in released
        ]


@pytest.mark.parametrize("name", EDITIONS)
def test_a_built_in_track_is_whole(name):
    edition = Edition.load(name, REGISTRY)
    track = edition.track
    assert len(edition.found) == len(track.official) == len(track.results_files)
    assert {size_of([each.spec]) for each in track.official if each.spec.tune} == {7}


def rounds_of(rule):
    values = rule.component.parameters
    return values.get("rounds") or values.get("max_rounds") or values["total"]


@pytest.mark.parametrize("name", NEWEST)
def test_todays_tracks_keep_their_rules(name):
    edition = Edition.load(name, REGISTRY)
    terms = edition.terms
    rounds = [rounds_of(rule) for _, rule in edition.track.worlds]
    runs = [each.runs + each.provisional_runs for each in terms.settings]
    assert np.dot(rounds, runs) <= 10**8
    assert terms.practice
    assert [each.group for each in terms.settings] == ["short"] * 3 + ["long"] * 3 + ["hard"] * 3
    assert all(e.record.chosen not in (0, 6) for e in edition.entries if len(e.record.grid) > 1)
    assert terms.assumes

    rows = benchkit.run_track(name, store=None).standings.set_index("label")
    controls = rows.loc[["Uniform", "Optimistic greedy"]]
    assert not controls["tied"].eq(True).any()
    assert 1 not in controls["rank"].dropna().tolist()
    if edition.track.metrics[0].label == "regret":
        assert rounds[3:6] == [100_000] * 3
        assert controls["score"].max() <= 0.8 * rows["score"].max()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NEWEST if name not in REAL])
def test_no_instance_can_be_memorised_and_no_arm_gains_by_its_number(name):
    for world, _ in Edition.load(name, REGISTRY).track.worlds:
        best = []
        places = []  # of the first and the last arm among the means, from 0 to 1
        for run in range(60):
            built = build_environment(world.component, Seeds(0, run))
            means = built.mean(np.arange(built.problem.n_arms))
            best.append(built.best_mean)
            places.append([np.mean(np.sign(own - means)) / 2 + 0.5 for own in means[[0, -1]]])
        assert len(set(best)) > 50, world.text
        # With "up-to" the sizes of the interventions are public, and the last arm sets nothing.
        if world.component.parameters.get("interventions") != "up-to":
            assert np.mean(places, axis=0) == pytest.approx(0.5, abs=0.16), world.text


def test_rounds_over_the_lower_bound_are_shown_where_that_is_known():
    standings = benchkit.run_track("classic-identification@2", store=None).standings
    ranked = standings.dropna(subset="rank")
    assert (ranked["over_bound"] > 1).all()
    assert np.ptp(ranked["over_bound"] * ranked["score"]) < 1e-9
    assert benchkit.run_track("best-set@1", store=None).standings["over_bound"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize("name", EDITIONS)
def test_todays_code_gives_the_official_results(name):
    """A run of every entry. As plain Python, since compiling takes longer."""
    edition = Edition.load(name, REGISTRY)
    if name.startswith("captions") and "BENCHKIT_DATA" not in os.environ:
        pytest.skip("its votes would be downloaded. Name their folder in BENCHKIT_DATA")

    chosen = set()
    for position, entry in enumerate(edition.entries):
        parts = entry.record.parts
        shortest = [entry.runs[p.row.cell].rounds.min() if p.cell else np.inf for p in parts]
        short = np.flatnonzero(shortest <= max(10_000, np.min(shortest)) * np.ones(len(parts)))
        chosen.add((position, short[position % len(short)]))

    def shortest_run(entry, setting, lengths):
        return [int(lengths.argmin())] if (entry, setting) in chosen else []

    verdict = check_official(edition, Executor(1), shortest_run, interpret=True)
    assert (verdict.mismatches, verdict.other_versions, verdict.unverified) == ([], [], [])
    assert verdict.checked == len(chosen)


@pytest.mark.slow
@pytest.mark.parametrize("name", NEWEST)
def test_the_standings_fit_80_columns_with_a_row_on_one_line(name, command):
    lines = command("track", name).stdout.splitlines()
    assert 60 < max(len(line) for line in lines if line.startswith("─")) <= 80

    for label in benchkit.run_track(name, store=None).standings["label"]:
        assert any(f"{label} " in line and len(line) <= 80 for line in lines)


def test_an_old_edition_says_what_was_wrong_with_it():
    for name in EDITIONS:
        is_old = REGISTRY.editions(name.partition("@")[0])[-1].id != name
        assert bool(Track.load(name, REGISTRY).terms.fault) == is_old, name


def test_a_name_means_the_newest_edition(command):
    for name in FIRST:
        newest = REGISTRY.editions(name)[-1]
        assert REGISTRY.get("track", name.upper()) is newest
        assert f"# The track {newest.id}," in command("show", name).stdout


def test_a_warning_is_counted_over_the_settings():
    (remark,) = benchkit.run_track("fixed-budget@1", store=None).remarks()
    assert remark.startswith("EXP3.G: in 9 settings, 9,000 runs explored at a constant rate")


def test_the_standings_import_nothing_heavy():
    script = """
        import sys
        from benchkit.cli import app
        app(["track", "causal-unknown@1"], standalone_mode=False)
        heavy = {"numba", "llvmlite", "pandas", "matplotlib", "cvxpy", "scipy.stats"}
        sys.exit(" ".join(heavy & sys.modules.keys()) or None)
    """
    done = subprocess.run([sys.executable, write(Path("s.py"), script)], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Standard UCB" in done.stdout


@pytest.mark.parametrize("name", EDITIONS)
def test_each_official_command_resolves_to_its_own_entry(name):
    edition = Edition.load(name, REGISTRY)
    for entry in edition.entries:
        words = shlex.split(entry.command(edition.terms.address))
        policy = component("policy", words[words.index("--policy") + 1])
        cell = entry.record.parts[0].cell or next(p.cell for p in entry.record.parts if p.cell)
        part = Part(
            row=entry.record.parts[0].row,
            cell=cell.model_copy(update={"policy": record_of(policy)}),
        )
        local = TrackEntry(entry.record.model_copy(update={"parts": [part]}), "local")
        assert words[2] == name
        assert twin_of(local, edition.entries) is entry, entry.record.name

        played = entry.record.component
        today = record_of(policy).parameters
        if entry.repeatable:
            assert {key: today.get(key) for key in played.parameters} == played.parameters


def test_a_page_names_the_release_where_todays_code_gives_other_numbers():
    page = TrackPage(benchkit.run_track("causal-unknown@1", store=None))
    releases = {each.standing.name: each.release for each in page.entry_pages}
    assert (releases["C-UCB"], releases["Standard UCB"]) == ("0.2.0", None)
