"""Our policies, against their formulas worked out here from each run's whole history."""

import itertools

import numpy as np
import pytest

from benchkit.engine.seeds import Seeds
from benchkit_plugins.causal.order_thompson import OrderThompson
from benchkit_plugins.causal.pooled_ucb import PooledUcb
from benchkit_plugins.graphs.fading_ucb import FadingUcb
from helpers import environment

HORIZON = 400


def rounds(world, cls, run, **parameters):
    """Each round's number, arm and policy, before that round's `step`."""
    facts = {"horizon": HORIZON, **world.privileged}
    policy = cls(world.problem.with_facts(**facts), Seeds(0, run).policy(), **parameters)
    for t in range(1, HORIZON + 1):
        arm = policy.select(t)
        world.step(arm)
        yield t, arm, policy
        policy.update(arm, world.feedback)


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("run", range(3))
def test_fading_ucb_pulls_the_cheapest_revealer_of_the_highest_index(family, run):
    world = environment(f'random-graph[arms=8,p=0.3,means="uniform",family="{family}"]', run)
    seen = [[] for _ in range(8)]
    checked = 0
    for _, arm, _ in rounds(world, FadingUcb, run, c=1.3):
        if all(seen):
            counts, totals = (np.array(list(map(f, seen))) for f in (len, sum))
            means = totals / counts if family == "gaussian" else (totals + 1) / (counts + 2)
            variances = 1 / counts if family == "gaussian" else means * (1 - means) / (counts + 3)
            index = means + 1.3 * np.sqrt(variances * np.log(HORIZON / 8 / counts).clip(0))

            allowed = set()
            for wanted in np.flatnonzero(np.isclose(index, index.max())):
                with np.errstate(divide="ignore"):
                    costs = (means.max() - means + 1e-9) / world.matrix[:, wanted]
                allowed |= set(np.flatnonzero(np.isclose(costs, costs.min())))
            assert arm in allowed
            checked += 1
        for vertex, reward in world.revealed_rewards(arm):
            seen[vertex].append(reward)
    assert checked > HORIZON - 20


@pytest.mark.parametrize("confounding", [0, 1])
def test_pooled_ucb_has_the_index_of_its_formula(confounding):
    text = f'random-causal[n=4,k=2,m=1,levels=2,knowledge="graph",confounding={confounding}]'
    world = environment(text)
    parents = list(world.problem.parents)
    history = []
    for t, arm, policy in rounds(world, PooledUcb, 0, c=0.7):
        if t % 50 == 0:
            arms, contexts, rewards = map(np.array, zip(*history, strict=True))
            for position, own in enumerate(policy.arms):
                fixed = world.problem.intervention(own)[parents]
                options = [range(2) if value < 0 else [value] for value in fixed]
                inside = [(contexts == z).all(axis=1) for z in itertools.product(*options)]
                counts = np.array([each.sum() for each in inside])
                mu = np.array([rewards[each].sum() + 1 for each in inside]) / (counts + 2)

                pulls = (arms == own).sum()
                visits = np.array([(each & (arms == own)).sum() for each in inside])
                chance = (visits + 2 * (counts + 1) / (counts + 1).sum()) / (pulls + 2)
                mean = chance @ mu
                variance = chance**2 @ (mu * (1 - mu) / (counts + 3))
                variance += chance @ (mu - mean) ** 2 / (pulls + 3)
                if confounding:
                    mean = (rewards[arms == own].sum() + 8 * mean) / (pulls + 8)
                    variance = mean * (1 - mean) / (pulls + 3)

                fade = max(0, np.log(HORIZON / len(policy.arms) / (pulls + 1)))
                assert policy._index(position) == pytest.approx(
                    mean + 0.7 * (variance * fade) ** 0.5
                )
        history.append((arm, world.feedback.values[parents].copy(), world.feedback.reward))


@pytest.mark.parametrize("run", range(2))
def test_order_thompson_draws_from_the_posterior_of_each_regression(run):
    world = environment("linear-sem", run)
    history = []
    for _, arm, policy in rounds(world, OrderThompson, run):  # noqa: B007
        history.append((arm, [*world.feedback.values, world.feedback.reward, 1.0]))
    arms, values = map(np.array, zip(*history, strict=True))

    posterior = policy.posterior
    posterior.add(policy.arm, policy.gram)
    draws = []
    for _ in range(400):
        posterior.draw()
        draws.append(posterior.weights.copy())

    for (place, node), mode in itertools.product(enumerate(posterior.order), range(2)):
        inputs = [values.shape[1] - 1, *posterior.order[:place]]
        own = values[(arms >> node) & 1 == mode]
        precision = own[:, inputs].T @ own[:, inputs] / posterior.noises[node]
        covariance = np.linalg.inv(precision + np.diag(posterior.precisions[node, inputs]))
        mean = covariance @ own[:, inputs].T @ own[:, node] / posterior.noises[node]

        drawn = np.array(draws)[:, node, mode][:, inputs] - mean
        standard = np.linalg.solve(np.linalg.cholesky(covariance), drawn.T)
        assert np.abs(standard.mean(axis=1)).max() < 4.5 / 20  # a chance of 7e-6 for each
        assert np.abs(np.cov(standard) - np.eye(len(inputs))).max() < 0.35
