"""`parent-evidence` against its definition, worked out here from a run's whole history."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

import benchkit
from benchkit import InputError
from benchkit.problems import CausalEnvironment, CausalModel
from benchkit_plugins.identification.evidence.cells import Cells, candidate_sets
from benchkit_plugins.identification.evidence.mixture import grid
from benchkit_plugins.identification.evidence.parent_top_two import ParentTopTwo
from benchkit_plugins.identification.evidence.parents import ParentEvidence
from helpers import environment, run

STEPS, WEIGHTS = grid()
SMALL = "random-causal[n=3,k=2,m=2,levels=2]"


def log_wealth(rewards, x, side, sigma=None):
    """ln E(x, side), for an array of x. Without a sigma the bets are Bernoulli's."""
    x = np.asarray(x)[..., None]
    count, total = len(rewards), np.sum(rewards)
    if sigma:
        terms = side * STEPS * (total - count * x) / sigma - count * STEPS**2 / 2
    else:
        terms = 2 * side * STEPS * total - count * np.log1p(x * np.expm1(2 * side * STEPS))
    return logsumexp(terms, b=WEIGHTS, axis=-1)


def history(world, k, epsilon, run):
    """The rule once it has stopped, and each round's arm, values and reward."""
    problem = world.problem.with_facts(tie_seed=0, k=k, epsilon=epsilon)
    rule = ParentEvidence(problem, parents=k, delta=0.2, epsilon=epsilon)
    policy = ParentTopTwo(problem, np.random.default_rng(run))
    rounds = []
    for t in range(1, 10_000):
        world.step(arm := policy.select(t))
        policy.update(arm, world.feedback)
        rounds.append((arm, world.feedback.values.copy(), world.feedback.reward))
        if rule.should_stop(t, arm, world.feedback):
            break
    return rule, *map(np.array, zip(*rounds, strict=True))


@pytest.mark.parametrize("run", range(2))
@pytest.mark.parametrize(
    ("text", "k"), [(SMALL, 2), ("additive[n=3,k=1,m=2,levels=[2,4],bound=2,sigma=0.5]", 1)]
)
def test_it_stops_only_when_brute_force_agrees_and_soon_after(text, k, run):
    world = environment(text, run)
    rule, arms, values, rewards = history(world, k, 0.25, run)
    a = rule.recommend()
    sigma, tails = (vars(world.problem).get(name) for name in ("sigma", "_tail_sigma"))
    x = np.linspace(-2, 4, 3001) if sigma else np.linspace(0, 0.75, 751)
    own = log_wealth(rewards[arms == a], x, 1, tails)

    minima = []
    for chosen in map(list, itertools.combinations(range(3), k)):
        for z in itertools.product(*map(range, world.problem.levels[chosen])):
            if tuple(world.problem.intervention(a)[chosen]) != z:
                inside = (values[:, chosen] == z).all(axis=1) & (arms != a)
                minima.append((own + log_wealth(rewards[inside], x + 0.25, -1, sigma)).min())
    assert 0 <= min(minima) - np.log((world.problem.n_arms - 1) / 0.2) < 2


def test_the_quick_floor_is_never_above_the_minimum_and_is_often_near_it():
    evidence = ParentEvidence(environment(SMALL).problem, parents=2, epsilon=0.05).evidence
    rng = np.random.default_rng(0)
    x = np.linspace(0, 0.95, 400)
    shortfalls = []
    for _ in range(100):
        own, other = (rng.random(rng.integers(1, 400)) < mean for mean in -np.sort(-rng.random(2)))
        least = (log_wealth(own, x, 1) + log_wealth(other, x + 0.05, -1)).min()
        shortfalls.append(
            least - evidence.quick_floor(len(own), own.sum(), len(other), other.sum())
        )
    assert min(shortfalls) >= 0
    assert np.median(shortfalls) < 8


def test_the_wealth_of_an_arm_and_of_the_best_cell_has_the_mean_1():
    """The arms depend on the rewards so far. The mean is over every path of three rounds."""
    theta = {0: 0.3, 1: 0.8}  # by the parent's value, which is 1 in 40% of the rounds of arm 0
    mean = 0.0
    for path in itertools.product(itertools.product((0, 1), repeat=2), repeat=3):
        chance, own, cell, arm = 1.0, [], [], 0
        for parent, reward in path:
            is_one = (0.4, 0.9)[arm]
            chance *= (1 - is_one, is_one)[parent] * (1 - theta[parent], theta[parent])[reward]
            (own if arm == 0 else cell if parent else []).append(reward)
            arm = reward
        mean += chance * np.exp(log_wealth(own, 0.5, 1) + log_wealth(cell, 0.8, -1))
    assert mean == pytest.approx(1)


def test_the_products_own_wealth_has_the_mean_1_in_simulation():
    """With means near a half, no path is so rare and so rich that a sample would miss it."""
    world = environment(SMALL.replace("]", ",mean_range=[0.3,0.7]]"))
    problem = world.problem.with_facts(tie_seed=0)
    means = world.mean(np.arange(problem.n_arms))
    a, best = means.argmin(), means.argmax()
    mixtures = ParentEvidence(problem, parents=2).evidence
    wealths = []
    for _ in range(1500):
        cells = Cells(problem, world.privileged["parents"][None])
        arm = a
        for _ in range(4):
            world.step(arm)
            cells.add(arm, world.feedback.values, world.feedback.reward)
            arm = (arm + 5) % problem.n_arms if world.feedback.reward else a
        cells.follow(a)
        star = (cells.values == problem.intervention(best)[cells.sets[0]]).all(axis=1).argmax()
        logs = mixtures.up.log_wealth(*cells.of_arm(a), means[a])[0]
        wealths.append(np.exp(logs + mixtures.down.log_wealth(*cells.apart(star), means[best])[0]))
    assert np.mean(wealths) == pytest.approx(1, abs=4 * np.std(wealths) / 1500**0.5)
    assert np.std(wealths) < 2


def test_memory_grows_with_the_arms_pulled_and_not_with_the_rounds():
    world = environment(SMALL)
    cells = Cells(world.problem, candidate_sets(world.problem, 2))
    sizes = []
    for _ in range(2):
        for arm in np.arange(1200) % 12:
            world.step(arm)
            cells.add(arm, world.feedback.values, world.feedback.reward)
        sizes.append((cells.kept, cells.tables))
    assert sizes[0] == sizes[1]
    assert cells.own[:, :, 0].sum(axis=0).tolist() == cells.counts.tolist()


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        (SMALL, "epsilon=0.1", "needs `parents`"),
        (SMALL, "parents=1", "supposes 1 parents, and the reward has 2"),
        (SMALL, "parents=3", "could never stop, as an arm sets 2"),
        ("random-causal[k=1]", "parents=2", "cells tie. Give it a positive epsilon"),
        ("random-causal[n=3,m=2,confounding=1]", "parents=2", "no hidden cause"),
        ("random-causal[allowed=[1,2]]", "parents=1", "set each parent .* to each value"),
        ("random-causal[n=60,m=4]", "parents=4", "at most 100,000 cells"),
        ("bandit", "parents=1", "needs 'values'"),
    ],
)
def test_an_instance_that_it_cannot_serve_is_skipped_with_the_reason(world, options, cause):
    with pytest.raises(InputError, match=cause):
        run(world, ["uniform"], f"parent-evidence[{options}]")


def test_two_best_cells_need_an_epsilon():
    model = CausalModel.from_functions({"X": lambda: [0.5, 0.5], "Y": lambda X: 0.5}, reward="Y")
    world = CausalEnvironment(model, 1, np.random.default_rng(0))
    with pytest.raises(benchkit.Incompatible, match="two cells have the best mean"):
        ParentEvidence(world.problem, parents=1).vet(world)


@pytest.mark.slow
def test_it_keeps_its_promise_on_near_ties_and_tells_policies_its_own_k():
    world = "random-causal[n=3,k=1,m=2,levels=2,mean_range=[0.42,0.58]]"
    rule = "parent-evidence[parents=2,delta=0.3,epsilon=0.04,max_rounds=40000]"
    results = run(world, ["parent-top-two"], rule, ["error[count_capped=false]"], runs=100)
    assert results.runs["capped"].mean() < 0.5
    assert results.runs["value"].mean() <= 0.3
    assert [cell.data.record.told for cell in results.cells] == [[]]


def test_a_public_diagram_needs_no_parents():
    world = environment('random-causal[n=5,k=2,knowledge="graph"]')
    rule = ParentEvidence(world.problem)
    assert rule.cells.sets.tolist() == [world.problem.parents.tolist()]
