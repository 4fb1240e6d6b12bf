"""Latent projections, and the sets of variables to intervene on."""

import json

import networkx
import numpy as np
import pytest

from benchkit import Incompatible, InputError
from benchkit.problems import CausalEnvironment, mis, pomis
from benchkit_plugins.causal.lee_bareinboim import LeeBareinboim
from benchkit_plugins.causal.random_causal import RandomCausal
from causal_models import generated
from helpers import DATA


def built(cls, seed=0, **parameters):
    return cls(np.random.default_rng(seed), np.random.default_rng(0), **parameters)


def test_the_sets_match_the_authors():
    diagrams = json.loads((DATA / "known-graphs" / "intervention-sets.json").read_text())
    assert len(diagrams) == 30
    for diagram in diagrams:
        for search in (mis, pomis):
            found = search(diagram["edges"], diagram["confounded"], "Y")
            assert found == set(map(frozenset, diagram[search.__name__]))


def test_the_rewards_descendants_and_strangers_change_nothing():
    edges = [("Z", "X"), ("X", "Y"), ("Y", "D"), ("S", "D")]
    confounded = [("X", "Y"), ("S", "Y"), ("D", "Z")]
    assert pomis(edges, confounded, "Y") == {frozenset("X"), frozenset("Z")}
    assert mis(edges, confounded, "Y") == {frozenset(), frozenset("X"), frozenset("Z")}
    assert pomis([], [], "Y") == {frozenset()}


@pytest.mark.parametrize(
    ("edges", "cause"),
    [
        ([("X", "y")], "the reward, 'Y', is in none"),
        ([("X", "Y"), ("Y", "X")], "cycle: X -> Y -> X"),
        (("XY", "ZY"), "must hold pairs of names"),
    ],
)
def test_a_bad_diagram_names_the_cause(edges, cause):
    with pytest.raises(InputError, match=cause):
        pomis(edges, [], "Y")


def test_the_projection_follows_its_definition():
    for seed in range(40):
        model = generated(seed, 8, hidden=3, density=0.35)
        graph = networkx.DiGraph(model.diagram.edges())
        graph.add_nodes_from(range(9))
        nodes = [*model.observed, 8]
        # What reaches each node through hidden variables only.
        hidden_causes = [
            networkx.ancestors(graph.subgraph([*model.hidden, node]), node) for node in nodes
        ]
        edges = {
            (first, second, 1.0)
            for first in range(6)
            for second in range(6)
            if {nodes[second], *hidden_causes[second]} & set(graph[nodes[first]])
        }
        shared = {(a, b) for b in range(6) for a in range(b) if hidden_causes[a] & hidden_causes[b]}

        world = CausalEnvironment(model, 1, np.random.default_rng(0))
        assert set(world.graph()[1]) == edges
        assert set(world.bidirected_edges()) == shared


def confounded_worlds():
    options = {"interventions": "up-to", "knowledge": "graph"}
    # Strong effects and one or two parents, so that setting the parents is often not the best.
    strong = {"edge_probability": 0.7, "parent_effect": 1.0, "confounding": 0.4}
    for seed in range(150):
        yield built(RandomCausal, seed, n=5, k=1 + seed % 2, m=5, levels=2, **strong, **options)
        model = generated(seed, 7, frozen=1, hidden=2, density=0.5)
        yield CausalEnvironment(model, 4, np.random.default_rng(0), **options)


def test_some_pomis_always_holds_a_best_arm():
    setting_all_loses = 0
    for world in confounded_worlds():
        problem = world.problem
        means = world.mean(np.arange(problem.n_arms))
        chosen = problem.arm_set("pomis")
        assert chosen.caveat is None
        assert means[chosen.arms].max() == pytest.approx(means.max(), abs=1e-12)
        all_set = means[problem.arm_set("all-at-once").arms]
        setting_all_loses += all_set.max() < means.max() - 1e-6
    assert setting_all_loses > 10


def test_where_m_rules_out_a_pomis_the_mis_are_used():
    problem = built(LeeBareinboim, task=3, m=2).problem
    chosen = problem.arm_set("pomis")
    assert "has more variables than an arm may set" in chosen.caveat
    assert chosen.arms.tolist() == problem.arm_set("mis").arms.tolist()
    assert "too small" in problem.arm_set("all-at-once").caveat


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"knowledge": "none"}, 'knowledge="graph"'), ({"interventions": "exact"}, '"up-to"')],
)
def test_arms_that_cannot_be_listed_come_with_advice(options, advice):
    with pytest.raises(Incompatible, match=advice):
        built(LeeBareinboim, task=2, **options).problem.arm_set("pomis")


def test_the_description_lists_the_sets():
    facts = built(LeeBareinboim, task=2).describe(100, 0.1)
    assert facts["mis"] == [[], ["X"], ["Z"]]
    assert facts["pomis"] == [["X"], ["Z"]]

    facts = built(RandomCausal, n=12, k=12, m=1, levels=2).describe(100, 0.1)
    assert facts["mis"] == "more than 1,000 sets"
