"""Runs and rounds against the latest release, timed in turns."""

import pytest

from helpers import write
from timing import best_of

# Prints the CPU milliseconds of a whole run, of what is outside its rounds, and a round's us.
RUNS = """
import sys, time, benchkit
*parts, runs = sys.argv[1:]
suite = dict(zip(("environments", "policies", "stopping"), parts))
benchkit.run_suite(suite, runs=2, jobs=1, store=None).runs

def timed():
    started = time.process_time()
    results = benchkit.run_suite(suite, runs=int(runs), jobs=1, store=None)
    whole = time.process_time() - started
    frame = results.runs.drop_duplicates("run")
    rounds = frame["cpu_seconds"].sum()
    a_round = 1e6 * rounds / frame["length"].sum()
    return 1e3 * whole / len(frame), 1e3 * (whole - rounds) / len(frame), a_round

print(*map(min, zip(*(timed() for _ in range(4)))))  # the machine's speed comes and goes
"""
MEASURES = {"a whole run": "ms", "a run's set-up": "ms", "a round": "us"}
COINS = 'bandit[arms=10,family="bernoulli",shuffle=false]'
UCB1 = "ucb[c=2,anytime=true,unplayed=inf]"
GLR = "glr[delta=1e-3,max_rounds=30000]"

# Outside code is compiled with guards, which this one's integers keep busy.
COUNTER = """
import benchkit, numpy as np

@benchkit.compiled
class Counter:
    def __init__(self, problem, rng):
        self.pulls = np.ones(problem.n_arms, np.int64)
        self.wins = np.ones(problem.n_arms, np.int64)

    def select(self, t):
        best = 0
        for arm in range(1, len(self.pulls)):
            if (self.wins[arm] + 9) * self.pulls[best] > (self.wins[best] + 9) * self.pulls[arm]:
                best = arm
        return best

    def update(self, arm, feedback):
        self.pulls[arm] += 1
        self.wins[arm] += int(feedback.reward)
"""


@pytest.mark.parametrize(
    ("measure", "cell", "target"),
    [
        ("a whole run", (COINS, UCB1, "horizon[rounds=500]", 3000), "0.05 ms more"),
        ("a run's set-up", ("random-causal", "ucb", "horizon", 700), "0.05 ms more"),
        ("a round", (COINS, "thompson", "horizon", 100), "7 ns more a draw"),
        ("a round", (COINS, UCB1, "horizon[rounds=100000]", 100), "<= 1.1"),
        ("a round", ("random-causal", "ucb", "horizon[rounds=100000]", 50), "<= 1.1"),
        ("a round", ("loopless-clique[arms=15,shuffle=false]", "tas-fg", GLR, 40), "<= 1.1"),
        ("a round", (COINS, "counter.py:Counter", "horizon[rounds=100000]", 100), "<= 1.1"),
    ],
)
def test_against_the_release(benchmark, figure, release, current, tmp_path, measure, cell, target):
    write(tmp_path / "counter.py", COUNTER)
    position = list(MEASURES).index(measure)

    def timer(version):
        return lambda: float(version.python("-c", RUNS, *cell).split()[position])

    old, new = best_of(benchmark, timer(release), timer(current), repeats=4)
    name = f"{measure} of {cell[1][:12]} on {cell[0].partition('[')[0]}"
    figure(f"{name}, {new:.3g} over {old:.3g} {MEASURES[measure]}", new / old, "x", target)
