"""The columns of a track's standings. The terminal, CSV, LaTeX and the site all read these."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from benchkit.analysis.columns import pairs
from benchkit.report.tables import texts
from benchkit.report.tables.documents import Text, entry_text
from benchkit.report.tables.texts import number, ratio_interval, times
from benchkit.report.titles import in_brackets
from benchkit.tracks.scores import Ratio
from benchkit.tracks.standings import Standing
from benchkit.tracks.terms import Terms

_LONGEST_STATUS = 45


class Column(NamedTuple):
    """`data` gives its fields in CSV and JSON, and `text` what stands under `header` in a table.

    A narrow table leaves out the columns whose `spare` is highest first. A column that holds
    `words` is set on the left. One that isn't `in_print` is left out of LaTeX.
    """

    header: str
    data: Callable[[Standing], dict[str, Any]]
    text: Callable[[Standing], Text]
    legend: str = ""
    spare: float = 0
    words: bool = False
    in_print: bool = True


def marks_of(row: Standing) -> list[str]:
    """What stands beside an entry's name wherever it is listed. Some may be empty."""
    return [texts.ours(row.policy), "sampled" if row.entry.is_sampled else ""]


def _ratio(name: str, ratio: Ratio | None) -> dict[str, float | None]:
    values = (ratio.value, ratio.low, ratio.high) if ratio else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _factor(value: float | None, *, better: int = -1) -> Text:
    return Text() if value is None else Text(times(value), key=better * value)


def _place(row: Standing) -> Text:
    if row.rank is None:
        return Text("-" if row.place is None else f"({row.place})", key=row.place)
    is_tied = row.leads and row.against_leader is not None
    return Text(f"{row.rank}=" if is_tied else str(row.rank), key=row.place)


def _score(row: Standing) -> Text:
    if row.at_most is not None:
        return Text(f"≤{times(row.at_most)}")
    return replace(_factor(row.score.value if row.score else None), bold=row.leads)


def _against_leader(row: Standing) -> Text:
    if (against := row.against_leader) is None:
        return Text("leader" if row.rank == 1 else "")
    return Text(("= " if against.tied else "") + times(against.value))


def _worst(row: Standing) -> Text:
    if (worst := row.worst) is None:
        return Text()
    where = f"{times(worst.factor)} ({worst.number})" if worst.factor > 1 else "none"
    return Text(where, key=worst.factor)


def _status(row: Standing) -> Text:
    """A long one is without the facts that were told, which have a column."""
    is_long = len(row.status) > _LONGEST_STATUS
    return Text(re.sub(": [^;]*", "", row.status) if is_long else row.status, key=row.status)


def _group(name: str, groups: Sequence[str], spare: float) -> Column:
    return Column(
        name,
        lambda row: {f"score_{name}": row.group_scores.get(name)},
        lambda row: _factor(row.group_scores.get(name)),
        f"Each group of settings ({', '.join(groups)}) has a column with the score on that group.",
        spare,
    )


def columns_of(terms: Terms) -> Sequence[Column]:
    """In the order of a table."""
    return [
        Column("#", lambda row: {"rank": row.rank, "place": row.place}, _place),
        Column(
            "entry",
            lambda row: {
                "label": row.name,
                "policy": row.policy.policy,
                "ours": row.policy.ours,
                "author": row.entry.record.credit.author,
            },
            lambda row: entry_text(row.policy, in_brackets(*marks_of(row)), bold=row.leads),
            words=True,
        ),
        Column(
            "score",
            lambda row: {
                **_ratio("score", row.score),
                "score_at_most": row.at_most,
                "runs": row.runs,
            },
            _score,
        ),
        Column("95% CI", lambda _: {}, lambda row: Text(ratio_interval(row.score)), spare=1),
        *(
            _group(name, terms.groups, 2 + at / len(terms.groups))
            for at, name in enumerate(terms.groups)
        ),
        Column(
            "bound",
            lambda row: {"over_bound": row.over_bound},
            lambda row: _factor(row.over_bound, better=1),
            "The column bound is the entry's mean divided by the lower bound from theory.",
            spare=3,
        ),
        Column(
            "vs leader",
            lambda row: (
                _ratio("vs_leader", row.against_leader)
                | {"tied": row.against_leader and row.against_leader.tied}
            ),
            _against_leader,
            "The column vs leader is the entry's score divided by the leader's, on the same runs.",
            spare=6,
            in_print=False,
        ),
        Column(
            "worst",
            lambda row: {
                "worst_setting": row.worst and row.worst.setting,
                "worst_factor": row.worst and row.worst.factor,
            },
            _worst,
            "The column worst says how many times better the best ranked official entry did, in "
            "the setting where that gap is largest. The setting's number is in brackets.",
            spare=5,
        ),
        Column(
            "µs",
            lambda row: {"cpu_microseconds_a_round": row.cpu_microseconds},
            lambda row: Text(number(cost), key=cost) if (cost := row.cpu_microseconds) else Text(),
            "µs is the CPU time of a round, with the simulation, on the machine that played it.",
            spare=9,
            in_print=False,
        ),
        Column(
            "tuned",
            lambda row: {"tuned": ", ".join(pairs(row.policy.tuned))},
            lambda row: Text(texts.tuned_text(row.policy) or "-"),
            spare=7,
            words=True,
        ),
        Column(
            "told",
            lambda row: {"told": ", ".join(row.told)},
            lambda row: Text(", ".join(row.told) or "-"),
            "The column told lists the facts that an entry asked for beyond what all policies see.",
            spare=8,
            words=True,
        ),
        Column(
            "status", lambda row: {"status": row.status}, _status, "", 4, words=True, in_print=False
        ),
    ]
