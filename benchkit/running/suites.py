"""Running a suite from start to finish."""

from collections.abc import Iterator, Mapping

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.plot_options import check_plot_table
from benchkit.analysis.suite_results import read_cells
from benchkit.engine.loop import Linker
from benchkit.engine.run import Runner
from benchkit.errors import InputError, located
from benchkit.loading.registry import Registry
from benchkit.loading.resolver import Resolver
from benchkit.planning.options import Options, apply
from benchkit.planning.plan import plan
from benchkit.planning.suite import Suite
from benchkit.planning.work import Plan
from benchkit.running import own_code
from benchkit.running.playing import register
from benchkit.running.session import Session
from benchkit.running.tuning import Tuning, tune
from benchkit.store.records import Manifest

_REASONS_SHOWN = 20


def prepare(suite: Suite, registry: Registry, options: Options | None = None) -> Plan:
    """Applies the options and checks every cell. Nothing is played."""
    resolver = Resolver(registry)
    planned = plan(apply(options or Options(), suite, resolver), resolver)
    with located(f"{suite.name}, plot"):
        check_plot_table(planned.manifest.plot, planned.manifest)

    if not planned.work:
        raise _nothing_can_run(planned.manifest, {})
    return planned


def carry_out(planned: Plan, session: Session) -> tuple[Manifest, list[list[CellResult]]]:
    """Tunes, saves the suite, plays what the store lacks, and reads each setting's cells."""
    planned = tune(planned, Tuning(planned.runs_of), session)
    chosen = [work.candidates[0] for work in planned.work]
    own_code.remember(chosen)

    # Saved first, so that an interrupted suite can be reported as far as it got.
    register(chosen, session.store)
    session.store.save_suite(planned.manifest)
    session.evaluate(zip(chosen, map(planned.runs_of, planned.work), strict=True))

    by_setting = read_cells(session.store, planned.manifest)
    refusals = {cell.entry.cell: cell.skipped for cells in by_setting for cell in cells}
    if all(refusals.values()):
        raise _nothing_can_run(planned.manifest, refusals)
    return planned.manifest, by_setting


def _nothing_can_run(manifest: Manifest, refusals: Mapping[str | None, str | None]) -> InputError:
    reasons = [
        f"{entry.name} on {setting.name}: {entry.skipped or refusals[entry.cell]}"
        for setting in manifest.settings
        for entry in setting.entries
    ]
    return InputError("nothing can run. " + "\n".join(reasons[:_REASONS_SHOWN]))


def debug(planned: Plan, run: int) -> Iterator[str]:
    """Plays one run of each cell in this process, letting any exception through."""
    linker = Linker()
    for work in planned.work:
        values = Runner(work.candidates[0].cell, linker).play(run).values
        for measure, value in zip(work.entry.measures, values, strict=True):
            yield f"{work.entry.name}, run {run}: {measure.name} = {value!r}"
