"""Outside numbers. Tolerances are in combined standard errors: 4 where many cells are compared at once."""

import math

import numpy as np
import pytest

import benchkit
from helpers import DATA, run, run_suite, table


def distance(row, mean, error):
    return abs(row["mean"] - float(mean)) / math.hypot(row["sd"] / math.sqrt(row["runs"]), float(error))


@pytest.mark.parametrize("case", table("causal/regret.csv"), ids=lambda case: f"{case['instance']}-{case['policy']}")
def test_regret_on_the_authors_instances(case):
    world = {"id": "causal-file", "path": DATA / "causal" / f"{case['instance']}.json", "m": int(case["m"])}
    policy = 'raps[search="published"]' if case["policy"] == "raps" else case["policy"]
    values = run(world, [policy], "horizon", runs=500).runs["value"]
    # The reference's deviation, since 500 runs can miss a heavy tail.
    assert abs(values.mean() - float(case["mean"])) < 4 * float(case["sd"]) * math.sqrt(1 / 500 + 1 / 2000)
    below, at_most = (values < float(case["median"]) - 1e-3).mean(), (values <= float(case["median"]) + 1e-3).mean()
    assert below - 0.1 < 0.5 < at_most + 0.1  # 4 standard errors of the share below the median


def test_regret_k1_matches_the_expected_table():
    summary = run_suite("regret-k1", only=["ucb", "raps", "emp-known-ucb", "emp-unknown-ucb"]).summary.set_index(
        ["m", "policy"]
    )
    cases = [case for case in table("causal/random-instances.csv") if case["setting"] == "authors"]
    assert len(cases) == 8
    for case in cases:
        assert distance(summary.loc[int(case["m"]), case["policy"]], case["mean"], case["se"]) < 3


@pytest.mark.parametrize("m", [3, 6])
@pytest.mark.parametrize("policy", ["subset-ucb", "phased-ucb"])
def test_the_papers_own_algorithms(policy, m):
    wanted = ("common_unplayed_inf", str(m), "0.1", policy)
    (case,) = [case for case in table("causal/random-instances.csv") if tuple(case.values())[:4] == wanted]
    assert (
        distance(run(f"random-causal[m={m}]", [policy], "horizon", runs=300).summary.iloc[0], case["mean"], case["se"])
        < 3
    )


def test_classic_regret_matches_libbandit():
    policies = ["ucb[c=2,anytime=true,unplayed=inf]", "thompson"]
    summary = run('bandit[arms=10,family="bernoulli"]', policies, "horizon", runs=2000).summary
    assert summary["mean"].tolist() == pytest.approx([375, 48], abs=3)


def test_parent_thompson_leads_regret_k1():
    assert run_suite("regret-k1", only="parent-thompson", runs=1000, jobs=2).summary["mean"].max() <= 30


GRAPHS = {
    "Loopless clique": "loopless-clique",
    "Loopystar": "loopy-star",
    "Loopystar (alt.)": "loopy-star-alt",
    "Ring": "ring",
}
LABELS = {
    "TaS-FG": "TaS-FG",
    "TaS-FG Heur.": "TaS-FG heuristic",
    "EXP3.G": "EXP3.G as published",
    "UCB-FG-E": "UCB-FG-E",
}


def test_bai_graphs_matches_the_published_runs():
    summary = run_suite("bai-graphs", only=[*LABELS.values(), "softmin-fg"], jobs=2).summary
    times = summary[summary["metric"] == "stopping-time"].set_index(["label", "environment", "arms"]).sort_index()
    cases = [
        case for case in table("graphs/published.csv") if case["log_inv_delta"] == "7" and case["algorithm"] in LABELS
    ]
    assert len(cases) == 48
    for case in cases:
        cell = LABELS[case["algorithm"]], GRAPHS[case["env"]], int(case["K"])
        if cell[1:] != ("loopy-star-alt", 15):  # the authors' counts stop these early
            assert distance(times.loc[cell], case["mean"], float(case["sd"]) / 5) < 3, cell
    assert np.exp(np.log(times.loc["Softmin-FG", "mean"] / times.loc["TaS-FG", "mean"]).mean()) <= 0.9


def test_proven_thresholds_keep_the_error_below_delta():
    results = run_suite(
        "bai-soundness", runs=200, set={"threshold": ["gaussian-mixture", "exponential-mixture"]}, jobs=2
    )
    errors = results.summary.query("metric == 'error'")
    assert len(errors) == 24
    assert errors["ci_high"].max() < 0.1


def test_subset_ucb_runs_on_6e14_arms_where_ucb_is_refused():
    world = "random-causal[n=50,m=10]"
    results = run(world, ["subset-ucb", "uniform", "ucb"], "horizon", runs=5)
    ours, uniform = results.summary["mean"]
    assert ours < uniform / 3
    assert "606,567,753,660,330 arms" in results.notes[0]
    with pytest.raises(benchkit.InputError, match="limit is 10,000,000"):
        run(world, ["ucb"])
