"""Real ratings as rewards, and a sigma for each arm."""

from pathlib import Path

import numpy as np
import pytest

from benchkit import InputError
from benchkit.problems import characteristic_time
from helpers import environment, play, run

CLEAN = "id,bad,fair,good\na,1,1,2\nb,6,4,0\nc,0,5,0\n"
COLUMNS = 'columns=["bad","fair","good"]'


def ratings(text, options=COLUMNS):
    Path("votes.csv").write_text(text, newline="")
    return f'ratings[path="votes.csv",{options}]'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n\r\n").title().replace("Id", "id"),
        "Contest 508\n\n" + CLEAN.replace(",", "\t"),
        'good,caption,fair,bad\n2,"Yes, dear",1,1\n0,No,4,6\n0,So,5,0\n',
    ],
)
def test_a_file_as_people_save_it(text):
    assert environment(ratings(text)).means.tolist() == pytest.approx([0.625, 0.2, 0.5])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (CLEAN.replace("0,5,0", "0,0,0"), COLUMNS, "arm c has no votes"),
        (CLEAN.replace("6,4", "-6,4"), COLUMNS, "arm b has a negative count"),
        (CLEAN.replace("6,4", "many,4"), COLUMNS, "line 3, column 2"),
        (CLEAN.replace("6,4", '"1,200",4'), COLUMNS, "thousands or decimals"),
        (CLEAN, 'columns=["bad","god"]', "Did you mean 'good'"),
        (CLEAN, 'columns=["bad",2]', "names a column twice"),
        (CLEAN, COLUMNS + ",values=[0,1]", "3 columns, but 2 values"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(text, options, cause):
    with pytest.raises(InputError, match=cause):
        environment(ratings(text, options))


def test_each_arm_draws_from_its_own_counts():
    world = ratings(CLEAN, COLUMNS + ",values=[0,0.1,1],shuffle=true")
    arms, rewards, _ = play(world, "uniform", 30_000)
    shares = {"a": [0.25, 0.25, 0.5], "b": [0.6, 0.4, 0], "c": [0, 1, 0]}
    for arm in range(3):
        seen = [np.mean(rewards[arms == arm] == value) for value in (0, 0.1, 1)]
        assert seen == pytest.approx(shares[environment(world).arm_name(arm)], abs=0.02)


@pytest.mark.slow
def test_nine_thousand_arms_under_policies_for_bounded_rewards():
    counts = np.random.default_rng(0).integers(1, [200, 50, 20], (9000, 3))
    text = "id,bad,fair,good\n" + "".join(
        f"c{n},{a},{b},{c}\n" for n, (a, b, c) in enumerate(counts)
    )
    policies = ["uniform", "ucb", "kl-ucb", "thompson"]
    uniform, *others = run(ratings(text), policies, "horizon[rounds=200000]", runs=1).summary[
        "mean"
    ]
    assert max(others) < 0.9 * uniform


def test_sigma_may_differ_by_arm():
    world = "bandit[means=[0,1],sigma=[0.1,3],shuffle=true]"
    arms, rewards, _ = play(world, "uniform", 10_000)
    built = environment(world)
    assert built.problem.sigma == 3
    for arm, mean in enumerate(built.means):
        assert rewards[arms == arm].std() == pytest.approx(3 if mean else 0.1, rel=0.05)


UNEQUAL = "bandit[means=[1,0.8,0.5,-1],sigma=[0.1,0.1,0.1,1]]"


@pytest.mark.parametrize("rule", ["evidence", "glr", "evidence[top=2]", "evidence[above=0.9]"])
def test_a_rule_uses_each_arms_own_sigma(rule):
    summary = run(UNEQUAL, ["uniform"], rule, runs=50, interpret=True).summary.set_index("metric")
    assert summary["mean"]["stopping-time"] < 120  # with the largest sigma, thousands
    assert summary["mean"]["error"] <= 0.05


@pytest.mark.slow
def test_own_sigmas_keep_the_promise():
    world = "bandit[means=[0.1,0,0],sigma=[0.05,1,0.2]]"
    summary = run(world, ["uniform"], "evidence[delta=0.3]", ["error"], runs=500).summary
    assert summary["mean"][0] <= 0.3


def test_the_characteristic_time_uses_each_arms_own_sigma():
    # For two arms it is 2 (sigma_1 + sigma_2)^2 / gap^2, with pulls in proportion to the sigmas.
    time, allocation = environment("bandit[means=[0,1],sigma=[0.1,3]]").characteristic_time()
    assert (time, *allocation) == pytest.approx((2 * 3.1**2, 0.1 / 3.1, 3 / 3.1), rel=1e-3)
    plain, as_graph = (
        characteristic_time(graph, [1, 0.8, 0.5, -1], sigma=[0.1, 0.1, 0.1, 1])[0]
        for graph in (None, np.eye(4))
    )
    assert plain == pytest.approx(as_graph, rel=1e-5)
