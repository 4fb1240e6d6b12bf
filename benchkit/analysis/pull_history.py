"""Which arms a run pulled when, summed into bins so that a run of any length fits."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

_MOST_BINS = 256
_ARMS_IN_A_BIN = 64


class PulledArm(NamedTuple):
    """An arm's number, its name, and the best mean less its own."""

    number: int
    name: str
    gap: float


@dataclass
class Bin:
    """Consecutive rounds. `pulls` may leave out the arms that were pulled least."""

    rounds: int = 0
    regret: float = 0.0
    pulls: Counter[PulledArm] = field(default_factory=Counter)

    def forget_rare_arms(self) -> None:
        """Keeps its size bounded."""
        if len(self.pulls) > 2 * _ARMS_IN_A_BIN:
            self.pulls = Counter(dict(self.pulls.most_common(_ARMS_IN_A_BIN)))


class PullHistory:
    """Bins of equal length, but for the last. When there are too many, neighbours are joined."""

    def __init__(self) -> None:
        self.bins = [Bin()]
        self._length = 1

    def add(self, arm: int, name: str, gap: float) -> None:
        """The next round."""
        if self.bins[-1].rounds == self._length:
            if len(self.bins) == _MOST_BINS:
                self._join_neighbours()
            self.bins.append(Bin())

        last = self.bins[-1]
        last.rounds += 1
        last.regret += gap
        last.pulls[PulledArm(arm, name, round(gap, 12))] += 1
        last.forget_rare_arms()

    @property
    def pulls(self) -> Counter[PulledArm]:
        """Those of the whole run."""
        return sum((each.pulls for each in self.bins), Counter())

    def _join_neighbours(self) -> None:
        pairs = zip(self.bins[::2], self.bins[1::2], strict=True)
        self.bins = [
            Bin(a.rounds + b.rounds, a.regret + b.regret, a.pulls + b.pulls) for a, b in pairs
        ]
        for each in self.bins:
            each.forget_rare_arms()
        self._length *= 2
