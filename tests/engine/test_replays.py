"""Runs of outside code must be independent, repeat from their seeds, and match plain Python."""

import runpy

import numpy as np
import pytest

import benchkit
from helpers import COINS, DATA, cli, run, write_policy

ON_THE_CLASS = {
    "top": "MEANS = [1.0] * 4",
    "select": "return int(np.argmax(MEANS))",
    "update": "MEANS[arm] += 0.05 * (feedback.reward - MEANS[arm])",
}
UNSEEDED = {"select": "return np.random.default_rng().integers(4)"}
# NumPy adds these pairwise, and numba from the left, which loses the ones.
SUMS = {
    "top": "TERMS = np.array([1e16] + [1.0] * 15)",
    "select": "return 0 if t < 7 or TERMS.sum() > 1e16 else 1",
}


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (ON_THE_CLASS, "keeps state between runs"),
        (UNSEEDED, "does not repeat from its seed"),
        (SUMS | {"compiled": True}, "in round 7: it pulls arm 1 compiled, and arm 0 plain"),
    ],
)
def test_every_run_of_unsound_code_fails(tmp_path, code, cause, jobs):
    policy = write_policy(tmp_path / "mine.py", **code)
    rules = ["horizon[rounds=100]", "horizon[rounds=50]"]
    results = run(COINS, [policy, "uniform"], rules, jobs=jobs, runs=10, store="s.sqlite")
    assert results.failed == 20
    assert len(results.notes) == 2
    assert all(cause in note for note in results.notes)


def test_state_that_shows_only_after_other_runs_is_found(tmp_path):
    late = {"top": "CALLS = [0]", "select": "return int(CALLS[0] > 350)", "update": "CALLS[0] += 1"}
    assert run(COINS, [write_policy(tmp_path / "mine.py", **late)], runs=10).failed == 10


class Noisy:
    def __init__(self, setup):
        pass

    def value(self, outcome):
        return np.random.default_rng().random()


def test_a_metric_is_replayed_too():
    assert "Noisy does not repeat" in run(COINS, ["uniform"], metrics=[Noisy]).notes[0]


def test_a_cache_is_no_state(tmp_path):
    cached = {"top": "SEEN = {}", "select": "return SEEN.setdefault(t, t % 4)"}
    assert run(COINS, [write_policy(tmp_path / "mine.py", **cached)], runs=20).notes == []


def test_check_names_the_round(tmp_path):
    policy = write_policy(tmp_path / "mine.py", compiled=True, **SUMS)
    with pytest.raises(AssertionError, match="differ in round 7: it pulls arm 1 compiled"):
        benchkit.check(policy, environments=COINS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrapping",
    [
        "t * t * t * t",
        "2**62 + t * 2**47",
        "-(2**62) - t * 2**47",
        "t << 48",
        "t**4",
        "sum([2**62, t * 2**47])",
    ],
)
def test_a_compiled_integer_past_64_bits_fails_the_run(tmp_path, wrapping):
    policy = write_policy(tmp_path / "mine.py", f"return int({wrapping} > 0)", compiled=True)
    assert run(COINS, [policy], "horizon[rounds=30000]", runs=1).failed == 0
    assert "OverflowError" in run(COINS, [policy], "horizon[rounds=60000]", runs=1).notes[0]


@benchkit.compiled
class Unsigned:
    def __init__(self, problem, rng):
        self.counts = np.zeros((2, 2), dtype=np.uint16)

    def select(self, t):
        first = int(self.counts[0, 1]) - int(self.counts[0, 0])
        second = int(self.counts[1, 1]) - int(self.counts[1, 0])
        return 0 if first >= second else 1

    def update(self, arm, feedback):
        self.counts[arm, int(feedback.reward)] += 1


def test_int_of_an_unsigned_value_is_signed():
    world = 'bandit[means=[0.1,0.9],family="bernoulli",shuffle=false]'
    results = run(world, [Unsigned], "horizon[rounds=200]", runs=10)
    assert results.summary["mean"][0] == pytest.approx(1.76)


def test_verify_says_what_it_sampled_and_knows_other_code(tmp_path, command):
    policy = write_policy(tmp_path / "mine.py")
    command("run", "--env", COINS, "--policy", policy, "--runs", 10, "--jobs", 1)
    assert "3 of 10" in command("verify", "--with", policy, "--jobs", 1).stdout

    write_policy(tmp_path / "mine.py", "return 1")
    report = command("verify", "--with", policy, "--all", "--jobs", 1, status=1).stdout
    assert "is other code" in report
    assert "MISMATCH" not in report


SLIPS = DATA / "slips.py"
FIVE = 'bandit[family="bernoulli",arms=5]'
COSTLY = 'bandit[family="bernoulli",means=[0.5,0.5,0.5,0.5],costs=[1,2,3,4]]'


def slip(name, environment=FIVE, stopping="horizon[rounds=300]", metrics=None, **options):
    return run(environment, [f"{SLIPS}:{name}"], stopping, metrics, **{"runs": 20, **options})


def fails_for_its_state(results):
    causes = ["keeps state between runs" in note and ".sum()" not in note for note in results.notes]
    return results.summary["mean"].isna().all() and causes and all(causes)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("name", ["FirstCosts", "InADefault"])
def test_state_from_the_first_run_gives_no_number(name, jobs):
    assert fails_for_its_state(slip(name, COSTLY, "budget[total=300]", jobs=jobs, runs=40))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values", "rounds"),
    [("Memo", [0.05, 5], 300), ("Cached", [0.05, 5], 300), ("Global", [3, 0.01], 200_000)],
)
def test_state_from_another_value_of_a_sweep_gives_no_wrong_number(name, values, rounds):
    def played(policy, jobs):
        return slip(policy, stopping=f"horizon[rounds={rounds}]", jobs=jobs, runs=40)

    sweep = f"{name}[sweep={{c={values}}}]"
    assert fails_for_its_state(played(sweep, jobs=1))

    # If no worker happens to play both values, then nothing leaks, and the numbers are right.
    shared = played(sweep, jobs=2)
    if not fails_for_its_state(shared):
        alone = [played(f"{name}[c={c}]", jobs=1).summary["mean"][0] for c in values]
        assert shared.summary["mean"].tolist() == alone


def test_a_class_from_python_is_compared_with_a_fresh_copy_too():
    first_costs = runpy.run_path(str(SLIPS))["FirstCosts"]
    assert "keeps state" in run(COSTLY, [first_costs], "budget[total=300]", runs=20).notes[0]


def test_a_model_that_is_built_once_passes():
    results = run(f"{SLIPS}:Clinic", ["ucb", "uniform"], runs=10, interpret=True)
    assert results.notes == []


@pytest.mark.slow
def test_each_value_of_a_sweep_is_replayed_as_plain_python(tmp_path):
    late = SUMS | {"select": "return 0 if t < 3000 * self.arm or TERMS.sum() > 1e16 else 1"}
    policy = write_policy(tmp_path / "mine.py", compiled=True, **late)
    results = run(COINS, [policy + "[sweep={arm=[1000,1]}]"], "horizon[rounds=1000000]", runs=1)
    assert "in round 3000: it pulls arm 1 compiled" in results.notes[-1]


def test_unseeded_ties_in_an_answer_fail():
    world = 'bandit[family="bernoulli",means=[0.6,0.5,0.5,0.4]]'
    results = slip("Guess", world, "horizon[rounds=12]", ["error"], runs=100)
    assert "does not repeat from its seed" in results.notes[0]
    with pytest.raises(AssertionError, match=r"recommend\(\) in slips.py makes an unseeded"):
        benchkit.check(f"{SLIPS}:Guess", environments=FIVE)


@pytest.mark.slow
def test_the_order_of_a_set_gives_one_number_or_fails(tmp_path, monkeypatch):
    policy = write_policy(tmp_path / "mine.py", "return int(next(iter(set('01234'))))")
    words = ["run", "--env", FIVE, "--policy", policy, "--runs", 4, "--no-store"]
    tables = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        tables.add(cli(*words, "--jobs", 2).stdout)
    assert len(tables) == 1
    assert "sorted(" in cli(*words, "--jobs", 1, status=1).stderr
    with pytest.raises(AssertionError, match="order of a set of strings"):
        benchkit.check(policy, environments=FIVE)


@pytest.mark.parametrize("name", ["Loads", "FromEnvironment", "AtImport"])
@pytest.mark.parametrize("metric", ["regret", "error"])
def test_what_a_class_reads_by_itself_is_never_stale(name, metric, tmp_path, monkeypatch):
    def mean(constant, **options):
        (tmp_path / "constant.txt").write_text(constant)
        monkeypatch.setenv("CONSTANT", constant)
        results = slip(name, FIVE, "horizon[rounds=40]", [metric], **options)
        return results.summary["mean"][0], results.reused

    first, _ = mean("0.001", store="s.sqlite", runs=60)
    assert mean("0.001", store="s.sqlite", runs=60) == (first, 60)
    assert mean("30", store="s.sqlite", runs=30) == mean("30", runs=30)
    assert mean("30", store="s.sqlite", runs=60) == (mean("30", runs=60)[0], 30)
    assert mean("30", runs=60)[0] != first
