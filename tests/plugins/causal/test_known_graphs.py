"""The environments and policies of three papers with known graphs, against their authors' code."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import benchkit
from benchkit.engine.assembly import build_environment
from benchkit.engine.seeds import Seeds
from benchkit.problems import ParentDistributions, rare_count
from benchkit_plugins.causal.causal_importance import optimal_design
from helpers import component, environment, play, run, table

POST_CONTEXT_UCB = 'ucb[c=1,unplayed="bonus"]'


def assert_agrees(results, mean, se):
    values = results.runs["value"]
    assert values.notna().all()
    own_se = values.std() / math.sqrt(len(values))
    assert abs(values.mean() - float(mean)) <= 3 * math.hypot(own_se, float(se))


def row_id(row):
    return "-".join(list(row.values())[:-3])


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("task", [1, 2, 3])
def test_lee_and_bareinboims_means_and_arms(task, shuffle):
    rows = [r for r in table("known-graphs/lee-bareinboim-means.csv") if r["task"] == str(task)]
    world = environment({"id": "lee-bareinboim", "task": task, "shuffle": shuffle})
    arms = np.arange(world.problem.n_arms)

    ours = dict(zip(map(world.arm_name, arms), world.mean(arms), strict=True))
    theirs = {row["intervention"]: float(row["mean"]) for row in rows}
    assert ours == pytest.approx(theirs, abs=1e-9)
    assert world.best_mean == pytest.approx(max(theirs.values()), abs=1e-9)

    for kind in ("mis", "pomis"):
        chosen = {world.arm_name(arm) for arm in world.problem.arm_set(kind).arms}
        assert chosen == {row["intervention"] for row in rows if row[kind] == "1"}


@pytest.mark.slow
@pytest.mark.parametrize("row", table("known-graphs/lee-bareinboim-regret.csv"), ids=row_id)
def test_lee_and_bareinboims_regret(row):
    policy = {"id": row["policy"], "arms": row["arms"]}
    world = f"lee-bareinboim[task={row['task']}]"
    results = run(world, [policy], f"horizon[rounds={row['rounds']}]", runs=100)
    assert_agrees(results, row["mean"], row["se"])


@pytest.mark.slow
@pytest.mark.parametrize("row", table("known-graphs/post-context.csv"), ids=row_id)
def test_post_context_regret(row):
    world = {"id": "post-context", "case": row["case"], "arms": int(row["arms"])}
    policy = POST_CONTEXT_UCB if row["policy"] == "ucb" else row["policy"]
    results = run(world, [policy], f"horizon[rounds={row['rounds']}]", runs=200)
    assert_agrees(results, row["regret"], row["se"])


@pytest.mark.slow
@pytest.mark.parametrize("row", table("known-graphs/parallel.csv"), ids=row_id)
def test_parallel_simple_regret(row):
    world = f"parallel[n={row['n']},rare={row['rare']},epsilon={row['epsilon']}]"
    stopping = f"horizon[rounds={row['rounds']}]"
    results = run(world, [row["policy"]], stopping, ["simple-regret"], runs=300)
    assert_agrees(results, row["simple_regret"], row["se"])


def test_the_parallel_diagram_does_not_give_the_answer_away():
    world = environment("parallel[n=4,rare=2]")
    assert world.problem.parents.tolist() == [0, 1, 2, 3]
    assert [world.arm_name(arm) for arm in (0, 1, 8)] == ["X0=0", "X0=1", "none"]
    assert world.mean(np.arange(9)).tolist() == [0.5, 0.8] + [0.5] * 7


@pytest.mark.parametrize("entry", ["post-context", "parallel[n=5]", "lee-bareinboim[task=2]"])
def test_shuffling_moves_the_best_arm_and_keeps_the_means(entry):
    def by_name(world):
        arms = np.arange(world.problem.n_arms)
        return dict(zip(map(world.arm_name, arms), world.mean(arms), strict=True))

    shuffled = entry[:-1] + ",shuffle=true]" if "[" in entry else entry + "[shuffle=true]"
    built = component("environment", shuffled)
    means = [by_name(build_environment(built, Seeds(0, run))) for run in range(20)]
    assert means == [pytest.approx(by_name(environment(entry)))] * len(means)
    assert len({np.argmax(list(each.values())) for each in means}) >= 4


def test_rare_count_worked_by_hand():
    assert rare_count(np.array([0, 0, 0.5, 0.5, 1, 1]), 3) == 2
    assert rare_count(np.array([0.1, 0.2, 0.3, 0.7, 0.8, 0.9]), 3) == 3
    assert rare_count(np.array([0.1, 0.2]), 7) == 7


def test_the_optimal_design_worked_by_hand():
    # Two arms that each force a context: M = 1 / min(eta). The copies share their half.
    design = optimal_design(np.array([[1.0, 0, 0], [0, 1, 0], [0, 1, 0]]))
    assert design.eta == pytest.approx([0.5, 0.25, 0.25], abs=1e-5)
    assert design.difficulty == pytest.approx(2, abs=1e-5)


def test_no_other_design_is_easier():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(6, 0.2), 5)
    others = rng.dirichlet(np.ones(5), 5000) @ chances
    least = (chances**2 @ (1 / others).T).max(axis=0).min()
    assert 0.8 * least < optimal_design(chances).difficulty <= least


def test_the_product_form_gives_the_tables_estimates():
    world = "parallel[n=4,rare=2,shuffle=true]"
    problem = environment(world).problem.with_facts(horizon=200)
    _, _, played = play(world, "causal-importance", 200, interpret=True)
    policy = type(played)(problem, np.random.default_rng(0))
    chances = problem.parent_distributions.table

    mixture = policy.eta @ chances
    for context in np.flatnonzero(mixture):
        policy.totals[:] = 0
        values = np.array(np.unravel_index(context, (2,) * 4))
        policy.update(0, SimpleNamespace(reward=1.0, values=values))
        ratios = chances[:, context] / mixture[context]
        assert policy.totals == pytest.approx(np.minimum(policy.cap, ratios))


@pytest.mark.slow
def test_known_distributions_beat_plain_policies_without_confounding():
    world = 'random-causal[n=6,k=2,m=1,levels=4,knowledge="distributions",interventions="up-to"]'
    policies = ["c-thompson", "thompson", "causal-importance", "uniform"]
    metrics = ["regret", "simple-regret"]
    summary = run(world, policies, "horizon[rounds=300]", metrics, runs=60).summary
    means = summary.set_index(["metric", "policy"])["mean"]
    assert means["regret", "c-thompson"] < 0.7 * means["regret", "thompson"]
    assert means["simple-regret", "causal-importance"] < means["simple-regret", "uniform"]


@pytest.mark.parametrize("policy", ["c-ucb", "c-thompson", "hac-ucb"])
def test_rounding_in_the_distributions_changes_no_choice(policy):
    """Matrix products round differently on different CPUs."""
    world = 'random-causal[n=4,k=2,m=1,knowledge="distributions"]'

    def choices(error):
        instance = environment(world)
        exact = instance.problem.parent_distributions
        noise = np.random.default_rng(1).uniform(-error, error, exact.table.shape)
        rounded = ParentDistributions(exact.parents, exact.levels, exact.table * (1 + noise))
        problem = instance.problem.with_facts(horizon=300, parent_distributions=rounded)
        player = component("policy", policy).build(problem, np.random.default_rng(0))

        for t in range(1, 301):
            arm = player.select(t)
            instance.step(arm)
            player.update(arm, instance.feedback)
            yield arm

    assert list(choices(1e-15)) == list(choices(0.0))


def test_c_thompson_learns_gaussian_rewards():
    world = 'needle[n=4,k=1,m=1,gap=1,knowledge="distributions"]'
    arms, _, _ = play(world, "c-thompson", 400, interpret=True)
    assert environment(world).mean(arms[-100:]).mean() > 0.9


@pytest.mark.parametrize(
    ("knowledge", "yardstick"), [("none", True), ("graph", True), ("distributions", False)]
)
def test_only_public_distributions_are_ranked(knowledge, yardstick):
    results = run(f'post-context[knowledge="{knowledge}"]', ["c-ucb"], runs=1)
    assert results.cells[0].data.record.yardstick == yardstick


def test_tables_say_what_confounding_does():
    entry = 'lee-bareinboim[task=2,interventions="exact",knowledge="none"]'
    printed = " ".join(repr(run(entry, ["parent-ucb"], runs=1, interpret=True)).split())
    assert "no arm reaches the best mean" in printed
    assert "may miss the best arm" in printed


class LookAlike:
    """It has a causal problem's names, with other meanings."""

    def __init__(self, instance_rng, noise_rng):
        self.problem = benchkit.Problem(n_arms=2, m=1, family="bernoulli", parent_distributions=3)
        self.feedback = benchkit.Feedback(reward=0.0, values=np.zeros(2))
        self.privileged = {"k": 1, "parents": ["mother"]}
        self.extra_arms = {"smaller_interventions": 2}
        self.best_mean = 0.0

    def step(self, arm):
        pass

    def mean(self, arms):
        return np.zeros(len(arms))


def test_a_look_alike_environment_is_skipped():
    policies = ["c-ucb", "c-thompson", "hac-ucb", "parallel-bandit", "causal-importance"]
    metrics = ["regret", "parent-error", "informative-pulls"]
    results = run(LookAlike, ["uniform", *policies], metrics=metrics, runs=1, interpret=True)
    assert results.failed == 0
    assert results.runs[["policy", "metric"]].values.tolist() == [["uniform", "regret"]]


class InTurn:
    """Pulls the arms in turn, and recommends the last one pulled."""

    def __init__(self, problem, rng):
        self.n_arms = problem.n_arms

    def select(self, t):
        self.last = (t - 1) % self.n_arms
        return self.last

    def update(self, arm, feedback):
        pass

    def recommend(self):
        return self.last


def curve(policy, metric, rounds, world="post-context[arms=4,gap=0.4,shuffle=false]"):
    results = run(world, [policy], f"horizon[rounds={rounds}]", [metric], runs=1, interpret=True)
    return results.runs["value"][0], results.curves["value"].tolist()


def test_the_share_of_best_pulls_worked_by_hand():
    shares = [1, 1 / 2, 1 / 3, 1 / 4, 2 / 5]
    assert curve(InTurn, "best-share", 5) == (0.4, pytest.approx(shares))
    assert curve(InTurn, "best-share[recent=true]", 5) == (0.4, [1, 0, 0, 0, 1])
    assert curve(InTurn, "best-share[recent=true]", 20_000) == (0.25, [0.25] * 100)


def test_the_simple_regret_curve_worked_by_hand():
    gap = 0.4 * 0.999
    value, points = curve(InTurn, "simple-regret-curve", 6)
    assert [value, *points] == pytest.approx([gap, 0, gap, gap, gap, 0, gap])


def test_the_curve_without_recommend_is_the_simple_regret_of_shorter_runs():
    world = "post-context[arms=10,gap=0.1,shuffle=false]"
    _, points = curve("uniform", "simple-regret-curve", 200, world)
    horizons = {"id": "horizon", "sweep": {"rounds": list(range(10, 201, 10))}}
    shorter = run(world, ["uniform"], horizons, ["simple-regret"], runs=1, interpret=True)
    assert points[4::5] == pytest.approx(shorter.runs["value"].tolist())
    assert len(set(points)) > 1
