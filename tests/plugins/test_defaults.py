"""No built-in's defaults lean on the arms' order, or on where the means lie."""

import numpy as np
import pytest

import benchkit
from benchkit.engine.assembly import build_environment
from benchkit.engine.seeds import Seeds
from benchkit.loading.registry import Registry
from benchkit.problems import CausalEnvironment, CausalModel
from helpers import DATA, ROOT, component, run

REGISTRY = Registry.installed()
VOTES = ROOT / "plugins/benchkit_plugins/bandits/ratings/ratings.csv"
GIVEN = {
    "additive": [{"n": 3, "k": 2, "levels": [3, 3], "interventions": "exact", "instance": 1}],
    "ratings": [{"path": VOTES, "columns": ["bad", "fair", "good"]}],
    "rare-bits": [{"n": 4, "rare": 2}],
    "bandit": [{"means": [0.9, 0.5, 0.1]}],
    "bayes-net": [
        {"path": ROOT / "suites/benchkit_suites/bakery.bif", "target": "loaf", "state": "good"}
    ],
    "causal-file": [{"path": DATA / "causal/n8_k2_l2_seed7.json", "m": 2}],
    "graph": [{"matrix": [[1, 1], [0, 1]], "means": [1, 0]}],
    "lee-bareinboim": [{"task": 3, "interventions": "exact", "m": 2}],
    "linear-sem": [{}, {"instance": 1}],
    "needle": [{"n": 3, "m": 2}],
    "parallel": [{"n": 4, "interventions": "exact"}],
    "random-causal": [{"n": 4, "m": 2}, {"n": 4, "m": 2, "instance": 1}],
    "random-graph": [{"means": "spaced"}],
    "two-needles": [{"n": 3, "m": 2}],
}
WORLDS = [{"id": id} | each for id in REGISTRY.items["environment"] for each in GIVEN.get(id, [{}])]


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world["id"])
def test_the_first_and_the_last_arm_are_as_good_as_any(world):
    built = component("environment", world)
    instances = [build_environment(built, Seeds(0, run)) for run in range(300)]
    means = np.array([each.mean(np.arange(each.problem.n_arms)) for each in instances])
    for arm in (0, -2 if world["id"] == "rare-bits" else -1):  # whose last arm sets nothing
        lead = means[:, arm] - means.mean(axis=1)
        assert abs(lead.mean()) < 4 * lead.std() / np.sqrt(len(lead))


@benchkit.compiled
class Moved(CausalEnvironment):
    def __init__(self, instance_rng, noise_rng, *, shift: float = 0.0, scale: float = 1.0):
        means = shift + scale * np.array([0.0, 0.5, 2.0])
        tables = [np.array([0.6, 0.3, 0.1])] * 2
        model = CausalModel([[], []], tables, [0], means, sigma=scale)
        options = {"interventions": "up-to", "knowledge": "distributions", "shuffle": instance_rng}
        super().__init__(model, 1, noise_rng, **options)


def moved(shift, scale):
    """The same problems in other units."""
    means = [shift + scale * mean for mean in (0, 0.5, 1, 2)]
    graph = (np.eye(4) + np.eye(4, k=1) / 2).tolist()
    worlds = [
        {"id": "bandit", "means": means, "sigma": scale},
        {"id": "graph", "matrix": graph, "means": means, "sigma": scale, "setting": "known"},
        {"id": Moved, "shift": shift, "scale": scale},
    ]
    return [world | {"label": f"{position}"} for position, world in enumerate(worlds)]


def measured(worlds, policy):
    try:
        results = run(worlds, [policy], "horizon[rounds=600]", ["regret", "error"], runs=20)
    except benchkit.InputError as error:
        assert "nothing can run" in str(error)
        return {}
    assert results.failed == 0
    return {(row.environment, row.metric): row for row in results.summary.itertuples()}


@pytest.mark.slow
@pytest.mark.parametrize("policy", REGISTRY.items["policy"])
def test_a_policy_does_as_well_on_means_that_are_shifted_and_scaled(policy):
    usual = measured(moved(0, 1), policy)
    for shift, scale in (100, 1), (-100, 1), (500, 50), (0, 0.01):
        found = measured(moved(shift, scale), policy)
        assert found.keys() == usual.keys()
        for (world, metric), row in found.items():
            unit = scale if metric == "regret" else 1
            before = usual[world, metric]
            assert row.ci_low / unit <= before.ci_high * (1 + 1e-9), (world, metric, shift, scale)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "exponential"])
@pytest.mark.parametrize("policy", ["ucb", "ucb-n", "kl-ucb", "thompson", "exp3-ix", "exp3g"])
def test_a_regret_policy_learns_on_large_means_or_says_why_not(policy, family):
    world = {"id": "bandit", "means": [5, 20], "family": family}
    results = run([world], [policy, "uniform"], "horizon[rounds=4000]", runs=10)
    if results.cells[0].skipped:
        assert f"no default constant for {family} rewards" in results.cells[0].skipped
    else:
        assert results.summary["mean"][0] < results.summary["mean"][1] / 5


def test_exp3g_under_a_horizon_has_sublinear_regret():
    rules = ["horizon[rounds=2000]", "horizon[rounds=32000]"]
    short, long = run('bandit[family="bernoulli",arms=4]', ["exp3g"], rules).summary["mean"]
    assert long < 8 * short
