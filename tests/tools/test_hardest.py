"""`benchkit hardest`, against closed forms and as a user meets it."""

import math
import shlex

import numpy as np
import pytest
from scipy.stats import norm

import benchkit
from benchkit import InputError
from helpers import cli, environment, rows, run, run_suite, write

ROUNDS, EACH = 400, 20
PAIR = "bandit[means=[0,0]]"


@benchkit.compiled
class ExploreThenCommit:
    def __init__(self, problem, rng):
        self.totals = np.zeros(2)
        self.rounds = 0

    def select(self, t):
        if t <= 2 * EACH:
            return t % 2
        return 1 if self.totals[1] > self.totals[0] else 0

    def update(self, arm, feedback):
        self.rounds += 1
        if self.rounds <= 2 * EACH:
            self.totals[arm] += feedback.reward


def true_regret(gap):
    return gap * (EACH + (ROUNDS - 2 * EACH) * norm.cdf(-gap * math.sqrt(EACH / 2)))


def hardest(**options):
    return benchkit.hardest(**{"jobs": 1, "store": None, **options})


def commit_search(seed, budget):
    options = {"stop": f"horizon[rounds={ROUNDS}]", "vary": {"means": (0, 1)}, "seed": seed}
    (row,) = hardest(env=PAIR, policy=ExploreThenCommit, budget=budget, **options).rows()
    return row, true_regret(np.ptp(environment(row["environment"]).means))


@pytest.mark.slow
def test_it_reaches_the_worst_case_of_explore_then_commit():
    gaps = np.linspace(0, 1, 1001)
    worst = true_regret(gaps).max()
    assert true_regret(1.0) < 0.9 * worst  # so that the range's end won't do

    row, found = commit_search(0, None)
    assert found >= 0.9 * worst
    assert row["typical"] < found


@pytest.mark.slow
def test_its_interval_covers_the_true_regret_of_what_it_found():
    searches = [commit_search(seed, 1e5) for seed in range(40)]
    covered = sum(row["ci_low"] <= truth <= row["ci_high"] for row, truth in searches)
    assert covered >= 34  # a 95% interval falls short of that in 1 test of 295


class Twin:
    """Thompson sampling, on one of two random streams."""

    def __init__(self, problem, rng, *, skip: int = 0):
        self.rng = rng.spawn(2)[skip]
        self.wins = np.ones((2, problem.n_arms))

    def select(self, t):
        return self.rng.beta(*self.wins).argmax()

    def update(self, arm, feedback):
        self.wins[1 - int(feedback.reward), arm] += 1


@pytest.mark.slow
def test_a_policy_shows_no_loss_against_itself_on_other_random_numbers():
    world = 'bandit[arms=3,means="uniform",family="bernoulli"]'
    options = {"env": world, "stop": "horizon[rounds=30]", "budget": 3e6}
    found = [
        hardest(policy=Twin, against={"id": Twin, "skip": 1}, seed=seed, **options).rows()[0]
        for seed in range(6)
    ]
    assert sum(row["ratio_low"] > 1 for row in found) <= 1
    assert len({row["ratio"] for row in found}) == 6


@benchkit.compiled
class Hasty:
    """Stops two Gaussian arms at the threshold ln(1 / delta), with no term for time."""

    def __init__(self, problem, *, delta: float = 0.1, max_rounds: int = 10**6):
        self.delta = delta
        self.max_rounds = max_rounds
        self.counts = np.zeros(2)
        self.totals = np.zeros(2)

    def should_stop(self, t, arm, feedback):
        self.counts[arm] += 1
        self.totals[arm] += feedback.reward
        if min(self.counts[0], self.counts[1]) == 0:
            return False
        gap = self.totals[0] / self.counts[0] - self.totals[1] / self.counts[1]
        spread = 1 / self.counts[0] + 1 / self.counts[1]
        return gap * gap / (2 * spread) > math.log(1 / self.delta)

    def recommend(self):
        return int((self.totals / np.maximum(self.counts, 1)).argmax())


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "broken"), [(Hasty, True), ("evidence[delta=0.1]", False)])
def test_it_finds_a_broken_promise_only_where_there_is_one(rule, broken):
    options = {"vary": "means=0:1", "metric": "error", "budget": 2e7}
    found = hardest(env=PAIR, policy="uniform", stop=rule, **options)
    assert found.rows()[0]["breaks_promise"] is broken
    assert ("breaks the promise" in repr(found)) is broken


OWN = """
import numpy as np, benchkit

class Coins:
    def __init__(self, instance_rng, noise_rng, *, low: float = 0.0):
        if low > 0.5:
            raise benchkit.InputError("low is too high.")
        self.means = instance_rng.uniform(low, 1, 3)
        self.best_mean = self.means.max()
        self.problem = benchkit.Problem(n_arms=3, family="bernoulli")
        self.feedback = benchkit.Feedback(reward=0.0)
        self.rng = noise_rng

    def step(self, arm):
        self.feedback.reward = float(self.rng.random() < self.means[arm])

    def mean(self, arms):
        return self.means[arms]
"""


def test_any_instance_can_be_held_while_its_noise_varies(tmp_path):
    own = f"{write(tmp_path / 'own.py', OWN)}:Coins"
    for world in (own + "[instance_seed=4]", 'bandit[means="uniform",instance_seed=4]'):
        first, second = (environment(world, run) for run in (0, 1))
        assert first.means.tolist() == second.means.tolist()
        assert first.rng.random() != second.rng.random()

    swept = run(own + "[sweep={instance_seed=[1,2]}]", "uniform", runs=3).summary
    assert swept["instance_seed"].tolist() == [1, 2]
    with pytest.raises(InputError, match="unknown parameter 'instance_seed'"):
        run("bandit", "ucb[instance_seed=1]")


@pytest.mark.slow
def test_the_command_on_a_users_environment(tmp_path):
    write(tmp_path / "own.py", OWN)
    words = ["hardest", "--env", "own.py:Coins", "--policy", "greedy", "--against", "thompson"]
    words += ["--stop", "horizon[rounds=50]", "--vary", "low=0:0.8", "--budget", "1e6"]
    first = cli(*words, "--out", "hard.toml", "--plot", "hard.png", cwd=tmp_path)
    text = " ".join(first.stdout.split())
    assert "refused, the first as: own.py:Coins: low is too high" in text
    assert (tmp_path / "hard.png").stat().st_size > 5000

    again = cli(*words, "--out", "hard.toml", "--format", "csv", "--jobs", 1, cwd=tmp_path)
    assert " 0 computed" in again.stderr
    (row,) = rows(again.stdout)
    assert float(row["ratio"]) == pytest.approx(float(row["mean"]) / float(row["against"]))

    means = run_suite(tmp_path / "hard.toml").summary["mean"].tolist()
    assert means == pytest.approx([float(row["mean"]), float(row["against"])])
    (line,) = [each for each in first.stdout.splitlines() if each.startswith("Trace its worst")]
    cli(*shlex.split(line.partition("benchkit ")[2]), cwd=tmp_path)
    assert len(rows((tmp_path / "worst.csv").read_text())) == 50


@pytest.mark.slow
def test_a_track_is_searched_against_each_settings_best_entry():
    with pytest.warns(UserWarning, match="nothing to search"):
        found = hardest(source="fixed-budget@1", policy="uniform", budget=1e5, runs=20)
    best = benchkit.load("fixed-budget@1").settings.query("rank == 1")
    pairs = set(zip(best["setting"], best["label"], strict=True))
    assert len(found.rows()) == 2
    assert {(row["setting"], row["rival"]) for row in found.rows()} <= pairs


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"env": "bandit[means=[0,1]]"}, "nothing to search"),
        ({"env": "random-causal[instance=3]"}, "nothing to search"),
        ({"vary": "means"}, "write NAME=LOW:HIGH"),
        ({"vary": "means=1:0"}, "the lower first"),
        ({"vary": "means=0:inf"}, "finite"),
        ({"vary": ["means=0:1", "means=0:2"]}, "given twice"),
        ({"vary": "meens=0:1"}, "Did you mean 'means'"),
        ({"vary": "family=0:1"}, "not a number or a list"),
        ({"env": "bandit", "vary": "means=0:1"}, "To vary a list, give it one"),
        ({"env": "bandit", "vary": "arms=2.1:2.9"}, "whole number"),
        ({"env": 'bandit[means=[0,1],family="bernoulli"]', "vary": "means=2:3"}, "every instance"),
        ({"vary": "means=0:1", "policy": "ucb[tune={c=[1,2]}]"}, "no grid"),
        ({"vary": "means=0:1", "against": "c-ucb"}, "c-ucb needs"),
        ({"vary": "means=0:1", "budget": 5}, "--budget"),
        ({"vary": "means=0:1", "out": "hard.csv"}, "must end in .toml"),
        ({"env": None}, "give a track or a suite"),
    ],
)
def test_bad_requests(options, cause):
    with pytest.raises(InputError, match=cause):
        hardest(**{"env": PAIR, "policy": "ucb", **options})


def test_it_writes_over_no_file_of_the_users(tmp_path):
    mine = write(tmp_path / "mine.toml", "runs = 3\n")
    with pytest.raises(InputError, match="no search wrote it"):
        hardest(env=PAIR, policy="ucb", vary="means=0:1", out=mine)
    assert mine.read_text() == "runs = 3\n"


def test_an_instance_that_is_easy_for_both_is_not_taken_for_a_tie():
    world = {"env": "bandit[means=[0,0],sigma=0.01]", "vary": "means=0:1", "budget": 1e6}
    (row,) = hardest(policy="ucb", against="uniform", stop="horizon[rounds=200]", **world).rows()
    assert row["mean"] < 0.1 * row["typical_against"]  # under the floor
    assert row["ratio"] < 0.5


def test_capped_runs_leave_the_ratio_without_an_upper_end():
    world = 'bandit[arms=2,means="uniform"]'
    options = {"env": world, "stop": "evidence[max_rounds=100]", "budget": 1e6}
    (row,) = hardest(policy="greedy", against="uniform", **options).rows()
    assert row["capped"] > 0
    assert row["ratio_high"] == math.inf


class Survived:
    higher_is_better = True
    cumulative = True

    def __init__(self, setup):
        pass

    def value(self, outcome):
        return outcome.rounds


def test_where_more_is_better_a_policys_capped_runs_leave_no_lower_end():
    world = "bandit[means=[0,1],sigma=0.3]"
    options = {"stop": "evidence[max_rounds=100]", "vary": "sigma=0.2:0.3", "budget": 1e6}
    (row,) = hardest(
        env=world, policy="greedy", against="uniform", metric=Survived, **options
    ).rows()
    assert row["capped"] > 0
    assert row["ratio_low"] == 0
    assert row["ratio_high"] < math.inf


CHANGING = 'bandit[means=[0.3,0.4],family="bernoulli",changes=[[0.9,0.1],[0.2,0.8]],period=50]'


@pytest.mark.slow
def test_where_regret_is_negative_the_verdict_is_the_suites():
    world = CHANGING.replace("0.2,0.8", "0.1,0.9")
    options = {"vary": "period=45:55", "stop": "horizon[rounds=200]", "budget": 6e5}
    found = hardest(env=world, policy="greedy", against="thompson", out="h.toml", **options)
    (row,) = found.rows()
    suite = run_suite("h.toml").comparisons.set_index("policy").loc["greedy"]
    assert row["against"] < 0
    assert (row["diff"], row["loses"]) == (pytest.approx(suite["diff"]), not suite["tied"])
    assert row["ratio"] is None
    assert "a significant loss" in repr(found)
    assert "0.4" not in " ".join(found.findings[0].words)


def test_inspect_prints_only_means_that_are_played(command):
    means = rows(command("inspect", CHANGING, "--means").stdout)
    assert sorted(row["mean"] for row in means) == ["0.1", "0.9"]
    facts = command("inspect", CHANGING).stdout
    assert "0.8" in facts
    assert "0.4" not in facts


@benchkit.compiled
class Loses:
    """Pulls the worse arm for so many rounds, in one run of `rarity`."""

    def __init__(self, problem, rng, *, rounds: int, rarity: int):
        self.rounds = rounds if rng.random() * rarity < 1 else 0

    def select(self, t):
        return 0 if t <= self.rounds else 1

    def update(self, arm, feedback):
        pass


@pytest.mark.slow
def test_a_rival_that_fails_rarely_is_not_taken_to_be_better():
    steady, rare = ({"id": Loses, "rounds": n, "rarity": n} for n in (1, 200))
    options = {"stop": "horizon[rounds=200]", "vary": "sigma=1:2", "budget": 1e4, "runs": 100}
    world = "bandit[means=[0,1],shuffle=false]"
    found = [
        hardest(env=world, policy=steady, against=rare, seed=seed, **options) for seed in range(6)
    ]
    # The means are equal. Of 100 runs, 61% of samples have no failure, and of 1,000 runs 0.7%.
    assert sum(each.rows()[0]["loses"] for each in found) <= 1
    assert max(each.rows()[0]["runs"] for each in found) == 1000
