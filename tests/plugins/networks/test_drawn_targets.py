"""Published networks with a target that each run draws, and estimates of their graphs."""

import importlib.util
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchkit import InputError
from benchkit_plugins.causal.graph_error import GraphError
from helpers import ROOT, environment, play, run, write

BAKERY = str(ROOT / "suites/benchkit_suites/bakery.bif")
PAIR = {
    "a": {"coefficients": {"(Intercept)": [2]}, "variance": [4], "parents": []},
    "b": {"coefficients": {"(Intercept)": [1], "a": [3]}, "variance": [1], "parents": ["a"]},
}


def published(name):
    found = importlib.util.find_spec("pgmpy")
    path = found and Path(found.origin).parent / "utils/example_models" / name
    if not (path and path.exists()):
        pytest.skip("no pgmpy that ships bnlearn's networks is installed")
    return str(path)


def test_each_run_draws_a_network_a_target_with_parents_and_a_state():
    write(
        Path("two.bif"),
        """
        variable a { type discrete [2] { x, y }; }
        variable b { type discrete [2] { x, y }; }
        probability (a) { table 0.5, 0.5; }
        probability (b | a) { (x) 0.9, 0.1; (y) 0.3, 0.7; }
    """,
    )
    entry = {"id": "bayes-net", "path": ["two.bif", BAKERY], "target": "random"}
    worlds = [environment(entry, each) for each in range(30)]
    assert {world.best_mean for world in worlds if world.names == ["a"]} == {0.9, 0.7}
    assert len({tuple(world.names) for world in worlds}) > 3
    assert all(world.model.reward_parents for world in worlds)
    assert len({world.setting_title for world in worlds}) == 1


def test_a_drawn_target_leaves_enough_to_set_and_to_hide():
    entry = {"id": "bayes-net", "path": published("child.bif.gz"), "target": "random", "m": 2}
    for each in range(60):
        model = environment(entry | {"hidden": 1}, each).model
        assert model.levers
        assert set(model.hidden) <= model.ancestor_tables(model.reward_parents).keys()


@pytest.mark.parametrize(("terms", "rows"), [(40, 256), (2**16, 1)])
def test_model_thompson_falls_back_on_a_simpler_model(terms, rows):
    world = {"id": "bayes-net", "path": BAKERY, "target": "loaf", "state": "good", "m": 1}
    world |= {"knowledge": "graph"}
    policy = {"id": "model-thompson", "terms": terms, "rows": rows}
    results = run(world, [policy, "uniform"], "horizon[rounds=400]", runs=2, interpret=True)
    own, uniform = results.runs["value"].to_numpy().reshape(2, -1).mean(axis=1)
    assert own < uniform / 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ecoli70", "magic-irri"])
def test_a_gaussian_networks_means_are_those_of_pgmpy(name):
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    path = published(f"{name}.json")
    data = json.loads(Path(path).read_text())
    model = LinearGaussianBayesianNetwork(map(tuple, data["arcs"]))
    model.add_nodes_from(data["nodes"])
    for node, own in data["cpds"].items():
        beta = [own["coefficients"][key][0] for key in ["(Intercept)", *own["parents"]]]
        model.add_cpds(LinearGaussianCPD(node, beta, own["variance"][0] ** 0.5, own["parents"]))
    order = list(importlib.import_module("networkx").topological_sort(model))
    means = dict(zip(order, model.to_joint_gaussian()[0], strict=True))

    for each in range(8):
        world = environment({"id": "linear-sem", "path": path, "shuffle": False}, each)
        assert world.means[0] == pytest.approx(means[world.graph()[0][-1]], abs=1e-6)


def test_a_gaussian_network_has_its_own_noises():
    write(Path("pair.json"), json.dumps({"cpds": PAIR}))
    entry = {"id": "linear-sem", "path": "pair.json", "target": "B", "shuffle": False}
    world = environment(entry)
    assert (world.means.tolist(), world.problem.sigma) == ([7, -5], pytest.approx(37**0.5))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"parents": ["b"], "coefficients": {"b": [1]}}, "a cycle"),
        ({"parents": ["c"]}, "one coefficient for each parent"),
        ({"variance": [-1]}, "At cpds.a.variance"),
    ],
)
def test_a_faulty_gaussian_network(change, cause):
    write(Path("pair.json"), json.dumps({"cpds": PAIR | {"a": PAIR["a"] | change}}))
    with pytest.raises(InputError, match=f"pair.json: .*{cause}"):
        environment('linear-sem[path="pair.json"]')


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "bell"])
def test_unequal_noise_keeps_the_means_and_sets_sigma(noise):
    text = f'linear-sem[width=1,layers=1,noise="{noise}",noise_scales=[0.1,3]]'
    world = environment(text)
    rewards = np.array([(world.step(1), world.feedback.reward)[1] for _ in range(3000)])
    assert world.scales[0] != world.scales[1]
    assert rewards.mean() == pytest.approx(world.means[1], abs=4 * rewards.std() / 3000**0.5)
    assert rewards.std() == pytest.approx(world.problem.sigma, rel=0.06)


def test_the_graphs_error_counts_missing_extra_and_reversed_edges():
    world = environment("linear-sem[width=1,layers=3]")
    estimate = np.eye(4, k=1)
    policy = SimpleNamespace(causal_graph=lambda: estimate)
    metric = GraphError(SimpleNamespace(environment=world, policy=policy))
    for errors, change in enumerate([{}, {(0, 1): 0}, {(0, 3): 1}, {(1, 2): 0, (2, 1): 1}]):
        for edge, value in change.items():
            estimate[edge] = value
        assert metric.value(SimpleNamespace(policy=policy)) == errors


@pytest.mark.parametrize("policy", ["ga-lcb[cycles=200]", "order-thompson"])
def test_a_policy_reports_its_graph(policy):
    world = {"id": "linear-sem", "noise": "uniform", "knowledge": "none", "shuffle": False}
    world |= {"weights": [[0, 0, 0], [1, 0, 0], [0, 1, 0]]}
    world |= {"intervened_weights": [[0, 0, 0], [-1, 0, 0], [0, 0.5, 0]]}
    found = play(world, policy, 900, interpret=True)[2].causal_graph()
    assert (found.shape, found[0, 1], found[1, 2], np.tril(found).sum()) == ((3, 3), 1, 1, 0)
