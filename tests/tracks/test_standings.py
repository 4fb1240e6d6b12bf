"""`benchkit track` and `run_track`, on a small track."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import benchkit
from benchkit.running import forecast
from helpers import rows, run, run_suite, write, write_policy
from small_track import HEAD, POLICIES, standings, track_text

COPY_OF_SLOW_UCB = 'ucb[c=5,unplayed=1e9,label="Mine"]'  # other parameters, and the same runs


def test_the_score_is_the_geometric_mean_of_the_references_mean_over_the_entrys(coins, command):
    ratios = []
    for arms in range(3, 11):
        world = f'bandit[arms={arms},family="bernoulli",shuffle=false]'
        policies = ["uniform", "ucb[c=5,unplayed=inf]"]
        means = run(world, policies, "horizon[rounds=120]", runs=30, seed=arms).summary["mean"]
        ratios.append(means[0] / means[1])

    found = standings(command)
    slow = found["Slow UCB"]
    assert slow["score"] == pytest.approx(np.prod(ratios) ** (1 / 8))
    assert 1 < slow["score_low"] < slow["score"] < slow["score_high"]
    assert [(row["rank"], row["status"]) for row in found.values()] == [
        (rank, "official") for rank in (1, 2, 3)
    ]
    assert slow["vs_leader"] == pytest.approx(slow["score"] / found["Tuned UCB"]["score"])
    assert slow["tied"] is False
    assert found["Tuned UCB"]["tuned"] == "c=default"
    assert not Path(".benchkit").exists()


def test_the_worst_setting_is_against_the_best_official_entry_there(coins):
    results = benchkit.run_track(coins, store=None)
    means = results.settings.pivot(index="setting", columns="label", values="mean")
    shortfalls = means["Slow UCB"] / means.min(axis=1)

    slow = results.standings.set_index("label").loc["Slow UCB"]
    assert slow["worst_setting"] == shortfalls.idxmax()
    assert slow["worst_factor"] == pytest.approx(shortfalls.max())
    assert len(results.runs) == 3 * 8 * 30
    assert "Slow UCB" in repr(results)


def test_a_tenth_is_provisional_and_the_full_runs_reuse_it(coins, command, tmp_path, monkeypatch):
    entry = COPY_OF_SLOW_UCB
    store = tmp_path / "mine.sqlite"
    first = command("track", "coins.toml", "--policy", entry, "--store", store, "--jobs", 1)
    assert "0 runs reused, 24 computed" in first.stderr

    mine = standings(command, "--store", store)["Mine"]
    assert (mine["status"], mine["rank"], mine["runs"]) == ("provisional", None, 3)
    assert mine["place"] in (2, 3)

    (advice,) = [line for line in first.stdout.splitlines() if line.startswith("Rank it with: ")]
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    second = command(*shlex.split(advice)[4:], "--jobs", 1)
    assert "24 runs reused, 216 computed" in second.stderr

    # It is the official Slow UCB again, and the runs are paired, so the two agree exactly.
    found = standings(command, "--store", store, track=coins)
    for column in "rank", "score", "score_low", "score_high":
        assert found["Mine"][column] == found["Slow UCB"][column]
    assert found["Mine"]["status"] == "ranked"


def test_an_entry_is_tuned_once_for_all_settings_on_other_seeds(coins, command, tmp_path):
    # Arm 2 is the best of 3 coins, and is better than arm 0 everywhere.
    policy = write_policy(tmp_path / "mine.py") + "[tune={arm=[0,2]}]"
    done = command("track", "coins.toml", "--policy", policy, "--jobs", 1)
    assert f"{2 * 8 * 30 + 8 * 3} computed" in done.stderr
    assert standings(command)["mine.py:Fixed"]["tuned"] == "arm=2"


LUCKY = """
class Lucky:
    '''Each value but the default plays the best arm in most runs, and else the worst.'''

    def __init__(self, problem, rng, *, daring: float = 0):
        self.best = problem.n_arms - 1
        self.daring = daring
        self.fails = daring > 0 and rng.random() < 0.1

    def select(self, t):
        return 0 if self.fails or (t <= 4 and not self.daring) else self.best

    def update(self, arm, feedback):
        pass
"""


def test_tuning_halves_the_grid_and_keeps_the_default_to_see_rare_failures(coins, command):
    policy = f"{write(Path('lucky.py'), LUCKY)}:Lucky[tune={{daring=[1,2,3,4,5,6]}}]"
    done = command("track", "coins.toml", "--policy", policy, "--jobs", 1)
    stages = 7 * 5 + 4 * (12 - 5) + 2 * (30 - 12)
    assert f"0 runs reused, {8 * stages + 8 * 3} computed" in done.stderr
    assert standings(command)["lucky.py:Lucky"]["tuned"] == "daring=0"
    assert "tune={" in done.stdout.replace("\n", "")


def test_the_formats(coins, command):
    table = rows(command("track", "coins.toml", "--format", "csv").stdout)
    assert list(table[0])[:7] == [
        "label", "policy", "rank", "score", "score_low", "score_high", "status",
    ]  # fmt: skip

    by_setting = rows(command("track", "coins.toml", "--settings", "--format", "csv").stdout)
    assert len(by_setting) == 8 * 3
    uniform = next(row for row in by_setting if row["label"] == "Uniform")
    assert uniform["setting"] == "3 coins"
    assert float(uniform["mean"]) > 0

    marks = {"table": "Slow UCB", "markdown": "| Slow UCB |", "latex": "& Slow UCB &"}
    for form, mark in marks.items():
        assert command("track", "coins.toml", "--format", form).stdout.count(mark) == 1
        assert (
            command("track", "coins.toml", "--settings", "--format", form).stdout.count(mark) == 8
        )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("edition = 1", "", "it has no `edition`"),
        ("edition = 1", "editon = 1", "Did you mean 'edition'"),
        ("floor = 0.5", "floor = 0", "floor"),
        ('reference = "Uniform"', 'reference = "Unifrom"', "unknown reference 'Unifrom'"),
        ("seed = 4", "seed = 3", "settings 1 and 2 have the same seed"),
        ("seed = 4", "", "settings[2]: a track's setting needs a `title` and a `seed`"),
        ("arms = 4", "arms = 3", "settings 1 and 2 have the same environment"),
        ("arms = 4", "sweep = { arms = [4, 40] }", "a track has no `sweep`"),
        ('label = "Slow UCB"', 'label = "uniform"', "two policies have the label"),
        ("floor = 0.5", 'floor = 0.5\nstopping = "horizon"', "no setting uses it"),
        ("runs = 30", "runs = 31", "out of date"),
    ],
)
def test_a_faulty_track_file_is_refused_by_its_cause(coins, command, old, new, message):
    coins.write_text(coins.read_text().replace(old, new, 1))
    assert message in command("track", coins, status=2).stderr


def test_other_mistakes(coins, command):
    write(Path("few.toml"), track_text().partition('[[settings]]\ntitle = "5')[0] + POLICIES)
    command("official", "few.toml", "--write", "--jobs", 1)
    assert "over 2 settings" in " ".join(command("track", "few.toml").stdout.split())

    write(Path("new.toml"), track_text(head=HEAD))
    assert "benchkit official" in command("track", "new.toml", status=2).stderr
    Path("new.npz").write_bytes(Path("coins.npz").read_bytes()[:500])
    assert "cut short or damaged" in command("track", "new.toml", status=2).stderr

    assert "is a suite" in command("track", "regret-k1", status=2).stderr
    assert "Did you mean 'causal-known'" in command("track", "causal-knwn", status=2).stderr
    assert "no edition 9" in command("track", "causal-known@9", status=2).stderr
    refusal = command("track", coins, "--policy", "raps", "--jobs", 1, status=2)
    assert "raps fits no setting" in refusal.stderr


def test_a_track_file_as_windows_saves_it(coins, command):
    clean = standings(command)
    text = coins.read_text().replace("edition", "Edition") + "# a comment\n"
    coins.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert standings(command) == clean


def test_each_setting_has_its_own_ranks(coins, command):
    first = write_policy(Path("mine.py"), "return 2")  # the best of 3 coins, and poor among 10
    command("track", coins, "--policy", first, "--full", "--jobs", 1)
    by_setting = rows(command("track", coins, "--settings", "--format", "csv").stdout)
    ranks = {row["setting"]: row["rank"] for row in by_setting if row["label"] == first}
    assert (ranks["3 coins"], ranks["10 coins"]) == ("1", "4")

    text = command("track", coins, "--settings").stdout
    assert re.findall(rf"(\d) +{first}", text) == list(ranks.values())


def test_a_track_is_played_as_a_suite_with_the_values_that_tuning_chose(coins):
    official = benchkit.run_track(coins, store=None).settings
    again = run_suite(coins).summary
    assert sorted(again["mean"]) == pytest.approx(sorted(official["mean"]))

    longer = run_suite(coins, set={"rounds": 240}, runs=3, only="Uniform")
    assert set(longer.runs["length"]) == {240}


def test_the_edition_tells_a_track_from_a_suite_of_its_name(command):
    options = ["--only", "uniform", "--runs", 1, "--jobs", 1, "--format", "csv"]
    suite, track = (command("suite", name, *options) for name in ("fixed-budget", "fixed-budget@1"))
    assert (len(rows(suite.stdout)), len(rows(track.stdout))) == (7 * 2, 9)
    assert len(benchkit.load("fixed-budget@1").summary) == 9
    assert len(benchkit.load("track:fixed-budget@1").standings) == 17


PRACTICE = HEAD + "practice = true\n"


@pytest.mark.slow
def test_practice_has_seeds_of_its_own_and_groups_have_scores(command):
    text = track_text(head=PRACTICE).replace("seed = 3\n", 'seed = 3\nruns = 50\ngroup = "few"\n')
    write(Path("coins.toml"), text)
    command("official", "coins.toml", "--write", "--jobs", 1)

    copy = COPY_OF_SLOW_UCB
    tenth = benchkit.run_track("coins.toml", policies=copy, jobs=1)
    assert tenth.computed == 5 + 7 * 3
    values = tenth.runs.groupby("label")["value"].apply(list)
    assert values["Mine"][:5] != values["Slow UCB"][:5]
    paired = rows(command("compare", "coins.toml", "Mine", "Slow UCB", "--format", "csv").stdout)
    assert {row["diff"] for row in paired} == {"0.0"}

    whole = benchkit.run_track("coins.toml", policies=copy, full=True, jobs=1)
    assert (whole.reused, whole.computed) == (5 + 7 * 3, 50 + 7 * 30)
    table = whole.standings.set_index("label")
    assert table.loc["Mine", "score"] == table.loc["Slow UCB", "score"]
    means = whole.settings.set_index(["setting", "label"])["mean"]["3 coins"]
    assert table.loc["Mine", "score_few"] == pytest.approx(means["Uniform"] / means["Mine"])


def test_a_long_wait_is_announced_with_the_way_to_shorten_it(coins, command, monkeypatch):
    policy = write_policy(Path("mine.py"))
    assert "will take" not in command("track", coins, "--policy", policy, "--jobs", 1).stderr

    monkeypatch.setattr(forecast, "LONG_SECONDS", 0)
    said = command("track", coins, "--policy", policy, "--full", "--jobs", 1).stderr
    assert "This will take about 1 min. @benchkit.compiled on mine.py:Fixed would" in said
    assert "will take" not in command("track", coins, "--policy", policy, "--jobs", 1).stderr
