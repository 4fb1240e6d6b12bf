"""Each fast policy against its formula written out plainly, and small cases worked by hand."""

import collections
import math

import numpy as np
import pytest
from scipy.optimize import brentq

from benchkit.problems import CausalEnvironment, CausalModel, CausalProblem, Family, divergence
from benchkit_plugins.kl_ucb import upper_mean
from benchkit_plugins.raps import ParentSearch
from helpers import component, environment, play, run


def replay(arms, rewards, size):
    """Each round's time, arm, and the pulls and totals before it."""
    pulls, totals = np.zeros(size), np.zeros(size)
    for t, (arm, reward) in enumerate(zip(arms, rewards, strict=True), 1):
        yield t, arm, pulls, totals
        pulls[arm] += 1
        totals[arm] += reward


@pytest.mark.parametrize("unplayed", [1.0, math.inf])
@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize(("size", "family"), [(2, "gaussian"), (10, "bernoulli"), (37, "gaussian"), (300, "bernoulli")])
def test_ucb_pulls_the_first_highest_index(size, family, anytime, unplayed):
    policy = {"id": "ucb", "c": 0.7, "anytime": anytime, "unplayed": unplayed}
    for t, arm, pulls, totals in replay(*play(f'bandit[arms={size},family="{family}"]', policy, 3000)[:2], size):
        seen = np.maximum(pulls, 1)
        index = np.where(pulls > 0, totals / seen + np.sqrt(0.7 * math.log(t if anytime else 3000) / seen), unplayed)
        assert arm == index.argmax()


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson", "exponential"])
def test_kl_ucb_pulls_the_highest_index(family):
    code = getattr(Family, family.upper())

    def bound(mean, budget):
        top = 1 - 1e-15 if family == "bernoulli" else 1e30
        if mean >= top or divergence(code, mean, top, 1) < budget:
            return 1.0
        return brentq(lambda q: divergence(code, mean, q, 1) - budget, mean, top, maxiter=2000)

    for mean in (0.0, 0.01, 0.5, 0.99, 1.0)[family == "exponential" :]:
        for budget in 1e-8, 0.01, 1, 14:
            assert upper_mean(code, mean, budget, 1) == pytest.approx(bound(mean, budget), rel=1e-7, abs=1e-11)
    for t, arm, pulls, totals in replay(*play(f'bandit[arms=12,family="{family}"]', "kl-ucb", 800)[:2], 12):
        index = [
            upper_mean(code, s / n, math.log(t) / n, 1) if n else math.inf for n, s in zip(pulls, totals, strict=True)
        ]
        assert arm == np.argmax(index)


@pytest.mark.parametrize("policy", ["kl-ucb", "thompson", "tas-fg", "softmin-fg", "tas-fg-heuristic"])
def test_no_dependence_on_the_rewards_offset_or_scale(policy):
    # Scaling by 8 is exact. An offset changes the rounding, and so how ties break, so it compares means.
    worlds = ["bandit[means=[0,0.5,1]]", "bandit[means=[0,4,8],sigma=8]", "bandit[means=[5000,5000.5,5001]]"]
    assert play(worlds[0], policy, 500)[0].tolist() == play(worlds[1], policy, 500)[0].tolist()
    plain, moved = run(worlds[::2], [policy], "horizon[rounds=500]", runs=100).summary.itertuples()
    assert abs(plain.mean - moved.mean) < 3 * math.hypot(plain.sd, moved.sd) / 10


@pytest.mark.parametrize("size", [2, 3, 10, 17, 1000])
def test_uniform_pulls_each_arm_in_turn(size):
    arms = play(f"bandit[arms={size}]", "uniform", 2 * size)[0]
    assert sorted(arms[:size]) == list(range(size))
    assert arms[:size].tolist() == arms[size:].tolist()


def test_uniform_has_a_random_order():
    orders = [play("bandit[arms=50]", "uniform", 50, run=run)[0] for run in range(20)]
    assert len({tuple(order) for order in orders}) == 20
    assert min(len(set(np.diff(order) % 50)) for order in orders) > 20


@pytest.mark.parametrize(("world", "size"), [("m=3", 37), ("m=6", 19), ("k=2,m=1", 24), ("n=3,m=1", 9)])
def test_the_subset_has_the_papers_size(world, size):
    assert len(set(play(f"random-causal[{world}]", "subset-ucb", 10_000)[0])) == size


@pytest.mark.parametrize("world", ["random-causal", "random-causal[n=10,k=8,levels=2,m=8]"])
def test_sharing_credits_exactly_the_arms_that_agree(world):
    arms, _, policy = play(world, "emp-known-ucb", 300)
    again, expected = environment(world), 0
    drawn = again.problem.interventions(policy.arms)
    for arm in arms:
        again.step(arm)
        expected += ((drawn < 0) | (drawn == again.feedback.values)).all(axis=1)
    assert policy.table.pulls.tolist() == expected.tolist()


def test_the_phases_follow_algorithm_2():
    arms, _, policy = play("random-causal", "phased-ucb", 10_000)
    assert (policy.phases.sizes.tolist(), policy.phases.ends.tolist()) == (
        [128, 64, 32, 16, 8, 4],
        [2048, 6144, 14336, 30720, 63488, 129024],
    )
    assert arms[:128].tolist() == policy.arms[:128].tolist()
    assert arms[2048 : 2048 + 64].tolist() == policy.arms[128:192].tolist()
    assert arms[2048 + 64] in policy.arms[:128]  # the first mixture


@pytest.mark.parametrize(
    "policy", ["phased-ucb", "emp-unknown-ucb", "subset-ucb", "emp-known-ucb", "raps", "parent-thompson"]
)
def test_tiny_horizons_and_spaces(policy):
    worlds = ["random-causal[n=1,m=1,levels=2]", "random-causal[n=3,k=3,m=3]"]
    assert run(worlds, [policy], {"id": "horizon", "sweep": {"rounds": [1, 2, 5, 70, 5000]}}, runs=2).failed == 0


@pytest.mark.parametrize("seed", range(60))
def test_the_sound_search_finds_the_parents_given_an_oracle(seed):
    rng, k = np.random.default_rng(seed), 1 + seed % 4
    graph = environment(f"random-causal[n=10,k={k},m=4,levels=2,edge_probability=0.3,instance={seed}]").privileged
    search = ParentSearch(np.arange(10), 10, k, False, rng)
    while search.candidate >= 0:
        edges = graph["causal_graph"].copy()
        edges[:, search.found[: search.n_found]] = False
        reached = np.linalg.matrix_power(edges + np.eye(10), 10)[search.candidate] > 0
        search.report(reached & (np.arange(10) != search.candidate), reached[graph["parents"]].any())
    assert sorted(search.found) == graph["parents"].tolist()


def test_raps_probes_each_value_922_times_and_then_plays_the_parents():
    world = "tradeoff[n=3,k=1,parents=[2]]"
    arms, _, policy = play(world, "raps[epsilon=0.3,c=2,unplayed=inf]", 3000, run=1)
    assert policy.parents() == [2]
    assert environment(world).arm_name(collections.Counter(arms).most_common(1)[0][0]) == "X2=2"
    arms = play("random-causal", "raps", 3000)[0]
    assert arms[: 3 * 922].tolist() == np.repeat(arms[0] + np.arange(3), 922).tolist()


def test_raps_finds_two_parents_from_samples():
    results = run(
        "random-causal[n=5,k=2,m=2,levels=2]",
        ["raps[epsilon=0.02]"],
        "horizon[rounds=400000]",
        ["parent-error"],
        runs=40,
    )
    assert results.summary["mean"][0] < 0.5  # a guess is wrong 90% of the time


@pytest.mark.parametrize("number", range(6))
def test_raps_starts_ucb_from_the_samples_that_set_the_parents(number):
    class Unequal(CausalEnvironment):
        def __init__(self, instance_rng, noise_rng):
            tables, means = [np.full((4, 2), 0.5), np.full(4, 0.25)], np.array([[0, 0, 0, 1], [1, 1, 1, 1]])
            super().__init__(CausalModel([[1], []], tables, [0, 1], means), 2, noise_rng)

    arms, rewards, policy = play(Unequal, "raps[epsilon=0.2]", 3000, run=number)
    assert sorted(policy.parents()) == [0, 1]
    assert policy.table.pulls.tolist() == [np.sum(arms == arm) for arm in policy.arms]
    assert policy.table.totals.tolist() == [rewards[arms == arm].sum() for arm in policy.arms]


def test_parent_ucb_is_skipped_when_it_cannot_set_the_parents():
    assert "can't set all 2 parents" in run("random-causal[k=2,m=1]", ["ucb", "parent-ucb"]).notes[0]


def test_parent_thompson_keeps_learning_when_k_exceeds_m():
    curves = run("random-causal[k=3,m=1,levels=2]", ["parent-thompson"], "horizon[rounds=20000]", runs=20).curves
    mean = curves.groupby("round")["value"].mean()
    assert mean[20_000] - mean[10_000] < mean[10_000] / 2


def test_parent_thompson_finds_the_parents_among_37_variables():
    results = run("random-causal[n=37,k=2,m=2]", ["parent-thompson"], "horizon[rounds=5000]", ["parent-error"], runs=20)
    assert results.summary["mean"][0] <= 0.25  # a guess is right once in 666


def test_the_hard_instances():
    def good(entry):
        world = environment(entry)
        means = world.mean(np.arange(world.problem.n_arms))
        return {mean: [world.arm_name(arm) for arm in np.flatnonzero(means == mean)] for mean in set(means) - {0}}

    assert good("tradeoff[n=4,k=2,parents=[1,3]]") == {1: ["X0=2 X1=2", "X1=2 X3=2"]}
    assert len(good("needle[n=5,k=2,m=3]")[0.3]) == 9
    assert len(good("needle[n=5,k=4,m=2]")[0.3]) == 1
    assert {mean: len(arms) for mean, arms in good("two-needles[n=4,k=2,m=2,levels=2]").items()} == {0.3: 18, 0.6: 1}


def test_informative_pulls_grow_linearly_only_for_uniform():
    horizons = {"id": "horizon", "sweep": {"rounds": [4000, 40_000]}}
    policies, metrics = ["uniform", "ucb[c=2,unplayed=inf]"], ["informative-pulls", "parent-error"]
    summary = run('tradeoff[n=5,k=2,parents="first"]', policies, horizons, metrics, runs=20).summary
    means = summary.set_index(["metric", "policy", "rounds"])["mean"].sort_index()
    assert means["informative-pulls", "uniform"].tolist() == [100, 1000]
    assert means["informative-pulls", "ucb", 40_000] < 2 * math.log(40_000)  # c ln T / gap^2
    assert means["parent-error", "uniform", 40_000] == 0
    assert run("tradeoff[n=5,k=2,parents=[2,4]]", ["uniform"], "horizon", ["parent-error"]).summary["mean"][0] == 0


def test_a_policy_cannot_change_the_problem():
    problem = CausalProblem([2, 2], 1)
    with pytest.raises(ValueError, match="read-only"):
        problem.levels[0] = 3
    assert component("policy", "ucb[c=1]").parameters == {"c": 1.0, "anytime": False, "unplayed": 1.0}
