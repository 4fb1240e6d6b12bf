"""How long a track takes to show and to enter, and how often its score's interval is right."""

import dataclasses
import hashlib
import itertools

import numpy as np
import pytest

import benchkit
from benchkit.loading.registry import Registry
from benchkit.store.records import Credit
from benchkit.tracks.board import Board
from benchkit.tracks.edition import Edition
from benchkit.tracks.entry import Verification, entry_bytes
from benchkit.tracks.scores import Scale
from benchkit.tracks.stamps import with_stamp
from benchkit.tracks.submission import ENTRY_FILE, write_folder
from helpers import write
from timing import best_of, round_timer, usage, wall

NEWEST = sorted({name.partition("@")[0] for name in Registry.installed().items["track"]})
SAMPLES = 1000

# Random arms, and enough idle arithmetic that a round costs about 0.4 us.
POLICY = """
import math
import benchkit

@benchkit.compiled
class Busy:
    def __init__(self, problem, rng):
        self.n_arms = problem.n_arms
        self.rng = rng
        self.total = 1.0

    def select(self, t):
        return self.rng.integers(0, self.n_arms)

    def update(self, arm, feedback):
        for _ in range(22):
            self.total = math.log(self.total + 2.0 + feedback.reward**2)
"""


def test_the_standings_and_the_site(benchmark, figure):
    timers = wall("track", "causal-unknown"), wall("leaderboard", "--out", "site")
    standings, site = best_of(benchmark, *timers, repeats=2)
    figure("benchkit track causal-unknown", standings, "s", "< 2")
    figure("benchkit leaderboard, with every edition", site, "s")


def add_made_up_entry(board, edition, number):
    """An official entry under another name and parameter, with its values disturbed."""
    rng = np.random.default_rng(number)
    entry = edition.entries[1 + number % 5]

    def renamed(part):
        policy = part.cell.policy.model_copy(update={"parameters": {"number": number}})
        row = part.row.model_copy(update={"name": name, "label": name})
        cell = part.cell.model_copy(update={"policy": policy})
        return part.model_copy(update={"row": row, "cell": cell})

    def disturbed(data):
        values = {key: own * rng.uniform(1, 2, len(own)) for key, own in data.values.items()}
        return dataclasses.replace(data, values=values)

    name = f"Entry {number}"
    parts = {key: list(map(renamed, getattr(entry.record, key))) for key in ("parts", "practice")}
    record = entry.record.model_copy(update={"name": name, "credit": Credit(author="A"), **parts})
    runs = {key: disturbed(data) for key, data in entry.runs.items()}
    content = entry_bytes([dataclasses.replace(entry, record=record, runs=runs)])

    counts = dict.fromkeys(("replayed", "runs", "differed", "fresh_seed", "fresh_runs"), 1)
    digest = hashlib.sha256(content).hexdigest()
    stamp = Verification(digest=digest, date="2027-01-01", fresh_score=(1, 1, 1), **counts)
    folder = board.folder_of(edition.terms) / f"entry-{number}"
    write_folder(folder, with_stamp({ENTRY_FILE: content}, stamp))


def test_a_board_of_200_entries(benchmark, figure, tmp_path):
    write(tmp_path / "board.toml", 'tracks = ["graph-regret@2"]')
    edition = Edition.load("graph-regret@2", Registry.installed())
    for number in range(200):
        add_made_up_entry(Board.open(tmp_path), edition, number)
    standings = benchkit.run_track("graph-regret", board=tmp_path, store=None).standings
    assert (standings["status"] == "verified").sum() == 200

    commands = ("track", "graph-regret"), ("leaderboard", "--out", "site")
    table, site = best_of(benchmark, *(wall(*each, "--board", ".") for each in commands), repeats=2)
    figure("the standings, with 200 entries on a board", table, "s", "<= 2")
    figure("the site of that board", site, "s", "<= 20")


def test_entering_a_compiled_policy(benchmark, figure, tmp_path):
    """Each is the first command after installing: nothing is compiled, and nothing is stored."""
    policy = f"{write(tmp_path / 'busy.py', POLICY)}:Busy"
    attempts = itertools.count()

    def entering(*words):
        def measure():
            fresh = tmp_path / str(next(attempts))
            options = ["--policy", policy, "--jobs", 2, "--store", fresh / "results.sqlite"]
            cache = str(fresh / "cache")
            return usage("track", "causal-unknown", *options, *words, NUMBA_CACHE_DIR=cache)[0]

        return measure

    timers = round_timer("random-causal", policy), entering(), entering("--full")
    a_round, provisional, ranked = best_of(benchmark, *timers, repeats=1)
    figure("a round of the entered policy, with the environment", a_round, "us", ">= 0.4")
    figure("a provisional place on causal-unknown, on 2 cores", provisional, "s", "<= 15")
    figure("a rank there", ranked, "s", "<= 60")


@pytest.mark.parametrize("name", NEWEST)
def test_the_coverage_of_the_scores_interval(benchmark, figure, name):
    """Each entry's own runs stand for the truth, and samples are drawn from them."""
    table = benchkit.run_track(name, store=None).table
    scale = Scale(table.terms.floor)
    values = {
        row.name: [cell.values(cell.entry.measures[0].name) for cell in row.cells]
        for row in table.rows
        if row.rank
    }
    reference = values.pop(table.terms.reference)

    def kurtosis(label):
        own = [each for each in values[label] if each.std() > 0]
        return max(np.mean(((each - each.mean()) / each.std()) ** 4) / len(each) for each in own)

    heaviest = max(values, key=kurtosis)
    truth = scale.score(values[heaviest], reference).value
    rng = np.random.default_rng(0)

    def covers():
        picks = [rng.integers(0, len(each), len(each)) for each in reference]
        sides = (list(map(np.take, side, picks)) for side in (values[heaviest], reference))
        score = scale.score(*sides)
        return score.low <= truth <= score.high

    covered = benchmark.pedantic(lambda: sum(covers() for _ in range(SAMPLES)), rounds=1)
    figure(f"coverage on {name} for {heaviest}", 100 * covered / SAMPLES, "%", ">= 93")
