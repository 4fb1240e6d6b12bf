"""The classic policies."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import brentq

from benchkit import Incompatible, Setup, Trace
from benchkit.problems import CausalProblem, Family, divergence
from benchkit_plugins.bandits.kl_ucb import upper_mean
from benchkit_plugins.bandits.uniform import feistel
from helpers import COINS, component, environment, play, run


def replay(arms, rewards, size):
    """Each round's time, arm, and the pulls and totals before it."""
    pulls, totals = np.zeros(size), np.zeros(size)
    for t, (arm, reward) in enumerate(zip(arms, rewards, strict=True), 1):
        yield t, arm, pulls, totals
        pulls[arm] += 1
        totals[arm] += reward


@pytest.mark.parametrize("unplayed", [1.0, math.inf])
@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize(
    ("size", "family"), [(2, "gaussian"), (10, "bernoulli"), (37, "gaussian"), (300, "bernoulli")]
)
def test_ucb_pulls_the_first_highest_index(size, family, anytime, unplayed):
    policy = {"id": "ucb", "c": 0.7, "anytime": anytime, "unplayed": unplayed}
    for t, arm, pulls, totals in replay(
        *play(f'bandit[arms={size},family="{family}"]', policy, 3000)[:2], size
    ):
        seen = np.maximum(pulls, 1)
        index = np.where(
            pulls > 0,
            totals / seen + np.sqrt(0.7 * math.log(t if anytime else 3000) / seen),
            unplayed,
        )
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
            assert upper_mean(code, mean, budget, 1) == pytest.approx(
                bound(mean, budget), rel=1e-7, abs=1e-11
            )
    for t, arm, pulls, totals in replay(
        *play(f'bandit[arms=12,family="{family}"]', "kl-ucb", 800)[:2], 12
    ):
        index = [
            upper_mean(code, s / n, math.log(t) / n, 1) if n else math.inf
            for n, s in zip(pulls, totals, strict=True)
        ]
        assert arm == np.argmax(index)


@pytest.mark.slow
@pytest.mark.parametrize(
    "policy", ["kl-ucb", "thompson", "tas-fg", "softmin-fg", "tas-fg-heuristic"]
)
def test_no_dependence_on_the_rewards_offset_or_scale(policy):
    # Scaling by 8 is exact. An offset changes how ties round, so there it compares means.
    worlds = [
        "bandit[means=[0,0.5,1]]",
        "bandit[means=[0,4,8],sigma=8]",
        "bandit[means=[5000,5000.5,5001]]",
    ]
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


def test_a_policy_cannot_change_the_problem():
    problem = CausalProblem([2, 2], 1)
    with pytest.raises(ValueError, match="read-only"):
        problem.levels[0] = 3
    assert component("policy", "ucb[c=1]").parameters == {
        "factor": 1.0,
        "c": 1.0,
        "anytime": False,
        "unplayed": None,
        "arms": "all",
    }


@pytest.mark.parametrize("side", [1, 2, 7, 30])
def test_feistel_permutes_the_grid(side):
    keys = np.random.default_rng(side).integers(0, 2**31 - 1, 4)
    grid = [(row, column) for row in range(side) for column in range(side)]
    assert sorted(feistel(*point, side, keys) for point in grid) == grid


def test_ucb_can_start_each_arm_from_a_mean_of_zero():
    arms, rewards, _ = play(COINS, 'ucb[c=1,unplayed="bonus"]', 300, interpret=True)
    for _, arm, pulls, totals in replay(arms, rewards, 4):
        seen = np.maximum(pulls, 1)
        assert arm == np.argmax(totals / seen + np.sqrt(math.log(300) / seen))


def test_kl_ucb_can_add_the_log_log_term():
    arms, rewards, _ = play("bandit[arms=4]", "kl-ucb[loglog=3]", 300, interpret=True)
    for t, arm, pulls, totals in replay(arms, rewards, 4):
        if t > 4:
            level = math.log(t) + 3 * math.log(math.log(t))
            assert arm == np.argmax(totals / pulls + np.sqrt(2 * level / pulls))


@pytest.mark.parametrize("policy", ["ucb[c=2,", "kl-ucb[", "thompson["])
@pytest.mark.parametrize("kind", ["pomis", "mis", "all-at-once"])
def test_a_policy_keeps_to_the_chosen_interventions(policy, kind):
    world = 'random-causal[n=3,k=2,m=3,levels=2,interventions="up-to",knowledge="graph"]'
    arms = play(world, f'{policy}arms="{kind}"]', 300, interpret=True)[0]
    instance = environment(world)
    assert sorted(set(arms)) == instance.problem.arm_set(kind).arms.tolist()
    assert instance.mean(arms[200:]).mean() > instance.mean(np.unique(arms)).mean()


def test_intervention_sets_need_a_causal_problem():
    with pytest.raises(Incompatible, match="causal problem"):
        play(COINS, 'thompson[arms="pomis"]', 10)


@pytest.mark.parametrize("spacing", ["linear", "log"])
def test_the_regret_curve_is_the_running_total_at_its_checkpoints(spacing):
    instance = environment(COINS)
    setup = Setup(instance, SimpleNamespace(horizon=10_000), object)
    metric = component("metric", f'regret[spacing="{spacing}"]').build(setup)
    arms = np.random.default_rng(0).integers(0, 4, 10_000)
    for start in range(0, 10_000, 2500):
        metric.update(Trace(start, arms[start : start + 2500], np.zeros(2500)))

    rounds, values = metric.curve()
    assert values == pytest.approx(np.cumsum(0.9 - instance.mean(arms))[rounds - 1])
    assert rounds[-1] == 10_000
    if spacing == "log":
        assert rounds[:3].tolist() == [1, 2, 3]
        assert rounds[-40:] / rounds[-41:-1] == pytest.approx(10 ** (4 / 99), rel=0.01)
    else:
        assert set(np.diff(rounds)) == {100}
