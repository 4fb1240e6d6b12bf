"""Matrices, instances and networks, as people save them."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import benchkit_suites
from benchkit import InputError
from helpers import DATA, environment, numbers, run

MATRIX = [[0, 1, 0.5], [0.25, 0, 1], [1, 0.5, 0]]
BAKERY = Path(benchkit_suites.__file__).with_name("bakery.bif")


def graph(text):
    Path("g.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return environment('graph[matrix="g.csv",means=[0,1,2]]').matrix.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "0,1,0.5\n0.25,0,1\n1,0.5,0",
        "\ufeff0,1,.5\r\n\r\n0.25, 0, 1\r\n1,5E-1,0\r\n,,\r\n",
        "0;1;0,5\n0,25;0;1\n1;0,5;0\n",
        "0\t1\t0,5\n0,25\t0\t1\n1\t0,5\t0\n",
        '0,1,"0,5"\n"0,25",0,1\n1,"0,5",0\n',
        "0  1  0.5\n0.25 0 1\n1 0.5 0\n",
        "a,b,c\n0,1,0.5\n0.25,0,1\n1,0.5,0\n",
        "0,1,2\n0,1,0.5\n0.25,0,1\n1,0.5,0\n",
        "a,0,1,0.5\nb,0.25,0,1\nc,1,0.5,0\n",
        ",0,1,2\n0,0,1,0.5\n1,0.25,0,1\n2,1,0.5,0\n",
        "a,b,c\na,0,1,0.5\nb,0.25,0,1\nc,1,0.5,0\n",
        "v,10,20,30\n10,0,1,0.5\n20,0.25,0,1\n30,1,0.5,0\n",
        ",10,20,30\n10,0,1,0.5\n20,0.25,0,1\n30,1,0.5,0\n",
        "My graph, 2026;;;\n;;;\nfrom/to;1;2;3\n1;0%;100%;50%\n2;25%;0;1\n3;1;0,5;0\n",
        "sep=,\n# made by hand\n,,A,B,C,\n,a,0,1,0.5,\n,b,0.25,0,1,\n,c,1,0.5,0,\n",
    ],
)
def test_a_matrix_as_spreadsheets_save_it(text):
    assert graph(text) == MATRIX


def test_probabilities_that_look_like_labels():
    assert graph("1.0,0.0,1.0\n0.0,1.0,0.0\n1.0,0.0,1.0") == [[1, 0, 1], [0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no matrix"),
        ("0,1,0.5\n0.25,,1\n1,0.5,0", "line 2, entry 2: it is empty"),
        ("0,1,0.5\n0.25,x,1\n1,0.5,0", "line 2, entry 2: 'x'"),
        ("0,1,0,5\n0,25,0,1\n1,0,5,0", "semicolons"),
        ("0,1,0.5\n0.25,nan,1\n1,0.5,0", "row 2, column 2"),
        (",a,b,c\nb,0,1,0.5\na,0.25,0,1\nc,1,0.5,0\n", "different orders"),
        ("#DIV/0!,1,0.5\n0.25,0,1\n1,0.5,0", "line 1, entry 1: '#DIV/0!'"),
        (",a,b\na,0,1\nb,1,0\nTotal,1,1", "3 rows and 2 columns"),
        ("1,0\n0,1", "3 means"),
        ("0,1\n1,0".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_matrix_names_the_cause(text, cause):
    with pytest.raises(InputError, match=f"g.csv.*{cause}"):
        graph(text)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data.pop("cpds"), "no 'cpds'"),
        (lambda data: data["cpds"]["3"].pop(), "node 3 has 8 rows"),
        (lambda data: data["cpds"]["3"][1].update(pa=[1, 1]), "row 2 of node 3 repeats"),
        (lambda data: data["cpds"]["3"][1].update(pa=[0, 1]), "from 1 to 3"),
        (lambda data: data["cpds"]["0"][0].update(probs=[0.5, 0.2, 0.1]), "node 0 must hold probabilities"),
        (lambda data: data["parents"].update({"6": [7]}), "cycle"),
        (lambda data: data["parents"].update({"6": [8]}), "parents of node 6"),
    ],
)
def test_a_bad_instance_names_the_cause(damage, cause):
    data = json.loads((DATA / "causal" / "n8_k1_l3_seed1.json").read_text())
    damage(data)
    Path("model.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=f"model.json.*{cause}"):
        environment('causal-file[path="model.json"]')


def network(source=BAKERY, **more):
    return {
        "id": "bayes-net",
        "path" if isinstance(source, Path) else "model": source,
        "target": "loaf",
        "state": "good",
        **more,
    }


def means(entry):
    world = environment(entry)
    arms = range(world.problem.n_interventions)
    return dict(zip(map(world.arm_name, arms), world.mean(np.array(arms)), strict=True))


def test_a_network_worked_by_hand():
    pytest.importorskip("pgmpy")
    found = means(network(m=3, frozen=["weather"]))
    assert found["crust=golden rise=right"] == pytest.approx(0.9)
    assert found["dough=firm oven=hot rise=right"] == pytest.approx(0.05 * 0.55 + 0.75 * 0.9 + 0.2 * 0.3)
    assert found["radio=on"] == pytest.approx(found[""])
    assert not any(word in name for name in found for word in ("weather", "sold", "loaf"))


def test_a_network_reads_alike_in_any_order_and_format(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    head, *blocks = BAKERY.read_text().split("probability")
    for i, (first, *body, last) in enumerate(map(str.splitlines, blocks)):
        blocks[i] = "\n".join([first, *reversed(body), last, ""])
    (tmp_path / "other.BIF").write_bytes(
        ("\ufeff" + "probability".join([head, *reversed(blocks)])).strip().replace("\n", " \r\n").encode()
    )
    model = readwrite.BIFReader(str(BAKERY)).get_model()
    (tmp_path / "b.xmlbif").write_text(str(readwrite.XMLBIFWriter(model)))
    (tmp_path / "b.net").write_text(str(readwrite.NETWriter(model)))
    expected = means(network(m=2))
    for source in tmp_path / "other.BIF", tmp_path / "b.xmlbif", tmp_path / "b.net", model:
        assert means(network(source, m=2)) == pytest.approx(expected, abs=1e-12)
    results = [
        run(network(source), ["ucb"], store="s.sqlite", jobs=jobs)
        for source, jobs in [(BAKERY, 1), (model, 2), (model, 1)]
    ]
    assert numbers(results[0]) == numbers(results[1])
    assert results[2].reused == 5


def test_every_causal_policy_handles_unequal_levels_and_frozen_parents():
    pytest.importorskip("pgmpy")
    policies = [
        "uniform",
        "ucb",
        "kl-ucb",
        "thompson",
        "raps[epsilon=0.2]",
        "subset-ucb",
        "emp-known-ucb",
        "phased-ucb",
    ]
    results = run(
        network(m=2, frozen=["rise", "weather"]),
        [*policies, "emp-unknown-ucb", "parent-ucb", "parent-thompson"],
        "horizon",
    )
    assert results.notes == []
    assert results.summary["mean"].idxmax() in (0, 9)  # parent-ucb can't reach the frozen parent's causes


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pgmpy", None)
    (tmp_path / "x.bif").write_text("network unread {}")
    with pytest.raises(InputError, match=r'pip install ".\[networks\]"'):
        environment(network(tmp_path / "x.bif"))
