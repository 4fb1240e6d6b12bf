"""A run's random streams. They depend only on the suite's seed and the run's index."""

from typing import NamedTuple

import numpy as np

_INSTANCE = 0
_NOISE = 1
_POLICY = 2
_TUNING_SHIFT = 3
_SMALL_SEEDS = 6  # the first stream after tuning's three


class SmallSeeds(NamedTuple):
    """32-bit seeds: for breaking a recommendation's ties, and for three global generators."""

    ties: int
    numpy: int
    python: int
    numba: int


class Seeds(NamedTuple):
    """Every policy gets the same streams in a run, which pairs their results."""

    seed: int
    run: int
    tuning: bool = False

    def instance(self) -> np.random.Generator:
        """For drawing the environment's instance."""
        return self._generator(_INSTANCE)

    def noise(self) -> np.random.Generator:
        """For the environment's rounds."""
        return self._generator(_NOISE)

    def policy(self) -> np.random.Generator:
        """For the policy's choices."""
        return self._generator(_POLICY)

    @property
    def small(self) -> SmallSeeds:
        """For what takes an integer seed."""
        return SmallSeeds(*self._sequence(_SMALL_SEEDS).generate_state(4).tolist())

    def _sequence(self, stream: int) -> np.random.SeedSequence:
        key = self.run, stream + _TUNING_SHIFT * self.tuning
        return np.random.SeedSequence(self.seed, spawn_key=key)

    def _generator(self, stream: int) -> np.random.Generator:
        return np.random.default_rng(self._sequence(stream))
