"""Saying beforehand that some runs will take long."""

from collections.abc import Iterator, Sequence

from benchkit.planning.work import Candidate
from benchkit.protocols import is_compiled
from benchkit.running.session import Session

LONG_SECONDS = 60


def forecast(wanted: Sequence[tuple[Candidate, int]], session: Session) -> Iterator[str]:
    """Times one run of each policy in each setting, and gives a line if the rest will be long."""
    firsts = {_kind(candidate): candidate for candidate, _ in reversed(wanted)}
    session.evaluate([(each, 1) for each in firsts.values()], "timing")

    total = 0.0
    for candidate, runs in wanted:
        seconds = firsts[_kind(candidate)].runs_in(session.store, 1).cpu_seconds[0]
        total += len(session.to_play(candidate, range(runs))) * seconds / session.executor.cores

    if total > LONG_SECONDS:
        plain = {each.cell.policy.id for each, _ in wanted if not is_compiled(each.cell.policy.cls)}
        advice = f" @benchkit.compiled on {', '.join(sorted(plain))} would shorten that."
        yield f"This will take about {_in_words(total)}.{advice if plain else ''}"


def _kind(candidate: Candidate) -> tuple[str, ...]:
    record = candidate.record
    return record.policy.code, record.environment.key, record.stopping.key


def _in_words(seconds: float) -> str:
    return f"{max(1, seconds / 60):.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
