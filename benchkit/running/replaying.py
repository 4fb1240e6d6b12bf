"""Playing runs again and comparing them with what is claimed: for reuse, `verify` and `accept`."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchkit.planning.work import Candidate
from benchkit.running.execution import Executor
from benchkit.running.playing import play, register
from benchkit.store.database import Store, StoredRun
from benchkit.store.merge import same_curve, same_value


class Claim(NamedTuple):
    """Some runs of a candidate, and a function that gives what each is said to have come to."""

    candidate: Candidate
    runs: Sequence[int]
    said: Callable[[int], StoredRun]

    @classmethod
    def of_store(cls, candidate: Candidate, runs: Sequence[int], store: Store) -> "Claim":
        """What a store says of them."""
        keys = candidate.record.key, candidate.metric_keys
        return cls(candidate, runs, lambda run: store.stored_run(*keys, run))


class Mismatch(NamedTuple):
    """A run that came out otherwise, and the first difference in words."""

    candidate: Candidate
    run: int
    said: StoredRun
    again: StoredRun
    text: str


def replay(
    claims: Sequence[Claim], executor: Executor, store: Store | None = None
) -> list[Mismatch]:
    """Plays the claims' runs afresh, into `store` if one is given."""
    store = store or Store(None)
    register([each.candidate for each in claims], store)
    # Backwards, since state that is kept between runs would repeat itself in the first order.
    play([(each.candidate, each.runs[::-1]) for each in claims[::-1]], store, executor, "replaying")

    mismatches = []
    for candidate, runs, said in claims:
        for run in runs:
            pair = said(run), store.stored_run(candidate.record.key, candidate.metric_keys, run)
            if text := next(_differences(*pair, candidate), None):
                mismatches.append(Mismatch(candidate, run, *pair, text))
    return mismatches


def _differences(said: StoredRun, again: StoredRun, candidate: Candidate) -> Iterator[str]:
    if again.error is not None:
        yield f"it now fails: {again.error}"

    has_curves = said.curves is not None and not candidate.record.tuning
    for metric in (each for each in candidate.metrics if each.key in said.values):
        old, new = said.values[metric.key], again.values[metric.key]
        if not same_value(old, new):
            yield f"{metric.id} is stored as {old!r}, but comes out as {new!r}"

        first, second = ((run.curves or {}).get(metric.key) for run in (said, again))
        if has_curves and not (same_curve(first, second) if first and second else first == second):
            yield f"the curve of {metric.id} differs"

    if (said.rounds, said.capped) != (again.rounds, again.capped):
        yield "its length differs"
