"""Compiled components."""

import numpy as np
import pytest

import benchkit
from benchkit.engine.jit import compiler
from benchkit.problems import IndexTree
from helpers import COINS, play, run, write, write_policy


def failure(tmp_path, **parts):
    results = run(COINS, [write_policy(tmp_path / "mine.py", compiled=True, **parts)], runs=2)
    assert results.failed == 2
    assert results.summary["mean"].isna().all()
    return results.runs["error"][0]


@pytest.mark.parametrize(
    ("update", "advice"),
    [
        ("self.total = self.counts", "keeps the type"),
        ("self.counts[0] = self.rng.beta([1.0], 2.0)[0]", "'a' of rng.beta"),
        ("self.total += (self.counts[0] > 0) + (arm > 0)", "int(a) + int(b)"),
        ("self.total += self.counts.astype(np.float32)[0] * 0.1", "float32"),
        ("whole = np.arange(4); whole *= 0.99", "array of int64"),
        ("self.later = 1", "not set in __init__"),
        ("self.counts[0] = feedback.values[0]", "no 'values'"),
        ("feedback.reward = 1.0", "read-only"),
        ("self.counts = 3", "keeps the type"),
        ("self.counts[0] = open('file')", "open"),
        ("self.counts[0] = np.polyfit(self.counts, self.counts, 1)[0]", "polyfit"),
        ("import math", "mine.py"),
        ("self.counts[0] = self.counts.flat[9]", "reshape"),
    ],
)
def test_a_compile_error_names_the_line_and_the_remedy(tmp_path, update, advice):
    message = failure(tmp_path, update=update)
    assert "Fixed can't be compiled: mine.py, line 16:" in message
    assert advice in message
    assert len(message.splitlines()) <= 3


def test_a_compile_error_in_a_helper_names_the_helper(tmp_path):
    write(tmp_path / "aid.py", "def pick(t):\n    return {}.missing\n")
    assert "aid.py, line 2" in failure(
        tmp_path, top="from aid import pick", select="return pick(t)"
    )


@pytest.mark.parametrize(
    "parts",
    [
        {"update": "self.counts[arm + 4] += 1"},
        {"update": "poke(self.counts)", "top": "def poke(array):\n    array[9] = 1"},
        {
            "update": "poke(self.counts)",
            "top": "import numba\n@numba.njit\ndef poke(array):\n    array[9] = 1",
        },
    ],
)
def test_an_index_out_of_range_is_an_error(tmp_path, parts):
    assert "round 1: IndexError" in failure(tmp_path, **parts)


def test_a_tuple_of_mixed_numbers_is_refused_where_numpy_is_called(tmp_path):
    update = "self.total = np.max((0, self.counts[0]), axis=0)"
    assert "takes arrays, lists of numbers" in failure(tmp_path, update=update)


FAULTS = {
    "self.counts[0] = 2 ** -(arm + 1)": "negative power",
    "self.counts += np.ones(3)": "broadcast",
    "self.counts[:2] += np.ones(3)": "broadcast",
    "self.counts[0] = math.log(arm)": "domain error",
    "self.counts[0] = sqrt(arm - 1)": "domain error",
    "self.total = int(1 / self.counts[0])": "OverflowError",
    "self.total = 3 ** (arm + 40)": "OverflowError",
    "self.counts[self.counts[:3] >= 0] = 1": "boolean index",
    "np.sqrt(self.counts, np.zeros(10**6))": "broadcast",
    "self.counts[0] = self.rng.beta(self.counts[0], 0)": "a > 0",
    "self.counts[0] = self.rng.binomial(1 / self.counts[0], 0.5)": "infinite",
    "self.counts[0] = best": "UnboundLocalError",
}


@pytest.mark.slow
def test_what_numba_would_get_silently_wrong_is_an_error(tmp_path):
    lines = [f"if self.arm == {case}: {fault}" for case, fault in enumerate(FAULTS)]
    update = "\n        ".join(["for a in range(arm): best = a", *lines])
    top = "import math; from math import sqrt"
    policy = write_policy(tmp_path / "mine.py", "return 0", update, top, compiled=True)

    for case, (fault, error) in enumerate(FAULTS.items()):
        results = run(COINS, [{"id": policy, "arm": case}], runs=1)
        assert results.failed == 1, fault
        assert "round 1" in results.runs["error"][0], fault
        assert error in results.runs["error"][0], fault


@pytest.mark.slow
def test_the_guards_pass_sound_code(tmp_path):
    lines = (
        "for a in range(1 + arm): best = a",
        "self.counts += np.ones(1)",
        "self.counts *= 0.5",
        "self.total += 2**arm",
        "np.clip(self.counts, 0.0, 5.0, out=self.counts)",
        "np.floor_divide(self.counts, 0.1, out=self.counts)",
    )
    update = "\n        ".join(
        [
            *lines,
            "self.counts[best] += math.sqrt(arm) + math.log(1 + self.total) + self.counts[0] ** -2",
        ]
    )
    policy = write_policy(
        tmp_path / "mine.py", "return t % 4", update, "import math", compiled=True
    )
    fast, plain = (
        play(COINS, policy, 20, interpret=interpret)[2].counts for interpret in (False, True)
    )
    assert fast.tolist() == pytest.approx(plain.tolist(), rel=1e-14)


@pytest.mark.slow
def test_a_built_in_is_checked_against_a_third_partys_environment():
    class OffByOne:
        def __init__(self, instance_rng, noise_rng):
            self.problem, self.best_mean = benchkit.Problem(n_arms=3, family="gaussian"), 0.0
            self.feedback = benchkit.Feedback(
                n_observed=1, observed=np.array([3]), observations=np.zeros(1)
            )

        def step(self, arm):
            pass

        def mean(self, arms):
            return np.zeros(len(arms))

    assert "IndexError" in run(OffByOne, ["softmin-fg"]).notes[0]


def test_a_constant_from_an_installed_library_is_part_of_the_machine_code(tmp_path, monkeypatch):
    policy = write_policy(
        tmp_path / "mine.py", "return pluggy.ARM", top="import pluggy", compiled=True
    )
    for arm, regret in (0, 80), (3, 0):
        monkeypatch.setattr("pluggy.ARM", arm, raising=False)
        assert run(COINS, [policy]).summary["mean"][0] == pytest.approx(regret)


class Base:
    STEP = 2

    def bump(self, by=1):
        self.total += by * self.STEP


@benchkit.compiled
class Everything(Base):
    """Uses each kind of attribute and method."""

    needs = ("reward", "values")

    def __init__(self, problem, rng):
        self.problem, self.tree, self.word, self.nothing = problem, IndexTree(3, 0.0), "ünï", None
        self.total, self.flag, self.pair, self.arrays = (
            0,
            False,
            (1, 0.5),
            (np.zeros(2), np.ones((2, 2)).T),
        )
        self.grown, self.old, self.unused = np.zeros(1), np.zeros(1), {"a": [1]}

    @property
    def size(self):
        return self.problem.n_arms

    @staticmethod
    def double(x):
        return 2 * x

    def select(self, t):
        return self.problem.arm(self.problem.intervention(self.double(self.total) % self.size))

    def update(self, arm, feedback):
        self.bump(by=3)
        Base.bump(self, 1)
        self.flag = self.word == "ünï" and self.nothing is None and not self.flag
        self.pair = (self.pair[0] + feedback.values[0], self.pair[1] + feedback.reward)
        self.old, self.grown = self.grown, np.append(self.grown, feedback.reward)
        self.arrays[1][0, 1] += self.old[-1]
        self.tree.set(arm % 3, self.pair[1])


@pytest.mark.slow
def test_compiled_state_comes_back_to_python(monkeypatch):
    released, release = [], compiler.release_array
    monkeypatch.setattr(
        compiler, "release_array", lambda record: (released.append(record), release(record))
    )
    (arms, _, fast), (same, _, plain) = (
        play("random-causal", Everything, 31, interpret=i) for i in (False, True)
    )
    assert arms.tolist() == same.tolist()
    assert (fast.total, fast.flag, fast.pair, fast.tree.best()) == (
        248,
        True,
        plain.pair,
        plain.tree.best(),
    )
    assert fast.grown.tolist() == plain.grown.tolist()
    assert fast.arrays[1].tolist() == plain.arrays[1].tolist()
    assert len(released) == 2


@benchkit.compiled
class Measures:
    def __init__(self, problem, rng, *, masked: bool):
        self.seen = np.ma.array([1.0, 2.0], mask=[False, True]) if masked else []

    def select(self, t):
        return len(self.seen)

    def update(self, arm, feedback):
        pass


@pytest.mark.parametrize(("masked", "what"), [(False, "a list"), (True, "a MaskedArray")])
def test_a_python_attribute_is_named(masked, what):
    results = run(COINS, [{"id": Measures, "masked": masked}])
    assert f"'seen' is {what}" in results.runs["error"][0]


@benchkit.compiled
class Tally:
    def __init__(self):
        self.total = 0
        self.best = None

    def add(self, arm, reward):
        self.total += reward / 4
        self.best = (arm, reward) if reward else None


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@benchkit.compiled
class Outgrows:
    def __init__(self, problem, rng):
        self.tally = Tally()
        self.flag = False
        self.pair = (0, 0)
        self.column = np.zeros(2)
        self.table = np.arange(8.0).reshape(2, 4)
        self.decayed = self.original = np.ones(2)
        self.never = None

    def select(self, t):
        return 3 if is_even(t) else 0

    def update(self, arm, feedback):
        self.tally.add(arm, feedback.reward)
        self.flag += arm
        self.pair = (self.pair[0] + 1, self.pair[1] + 0.25)
        self.column = self.table[:, arm]
        self.decayed *= 0.5
        if arm == 1:
            self.never = np.ones(2)
        if self.pair[0] == 9:
            print("column", self.column)


@pytest.mark.slow
def test_attributes_outgrow_their_first_values(capsys):
    fast, plain = (play(COINS, Outgrows, 10, interpret=each)[2] for each in (False, True))
    assert vars(fast.tally) == vars(plain.tally)
    assert fast.tally.total > 0
    assert (fast.flag, fast.pair, fast.never) == (15, (10, 2.5), None)
    assert fast.column.tolist() == [3.0, 7.0]
    assert fast.decayed is fast.original
    assert capsys.readouterr().out == "column [0. 4.]\n" * 2


def doubled(values):
    return np.abs(values) * 2


@benchkit.compiled
class SometimesNone:
    def __init__(self, problem, rng):
        self.last = None
        self.weights = None
        self.seen = np.zeros(4)

    def argsort(self):
        """Named like a method of arrays that compiled code replaces."""
        return self.last or 3

    def select(self, t):
        last = self.last
        return 0 if last is None else (last + 1) % 4

    def update(self, arm, feedback):
        earlier = self.weights
        self.weights = self.seen + arm
        if earlier is not None:
            earlier[0] += 1
            self.seen[0] = earlier[0] % 7 + doubled(self.weights)[1]

        is_unset = not self.last
        self.seen[1] += is_unset
        self.seen[2] += self.argsort()
        if self.last:
            self.seen[3] += 1
        self.last = None if arm == 2 else arm


@pytest.mark.slow
def test_what_may_be_none_can_be_named_tested_and_passed_on():
    fast, plain = (play(COINS, SometimesNone, 10, interpret=each) for each in (False, True))
    assert fast[0].tolist() == plain[0].tolist() == [0, 1, 2, 0, 1, 2, 0, 1, 2, 0]
    assert fast[2].seen.tolist() == plain[2].seen.tolist()
