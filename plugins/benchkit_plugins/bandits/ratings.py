"""A bandit whose rewards are real ratings."""

import functools
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Interval, MinLen

from benchkit import InputError, hookimpl, trusted
from benchkit.problems import Cost, Floats, GraphEnvironment, located, read_columns, read_text


@trusted
class Ratings(GraphEnvironment):
    """A bandit in which a pull draws one of the votes that the arm was given.

    `path` is a table with a row for each arm, read as a file of `means` is. `columns` name its
    counts of each rating from the worst to the best, or number them from 1. The ratings are worth
    `values`, by default evenly spaced from 0 to 1.

    The family is "bounded", since rewards lie in [0, 1]. `shuffle` lists the arms in a new random
    order in each run, and `costs` is as for `bandit`.
    """

    revision = 2
    kind = "ratings"
    examples = ({"path": Path(__file__).with_name("ratings.csv"), "columns": [2, 3, 4]},)

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        path: Path,
        columns: Annotated[list[str | int], MinLen(2)],
        values: list[Annotated[float, Interval(ge=0, le=1)]] | None = None,
        shuffle: bool = True,
        costs: list[Cost] | None = None,
    ) -> None:
        self.values = np.linspace(0, 1, len(columns)) if values is None else np.array(values)
        if len(self.values) != len(columns):
            raise InputError(f"there are {len(columns)} columns, but {len(self.values)} values.")

        text = read_text(path)
        with located(path.name):
            shares, names = _shares(text, tuple(columns))
        means = np.minimum((shares * self.values).sum(axis=1), 1.0)

        order_rng = instance_rng if shuffle else None
        super().__init__(
            None, means, noise_rng, "bernoulli", shuffle=order_rng, names=names, costs=costs
        )
        self.problem = self.problem.with_facts(family="bounded")
        self.lacks["characteristic_time"] = "ratings are of no one-parameter family"
        self.setting_title = f"The ratings of {len(means):,} arms in {path.name}"
        self.cumulative = shares.cumsum(axis=1)[self._order]

    def _reward_of(self, vertex: int, rng: np.random.Generator) -> float:
        uniform = rng.random()
        rating = 0
        while rating < len(self.values) - 1 and uniform >= self.cumulative[vertex, rating]:
            rating += 1
        return float(self.values[rating])


@functools.lru_cache(maxsize=4)
def _shares(text: str, columns: tuple[str | int, ...]) -> tuple[Floats, tuple[str, ...] | None]:
    """Each arm's share of each rating, and the arms' names."""
    counts, names = read_columns(text, columns)
    totals = counts.sum(axis=1)
    faults = {
        "a negative count": counts.min(axis=1) < 0,
        "no votes, so it has no mean. Delete its row": ~((totals > 0) & np.isfinite(totals)),
    }
    for fault, faulty in faults.items():
        for arm in np.flatnonzero(faulty)[:1]:
            raise InputError(f"arm {names[arm][:30] if names else arm + 1} has {fault}.")
    if len(counts) < 2:
        raise InputError("it must have a row for each of at least two arms.")
    return counts / totals[:, None], names


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """Registers `ratings`."""
    return {"ratings": Ratings}
