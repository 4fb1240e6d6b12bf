"""Bayesian networks as causal bandits."""

import sys
from pathlib import Path

import numpy as np
import pytest

import benchkit_suites
from benchkit import InputError
from benchkit_plugins.causal import bayes_net
from helpers import environment, numbers, run

BAKERY = Path(benchkit_suites.__file__).with_name("bakery.bif")
POLICIES = [
    "uniform",
    "ucb",
    "kl-ucb",
    "thompson",
    "raps[epsilon=0.2]",
    "subset-ucb",
    "emp-known-ucb",
    "phased-ucb",
    "emp-unknown-ucb",
    "parent-ucb",
    "parent-thompson",
]


def network(source=BAKERY, **more):
    return {
        "id": "bayes-net",
        "path" if isinstance(source, Path) else "model": source,
        "target": "loaf",
        "state": "good",
        **more,
    }


def means(entry, run=0):
    """Each intervention's mean, by its name with the variables in sorted order."""
    world = environment(entry, run)
    arms = range(world.problem.n_interventions)
    names = [" ".join(sorted(world.arm_name(arm).split())) for arm in arms]
    return dict(zip(names, world.mean(np.array(arms)), strict=True))


def test_a_network_worked_by_hand():
    found = means(network(m=3, frozen=["weather"]))
    assert found["crust=golden rise=right"] == pytest.approx(0.9)
    assert found["dough=firm oven=hot rise=right"] == pytest.approx(
        0.05 * 0.55 + 0.75 * 0.9 + 0.2 * 0.3
    )
    assert found["radio=on"] == pytest.approx(found["none"])
    assert not any(word in name for name in found for word in ("weather", "sold", "loaf"))


def test_a_network_reads_alike_in_any_order(tmp_path):
    head, *blocks = BAKERY.read_text().split("probability")
    for i, (first, *body, last) in enumerate(map(str.splitlines, blocks)):
        blocks[i] = "\n".join([first, *reversed(body), last, ""])
    text = "\ufeff" + "probability".join([head, *reversed(blocks)])
    (tmp_path / "other.BIF").write_bytes(text.strip().replace("\n", " \r\n").encode())
    assert means(network(tmp_path / "other.BIF", m=2)) == means(network(m=2))


@pytest.mark.slow
def test_pgmpys_models_and_files_give_the_same_numbers(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    model = readwrite.BIFReader(str(BAKERY)).get_model()
    (tmp_path / "b.bif").write_text(str(readwrite.BIFWriter(model)))
    (tmp_path / "b.xmlbif").write_text(str(readwrite.XMLBIFWriter(model)))
    (tmp_path / "b.net").write_text(str(readwrite.NETWriter(model)))
    readwrite.XDSLWriter(model).write(str(tmp_path / "b.xdsl"))

    expected = means(network(m=2))
    for source in [*tmp_path.glob("b.*"), model]:
        assert means(network(source, m=2)) == pytest.approx(expected, abs=1e-12)

    results = [
        run(network(source), ["ucb"], store="s.sqlite", jobs=jobs)
        for source, jobs in [(BAKERY, 1), (model, 2), (model, 1)]
    ]
    assert numbers(results[0]) == numbers(results[1])
    assert results[2].reused == 5


def test_a_file_needs_no_extra_and_is_parsed_once(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pgmpy", None)
    path = tmp_path / "once.bif"
    path.write_text(BAKERY.read_text() + f"// {tmp_path}")

    before = bayes_net._of_file.cache_info().misses
    worlds = [network(path), network(path, target="crust", state="golden")]
    assert run(worlds, ["uniform"], runs=3, interpret=True).failed == 0
    assert bayes_net._of_file.cache_info().misses == before + 1


def test_every_causal_policy_handles_unequal_levels_and_frozen_parents():
    results = run(network(m=2, frozen=["rise", "weather"]), POLICIES, "horizon")
    (note,) = results.notes
    assert "parent-ucb" in note
    assert "may miss the best arm" in note

    # parent-ucb can't reach the frozen parent's causes.
    assert POLICIES[results.summary["mean"].idxmax()] in ("uniform", "parent-ucb")


def test_hiding_a_variable_changes_no_mean_and_shows_as_confounding():
    assert means(network(m=2, hidden=["Weather"])) == pytest.approx(
        means(network(m=2, frozen=["weather"]))
    )

    world = environment(network(hidden=["weather"], knowledge="graph"))
    names = world.graph()[0]
    assert "weather" not in names
    assert len(world.feedback.values) == len(names) - 1
    assert [{names[end] for end in pair} for pair in world.bidirected_edges()] == [
        {"dough", "proof"}
    ]


def test_up_to_makes_the_smaller_interventions_arms():
    problem = environment(network(m=2, interventions="up-to")).problem
    assert problem.n_arms == environment(network(m=2)).problem.n_interventions


def test_shuffling_moves_the_arms_and_keeps_their_means():
    plain = means(network())
    orders = set()
    for number in range(3):
        shuffled = means(network(shuffle=True), number)
        assert shuffled == pytest.approx(plain)
        orders.add(tuple(shuffled))
    assert len(orders) == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"hidden": ["loaf"]}, "loaf is the target"),
        ({"hidden": ["wether"]}, "unknown hidden variable 'wether'. Did you mean 'weather'"),
        ({"state": "fine"}, "unknown state of loaf 'fine'"),
    ],
)
def test_bad_roles_are_refused(given, message):
    with pytest.raises(InputError, match=f"bakery.bif: {message}"):
        environment(network(**given))
