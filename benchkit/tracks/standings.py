"""`standings(terms, entries)`: each entry's status, score and rank, from nothing but those."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchkit.analysis.cell_results import CellResult, OnTrack
from benchkit.analysis.columns import counted
from benchkit.analysis.differences import alpha_of_a_pair
from benchkit.analysis.rankings import ranks_in
from benchkit.protocols import Floats
from benchkit.store.records import Entry
from benchkit.tracks.entrants import Entrants, entrants
from benchkit.tracks.entry import TrackEntry
from benchkit.tracks.names import Names
from benchkit.tracks.scores import ROUNDING, Ratio, Scale
from benchkit.tracks.terms import Terms

OFFICIAL = "official"
VERIFIED = "verified"
SAMPLED = "verified, sampled"
RANKED = "ranked"
PROVISIONAL = "provisional"
OUT_OF_DATE = "its official results are out of date"
EDITED = "out of date: its code has changed"
_WITH_A_RANK = (OFFICIAL, VERIFIED, SAMPLED, RANKED)


@dataclass(frozen=True)
class Worst:
    """Where an entry does worst: it is `factor` times worse than the best official entry there."""

    setting: str
    number: int  # the setting's, from 1
    rival: str
    factor: float


@dataclass(frozen=True, eq=False)
class Standing:
    """An entry over all of a track's settings, with a cell for each.

    `status` is OFFICIAL, VERIFIED, RANKED, PROVISIONAL or the reason for having no rank. Unless it
    is `complete`, its score is from the provisional runs. `place` is its rank, or the rank that a
    provisional score would get. If capped runs leave it without a score, that is `at_most` so high.
    `over_bound` is its means over their lower bounds, as a geometric mean where those are known.
    """

    entry: TrackEntry
    cells: tuple[CellResult, ...]
    status: str
    complete: bool
    runs: int = 0  # behind its score, in the setting that has the most
    score: Ratio | None = None
    group_scores: Mapping[str, float] = field(default_factory=dict)
    at_most: float | None = None
    over_bound: float | None = None
    rank: int | None = None
    place: int | None = None
    against_leader: Ratio | None = None
    worst: Worst | None = None

    @property
    def policy(self) -> Entry:
        """Its row in the first setting, which has its look and what tuning chose."""
        return self.cells[0].entry

    @property
    def name(self) -> str:
        """What it is called here. No other entry has the same."""
        return self.policy.name

    @property
    def played(self) -> list[CellResult]:
        """Its cells that weren't skipped."""
        return [cell for cell in self.cells if not cell.skipped]

    @property
    def told(self) -> list[str]:
        """The privileged facts that it was told in any setting."""
        return _facts_told(self.cells)

    @property
    def leads(self) -> bool:
        """Whether it is the leader, or is ranked and can't be told apart from it."""
        tied = self.against_leader is not None and self.against_leader.tied
        return self.rank == 1 or (self.rank is not None and tied)

    @property
    def can_be_finished(self) -> bool:
        """Whether more runs are all that stands between it and a rank."""
        return self.status in (PROVISIONAL, EDITED) or self.status.startswith("incomplete")

    @property
    def cpu_microseconds(self) -> float | None:
        """The CPU time of a round, with the environment's share and the set-up."""
        rounds = sum(int(cell.data.rounds.sum()) for cell in self.played)
        seconds = sum(float(cell.data.cpu_seconds.sum()) for cell in self.played)
        return 1e6 * seconds / rounds if rounds else None


@dataclass(frozen=True)
class Standings:
    """`rows` are best first. `field` has the entries in the order of the track's file."""

    terms: Terms
    rows: list[Standing]
    field: Entrants

    @property
    def reference(self) -> Standing:
        """The entry that scores are measured against."""
        return next(each for each in self.rows if each.name == self.terms.reference)

    def ranks_in(self, setting: int) -> dict[CellResult, int | None]:
        """Each entry's cell in one setting, best first, with its rank there."""
        cells = [each.cells[setting] for each in self.rows]
        ranks = ranks_in(cells, self.reference.policy.measures[0].name)
        return ranks | {cell: None for cell in cells if cell not in ranks}


def standings(terms: Terms, entries: Sequence[TrackEntry]) -> Standings:
    """The official entries, with the reference among them, and any others."""
    official = (each.record for each in entries if each.source == "official")
    reference = next(each for each in official if each.name == terms.reference)
    field = entrants(terms, reference, entries)

    names = Names()
    cells = (each.cells(terms, reference, names.claim(each.record.name)) for each in field.shown)
    unscored = [judge(*pair, terms) for pair in zip(field.shown, cells, strict=True)]
    scorer = _Scorer(terms, unscored)
    scored = [scorer.with_score(standing) for standing in unscored]

    scored.sort(key=lambda each: -each.score.value if each.score else math.inf)
    ranked = [each for each in scored if each.status in _WITH_A_RANK]
    placed = [scorer.with_place(standing, ranked) for standing in scored]
    placed.sort(key=lambda each: (each.place or math.inf, each.rank is not None))
    return Standings(terms, placed, field)


def _facts_told(cells: Sequence[CellResult]) -> list[str]:
    facts = (fact for cell in cells if not cell.skipped for fact in cell.data.record.told)
    return list(dict.fromkeys(facts))


def judge(entry: TrackEntry, cells: tuple[CellResult, ...], terms: Terms) -> Standing:
    """The entry's status, which depends on nothing but its own runs and the terms."""
    pairs = zip(cells, terms.settings, strict=True)
    complete = all(cell.finished == setting.runs for cell, setting in pairs)

    reasons = [*_unfair(cells, terms), *_spoilt(cells, terms)]
    if entry.source == "board" and entry.verification is None:
        reasons.append("not verified")
    if entry.out_of_date:
        reasons = [EDITED]
    source = {"official": OFFICIAL, "board": VERIFIED, "local": RANKED}[entry.source]
    source = SAMPLED if entry.is_sampled else source
    status = "; ".join(reasons) or (source if complete else PROVISIONAL)
    on_track = OnTrack(status in _WITH_A_RANK, status == PROVISIONAL, entry.source == "local")
    cells = tuple(replace(cell, on_track=on_track) for cell in cells)
    return Standing(entry, cells, status, complete)


def _unfair(cells: Sequence[CellResult], terms: Terms) -> list[str]:
    """The reasons why an entry's score, if it has one, gets no rank."""
    reasons = []
    if forbidden := [fact for fact in _facts_told(cells) if fact not in terms.told]:
        reasons.append(f"told too much: {', '.join(forbidden)}")
    if any(cell.entry.stops_itself for cell in cells):
        reasons.append("stopped by its own rule")
    if wrong := sum(bool(cell.too_often_wrong()) for cell in cells):
        reasons.append(f"too often wrong in {counted(wrong, 'setting')}")
    return reasons


def _spoilt(cells: Sequence[CellResult], terms: Terms, *, capped_too: bool = True) -> list[str]:
    """The reasons why an entry has no score."""
    if cells[0].skipped == OUT_OF_DATE:
        return [OUT_OF_DATE]

    reasons = []
    if failed := sum(cell.failed for cell in cells):
        reasons.append(f"failed in {counted(failed, 'run')}")
    if capped_too and (capped := sum(cell.capped for cell in cells)):
        reasons.append(f"capped in {counted(capped, 'run')}")

    if refused := sum(bool(cell.skipped) for cell in cells):
        return [*reasons, f"can't run on {refused} of {len(cells)} settings"]
    tenths = [each.provisional_runs for each in terms.settings]
    done = (cell.data.done[:runs].sum() for cell, runs in zip(cells, tenths, strict=True))
    if not failed and (short := sum(map(np.less, done, tenths))):
        reasons.append(f"incomplete in {short} of {len(cells)} settings")
    return reasons


class _Scorer:
    """Compares entries with the reference, with the official entries and with the leader."""

    def __init__(self, terms: Terms, everyone: Sequence[Standing]) -> None:
        self._terms = terms
        self._reference = next(each for each in everyone if each.name == terms.reference)
        self._rivals = [each for each in everyone if each.status == OFFICIAL]
        self._rival_means: dict[bool, Floats] = {}

        self._measure = self._reference.cells[0].entry.measures[0]
        self._scale = Scale(terms.floor, self._measure.higher_is_better)

        # The leader is picked by the same runs, so its tests allow for every official pair.
        self._alpha = alpha_of_a_pair(len(self._rivals))

    def with_score(self, standing: Standing) -> Standing:
        if _spoilt(standing.cells, self._terms, capped_too=False):
            return standing

        complete = standing.complete
        own = self._values(standing, complete)
        reference = self._values(self._reference, complete)
        score = self._scale.score(own, reference)
        if any(cell.capped for cell in standing.cells):
            could_only_worsen = self._measure.cumulative and not self._measure.higher_is_better
            return replace(standing, at_most=score.value if could_only_worsen else None)

        logs = np.log(self._scale.advantages(_means(own), _means(reference)))
        groups = np.array([setting.group for setting in self._terms.settings])
        by_group = {name: math.exp(logs[groups == name].mean()) for name in self._terms.groups}
        worst = self._worst(_means(own), complete)
        runs = max(map(len, own))
        standing = replace(standing, over_bound=self._over_bound(_means(own)), runs=runs)
        return replace(standing, score=score, group_scores=by_group, worst=worst)

    def _over_bound(self, means: Floats) -> float | None:
        bounds = np.array([cell.entry.measures[0].bound or 0.0 for cell in self._reference.cells])
        known = np.minimum(means, bounds) > 0
        return math.exp(np.log(means[known] / bounds[known]).mean()) if known.any() else None

    def with_place(self, standing: Standing, ranked: Sequence[Standing]) -> Standing:
        if standing.score is None or not ranked:
            return standing

        to_beat = standing.score.value * (1 + ROUNDING)
        own = self._values(standing, standing.complete)
        leader = self._values(ranked[0], standing.complete)
        if standing is not ranked[0] and list(map(len, own)) == list(map(len, leader)):
            standing = replace(standing, against_leader=self._scale.score(own, leader, self._alpha))
        if standing.status not in (*_WITH_A_RANK, PROVISIONAL):
            return standing

        # On the same runs, so that a provisional place agrees with the paired comparison.
        scores = [self._score_on(other, standing.complete) for other in ranked]
        place = 1 + sum(score > to_beat for score in scores)
        rank = None if standing.status == PROVISIONAL else place
        return replace(standing, place=place, rank=rank)

    def _score_on(self, standing: Standing, complete: bool) -> float:
        if complete and standing.score:
            return standing.score.value
        own, reference = (_means(self._values(e, complete)) for e in (standing, self._reference))
        return math.exp(np.log(self._scale.advantages(own, reference)).mean())

    def _values(self, standing: Standing, complete: bool) -> list[Floats]:
        """All of its values, or those of the runs that a provisional entry plays."""
        if complete:
            return [cell.values(self._measure.name) for cell in standing.cells]
        pairs = zip(standing.cells, self._terms.settings, strict=True)
        return [
            (cell.practice or cell).values(self._measure.name)[: setting.provisional_runs]
            for cell, setting in pairs
        ]

    def _worst(self, own: Floats, complete: bool) -> Worst | None:
        """The largest factor by which any official entry beats it in one setting."""
        if not self._rivals:
            return None
        if complete not in self._rival_means:
            means = [_means(self._values(rival, complete)) for rival in self._rivals]
            self._rival_means[complete] = np.array(means)

        factors = self._scale.advantages(self._rival_means[complete], own)
        rival, setting = map(int, np.unravel_index(factors.argmax(), factors.shape))
        title = self._terms.settings[setting].title
        return Worst(title, setting + 1, self._rivals[rival].name, float(factors.max()))


def _means(values: Sequence[Floats]) -> Floats:
    return np.array([each.mean() for each in values])
