"""Seeding the global generators for a run, and noticing new generators that have no seed."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from benchkit.engine import jit
from benchkit.engine.seeds import Seeds
from benchkit.loading.libraries import is_library

_saved = ContextVar("saved", default=False)


@contextmanager
def callers_globals() -> Iterator[None]:
    """Gives NumPy's and Python's generators back afterwards, in the states that they have now.

    Copying them is a fifth of a short run's set-up. So a batch of runs enters this once, and it
    does nothing when it is entered again inside.
    """
    if _saved.get():
        yield
        return

    numpy_state = np.random.get_state(legacy=False)
    python_state = random.getstate()
    token = _saved.set(True)
    try:
        yield
    finally:
        _saved.reset(token)
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@contextmanager
def seeded_globals(seeds: Seeds) -> Iterator[None]:
    """Seeds NumPy's, Python's and numba's generators for a run, and then restores the caller's."""
    small = seeds.small
    with callers_globals(), jit.seeded_globals(small.numba):
        np.random.seed(small.numpy)
        random.seed(small.python)
        yield


@contextmanager
def unseeded_generators() -> Iterator[list[FrameType]]:
    """Gathers the caller of each NumPy or Python generator that is made inside with no seed.

    Some are harmless: `RandomState(seed)` makes one, and then seeds it.
    """
    callers: list[FrameType] = []
    numpys: Any = np.random.bit_generator
    randbits, seed = numpys.randbits, random.Random.seed

    def noted_randbits(count: int) -> Any:
        callers.append(sys._getframe(1))
        return randbits(count)

    def noted_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        if a is None:
            callers.append(sys._getframe(2))  # above Random.__init__
        seed(self, a, version)

    numpys.randbits = noted_randbits
    random.Random.seed = noted_seed  # type: ignore[method-assign]
    try:
        yield callers
    finally:
        numpys.randbits = randbits
        random.Random.seed = seed  # type: ignore[method-assign]


def place_in_users_code(callers: list[FrameType]) -> str:
    """Where the user's own code made such a generator, if it did. `RandomState` seeds its own."""
    for caller in callers:
        code = caller.f_code
        if not (is_library(caller.f_globals.get("__name__", "")) or "RandomState" in code.co_names):
            return f"{code.co_name}() in {Path(code.co_filename).name}"
    return ""
