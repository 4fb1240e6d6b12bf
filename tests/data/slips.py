"""Honest slips, each of which would give a wrong number."""

import functools
import os

import numpy as np

import benchkit
from benchkit.problems import CausalEnvironment, CausalModel

WIDTHS = {}
WIDTH = 1.0
AT_IMPORT = float(os.environ.get("CONSTANT", 1))
MODEL = CausalModel.from_functions({"A": lambda: [0.5, 0.5], "Y": lambda A: A / 2}, reward="Y")


class Optimist:
    def __init__(self, problem, rng, *, c: float = 0.1):
        self.c = c
        self.counts = np.zeros(problem.n_arms)
        self.totals = np.zeros(problem.n_arms)

    def select(self, t):
        return self.best(t, self.c)

    def best(self, t, c):
        if t <= len(self.counts):
            return t - 1
        return np.argmax(self.totals / self.counts + np.sqrt(c / self.counts))

    def update(self, arm, feedback):
        self.counts[arm] += 1
        self.totals[arm] += feedback.reward


class Memo(Optimist):
    def __init__(self, problem, rng, *, c: float = 0.1):
        super().__init__(problem, rng, c=WIDTHS.setdefault(problem.horizon, c))


@functools.cache
def cached_width():
    return WIDTH


class Cached(Optimist):
    def __init__(self, problem, rng, *, c: float = 0.1):
        global WIDTH
        WIDTH = c
        super().__init__(problem, rng, c=cached_width())


@benchkit.compiled
class Global(Optimist):
    def __init__(self, problem, rng, *, c: float = 0.1):
        global WIDTH
        WIDTH = c
        super().__init__(problem, rng)

    def select(self, t):
        return self.best(t, WIDTH)


class FirstCosts(Optimist):
    cheapest = None

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        if FirstCosts.cheapest is None:
            FirstCosts.cheapest = problem.costs.argmin()

    def select(self, t):
        return self.cheapest


def cheapest(costs, seen=[]):  # noqa: B006
    seen.append(costs.argmin())
    return seen[0]


class InADefault(Optimist):
    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.arm = cheapest(problem.costs)

    def select(self, t):
        return self.arm


class Guess(Optimist):
    def recommend(self):
        means = self.totals / self.counts
        return int(np.random.default_rng().choice(np.flatnonzero(means == means.max())))


class Loads(Optimist):
    def __init__(self, problem, rng):
        super().__init__(problem, rng, c=float(np.loadtxt("constant.txt")))


class FromEnvironment(Optimist):
    def __init__(self, problem, rng):
        super().__init__(problem, rng, c=float(os.environ["CONSTANT"]))


class AtImport(Optimist):
    def __init__(self, problem, rng):
        super().__init__(problem, rng, c=AT_IMPORT)


class Clinic(CausalEnvironment):
    """No slip: its model remembers its means, which changes no number."""

    def __init__(self, instance_rng, noise_rng):
        super().__init__(MODEL, 1, noise_rng, shuffle=instance_rng)
