"""A bandit whose rewards are real votes."""

from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval, MinLen

from benchkit import InputError, hookimpl, trusted
from benchkit.problems import Cost, GraphEnvironment, located, read_text
from benchkit_plugins.bandits.ratings.votes import Column, Layout, read_votes


@trusted
class Ratings(GraphEnvironment):
    """A bandit in which a pull draws one of the votes that the arm was given.

    `path` is a table. Name its columns, or number them from 1, in one of three ways:

        arm, reward        a row for each vote
        successes, trials  a row for each arm of an A/B test
        columns            a row for each arm, with its counts of each rating, worst first

    With counts, `arm` may name a column too, and rows that agree in it are added up. The ratings
    are worth `values`. By default `columns` are evenly spaced from 0 to 1, and a `reward` is worth
    its number.

    If `path` is a list, each run draws one file. If `group` names a column, it draws one of the
    tests in that column. It then draws `arms` of the arms, or takes all if there are no more.

    The family is "bernoulli" for successes and for votes of 0 or 1, and "bounded" for other rewards
    in [0, 1]. Beyond that range it is "gaussian", with half the range as sigma, which bounds the
    tails. `shuffle` lists the arms in a new random order in each run. `costs` is as for `bandit`.
    """

    revision = 2
    kind = "ratings"
    examples = ({"path": Path(__file__).with_name("ratings.csv"), "columns": [2, 3, 4]},)

    def __init__(
        self,
        instance_rng: np.random.Generator,
        noise_rng: np.random.Generator,
        *,
        path: Path | Annotated[list[Path], MinLen(1)],
        columns: Annotated[list[Column], MinLen(2)] | None = None,
        arm: Column | None = None,
        reward: Column | None = None,
        successes: Column | None = None,
        trials: Column | None = None,
        group: Column | None = None,
        arms: Annotated[int, Ge(2)] | None = None,
        values: list[Annotated[float, Interval(ge=0, le=1)]] | None = None,
        shuffle: bool = True,
        costs: list[Cost] | None = None,
    ) -> None:
        given = [each is not None for each in (columns, reward, successes, trials)]
        if given not in ([1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1]) or (given[1] and arm is None):
            raise InputError(
                "name the table's columns: `arm` and `reward` if it has a row for each vote, or "
                "else `successes` and `trials`, or `columns` for the counts of each rating."
            )
        rated, worth = tuple(columns) if columns else None, tuple(values) if values else None
        layout = Layout(rated, arm, reward, successes, trials, group, worth)

        paths = path if isinstance(path, list) else [path]
        files = []  # all of them, so that a faulty one is refused before any run
        for each in paths:
            text = read_text(each)
            with located(each.name):
                files.append(read_votes(text, layout))
        votes = files[instance_rng.integers(len(files)) if len(files) > 1 else 0]
        _, chosen = votes.groups[0 if group is None else instance_rng.integers(len(votes.groups))]
        if arms is not None and arms < len(chosen):
            chosen = np.sort(instance_rng.choice(chosen, arms, replace=False))

        is_drawn = len(files) > 1 or len(chosen) < len(votes.means)
        if costs and is_drawn:
            raise InputError("`costs` belong to fixed arms, and here each run draws its arms.")
        names = votes.names
        if names and len(chosen) < len(names):
            names = tuple(names[each] for each in chosen.tolist())

        lowest, highest = min(each.lowest for each in files), max(each.highest for each in files)
        is_unit = lowest >= 0 and highest <= 1
        super().__init__(
            None,
            votes.means[chosen],
            noise_rng,
            "bernoulli" if is_unit else "gaussian",
            1.0 if is_unit else (highest - lowest) / 2 or 1.0,
            shuffle=instance_rng if shuffle else None,
            names=names,
            costs=costs,
        )
        if not all(each.is_binary for each in files):
            self.problem = self.problem.with_facts(family="bounded" if is_unit else "gaussian")
            self.lacks["characteristic_time"] = "the theory of lower bounds doesn't cover ratings"

        source = paths[0].name if len(paths) == 1 else f"one of {len(paths)} files"
        if group is not None:
            source = f"one of the {sum(len(each.groups) for each in files):,} tests in {source}"
        size = f"{arms:,}" if arms and is_drawn else "all the" if is_drawn else f"{len(chosen):,}"
        self.setting_title = f"The ratings of {size} arms in {source}"

        self.firsts = votes.starts[chosen][self._order]
        self.lasts = votes.starts[chosen + 1][self._order] - 1
        self.rewards = votes.rewards.view()
        self.cumulative = votes.cumulative.view()

    def _reward_of(self, vertex: int, rng: np.random.Generator) -> float:
        uniform = rng.random()
        low = self.firsts[vertex]
        high = self.lasts[vertex]
        while low < high:
            middle = (low + high) // 2
            if uniform >= self.cumulative[middle]:
                low = middle + 1
            else:
                high = middle
        return float(self.rewards[low])


@hookimpl
def benchkit_environments() -> dict[str, type]:
    """Registers `ratings`."""
    return {"ratings": Ratings}
