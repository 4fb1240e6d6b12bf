"""Baselines against their formulas, worked out here from each run's whole history."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import rel_entr

from benchkit_plugins.graphs.ids_n import IdsN, best_mixture
from helpers import component, environment, play

GRAPH = 'random-graph[arms=6,p=0.3,means="uniform",family="bernoulli",setting="known"]'
BANDIT = 'bandit[arms=6,means="uniform",family="gaussian"]'


def rounds(text, policy, count=200, **facts):
    """Once every arm is seen, each round's number, arm and policy, and the counts and means."""
    world = environment(text)
    problem = world.problem.with_facts(tie_seed=0, **facts)
    built = component("policy", policy).build(problem, np.random.default_rng(0))
    counts, totals = np.zeros((2, 6))
    for t in range(1, count):
        arm = built.select(t)
        if counts.all():
            yield t, arm, built, counts, totals / counts
        world.step(arm)
        built.update(arm, world.feedback)
        for vertex, reward in world.revealed_rewards(arm):
            counts[vertex] += 1
            totals[vertex] += reward


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def test_kl_ucb_n_pulls_the_highest_index():
    for t, arm, _, counts, means in rounds(GRAPH, "kl-ucb-n[c=0.5]"):
        q = np.linspace(0, 1, 4001)[:, None]
        index = np.where(counts * kl(means, q) <= 0.5 * np.log(t), q, 0).max(axis=0)
        assert index[arm] >= index.max() - 1 / 4000


@pytest.mark.parametrize("policy", ["imed", "graph-imed"])
def test_imed_learns_about_the_least_index(policy):
    text = GRAPH.replace("bernoulli", "gaussian")
    matrix = environment(text).matrix if policy == "graph-imed" else np.eye(6)
    for _, arm, _, counts, means in rounds(text, f"{policy}[c=0.4]"):
        gaps = means.max() - means
        wanted = np.argmin(counts * gaps**2 / 2 + 0.4 * np.log(counts))
        assert arm == np.where(matrix[:, wanted] > 0, gaps, np.inf).argmin()


def test_the_mixture_has_the_least_information_ratio():
    for regret, gain, gap, other in np.random.default_rng(0).uniform(0.01, 1, (100, 4)) ** 2:
        chances = np.linspace(0, 1, 2001)
        ratios = (regret + chances * gap) ** 2 / (gain + chances * (other - gain))
        found = best_mixture(regret, gain, regret + gap, other)
        assert found == pytest.approx(chances[ratios.argmin()], abs=1e-3)


def test_ids_has_the_regret_and_the_gains_of_two_normal_posteriors():
    world = environment('random-graph[arms=2,family="gaussian",setting="known"]')
    policy = IdsN(world.problem, np.random.default_rng(0), samples=40_000)
    policy.counts[:], policy.totals[:] = (16, 4), (8, 0)
    regret = policy._draw()

    variances = 1 / policy.counts
    spread = variances.sum() ** 0.5
    z = 0.5 / spread
    density, chance = stats.norm.pdf(z), stats.norm.sf(z)
    assert regret == pytest.approx(spread * (density - z * chance), rel=0.05)
    gains = (variances / spread * density) ** 2 / (chance * (1 - chance))
    assert policy.gains == pytest.approx(gains, rel=0.15)


def test_ugape_pulls_across_the_set_of_the_least_gap_bounds():
    for _, arm, policy, counts, _ in rounds(BANDIT, "ugap-sampling", top=2, delta=0.1):
        uppers, lowers = policy.bounds.uppers.values, policy.bounds.lowers.values
        bounds = [np.sort(np.delete(uppers, u))[-2] - lowers[u] for u in range(6)]
        inside, outside = np.split(np.argsort(bounds), [2])
        pair = [inside[lowers[inside].argmin()], outside[uppers[outside].argmax()]]
        assert (arm in pair, counts[arm]) == (True, counts[pair].min())


def test_top_two_for_sets_pulls_one_of_the_hardest_pair():
    insides = []
    for _, arm, _, counts, means in rounds(BANDIT, "top-two-sets[leader_share=0.8]", top=2):

        def cost(pair, counts=counts, means=means):
            weight = 1 / (1 / counts[list(pair)]).sum()
            return weight * np.ptp(means[list(pair)]) ** 2 / 2 + 0.5 * np.log(weight)

        pair = min(itertools.product(*np.split(np.argsort(-means), [2])), key=cost)
        insides.append(pair.index(arm) == 0)
    assert np.mean(insides) == pytest.approx(0.8, abs=0.12)


def test_track_and_stop_on_a_plain_bandit_tracks_the_optimal_allocation_directly():
    checked = 0
    for t, arm, policy, counts, means in rounds(BANDIT, "tas-fg", 80):
        # For Gaussian arms, the others' weights over the best's have squares that add up to 1.
        squares = np.delete(means.max() - means, means.argmax()) ** 2
        ends = squares.min() * np.array([1e-9, 0.999])
        level = optimize.brentq(
            lambda y, s=squares: np.sum((s / y - 1) ** -2) - 1, *ends, xtol=1e-18
        )
        weights = np.insert(1 / (squares / level - 1), means.argmax(), 1)
        assert policy.allocation == pytest.approx(weights / weights.sum(), abs=0.01)
        if counts.min() >= t**0.5 - 3:
            assert arm == np.argmax(t * policy.allocation - counts)
            checked += 1
    assert checked > 40


def test_a_factor_multiplies_the_constant_that_follows_sigma():
    world = "bandit[arms=3,sigma=3]"
    arms = [play(world, each, 200, interpret=True)[0] for each in ("ucb[factor=5]", "ucb[c=18]")]
    assert arms[0].tolist() == arms[1].tolist()


def test_model_top_two_names_the_best_posterior_mean():
    text = 'random-causal[n=2,k=1,m=1,levels=2,edge_probability=1,knowledge="graph",instance=1]'
    world = environment(text)
    policy = component("policy", "model-top-two").build(world.problem, np.random.default_rng(0))
    (parent,) = world.problem.parents
    rewards, children = np.zeros((2, 2, 2))
    for t in range(1, 60):
        world.step(arm := policy.select(t))
        policy.update(arm, world.feedback)
        values = world.feedback.values
        rewards[values[parent], int(world.feedback.reward)] += 1
        children[values[1 - parent], values[parent]] += world.problem.intervention(arm)[parent] < 0

    theta = (rewards[:, 1] + 1) / (rewards.sum(axis=1) + 2)
    expected = [*theta]
    if world.problem.causal_graph[1 - parent, parent]:
        expected += [*(children + 1) / (children + 1).sum(axis=1, keepdims=True) @ theta]
    assert set(np.round(expected, 9)) <= set(policy.model.expected_means().round(9))
    assert world.problem.intervention(policy.recommend())[parent] == theta.argmax()


def test_the_additive_model_has_the_posterior_of_a_spike_and_slab_regression():
    world = environment("rare-bits[n=3,rare=1,epsilon=0.1]")
    built = component("policy", "model-top-two[rows=1]")
    effects = built.build(world.problem, np.random.default_rng(0)).model.effects
    seen = np.array(
        [(world.step(6), [*world.feedback.values, world.feedback.reward])[1] for _ in range(150)]
    )
    for row in seen:
        effects.add(row[:3].astype(int), row[3])

    rate = (seen[:, 3].sum() + 1) / 152
    x, y = np.hsplit((seen - seen.mean(axis=0)) / (rate * (1 - rate)) ** 0.5, [3])
    prior = 4 / (rate * (1 - rate))
    logs, means = [], np.zeros((8, 3))
    for case, kept in enumerate(map(np.array, itertools.product((False, True), repeat=3))):
        precision = x[:, kept].T @ x[:, kept] + prior * np.eye(kept.sum())
        means[case, kept] = np.linalg.solve(precision, x[:, kept].T @ y[:, 0])
        fit = means[case] @ x.T @ y[:, 0] - np.linalg.slogdet(precision / prior)[1]
        logs.append(fit / 2 + kept.sum() * np.log(2 / 3))
    weights = np.exp(logs - np.max(logs))
    sweeps = [(effects.sweep(), effects.expected.copy())[1] for _ in range(1500)]
    assert np.mean(sweeps, axis=0) == pytest.approx(weights @ means / weights.sum(), abs=0.004)


@pytest.mark.parametrize("run", range(3))
def test_order_thompson_finds_a_chain_whose_noise_falls(run):
    world = environment('linear-sem[width=1,layers=3,knowledge="none",shuffle=false]', run)
    world.scales[:] = 1, 0.3, 0.1, 0.03
    orders = []
    for equal_noise in True, False:
        built = component("policy", {"id": "order-thompson", "equal_noise": equal_noise})
        policy = built.build(world.problem, np.random.default_rng(0))
        for arm in np.arange(80) % 8:
            world.step(arm)
            z = np.array([*world.values, 1])
            policy.posterior.add(arm, np.outer(z, z))
        policy.posterior.restructure()
        orders.append(policy.posterior.order.tolist())
    assert orders[0] != orders[1] == [0, 1, 2, 3]


def test_order_thompson_with_a_bound_draws_from_the_clipped_posterior():
    world = environment("linear-sem[width=1,layers=1,shuffle=false]")
    built = component("policy", "order-thompson[weight_bound=0.5]")
    posterior = built.build(world.problem, np.random.default_rng(0)).posterior
    x = np.array([0.5, -1.0, 2.0])
    y = np.array([0.3, -0.2, 0.9])
    rows = np.column_stack([x, y, np.ones(3)])
    posterior.add(0, rows.T @ rows)

    # With unit noise, the intercept's prior variance is 1, and a uniform weight's is 0.5^2 / 3.
    inputs = np.column_stack([np.ones(3), x])
    covariance = np.linalg.inv(inputs.T @ inputs + np.diag([1, 12]))
    exact = stats.norm((covariance @ inputs.T @ y)[1], covariance[1, 1] ** 0.5)
    draws = np.array([posterior.draw() or posterior.weights[1, 0, 0] for _ in range(4000)])
    assert abs(draws).max() == 0.5
    for point in -0.2, 0.1, 0.49:
        assert (draws < point).mean() == pytest.approx(exact.cdf(point), abs=4 * 0.5 / 4000**0.5)
