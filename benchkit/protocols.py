"""What components hand to each other. The hooks' docstrings say what each component must do."""

import time
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from benchkit.errors import suggest

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Definition = TypeVar("Definition")

# A plugin imports benchkit as it loads, so a file changed after this may differ from the loaded code.
IMPORTED_AT = time.time()


def compiled(definition: Definition) -> Definition:
    """Run this class's per-round methods as machine code. `__init__` stays ordinary Python.

    The functions that those methods call are compiled with them and need no decorator.
    """
    definition.__benchkit_compiled__ = True  # type: ignore[attr-defined]
    return definition


def is_compiled(cls: type) -> bool:
    """Whether the class itself is marked: a plain subclass of a compiled class stays plain."""
    return "__benchkit_compiled__" in vars(cls)


def needs_of(cls: type) -> tuple[str, ...]:
    needs = getattr(cls, "needs", ("reward",))
    return (needs,) if isinstance(needs, str) else tuple(needs)


@compiled
class Problem:
    """The facts that a policy may know, as read-only attributes. Every problem has `n_arms`."""

    n_arms: int

    def __init__(self, *, n_arms: int, **facts: Any) -> None:
        vars(self).update({name: _frozen(fact) for name, fact in facts.items()}, n_arms=int(n_arms))

    def with_facts(self, **facts: Any) -> Self:
        """A copy that knows more."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self), **{name: _frozen(fact) for name, fact in facts.items()})
        return clone

    def __getattr__(self, name: str) -> Any:
        hint = "" if name.startswith("_") else suggest(name, vars(self))
        raise AttributeError(
            f"the problem has no fact '{name}'. A fact that is privileged, or that only some problems "
            f"have, must be named in the class's `needs`. {hint}"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"the problem is read-only, so '{name}' can't be set. Keep it on self.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(vars(self))})"


def _frozen(fact: Any) -> Any:
    if isinstance(fact, np.ndarray) and fact.flags.writeable:
        fact = fact.view()
        fact.flags.writeable = False
    return fact


@compiled
class Feedback(SimpleNamespace):
    """What one round reveals: numbers and arrays, which the environment's `step` fills in place."""


@dataclass(frozen=True)
class Setup:
    """What a metric is built from. `policy` is the class; the instance comes with the outcome."""

    environment: Any
    stopping: Any
    policy: type


@dataclass(frozen=True)
class Trace:
    """Consecutive rounds of a run, after `start` earlier ones. Rewards are NaN where there are none."""

    start: int
    arms: Ints
    rewards: Floats


@dataclass(frozen=True)
class Outcome:
    """How a run ended. `capped` means that it reached `max_rounds` before its rule stopped it."""

    rounds: int
    capped: bool
    policy: Any
