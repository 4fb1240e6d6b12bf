"""Tables of single votes and of A/B tests, and instances that each run draws from them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchkit import InputError
from helpers import environment, run, write

VOTES = {"id": "ratings", "path": "votes.csv", "arm": "arm", "reward": "reward"}
TESTS = {"id": "ratings", "path": "tests.csv", "successes": "clicks", "trials": "views"}
AB = "test,views,clicks\nx,10,1\ny,100,30\nx,10,2\ny,100,40\ny,100,50\n"


@pytest.mark.parametrize(
    ("ratings", "family"),
    [([0, 1], "bernoulli"), ([0, 0.25, 1], "bounded"), ([1, 2, 5], "gaussian"), (None, "gaussian")],
)
def test_single_votes_have_the_means_of_pandas_and_their_own_distribution(ratings, family):
    rng = np.random.default_rng(0)
    rewards = rng.choice(ratings, 300) if ratings else rng.normal(size=300)
    frame = pd.DataFrame({"user": range(300), "arm": rng.choice([*"cab"], 300), "reward": rewards})
    frame.to_csv("votes.csv", index=False)
    world = environment(VOTES)
    expected = frame.groupby("arm")["reward"].mean()
    assert [world.arm_name(arm) for arm in range(3)] == list(expected.index)
    assert (world.means, world.problem.family) == (pytest.approx(expected.values), family)

    drawn = [(world.step(2), world.feedback.reward)[1] for _ in range(4000)]
    own = frame["reward"][frame["arm"] == "c"]
    assert set(np.round(drawn, 9)) == set(own.round(9))
    assert np.mean(drawn) == pytest.approx(own.mean(), abs=4 * own.std() / 4000**0.5)


@pytest.mark.parametrize(
    "text",
    [
        "arm,reward\na,1\nb,0\na,0\nb,0\n",
        "\ufeffOur log\r\n\r\nREWARD;Arm\r\n1,0;a\r\n0;b\r\n\r\n0;a\r\n0;b\r\n",
        "arm\treward\na\tTRUE\nb\tfalse\na\tFalse\nb\tno\n",
    ],
)
def test_votes_as_people_save_them(text):
    Path("votes.csv").write_text(text, newline="")
    assert environment(VOTES).means.tolist() == [0.5, 0]


def test_values_give_the_ratings_other_worths():
    write(Path("votes.csv"), "arm,reward\na,5\nb,1\na,3\n")
    assert environment(VOTES | {"values": [0, 0.2, 1]}).means.tolist() == [0.6, 0]


def test_each_run_draws_a_test_and_then_its_arms():
    write(Path("tests.csv"), AB)

    def drawn(**options):
        worlds = (environment(TESTS | {"group": "test"} | options, each) for each in range(40))
        return {tuple(world.means.tolist()) for world in worlds}

    assert drawn() == {(0.1, 0.2), (0.3, 0.4, 0.5)}
    assert drawn(arms=2) == {(0.1, 0.2), (0.3, 0.4), (0.3, 0.5), (0.4, 0.5)}
    assert run(TESTS | {"group": "test"}, ["ucb"], runs=8).failed == 0


def test_each_run_draws_a_file_and_rows_of_one_arm_add_up():
    write(Path("tests.csv"), AB)
    write(Path("more.csv"), "test,views,clicks\np,4,1\nq,4,3\n")
    both = TESTS | {"path": ["tests.csv", "more.csv"], "arm": "test"}
    found = {tuple(environment(both, each).means.tolist()) for each in range(12)}
    assert found == {(0.15, 0.4), (0.25, 0.75)}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (AB.replace("10,2", "10,12"), {"group": "test"}, "line 4 has more successes than trials"),
        (AB.replace("10,2", "10,0.2"), {"group": "test"}, "line 4: .* whole counts"),
        (AB + "z,5,1\n", {"group": "test"}, "the test 'z' has one arm"),
        (AB + ",5,1\n", {"group": "test"}, "line 7: its 'test' is empty"),
        (AB + "X,5,1\n", {"arm": "test"}, "'x' may be another spelling of 'X'"),
        (AB + "Total,320,123\n", {"arm": "test"}, "line 7: 'Total' sums up the arms"),
        (AB, {}, "'x' is listed twice"),
        (AB, {"arm": "views"}, "name the same column"),
        (AB, {"reward": "test"}, "name the table's columns"),
    ],
)
def test_a_faulty_table_of_tests(text, options, cause):
    write(Path("tests.csv"), text)
    with pytest.raises(InputError, match=cause):
        environment(TESTS | options)
