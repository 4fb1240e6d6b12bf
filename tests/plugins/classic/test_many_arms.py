"""The searches that spare a policy from visiting every arm give what a visit would."""

import numpy as np
import pytest

from benchkit import Problem
from benchkit.problems import Estimates, Ladder, glr
from benchkit_plugins.bandits import kl_ucb
from helpers import assert_agrees, play, run


@pytest.mark.parametrize("family", ["bernoulli", "gaussian", "poisson", "exponential"])
@pytest.mark.parametrize(("own", "joint"), [(0, 0), (1, 0), (0, 0.5)])
def test_the_ladder_finds_the_closest_challenger(family, own, joint):
    rng = np.random.default_rng(0)
    means = rng.uniform(0.05, 0.95, 30)
    draw = {
        "bernoulli": lambda mean: rng.binomial(2, mean) / 2,
        "gaussian": rng.normal,
        "poisson": rng.poisson,
        "exponential": rng.exponential,
    }[family]
    estimates = Estimates(Problem(n_arms=30, family=family, tie_seed=0))
    ladder = Ladder(estimates, rng, own, joint)
    counts, seen = estimates.counts, estimates.means
    for t, arm in enumerate([*range(30), *rng.geometric(0.12, 300) % 30]):
        estimates.add(arm, float(draw(means[arm])))
        ladder.move(arm)
        if t >= 30:
            a = rng.integers(30)
            costs = [
                glr(estimates.family, counts[a], seen[a], *u, 1.0)
                for u in zip(counts, seen, strict=True)
            ]
            costs += own * np.log(counts) + joint * np.log(
                counts * counts[a] / (counts + counts[a])
            )
            costs[a] = np.inf
            assert costs[ladder.closest(a)] == pytest.approx(costs.min(), abs=1e-9)


def test_the_ladder_breaks_ties_evenly():
    estimates = Estimates(Problem(n_arms=6, family="gaussian", tie_seed=0))
    ladder = Ladder(estimates, np.random.default_rng(0), 0, 0)
    for arm, reward in enumerate([0, 1, -1, 1, 1, 5]):
        estimates.add(arm, reward)
        ladder.move(arm)
    for choose, tied in (ladder.closest, [1, 2, 3, 4]), (ladder.any_as_good, [1, 3, 4, 5]):
        counts = np.bincount([choose(0) for _ in range(2000)], minlength=6)
        assert counts[tied] == pytest.approx(500, abs=4 * 19.4)
        assert counts[tied].sum() == 2000


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
def test_kl_ucb_pulls_the_same_arms_from_its_tournament(family, monkeypatch):
    world = f'bandit[arms=40,means="uniform",family="{family}"]'
    scanned = play(world, "kl-ucb", 600, interpret=True)[0]
    monkeypatch.setattr(kl_ucb, "_SCANNED_ARMS", 0)
    arms, _, policy = play(world, "kl-ucb", 600, interpret=True)
    assert (policy.scans, arms.tolist()) == (False, scanned.tolist())


@pytest.mark.slow
def test_top_two_ids_has_the_same_regret_either_way():
    world = 'bandit[arms=120,means="uniform",family="bernoulli",instance_seed=1]'
    policies = [{"id": "top-two-ids", "sweep": {"scanned_arms": [0, 120]}}]
    values = run(world, policies, "horizon[rounds=600]", runs=150).runs["value"]
    quick, scanned = values.to_numpy().reshape(2, -1)
    assert_agrees(quick, scanned.mean(), scanned.std(ddof=1) / 150**0.5)
