"""What a reader of the generators could once tell about an instance, and now can't."""

import numpy as np
import pytest

from benchkit.engine.assembly import build_environment
from benchkit.engine.seeds import Seeds
from helpers import component


def worlds(text, count):
    built = component("environment", text)
    return (build_environment(built, Seeds(0, run)) for run in range(count))


def test_the_value_bounds_of_a_hidden_graph_are_equal_and_hold():
    for world in worlds('linear-sem[noise="uniform",knowledge="none",noise_scales=[1,4]]', 10):
        (bound,) = set(world.privileged["value_bounds"])
        assert all((world.step(3), abs(world.values).max() <= bound)[1] for _ in range(50))


def test_negation_is_declared():
    for options, negates in ("", True), ('[intervened_weights="drawn"]', False):
        assert hasattr(next(worlds(f"linear-sem{options}", 1)).problem, "negates") == negates


@pytest.mark.parametrize("name", ["needle", "two-needles"])
def test_an_unset_variable_shows_the_needles_value_as_often_as_any(name):
    shown = []
    for world in worlds(f'{name}[n=3,k=2,m=2,interventions="up-to"]', 150):
        arms = np.arange(world.problem.n_arms)
        needle = world.problem.intervention(world.mean(arms).argmax())
        world.step(arms[-1])
        shown += list((world.feedback.values == needle)[needle >= 0])
    assert np.mean(shown) == pytest.approx(1 / 3, abs=4 * (2 / 9 / 300) ** 0.5)


def test_the_best_of_the_rare_bits_is_rare_only_sometimes_and_several_matter():
    is_rare = []
    for world in worlds("rare-bits[n=12,rare=4,shuffle=false]", 60):
        means = world.mean(np.arange(world.problem.n_arms))
        is_rare.append((world.problem.intervention(means.argmax())[8:] == 1).any())
        assert len(world.model.reward_parents) == 3
    assert 0.2 < np.mean(is_rare) < 0.7
