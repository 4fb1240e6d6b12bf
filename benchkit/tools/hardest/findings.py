"""What a search found, as rows, as a table and as a suite's file."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.differences import Difference, paired_differences
from benchkit.errors import InputError
from benchkit.files import writing
from benchkit.loading.notation import toml_value
from benchkit.planning.work import Plan
from benchkit.report.messages import trace_command
from benchkit.report.results import Results
from benchkit.report.tables import texts
from benchkit.report.tables.documents import Document, Grid, GridRow, Text, entry_text
from benchkit.report.tables.texts import number, ratio_interval, times
from benchkit.tools.hardest.search import Found
from benchkit.tracks.scores import Ratio

_MARK = "# Written by `benchkit hardest`."
_LEGEND = (
    "The column typical is a policy's mean over random instances. The column found is its mean on "
    "the hardest instance, with a 95% interval. Both come from new runs that the search never saw. "
    "With a rival, the hardest instance is the one where your policy is farthest behind it, so "
    "found can be better than typical."
)


@dataclass(frozen=True)
class Finding:
    """One setting's search. `cells` are the policy's fresh runs, and then its rival's."""

    title: str
    found: Found
    cells: Sequence[CellResult]
    words: list[str]

    @property
    def metric(self) -> str:
        """The name of the one that was searched on."""
        return self.cells[0].entry.measures[0].name

    @functools.cached_property
    def difference(self) -> Difference | None:
        """The policy's mean less its rival's, as a suite's table has it."""
        if len(self.cells) < 2 or any(cell.summary(self.metric) is None for cell in self.cells):
            return None
        own, rival = (cell.values(self.metric) for cell in self.cells)
        binary = self.cells[0].measures[self.metric].binary
        return paired_differences(own[None], rival, 2, binary=binary)[0]

    @property
    def is_a_loss(self) -> bool:
        """Whether the policy is significantly worse, even if capped runs had gone on."""
        if (difference := self.difference) is None:
            return False
        if self.found.scale.higher_is_better:
            return difference.high < 0 and not self.cells[0].is_lower_bound(self.metric)
        return difference.low > 0 and not self.cells[1].is_lower_bound(self.metric)

    @property
    def may_be_a_loss(self) -> bool:
        """Whether the difference or the ratio shows one."""
        return self.is_a_loss or (self.ratio is not None and self.ratio.low > 1)

    @property
    def ratio(self) -> Ratio | None:
        """How many times worse than its rival the policy is. A cap hides how bad a run was."""
        if self.difference is None:
            return None
        own, rival = (cell.values(self.metric) for cell in self.cells)
        if min(own.mean(), rival.mean()) < 0:
            return None
        ratio = self.found.scale.score([rival], [own])
        cut_short = [cell.is_lower_bound(self.metric) for cell in self.cells]
        dividend, divisor = reversed(cut_short) if self.found.scale.higher_is_better else cut_short
        return Ratio(
            ratio.value, 0.0 if divisor else ratio.low, math.inf if dividend else ratio.high
        )


class Hardest(Results):
    """What `hardest` returns. Print it for the table.

    `summary` is a pandas frame with a row for each setting. `runs`, `curves` and `plot()` are those
    of the fresh runs on the instances found, as for a suite.
    """

    findings: Sequence[Finding] = ()
    left_out: Sequence[str] = ()  # why a setting wasn't searched

    def rows(self, *, compare: bool = False) -> list[dict[str, Any]]:
        """The rows of `summary`, or with `compare` of `comparisons`, as dicts."""
        return super().rows(compare=True) if compare else list(map(_row, self.findings))

    @property
    def notes(self) -> list[str]:
        """The settings that were left out, and the failures and cautions of the fresh runs."""
        cells = [cell for each in self.findings for cell in each.cells]
        own = [f"{cell.entry.name}: {note}" for cell in cells for note in cell.notes()]
        return [*self.left_out, *own]

    def document(self) -> Document:
        """A table for each setting."""
        grids = [self._grid(at, each) for at, each in enumerate(self.findings, start=1)]
        return Document(self.outline.name, self.outline.title, "", grids, self.left_out, _LEGEND)

    def _grid(self, position: int, finding: Finding) -> Grid:
        metric = finding.metric
        rows = []
        notes = [*finding.words, *finding.found.notes]
        for cell, typical in zip(finding.cells, finding.found.typical, strict=True):
            found = texts.mean_text(cell, metric), texts.interval_text(cell, metric)
            numbers = [number(float(typical.mean())), *found, str(cell.finished)]
            rows.append(GridRow([entry_text(cell.entry), *map(Text, numbers)]))
            notes += [f"{cell.entry.name}: {note}" for note in _cautions(cell, metric)]

        notes[:0] = _verdicts(finding)
        command = trace_command(self, finding.cells[0], metric, position)
        when = "" if self.path else ", once the search is in a store"
        notes.append(f"Trace its worst run with: {command} --out worst.csv{when}")
        details = [
            finding.found.environment.text,
            texts.direction(finding.cells[0].measures[metric]),
        ]
        headers = ("policy", "typical", "found", "95% CI", "runs")
        return Grid(finding.title, details, headers, [0], rows, notes)


def _cautions(cell: CellResult, metric: str) -> list[str]:
    notes = [note.removeprefix("not ranked: ") for note in cell.notes()]
    return [*notes, *filter(None, [texts.dominated_note(cell, metric)])]


def _verdicts(finding: Finding) -> list[str]:
    own = finding.cells[0]
    verdicts = []
    limit = own.measures[finding.metric].limit
    if limit is not None:
        verdict = "breaks" if _breaks_promise(finding) else "is not shown to break"
        verdicts.append(f"Here {own.entry.name} {verdict} the promise of at most {limit:g}.")

    if difference := finding.difference:
        rival = finding.cells[1]
        verdict = "a significant loss" if finding.is_a_loss else "no significant loss"
        verdicts.append(
            f"The mean of {own.entry.name} minus that of {rival.entry.name} is "
            f"{number(difference.mean)} [{number(difference.low)}, {number(difference.high)}]: "
            f"{verdict}."
        )
    if ratio := finding.ratio:
        verdicts.append(
            f"{own.entry.name} does {times(ratio.value)} {ratio_interval(ratio)} as badly as "
            f"{rival.entry.name}."
        )
        floor = finding.found.scale.floor
        divisor = own if finding.found.scale.higher_is_better else rival
        if divisor.values(finding.metric).mean() < floor:
            verdicts.append(
                f"The mean of {divisor.entry.name} is so small here that the ratio divides by "
                f"{number(floor)} instead."
            )
    return verdicts


def _breaks_promise(finding: Finding) -> bool | None:
    cell = finding.cells[0]
    return None if cell.measures[finding.metric].limit is None else bool(cell.too_often_wrong())


def _row(finding: Finding) -> dict[str, Any]:
    own, *rivals = finding.cells
    summary = own.summary(finding.metric)
    against = rivals[0].summary(finding.metric) if rivals else None
    typical = [float(values.mean()) for values in finding.found.typical]
    difference = finding.difference
    ratio = finding.ratio
    return {
        "setting": finding.title,
        "environment": finding.found.environment.text,
        "policy": own.entry.name,
        "metric": finding.metric,
        "typical": typical[0],
        "mean": summary and summary.mean,
        "ci_low": summary and summary.low,
        "ci_high": summary and summary.high,
        "runs": own.finished,
        "capped": own.capped,
        "rival": rivals[0].entry.name if rivals else None,
        "typical_against": typical[1] if rivals else None,
        "against": against and against.mean,
        "diff": difference and difference.mean,
        "diff_low": difference and difference.low,
        "diff_high": difference and difference.high,
        "loses": finding.is_a_loss if difference else None,
        "ratio": ratio and ratio.value,
        "ratio_low": ratio and ratio.low,
        "ratio_high": ratio and ratio.high,
        "breaks_promise": _breaks_promise(finding),
    }


def check_suite_file(path: Path) -> None:
    """Refuses a name before the search, and any file that an earlier search didn't write."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: the name must end in .toml.")
    with writing(path):
        if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
            raise InputError(f"{path} exists, and no search wrote it. Choose another name.")


def write_suite(path: Path, planned: Plan, worlds: Sequence[tuple[str, str]], metric: str) -> None:
    """`worlds` has each setting's environment and rule, as a command line writes them."""
    manifest = planned.manifest
    tables: list[tuple[str, dict[str, Any]]] = [
        (_MARK, {"title": manifest.title, "seed": manifest.seed, "metrics": [metric]})
    ]
    for setting, (environment, rule) in zip(manifest.settings, worlds, strict=True):
        keys = {"title": setting.title, "runs": setting.runs}
        tables.append(("[[settings]]", keys | {"environment": environment, "stopping": rule}))
    tables += [
        ("[[policies]]", {"id": each.text, "label": each.label}) for each in planned.variants
    ]

    blocks = [
        "\n".join([header, *(f"{key} = {toml_value(value)}" for key, value in keys.items())])
        for header, keys in tables
    ]
    with writing(path):
        path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
