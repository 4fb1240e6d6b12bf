"""The policies for an unknown causal graph."""

import collections

import numpy as np
import pytest

from benchkit import Feedback, Problem
from benchkit.problems import CausalEnvironment, CausalModel
from benchkit_plugins.causal.raps import ParentSearch
from benchkit_plugins.causal.subset_ucb import SubsetUcb, bitsets
from helpers import environment, play, run

POLICIES = ["raps", "subset-ucb", "emp-known-ucb", "phased-ucb", "emp-unknown-ucb", "parent-ucb"]


@pytest.mark.parametrize(
    ("world", "size"), [("m=3", 37), ("m=6", 19), ("k=2,m=1", 24), ("n=3,m=1", 9)]
)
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
    "policy",
    ["phased-ucb", "emp-unknown-ucb", "subset-ucb", "emp-known-ucb", "raps", "parent-thompson"],
)
def test_tiny_horizons_and_spaces(policy):
    worlds = ["random-causal[n=1,m=1,levels=2]", "random-causal[n=3,k=3,m=3]"]
    assert (
        run(
            worlds, [policy], {"id": "horizon", "sweep": {"rounds": [1, 2, 5, 70, 5000]}}, runs=2
        ).failed
        == 0
    )


@pytest.mark.parametrize("seed", range(60))
def test_the_sound_search_finds_the_parents_given_an_oracle(seed):
    rng, k = np.random.default_rng(seed), 1 + seed % 4
    graph = environment(
        f"random-causal[n=10,k={k},m=4,levels=2,edge_probability=0.3,instance={seed}]"
    ).privileged
    search = ParentSearch(np.arange(10), 10, k, False, rng)
    while search.candidate >= 0:
        edges = graph["causal_graph"].copy()
        edges[:, search.found[: search.n_found]] = False
        reached = np.linalg.matrix_power(edges + np.eye(10), 10)[search.candidate] > 0
        search.report(
            reached & (np.arange(10) != search.candidate), reached[graph["parents"]].any()
        )
    assert sorted(search.found) == graph["parents"].tolist()


def test_raps_probes_each_value_922_times_and_then_plays_the_parents():
    world = "tradeoff[n=3,k=1,parents=[2]]"
    arms, _, policy = play(world, "raps[epsilon=0.3,c=2,unplayed=inf]", 3000, run=1)
    assert policy.parents() == [2]
    assert environment(world).arm_name(collections.Counter(arms).most_common(1)[0][0]) == "X2=2"
    arms = play("random-causal", "raps", 3000)[0]
    assert arms[: 3 * 922].tolist() == np.repeat(arms[0] + np.arange(3), 922).tolist()


@pytest.mark.slow
def test_raps_finds_two_parents_from_samples():
    results = run(
        "random-causal[n=5,k=2,m=2,levels=2]",
        ["raps[epsilon=0.02]"],
        "horizon[rounds=400000]",
        ["parent-error"],
        runs=40,
    )
    assert results.summary["mean"][0] < 0.5  # a guess is wrong 90% of the time


@pytest.mark.slow
@pytest.mark.parametrize("number", range(6))
def test_raps_starts_ucb_from_the_samples_that_set_the_parents(number):
    class Unequal(CausalEnvironment):
        def __init__(self, instance_rng, noise_rng):
            tables, means = (
                [np.full((4, 2), 0.5), np.full(4, 0.25)],
                np.array([[0, 0, 0, 1], [1, 1, 1, 1]]),
            )
            super().__init__(CausalModel([[1], []], tables, [0, 1], means), 2, noise_rng)

    arms, rewards, policy = play(Unequal, "raps[epsilon=0.2]", 3000, run=number)
    assert sorted(policy.parents()) == [0, 1]
    assert policy.table.pulls.tolist() == [np.sum(arms == arm) for arm in policy.arms]
    assert policy.table.totals.tolist() == [rewards[arms == arm].sum() for arm in policy.arms]


def test_parent_ucb_is_skipped_when_it_cannot_set_the_parents():
    assert (
        "can't set all 2 parents" in run("random-causal[k=2,m=1]", ["ucb", "parent-ucb"]).notes[0]
    )


def test_bit_sets_give_back_their_members():
    flags = np.random.default_rng(0).random(200) < 0.5
    flags[[0, 62, 63, 125, 199]] = True
    members = []
    for word, bits in enumerate(bitsets.pack(flags)):
        while bits:
            members.append(bitsets.first_member(bits, word))
            bits = bitsets.without_first(bits)
    assert members == np.flatnonzero(flags).tolist()


def test_the_subset_allows_for_smaller_arms():
    # Of the 277 arms on at most 2 of 8 variables, 1 + 7 * 3 set the parent to its best value.
    problem = environment('random-causal[m=2,interventions="up-to"]').problem
    policy = SubsetUcb(problem.with_facts(k=1, horizon=10_000), np.random.default_rng(0))
    assert problem.n_arms == 277
    assert len(policy.arms) == np.ceil(np.log(100) * 277 / 22)


def test_they_are_skipped_on_a_problem_that_only_has_the_same_names():
    class LookAlike:
        best_mean = 0.0

        def __init__(self, instance_rng, noise_rng):
            self.problem = Problem(n_arms=2, k=1, n=2, m=1, levels=3)
            self.feedback = Feedback(reward=0.0, values=np.zeros(2))
            self.privileged = {"parents": [0]}
            self.extra_arms = {"smaller_interventions": 2}

        def step(self, arm):
            pass

        def mean(self, arms):
            return np.zeros(len(arms))

    results = run(LookAlike, [*POLICIES, "uniform"], runs=1, interpret=True)
    assert results.failed == 0
    assert all("needs a CausalProblem" in cell.skipped for cell in results.cells[:-1])


def test_they_index_soundly_with_smaller_arms_and_hidden_variables():
    world = 'random-causal[n=4,k=2,m=4,levels=2,confounding=0.5,interventions="up-to",shuffle=true]'
    policies = ["raps[epsilon=0.5]", *POLICIES[1:]]
    results = run(world, policies, "horizon[rounds=400]", runs=3, interpret=True)
    assert results.failed == 0
    assert results.summary["mean"].notna().all()


@pytest.mark.parametrize("knowledge", ["none", "graph"])
@pytest.mark.parametrize("confounding", [0, 1])
def test_parent_ucb_says_when_the_reward_is_confounded(confounding, knowledge):
    world = f'random-causal[n=3,m=2,confounding={confounding},knowledge="{knowledge}"]'
    notes = run(world, ["parent-ucb"], runs=1, interpret=True).notes
    assert sum("may miss the best arm" in note for note in notes) == confounding


def test_parent_thompson_keeps_learning_when_k_exceeds_m():
    curves = run(
        "random-causal[k=3,m=1,levels=2]", ["parent-thompson"], "horizon[rounds=20000]", runs=20
    ).curves
    mean = curves.groupby("round")["value"].mean()
    assert mean[20_000] - mean[10_000] < mean[10_000] / 2


def test_parent_thompson_finds_the_parents_among_37_variables():
    results = run(
        "random-causal[n=37,k=2,m=2]",
        ["parent-thompson"],
        "horizon[rounds=5000]",
        ["parent-error"],
        runs=20,
    )
    assert results.summary["mean"][0] <= 0.25  # a guess is right once in 666
