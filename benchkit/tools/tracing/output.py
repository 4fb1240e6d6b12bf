"""A trace as a frame, as CSV, and as the counts that its plot is drawn from."""

import json
import math
import warnings
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from benchkit.analysis.pull_history import PullHistory
from benchkit.analysis.suite_results import SuiteResults
from benchkit.api import installed_registry, load
from benchkit.engine.generators import callers_globals
from benchkit.files import DEFAULT_STORE
from benchkit.loading.specs import as_list
from benchkit.report.tables.formats import to_csv
from benchkit.tools.tracing.choosing import Request, find_run
from benchkit.tools.tracing.rows import Row, play_rows

if TYPE_CHECKING:
    from pandas import DataFrame


def trace(
    suite: str | PathLike[str] | SuiteResults | None,
    policy: str | type,
    run: int | str = "worst",
    *,
    setting: str | int | None = None,
    metric: str | None = None,
    watch: str | Sequence[str] = (),
    store: str | PathLike[str] = DEFAULT_STORE,
    supplied: Any = None,
    data: Any = None,
) -> "DataFrame":
    """Play one stored run again, and return a row for each round.

    Args:
        suite: The name of a stored suite or a track, or the results of one.
        policy: An entry's label, its id or its class.
        run: The run's number, or "worst" or "median". The frame has it as `attrs["run"]`.
        setting: The setting's number from 1, its title, or a swept value such as "m=3".
        metric: The metric by which a run is the worst or the median.
        watch: Attributes of the policy to record in each round.
        store: The file that keeps the runs.
        supplied: Classes that the stored run used and that aren't installed.
        data: Data files that have moved since.
    """
    import pandas as pd

    results = suite if isinstance(suite, SuiteResults) else load(suite, store)
    files = [Path(each) for each in as_list(data)]
    request = Request(policy, run, setting, metric, as_list(supplied), files)
    with callers_globals():
        stored = find_run(results, request, installed_registry())

    rows: list[Row] = []
    if warning := play_rows(stored, as_list(watch), rows.extend):
        warnings.warn(warning, stacklevel=2)

    frame = pd.DataFrame(rows)
    frame.attrs["run"] = stored.run
    return frame


class Sink:
    """Takes a trace's rows as they come: it writes them as CSV, and counts the pulls."""

    def __init__(self, out: IO[str] | None) -> None:
        self._out = out
        self._started = False
        self.history = PullHistory()

    def take(self, rows: list[Row]) -> None:
        """One batch of rows."""
        for row in rows:
            self.history.add(row["arm"], row["arm_name"], row["gap"])

        if self._out is not None:
            lines = [[_field(value) for value in row.values()] for row in rows]
            if not self._started:
                lines.insert(0, list(rows[0]))
            self._out.write(to_csv(lines[0], lines[1:]))
            self._started = True


def _field(value: Any) -> Any:
    """A number stays one, a missing value is empty, and an array is a JSON list."""
    value = _plain(value) if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, float) and math.isnan(value):
        return None
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, dict):
        value = {str(key): item for key, item in value.items()}
    return json.dumps(value, default=_plain, skipkeys=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(value, key=repr) if isinstance(value, set) else repr(value)
