"""Checks a request, searches each of its settings, and measures what was found afresh."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from benchkit.analysis.differences import FEWEST_RUNS
from benchkit.analysis.statistics import ENOUGH_RUNS
from benchkit.engine.seeds import Seeds
from benchkit.errors import InputError
from benchkit.limits import RUNS
from benchkit.loading import parameters
from benchkit.loading.parameters import INSTANCE_SEED
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec
from benchkit.planning.options import Options
from benchkit.planning.suite import Seed, Source, Suite
from benchkit.planning.variants import Variant
from benchkit.planning.work import Plan, Work
from benchkit.report.tables.texts import number
from benchkit.running.session import Say, Session
from benchkit.running.suites import carry_out, prepare
from benchkit.tools.hardest.cases import Case, bounded, cases, one_value
from benchkit.tools.hardest.findings import Finding, Hardest, check_suite_file, write_suite
from benchkit.tools.hardest.search import Found, Search
from benchkit.tools.hardest.space import Ranges, Space, read_ranges
from benchkit.tools.inspection import Inspector

BUDGET = 50_000_000
_ARMS_SHOWN = 8
# Facts of `inspect` that are for theory, or that the list of the best arms already gives.
_LEFT_OUT = (
    *("delta", "lower_bound", "allocation", "observation_norm", "horizon"),
    *("characteristic_time", "no_characteristic_time", "best_vertex", "setting"),
    *("lower_bound_rate", "algorithm_1_rate", "algorithm_2_rate", "guaranteed_optimal_share"),
)
_CHECKS: dict[str, Any] = {
    "--budget": Annotated[int, Interval(ge=1000, le=10**13)] | None,
    "--runs": Annotated[int, Interval(ge=FEWEST_RUNS, le=RUNS)] | None,
    "--seed": Seed,
}


@dataclass(frozen=True)
class Request:
    """The arguments of `hardest` that say what to search for."""

    source: Source | None
    env: Any
    policy: Any
    against: Any
    stop: Any
    metric: Any
    vary: Any
    budget: float | None
    runs: int | None
    seed: int
    out: Path | None
    plot: Path | None
    interpret: bool


def hunt(request: Request, session: Session, say: Say = lambda _: None) -> Hardest:
    """Carries out a request. `say` hears of progress."""
    hunter = _Hunter(request, session)
    found = []
    for position, (case, space, work) in enumerate(hunter.searches, start=1):
        say(f"Searching {position} of {len(hunter.searches)}: {case.title}")
        found.append(Search(space, work, session).run(hunter.budget, hunter.runs))

    results = hunter.measure(found, say).counted_by(session)
    if request.plot:
        results.plot(request.plot, metric=results.findings[0].metric)
    return results


class _Hunter:
    """Checks the whole request before anything is played. `searches` are those that can be made."""

    def __init__(self, request: Request, session: Session) -> None:
        self._request = request
        self._session = session
        self._resolver = Resolver(session.registry)
        self._policy = one_value(request.policy, "--policy")
        numbers = {name: getattr(request, name[2:]) for name in _CHECKS}
        budget, self.runs, self._seed = parameters.read_keys(numbers, _CHECKS).values()
        _check_files(request)

        wanted = cases(request.source, request.env, request.stop, self._resolver)
        self.budget = budget or BUDGET
        ranges = read_ranges(request.vary)

        self.searches: list[tuple[Case, Space, list[Work]]] = []
        self._left_out = []
        for case in map(self._as_asked, wanted):
            try:
                self.searches.append(self._search_of(case, ranges))
            except InputError as reason:
                if len(wanted) == 1:
                    raise
                self._left_out.append(f"{case.title or case.environment.text}: {reason}")
        if not self.searches:
            raise InputError(f"no setting can be searched. {self._left_out[0]}")

    def _as_asked(self, case: Case) -> Case:
        if self._request.against is not None:
            case = replace(case, rival=one_value(self._request.against, "--against"))
        if self._request.metric is not None:
            case = replace(case, metrics=(one_value(self._request.metric, "--metric"),))
        return bounded(case, self.budget, self._resolver)

    def _search_of(self, case: Case, ranges: Ranges) -> tuple[Case, Space, list[Work]]:
        space = Space(case.environment, case.rule, ranges, self._resolver)
        if not (space.size or space.draws):
            raise InputError(
                f"there is nothing to search: {case.environment.component.id} draws no instance "
                "here. Give a parameter a range, as in --vary means=0.05:0.95."
            )

        planned = self._plan([replace(case, environment=space.sample())])
        (setting,) = planned.manifest.settings
        for entry in setting.entries:
            if entry.skipped:
                raise InputError(f"{entry.name} {entry.skipped}")
        if setting.entries[0].measures[0].key != setting.entries[-1].measures[0].key:
            raise InputError("the two policies have no metric in common. Give --metric.")
        title = case.title or f"The hardest {case.environment.component.id}"
        return replace(case, title=title), space, planned.work

    def _plan(self, chosen: Sequence[Case], runs: Sequence[int] = ()) -> Plan:
        rivals: list[Spec] = []
        for case in chosen:
            rivals += [case.rival] if case.rival and case.rival not in rivals else []
        crossings = [case.crossing() for case in chosen]
        if runs:
            crossings = [replace(each, runs=n) for each, n in zip(crossings, runs, strict=True)]

        name = self._request.out.stem if self._request.out else "hardest"
        policies = self._policy, *rivals
        suite = Suite(name, tuple(crossings), policies, chosen[0].metrics, "The hardest instances")
        options = Options(seed=self._seed, interpret=self._request.interpret)
        planned = prepare(suite, self._resolver.registry, options)

        places = [1 + rivals.index(case.rival) if case.rival else 0 for case in chosen]
        return _only(planned, [{0, place} for place in places])

    def measure(self, found: Sequence[Found], say: Say) -> Hardest:
        """Plays what was found as a suite, and writes that if a file was asked for."""
        pairs = zip(self.searches, found, strict=True)
        chosen = [replace(case, environment=each.environment) for (case, _, _), each in pairs]
        runs = [each.runs for each in found]
        planned, results = self._measured(chosen, found, runs)

        # A rival that fails rarely looks better than it is in a few runs.
        confirming = [
            max(count, ENOUGH_RUNS) if finding.may_be_a_loss else count
            for count, finding in zip(runs, results.findings, strict=True)
        ]
        if confirming != runs:
            say(f"Confirming a loss on {ENOUGH_RUNS:,} runs, which --budget and --runs don't limit")
            planned, results = self._measured(chosen, found, confirming)

        if self._request.out:
            worlds = [(case.environment.text, case.rule.text) for case in chosen]
            words = planned.work[0].candidates[0].words
            write_suite(self._request.out, planned, worlds, words[words.index("--metric") + 1])
        return results

    def _measured(
        self, chosen: Sequence[Case], found: Sequence[Found], runs: Sequence[int]
    ) -> tuple[Plan, Hardest]:
        planned = self._plan(chosen, runs)
        results = Hardest(*carry_out(planned, self._session), self._session.store.path)
        results.left_out = self._left_out
        results.findings = [
            Finding(
                str(case.title),
                each,
                [cell for cell in cells if cell.entry.cell],
                self._in_words(each.environment, cells[0].setting.horizon),
            )
            for case, each, cells in zip(chosen, found, results.by_setting, strict=True)
        ]
        return planned, results

    def _in_words(self, environment: Variant, horizon: int | None) -> list[str]:
        spec = environment.spec
        values = environment.component.parameters
        is_reshuffled = values.get("shuffle") is True and INSTANCE_SEED not in values
        if is_reshuffled:
            spec = replace(spec, given={**spec.given, "shuffle": False})
        seeds = Seeds(self._seed, 0)
        inspector = Inspector(spec, self._resolver.registry, seeds, horizon or 1, 0.05)
        words = []
        with contextlib.suppress(InputError):  # such as past a limit on what can be described
            facts = [each for each in inspector.facts().items() if each[0] not in _LEFT_OUT]
            brief = [f"{name.replace('_', ' ')} {_brief(fact)}" for name, fact in facts]
            words.append(f"The instance: {'; '.join(text for text in brief if len(text) < 60)}.")
        with contextlib.suppress(InputError):
            best = sorted(inspector.means(), key=lambda pair: -pair[1])[:_ARMS_SHOWN]
            listed = "; ".join(f"arm {name} has {number(mean)}" for name, mean in best)
            order = " Each run shuffles the order of the arms." * is_reshuffled
            when = " at the start, before the means change" * inspector.changing
            words.append(f"The instance's best arms and their means{when}: {listed}.{order}")
        return words


def _brief(fact: Any) -> str:
    if isinstance(fact, list):
        return f"{{{', '.join(map(_brief, fact))}}}"
    return number(fact) if isinstance(fact, float) else str(fact)


def _check_files(request: Request) -> None:
    if request.out:
        check_suite_file(request.out)
    if request.plot:
        from benchkit.report.figures.canvas import check_file_name

        check_file_name(request.plot)


def _only(planned: Plan, wanted: Sequence[set[int]]) -> Plan:
    """The plan with just these entries of each setting."""
    kept = [each for each in planned.work if each.position.entry in wanted[each.position.setting]]
    skipped = "is another setting's rival."
    others = [each for each in planned.work if each not in kept]
    marked = planned.with_work(replace(e, entry=e.entry.but(skipped=skipped)) for e in others)
    return replace(marked, work=kept)
