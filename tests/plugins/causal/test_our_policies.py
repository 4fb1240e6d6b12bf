"""parent-thompson and model-thompson."""

import itertools

import numpy as np
import pytest

from benchkit_plugins.causal.model_thompson import ModelThompson
from benchkit_plugins.causal.model_thompson.factors import factorise, nearest_first
from benchkit_plugins.causal.parent_thompson.records import SLOTS, ArmRecords
from helpers import environment, run

KNOWN = 'random-causal[n=5,k=3,m=2,levels=2,interventions="up-to",knowledge="graph",confounding={}]'


def means_by_policy(*arguments, **options):
    return run(*arguments, **options).summary.set_index("policy")["mean"]


@pytest.mark.slow
def test_parent_thompson_finds_a_needle_that_no_parent_hints_at():
    policies = ["parent-thompson", "ucb[c=0.5,unplayed=inf]"]
    world = "needle[n=5,levels=3,m=3,k=3,gap=0.4]"
    means = means_by_policy(world, policies, "horizon[rounds=30000]", runs=30)
    assert means["parent-thompson"] < 1.1 * means["ucb"]


def test_parent_thompson_keeps_learning_under_confounding():
    world = 'random-causal[n=4,k=2,m=2,levels=2,interventions="up-to",confounding=0.5]'
    curves = run(world, ["parent-thompson"], "horizon[rounds=40000]", runs=20).curves
    mean = curves.groupby("round")["value"].mean()
    assert mean[40_000] - mean[20_000] < mean[20_000] / 2


def test_the_champion_keeps_its_slot():
    records = ArmRecords(10 * SLOTS, noise=0.5)
    for _ in range(50):
        records.add(7, 1.0)
    records.add(7 + SLOTS, 1.0)
    records.add(8, 0.0)
    records.add(8 + SLOTS, 1.0)

    assert records.champion == 7
    assert [records.pulls(arm) for arm in (7, 7 + SLOTS, 8, 8 + SLOTS)] == [50, 0, 0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("confounding", [0, 0.3])
@pytest.mark.parametrize("instance", range(3))
def test_the_fitted_model_gives_every_arms_true_mean(confounding, instance):
    """Even under hidden causes, and with each arm pulled too seldom to say so by itself."""
    world = environment(KNOWN.format(confounding), instance)
    policy = ModelThompson(world.problem, np.random.default_rng(0), rows=10**6).model
    tables = policy.tables
    for arm, _ in itertools.product(range(world.problem.n_arms), range(400)):
        world.step(arm)
        tables.update(world.problem.intervention(arm), world.feedback.values, world.feedback.reward)

    tables.draw()
    errors = policy.induction.means(tables.drawn) - world.mean(policy.induction.arms)
    # An arm's own 400 rewards have a standard error of 0.025, and the drawn model adds as much.
    assert np.sqrt(np.mean(errors**2)) < 0.025 * np.sqrt(2)
    assert world.mean(policy.induction.arms).max() == pytest.approx(world.best_mean)


def brute_force(problem, factors, tables, settings):
    """The sum over all values of the product of the tables, written out."""
    ancestors = [factor.variable for factor in factors[:-1]]
    total = 0.0
    for drawn in itertools.product(*(range(problem.levels[v]) for v in ancestors)):
        values = dict(zip(ancestors, drawn, strict=True))
        term = float(all(settings[v] in (-1, values[v]) for v in ancestors))
        for factor in factors:
            marks = [
                problem.levels[v] * (v in factor.joined and settings[v] >= 0) for v in factor.given
            ]
            digits = [values[v] + mark for v, mark in zip(factor.given, marks, strict=True)]
            row = np.ravel_multi_index(digits, factor.radices) if digits else 0
            if factor is factors[-1] or settings[factor.variable] < 0:
                term *= tables[factor.start + row * factor.width + values.get(factor.variable, 0)]
        total += term
    return total


@pytest.mark.parametrize("instance", range(4))
def test_the_backward_pass_equals_brute_force(instance):
    problem = environment(KNOWN.format(0.25), instance).problem
    policy = ModelThompson(problem, np.random.default_rng(instance), rows=10**6).model
    policy.tables.draw()
    drawn = policy.tables.drawn

    factors = factorise(problem, nearest_first(problem), 2**16)
    expected = [
        brute_force(problem, factors, drawn, problem.intervention(arm))
        for arm in policy.induction.arms
    ]
    assert policy.induction.means(drawn) == pytest.approx(expected, abs=1e-12)


@pytest.mark.slow
def test_model_thompson_halves_the_regret_of_thompson_on_the_minimal_sets():
    policies = ["model-thompson", 'thompson[arms="mis"]']
    means = means_by_policy(KNOWN.format(0), policies, "horizon[rounds=5000]", runs=100)
    assert means["model-thompson"] < means["thompson"] / 2
