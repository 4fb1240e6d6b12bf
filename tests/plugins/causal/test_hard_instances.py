"""The hard instances."""

import math

import numpy as np
import pytest

from helpers import environment, run


def test_the_hard_instances():
    def good(entry):
        world = environment(entry)
        means = world.mean(np.arange(world.problem.n_arms))
        return {
            mean: [world.arm_name(arm) for arm in np.flatnonzero(means == mean)]
            for mean in set(means) - {0}
        }

    assert good("tradeoff[n=4,k=2,parents=[1,3]]") == {1: ["X0=2 X1=2", "X1=2 X3=2"]}
    assert len(good("needle[n=5,k=2,m=3,unset='zero']")[0.3]) == 9
    assert len(good("needle[n=5,k=4,m=2,unset='zero']")[0.3]) == 1
    assert {
        mean: len(arms)
        for mean, arms in good("two-needles[n=4,k=2,m=2,levels=2,unset='zero']").items()
    } == {0.3: 18, 0.6: 1}


@pytest.mark.slow
def test_informative_pulls_grow_linearly_only_for_uniform():
    horizons = {"id": "horizon", "sweep": {"rounds": [4000, 40_000]}}
    policies, metrics = ["uniform", "ucb[c=2,unplayed=inf]"], ["informative-pulls", "parent-error"]
    summary = run('tradeoff[n=5,k=2,parents="first"]', policies, horizons, metrics, runs=20).summary
    means = summary.set_index(["metric", "policy", "rounds"])["mean"].sort_index()
    assert means["informative-pulls", "uniform"].tolist() == [100, 1000]
    assert means["informative-pulls", "ucb", 40_000] < 2 * math.log(40_000)  # c ln T / gap^2
    assert means["parent-error", "uniform", 40_000] == 0
    assert (
        run("tradeoff[n=5,k=2,parents=[2,4]]", ["uniform"], "horizon", ["parent-error"]).summary[
            "mean"
        ][0]
        == 0
    )


def test_the_parent_metrics_see_through_a_shuffle():
    metrics = ["informative-pulls", "parent-error"]
    for parents in ('"first"', "[2,4]"):
        world = f"tradeoff[n=5,k=2,parents={parents},shuffle=true]"
        results = run(world, ["uniform"], "horizon[rounds=8000]", metrics)
        assert results.summary.set_index("metric")["mean"][metrics].tolist() == [200, 0]
