"""Numbers, verdicts and cautions in the words that every table uses."""

import math
from collections.abc import Iterable, Sequence

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.columns import counted, pairs
from benchkit.analysis.differences import FEWEST_RUNS, Difference
from benchkit.analysis.statistics import ENOUGH_RUNS, Summary, rarest_seen
from benchkit.store.records import Entry, Measure
from benchkit.tracks.scores import Ratio

OURS = "(ours) marks a policy that benchkit's authors designed."
DOMINATED = "†"
DOMINATED_LEGEND = f"{DOMINATED} A few runs dominate this mean, so it is unreliable."


def number(value: float, digits: int = 3) -> str:
    """At least three significant digits, in at most seven characters or so."""
    size = abs(value)
    if not math.isfinite(value) or size == 0:
        return f"{size if size == 0 else value:g}"
    if size < 1e-4 or size >= 1e9:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    if size >= 999_500:
        return f"{number(value / 1e6)}M"
    if size >= 1e5:
        return f"{value / 1e3:.0f}k"
    decimals = max(0, digits - 1 - math.floor(math.log10(size)))
    return f"{value:.{decimals}f}"


def times(value: float) -> str:
    """A factor, as in 9.12x."""
    return f"{number(value)}x"


def ratio_interval(ratio: Ratio | None) -> str:
    """Its interval, in brackets."""
    return f"[{number(ratio.low)}, {number(ratio.high)}]" if ratio else ""


def tuned_text(entry: Entry) -> str:
    """What tuning chose, if it was tuned."""
    return ", ".join([*pairs(entry.tuned), f"best of {entry.tried}"]) if entry.tried else ""


def ours(entry: Entry) -> str:
    """The mark of benchkit's own policies."""
    return "ours" if entry.ours else ""


def ours_legend(entries: Iterable[Entry]) -> list[str]:
    """What that mark means, if any of the entries has it."""
    return [OURS] if any(entry.ours for entry in entries) else []


def mean_text(cell: CellResult, metric: str) -> str:
    """The mean, or why there is none."""
    summary = cell.summary(metric)
    if summary is None:
        return "failed" if cell.failed else "no runs"
    return at_least(cell, metric) + marked_mean(summary)


def marked_mean(summary: Summary) -> str:
    """The mean, marked if a few runs dominate it."""
    return number(summary.mean) + (DOMINATED if summary.dominated else "")


def interval_text(cell: CellResult, metric: str) -> str:
    """The mean's interval, which has no upper end if capped runs cut the values short."""
    summary = cell.summary(metric)
    if summary is None or summary.low is None or summary.high is None:
        return ""
    high = math.inf if cell.is_lower_bound(metric) else summary.high
    return f"[{number(summary.low)}, {number(high)}]"


def difference_text(difference: Difference) -> str:
    """The mean with its sign, and its margin or else the ends of its interval."""
    mean = ("+" if difference.mean > 0 else "") + number(difference.mean)
    if difference.symmetric:
        return f"{mean} ± {number(difference.margin)}"
    return f"{mean} [{number(difference.low, 2)}, {number(difference.high, 2)}]"


def stopped_by(cell: CellResult) -> str:
    """Who ends the entry's runs, and whether that rule's error rate is proven."""
    who = "itself" if cell.entry.stops_itself else cell.setting.stopping
    proof = {True: "proven", False: "unproven", None: "no proof stated"}[cell.entry.proven]
    return f"{who}, {proof}"


def caveats_of(cells: Sequence[CellResult]) -> list[str]:
    """A setting's caveats. That about its rule doesn't concern entries that stop by themselves."""
    setting = cells[0].setting
    caveats = [setting.environment_caveat] if setting.environment_caveat else []

    own_stops = [cell.entry.stops_itself for cell in cells if not cell.skipped]
    if setting.caveat and not any(own_stops):
        caveats.append(setting.caveat)
    elif setting.caveat and not all(own_stops):
        caveats.append(f"{setting.caveat} for the entries that {setting.stopping} stops")
    return caveats


def direction(measure: Measure) -> str:
    """The metric's name, and which way is better."""
    return f"{measure.name}, {'higher' if measure.higher_is_better else 'lower'} is better"


def dominated_note(cell: CellResult, metric: str) -> str | None:
    """What to say of a mean that a few runs dominate."""
    summary = cell.summary(metric)
    if summary is None or not summary.dominated:
        return None
    values = cell.values(metric)
    farthest = max(values.min(), values.max(), key=lambda value: abs(value - summary.median))
    return (
        f"a few runs dominate the mean of {metric}, so it and its interval are unreliable. "
        f"The median is {number(summary.median)}, and one run has {number(farthest)}."
    )


def few_runs_notes(runs: int) -> list[str]:
    """What the intervals can miss with this many runs. With enough, there is nothing to say."""
    if runs >= ENOUGH_RUNS:
        return []
    if runs < FEWEST_RUNS:
        return [f"With {counted(runs, 'run')}, the intervals can miss anything, and all are tied."]
    rarest = max(2, rarest_seen(runs))
    chance = (1 - 1 / rarest) ** runs
    return [
        f"With fewer than {ENOUGH_RUNS:,} runs, the intervals can miss rare bad runs. Suppose that "
        f"a policy does very badly once in {rarest} runs. There is a {chance:.0%} chance that your "
        f"{runs} runs wouldn't show it, and then its interval would be wrong."
    ]


def at_least(cell: CellResult, metric: str) -> str:
    """The sign in front of a number that capped runs cut short."""
    return "≥" if cell.is_lower_bound(metric) else ""
