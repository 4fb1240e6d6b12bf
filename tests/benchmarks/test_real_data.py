"""Real problems at their real size, and the rounds of the policies that share evidence.

The contest is read from the folder that BENCHKIT_DATA names, and the networks from pgmpy.
"""

import importlib.util
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchkit.engine.assembly import build_environment
from benchkit.engine.seeds import Seeds
from helpers import component
from timing import best_of, round_timer, usage

ON_MANY_ARMS = [
    *("top-two-ids", "top-two", 'top-two[variant="T3C"]', "kl-ucb", "thompson", "ucb", "ucb-e"),
    *("uniform", "greedy", "successive-rejects", "sequential-halving"),
]
STOPPED = ["best-challenger", "lucb", "ttucb", "ugap-sampling", "softmin-fg"]
NETWORKS = [
    "sachs",
    "child",
    "alarm",
    "insurance",
    "water",
    "hepar2",
    "hailfinder",
    "win95pts",
    "andes",
    "barley",
]
GRAPH = 'random-graph[arms=20,p=0.2,family="bernoulli",setting="known"]'
BITS = 'random-causal[n=8,k=3,levels=2,m=1,interventions="up-to",knowledge="graph"]'
BEST_5 = "evidence[top=5,epsilon=0.1,max_rounds=10000]"


@pytest.fixture
def contest():
    path = Path(os.environ.get("BENCHKIT_DATA", "."), "686_summary_KLUCB.csv").absolute()
    if not path.exists():
        pytest.skip(f"{path.name} is not in the folder that BENCHKIT_DATA names")
    return {"id": "ratings", "path": str(path), "columns": ["unfunny", "somewhat_funny", "funny"]}


def set_ups(entry, runs):
    """The milliseconds of each run's environment, once its files have been read."""
    world = component("environment", entry)
    times = []
    for run in range(runs + 1):
        started = time.thread_time()
        build_environment(world, Seeds(0, run))
        times.append(1e3 * (time.thread_time() - started))
    return times[1:]


@pytest.mark.parametrize("policy", [*ON_MANY_ARMS, *STOPPED])
def test_a_round_on_a_whole_contest(benchmark, figure, contest, policy):
    rule = "evidence[max_rounds=50000]" if policy in STOPPED else "horizon[rounds=200000]"
    (cost,) = best_of(benchmark, round_timer(contest, policy, rule, runs=1), repeats=2)
    figure(f"{policy} on 4,065 captions", cost, "us", "<= 5, or marked as for few arms")


def test_a_contests_set_up(benchmark, figure, contest):
    (cost,) = best_of(benchmark, lambda: np.mean(set_ups(contest, 20)), repeats=2)
    figure("a run's set-up on 4,065 captions", cost, "ms", "<= 3")


@pytest.mark.parametrize("name", NETWORKS)
def test_a_networks_set_up(benchmark, figure, name):
    found = importlib.util.find_spec("pgmpy")
    path = Path(found.origin).parent / f"utils/example_models/{name}.bif.gz"
    world = {"id": "bayes-net", "path": str(path), "target": "random", "m": 2}
    times = benchmark.pedantic(lambda: set_ups(world, 12), rounds=1)
    slowest = f"slowest {max(times):.3g}"
    figure(f"the median set-up on {name} ({slowest})", np.median(times), "ms", "<= 10")


def test_reading_votes(benchmark, figure):
    def read(rows):
        rng = np.random.default_rng(rows)
        votes = {"arm": rng.integers(5000, size=rows), "reward": rng.integers(1, 6, rows)}
        pd.DataFrame(votes).to_csv(f"{rows}.csv", index_label="user")
        world = component("environment", f'ratings[path="{rows}.csv",arm="arm",reward="reward"]')
        started = time.thread_time()
        build_environment(world, Seeds(0, 0))
        return time.thread_time() - started

    figure("reading 1,000,000 votes", benchmark.pedantic(read, [10**6], rounds=1), "s", "<= 5")
    for rows in 10_000, 250_000:
        read(rows)
    texts = (
        f'ratings[path="{rows}.csv",arm="arm",reward="reward"]' for rows in (10_000, 250_000, 10**6)
    )
    base, some, many = (usage("inspect", text)[2] for text in texts)
    figure(
        f"added memory for 4 times the votes ({many:.0f} MB)",
        (many - base) / (some - base),
        "x",
        "<= 4",
    )


@pytest.mark.parametrize(
    ("policy", "world", "rule"),
    [
        *((each, GRAPH, "horizon") for each in ("kl-ucb-n", "ids-n", "graph-imed")),
        *((each, "bandit[arms=20]", BEST_5) for each in ("top-two-sets", "ugap-sampling")),
        ("model-top-two", BITS, "horizon[rounds=2000]"),
        ("model-top-two", "rare-bits[n=30]", "horizon[rounds=2000]"),
        ("order-thompson", 'linear-sem[knowledge="none",noise_scales=[0.25,1]]', "horizon"),
        (
            "parent-top-two",
            "random-causal[n=8,k=2,m=3]",
            "parent-evidence[parents=2,delta=0.01,epsilon=0.05]",
        ),
    ],
)
def test_a_round(benchmark, figure, policy, world, rule):
    (cost,) = best_of(benchmark, round_timer(world, policy, rule, runs=40), repeats=2)
    target = "<= 2" if policy == "parent-top-two" else ""
    figure(f"{policy} on {world.partition('[')[0]}", cost, "us", target)
