"""What goes into a run, and what comes out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from benchkit import limits
from benchkit.engine.seeds import Seeds
from benchkit.loading.component import Component


@dataclass(frozen=True)
class Cell:
    """All that decides a run's numbers, but for the run's index.

    Tuning has seeds of its own. With `interpret`, nothing is compiled. A run is cut off after
    `most_rounds`, whatever its stopping rule says.
    """

    environment: Component
    policy: Component
    stopping: Component
    metrics: tuple[Component, ...]
    seed: int
    tuning: bool = False
    interpret: bool = False
    most_rounds: int = limits.ROUNDS

    @property
    def components(self) -> tuple[Component, ...]:
        """Those of every kind."""
        return self.environment, self.policy, self.stopping, *self.metrics

    @property
    def outsiders(self) -> list[Component]:
        """Those that don't come with benchkit."""
        return [each for each in self.components if not each.is_built_in]

    def seeds(self, run: int) -> Seeds:
        """The random streams of one of its runs."""
        return Seeds(self.seed, run, self.tuning)


class Culprit(NamedTuple):
    """A component whose runs can't be trusted: with `any_parameters`, or with those it has here."""

    id: str
    any_parameters: bool


@dataclass
class RunResult:
    """A run's numbers, one for each of the cell's metrics; or its error, with no numbers.

    A curve is its rounds and its values, as little-endian int64 and float64. `cpu_seconds` counts
    the policy's `__init__` and the rounds. `refused` means that the error is an `Incompatible`.
    With `culprits`, the error also spoils every other run that they all took part in.
    For outside code, `arms_digest` is a checksum of the arms that were pulled.
    """

    run: int
    values: list[float] = field(default_factory=list)
    curves: list[tuple[bytes, bytes] | None] = field(default_factory=list)
    rounds: int = 0
    capped: bool = False
    cpu_seconds: float = 0.0
    warnings: dict[str, int] = field(default_factory=dict)
    error: str | None = None
    refused: bool = False
    culprits: tuple[Culprit, ...] = ()
    arms_digest: int = 0
