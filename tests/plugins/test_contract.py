"""The contract, over the whole registry."""

import json
from pathlib import Path

import pytest

import benchkit
import benchkit_suites
from benchkit.protocols import is_compiled
from benchkit.registry import Registry
from helpers import DATA, run, run_suite

ITEMS = [item for item in Registry.installed().all() if item.plugin.startswith("benchkit-bandits:")]
COMPONENTS = [item for item in ITEMS if item.kind != "suite"]
REQUIRED = {
    "causal-file": {"path": DATA / "causal" / "n8_k2_l2_seed7.json", "m": 2},
    "bayes-net": {"path": Path(benchkit_suites.__file__).with_name("bakery.bif"), "target": "loaf", "state": "good"},
    "graph": {"matrix": [[1, 0.5], [0, 0.2]], "means": [0, 1]},
}
PINNED = json.loads((DATA / "revisions.json").read_text())


def entry(item):
    if item.id == "bayes-net":
        pytest.importorskip("pgmpy")
    return {"id": item.id, **REQUIRED.get(item.id, {})}


@pytest.mark.parametrize("item", COMPONENTS, ids=lambda item: item.id)
def test_every_component_keeps_the_contract(item):
    assert "ok " in benchkit.check(entry(item))
    assert item.kind == "metric" or is_compiled(item.target)


@pytest.mark.parametrize(
    "policy",
    [
        "ucb[anytime=true]",
        'raps[search="published",epsilon=0.3]',
        "raps[epsilon=0.5]",
        "exp3g[importance_weights=false]",
    ],
)
def test_other_modes_keep_the_contract(policy):
    assert "ok " in benchkit.check(policy, environments=["random-causal[k=1]", "random-causal[k=3,m=2]", "ring"])


def sample(item):
    """A few numbers that depend on the component."""
    graph = item.id in ("glr", "error", "exp3g") or any(word in item.id for word in ("fg", "stopping", "simple"))
    world, policy = ("loopy-star", "softmin-fg") if graph else ("random-causal[n=5,k=2,m=2,levels=2]", "ucb")
    parts = {"environment": world, "policy": policy, "metric": "stopping-time" if graph else "regret"}
    parts["stopping"] = 'glr[delta=0.4,threshold="garivier-kaufmann"]' if graph else "horizon[rounds=2000]"
    if getattr(item.target, "kind", None) == "feedback graph":
        parts |= {"policy": "softmin-fg", "stopping": "glr", "metric": "stopping-time"}
    parts[item.kind] = entry(item)
    return (
        run(*[parts[kind] for kind in ("environment", "policy", "stopping", "metric")], runs=4).runs["value"].tolist()
    )


@pytest.mark.parametrize("item", COMPONENTS, ids=lambda item: item.id)
def test_numbers_change_only_with_the_revision(item):
    assert sample(item) == pytest.approx(PINNED[f"{item.id}@{getattr(item.target, 'revision', 1)}"], rel=1e-6)


@pytest.mark.parametrize("name", [item.id for item in ITEMS if item.kind == "suite"])
def test_every_suite_runs(name):
    if name.startswith("network"):
        pytest.importorskip("pgmpy")
    results = run_suite(name, runs=2)
    assert results.failed == 0
    assert results.summary["mean"].notna().all()
    assert all(cell.entry.policy == "parent-ucb" for cell in results.cells if cell.skipped)
