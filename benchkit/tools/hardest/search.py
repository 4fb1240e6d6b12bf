"""The search for one setting's hardest instance.

Differential evolution moves the ranges' numbers, on a few runs each. Successive halving then gives
the hardest of those, or a pool of the environment's own draws, ever more runs until one is left.
All of that is on tuning's seeds, which no table reports on.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchkit.analysis.columns import counted
from benchkit.errors import InputError
from benchkit.planning.recording import record_of
from benchkit.planning.variants import Variant
from benchkit.planning.work import Candidate, Work
from benchkit.protocols import Floats
from benchkit.running.session import Session
from benchkit.tools.hardest.space import Space
from benchkit.tracks.scores import Scale

SET_UP = 2000  # a run's set-up takes about as long as this many rounds, and counts as them

_MEASURING = 0.1  # of the budget, for the found instance and again for the typical ones
_FEWEST_RUNS, _MOST_RUNS = 100, 4000  # of those
_PILOT_RUNS = 12
_TYPICAL_POINTS = 50
_MOST_INSTANCES = 729
_FIRST_RUNS = 3
_KEPT = 3  # one in so many goes on
_RIVALS_PART = 3  # failures are rare and need runs, so while searching a rival plays one in so many
_GENERATIONS = 10
_POPULATION = 32
_FLOOR = 0.1  # of the rival's typical mean
# With one floor for both means, any instance that is easy for both would have the ratio 1.
_DIVIDEND_SHARE = 1e-3


@dataclass(eq=False)
class _Instance:
    """`values` has each policy's runs so far, and `costs` the rounds that one of them takes."""

    environment: Variant
    candidates: list[Candidate]
    costs: list[float] = field(default_factory=list)
    values: list[Floats] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return len(self.values[0]) if self.values else 0

    @property
    def cost(self) -> float:
        """What one more run of the policy costs a search."""
        return self.costs[0] + sum(self.costs[1:]) / _RIVALS_PART


@dataclass(frozen=True)
class Found:
    """What a search came to. `typical` has each policy's values on random instances.

    `runs` is how many the budget leaves for measuring the `environment`.
    """

    environment: Variant
    typical: list[Floats]
    scale: Scale
    runs: int
    notes: list[str]


class Search:
    """`work` is the policy's in the setting, and then its rival's if it has one."""

    def __init__(self, space: Space, work: Sequence[Work], session: Session) -> None:
        self._space = space
        self._originals = [each.candidates[0] for each in work]
        self._measure = work[0].entry.measures[0]
        self._session = session

        self._seed = self._originals[0].cell.seed
        self._rng = np.random.default_rng([self._seed, 1])
        self._scale = Scale(1.0)
        self._tried = 0
        self._refusals: list[str] = []

    def run(self, budget: int, runs: int | None) -> Found:
        """The hardest instance that it finds within about so many rounds."""
        pilot = self._typical(_PILOT_RUNS, tuning=True)
        cost = float(np.mean([each.cost for each in pilot]))
        self._scale = self._scale_for(_pooled(pilot))
        self._refusals.clear()
        self._tried = 0

        searching = budget * (1 - 2 * _MEASURING)
        if self._space.size:
            pool = self._evolve(searching / 2, cost)
            hardest = self._halve(pool, searching / 2, cost)
        else:
            hardest = self._halve(self._drawn(searching, cost), searching, cost)
        notes = [self._account()]

        def affordable(instances: list[_Instance]) -> int:
            cost = np.mean([sum(each.costs) for each in instances])
            return runs or int(np.clip(budget * _MEASURING / cost, _FEWEST_RUNS, _MOST_RUNS))

        typical = _pooled(self._typical(affordable(pilot), tuning=False))
        return Found(hardest.environment, typical, self._scale, affordable([hardest]), notes)

    def _account(self) -> str:
        account = f"The search tried {counted(self._tried, 'instance')}."
        if self._refusals:
            account += f" It skipped {len(self._refusals):,} that were refused, the first as: "
            account += self._refusals[0]
        return account

    def _typical(self, runs: int, *, tuning: bool) -> list[_Instance]:
        """Random points, with an instance drawn in each run and noise of their own."""
        count = min(runs, _TYPICAL_POINTS) if self._space.size else 1
        instances: list[_Instance] = []
        for _ in range(count + _MOST_INSTANCES):
            point = self._rng.random(self._space.size)
            noise = (self._seed + 1 + len(instances)) % 2**63
            instances += filter(None, [self._instance(point, None, noise, tuning=tuning)])
            if len(instances) == count:
                break

        each_has = math.ceil(runs / count)
        return self._some(self._play([(each, each_has) for each in instances], "typical", 1))

    def _scale_for(self, typical: list[Floats]) -> Scale:
        """A ratio's floor. Without one, the search would look for a rival's zero."""
        own, rival = (abs(float(each.mean())) for each in (typical[0], typical[-1]))
        least = 0.01 if self._measure.binary else 0.01 * own or 1e-9
        return Scale(max(_FLOOR * rival, least), self._measure.higher_is_better, _DIVIDEND_SHARE)

    def _drawn(self, budget: float, cost: float) -> list[_Instance]:
        rungs = math.log(_MOST_INSTANCES, _KEPT)
        count = int(np.clip(budget / rungs / (_FIRST_RUNS * cost), _KEPT**2, _MOST_INSTANCES))
        return self._some([self._candidate(np.zeros(0)) for _ in range(count)])

    def _evolve(self, budget: float, cost: float) -> list[_Instance]:
        """The hardest third of what it tried. All meet the same noise, for a smooth objective."""
        from scipy.optimize import differential_evolution
        from scipy.stats import qmc

        affordable = budget / (_FIRST_RUNS * cost)
        population = int(np.clip(affordable / 3, 6, _POPULATION))
        generations = int(np.clip(affordable / population, 1, _GENERATIONS))
        share = budget / (population * generations)
        tried: dict[str, _Instance] = {}

        def ease(points: Floats) -> Floats:
            made = [self._candidate(point) for point in points.T]
            new = {each.environment.text: each for each in made if each}
            fresh = [each for text, each in new.items() if text not in tried]
            for each in self._spend(fresh, share, cost, "searching"):
                tried[each.environment.text] = each
            known = [each and tried.get(each.environment.text) for each in made]
            return np.array([-self._hardness(each) if each else np.inf for each in known])

        first = qmc.LatinHypercube(self._space.size, rng=self._rng).random(population)
        with np.errstate(invalid="ignore"):  # it takes the spread of values that may be infinite
            differential_evolution(
                ease,
                [(0.0, 1.0)] * self._space.size,
                maxiter=generations - 1,
                init=first,
                tol=0.0,
                atol=-1.0,  # equal values on a few runs don't mean that it has converged
                polish=False,
                updating="deferred",
                vectorized=True,
                rng=self._rng,
            )
        ordered = sorted(self._some(list(tried.values())), key=self._hardness, reverse=True)
        # It has fitted them to that noise too, so they go on with other noise.
        noise = (self._seed - 1) % 2**63
        return [
            _Instance(
                each.environment, [one.reseeded(noise, tuning=True) for one in each.candidates]
            )
            for each in ordered[: math.ceil(len(ordered) / _KEPT)]
        ]

    def _halve(self, pool: list[_Instance], budget: float, cost: float) -> _Instance:
        rungs = max(1, math.ceil(math.log(len(pool), _KEPT) - 1e-9))
        for rung in range(1, rungs + 1):
            title = f"narrowing, {rung} of {rungs}"
            pool = self._some(self._spend(pool, budget / rungs / len(pool), cost, title))
            pool.sort(key=self._hardness, reverse=True)
            del pool[math.ceil(len(pool) / _KEPT) :]
        return pool[0]

    def _hardness(self, instance: _Instance) -> float:
        own, *rival = (each.mean() for each in instance.values)
        if rival:
            lift = -min(0.0, own, rival[0])  # a ratio of negative means says nothing
            return float(self._scale.advantages(rival[0] + lift, own + lift))
        return float(-own if self._measure.higher_is_better else own)

    def _spend(
        self, pool: list[_Instance], share: float, cost: float, title: str
    ) -> list[_Instance]:
        """Gives each instance about `share` more rounds. A new one's first runs find its cost."""
        before = {each: each.runs for each in pool}
        if not any(before.values()):
            first = min(_FIRST_RUNS, math.ceil(share / cost))
            pool = self._play([(each, first) for each in pool], title)

        wanted = [(each, before[each] + max(1, round(share / each.cost))) for each in pool]
        return self._play([(each, max(each.runs, runs)) for each, runs in wanted], title)

    def _some(self, instances: Sequence[_Instance | None]) -> list[_Instance]:
        if not any(instances):
            raise InputError(f"every instance was refused. The first: {self._refusals[0]}")
        return [each for each in instances if each]

    def _candidate(self, point: Floats) -> _Instance | None:
        self._tried += 1
        return self._instance(point, int(self._rng.integers(10**6)), self._seed, tuning=True)

    def _instance(
        self, point: Floats, seed: int | None, noise: int, *, tuning: bool
    ) -> _Instance | None:
        """None if the environment or the rule refuses it."""
        try:
            environment = self._space.at(point, seed)
        except InputError as reason:
            self._refusals.append(str(reason))
            return None

        record = record_of(environment.component)
        candidates = [
            replace(
                each,
                cell=replace(each.cell, environment=environment.component),
                record=each.record.but(environment=record),
            ).reseeded(noise, tuning=tuning)
            for each in self._originals
        ]
        return _Instance(environment, candidates)

    def _play(
        self, wanted: list[tuple[_Instance, int]], title: str, rivals_part: int = _RIVALS_PART
    ) -> list[_Instance]:
        """Brings each up to so many runs. Returns those that no component has refused."""
        counts = {each: (runs, math.ceil(runs / rivals_part)) for each, runs in wanted}
        pairs = (zip(each.candidates, counts[each], strict=False) for each in counts)
        self._session.evaluate(itertools.chain(*pairs), title)
        return [each for each in counts if self._read(each, counts[each])]

    def _read(self, instance: _Instance, counts: Sequence[int]) -> bool:
        values = []
        costs = []
        for candidate, runs in zip(instance.candidates, counts, strict=False):
            data = candidate.runs_in(self._session.store, runs)
            for cause in data.failures.values():
                if data.refused:
                    self._refusals.append(cause)
                    return False
                raise InputError(f"on {instance.environment.text}, {cause}")
            values.append(data.values[candidate.metric_keys[0]])
            costs.append(float(data.rounds.mean()) + SET_UP)

        instance.values = values
        instance.costs = costs
        return True


def _pooled(instances: Sequence[_Instance]) -> list[Floats]:
    """Each policy's values over them all."""
    return list(map(np.concatenate, zip(*(each.values for each in instances), strict=True)))
