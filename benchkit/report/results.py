"""A suite's results, as Python users get them."""

import functools
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from benchkit.analysis.suite_results import SuiteResults
from benchkit.report.tables import formats, frames, layouts
from benchkit.report.tables.documents import Document
from benchkit.report.tables.full_report import report_document, slope_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from benchkit.running.session import Session


class Results(SuiteResults):
    """What `run_suite` and `load` return. Print it, or leave it last in a notebook, for the tables.

    `summary`, `comparisons`, `runs`, `curves` and `slopes` are pandas frames, and `plot()` gives
    the figure. `reused`, `computed` and `failed` count runs, and `notes` lists the skipped cells,
    the failures and the cautions. Its other attributes are not public.
    """

    reused = 0
    computed = 0

    def counted_by(self, session: "Session") -> Self:
        """These results, with the counts of the session that played them."""
        self.reused = session.reused
        self.computed = session.computed
        return self

    def rows(self, *, compare: bool = False) -> list[dict[str, Any]]:
        """The rows of `summary`, or with `compare` of `comparisons`, as dicts."""
        return frames.summary_rows(self, compare=compare)

    @functools.cached_property
    def summary(self) -> "DataFrame":
        """A row for each cell and metric."""
        return frames.frame_of(self.rows())

    @functools.cached_property
    def comparisons(self) -> "DataFrame":
        """The summary, with each policy's rank and its paired difference from the best."""
        return frames.frame_of(self.rows(compare=True))

    @functools.cached_property
    def runs(self) -> "DataFrame":
        """A row for each run and metric. A failed run has an `error` and no `value`."""
        return frames.runs_frame(self)

    @functools.cached_property
    def curves(self) -> "DataFrame":
        """A row for each run, metric and checkpoint."""
        return frames.curves_frame(self)

    @functools.cached_property
    def slopes(self) -> "DataFrame":
        """If the horizon was swept, each policy's log-log slope against it, with its interval."""
        return frames.frame_of(slope_rows(self), ("slope", "slope_low", "slope_high"))

    def plot(self, out: str | PathLike[str] | None = None, **options: Any) -> "Figure":
        """The matplotlib figure, which is also saved if `out` names a .png, .svg or .pdf file.

        The options are those of `benchkit plot` and of a suite's [plot] table: `metric`, `kind`,
        `only`, `settings`, `x`, `xscale`, `yscale`, `title`, `xlabel`, `ylabel`, `columns`, and
        `size` in inches, such as (3.25, 2).
        """
        from benchkit.report.figures import plots

        return plots.plot(self, None if out is None else Path(out).expanduser(), **options)

    def document(self) -> Document:
        """The tables that printing it shows."""
        return report_document(self)

    def _repr_html_(self) -> str:
        return layouts.html_document(self.document())

    def __repr__(self) -> str:
        return formats.render_document(self.document(), "table")
