"""The front page's picture: each method on a track of real data, and on its synthetic twin."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from benchkit.report.site.track_page import TrackPage, title_of
from benchkit.tracks.standings import Standing

_SHOWN = 7  # methods in a panel
_TICKS = (1, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)


class Dot(NamedTuple):
    """An entry's rank, and its score as a `share` of the leader's."""

    rank: int
    share: float


class Method(NamedTuple):
    """An official entry that is ranked on both tracks."""

    title: str
    synthetic: Dot
    real: Dot


class Panel(NamedTuple):
    """The methods that do best on either of two tracks."""

    real: TrackPage
    synthetic: TrackPage
    methods: list[Method]

    @property
    def ticks(self) -> list[float]:
        """Shares from 1 down to one that no dot is below."""
        least = min(dot.share for each in self.methods for dot in (each.synthetic, each.real))
        count = max(2, 1 + sum(tick > least for tick in _TICKS))
        ticks = [*_TICKS, least][:count]
        return ticks if count < 7 else [tick for tick in ticks if tick not in (0.7, 0.3)]

    def across(self, share: float) -> float:
        """Where a share stands on the log scale, from 0 at the last tick to 1 at the leader."""
        return 1 - math.log(share) / math.log(self.ticks[-1])


def panels(editions: Mapping[str, Sequence[TrackPage]]) -> Iterator[Panel]:
    """One for each track that `mirrors` another on the site. `editions` has the newest first."""
    for real, *_ in editions.values():
        if real.terms.mirrors in editions:
            synthetic = editions[real.terms.mirrors][0]
            methods = list(_methods(synthetic, real))
            methods.sort(key=lambda each: min(each.real.rank, each.synthetic.rank))
            if shown := sorted(methods[:_SHOWN], key=lambda each: each.real.rank):
                yield Panel(real, synthetic, shown)


def _methods(synthetic: TrackPage, real: TrackPage) -> Iterator[Method]:
    """Two entries are one method if they have the same policy and are its n-th in each file."""
    theirs = _dots(synthetic)
    for key, (standing, dot) in _dots(real).items():
        if key in theirs:
            yield Method(title_of(standing), theirs[key][1], dot)


def _dots(page: TrackPage) -> dict[tuple[str, int], tuple[Standing, Dot]]:
    ranked = {each.name: each for each in page.rows if each.rank and each.score}
    top = max((each.score.value for each in ranked.values() if each.score), default=1.0)
    dots = {}
    policies: list[str] = []
    for entry in (each for each in page.results.table.field.shown if each.source == "official"):
        policies.append(entry.record.parts[0].row.policy)
        if (own := ranked.get(entry.record.name)) and own.rank and own.score:
            key = policies[-1], policies.count(policies[-1])
            dots[key] = own, Dot(own.rank, own.score.value / top)
    return dots
