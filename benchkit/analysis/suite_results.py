"""The numbers of a whole suite or track, from which every table and plot is drawn."""

import functools
from collections.abc import Sequence
from pathlib import Path

from benchkit.analysis.cell_results import CellResult, read_cell
from benchkit.analysis.rankings import Ranking, rank
from benchkit.store.database import Store
from benchkit.store.records import Outline


def read_cells(store: Store, outline: Outline) -> list[list[CellResult]]:
    """Each setting's cells, as the store holds them."""
    return [
        [read_cell(store, setting, entry, outline.runs_of(setting)) for entry in setting.entries]
        for setting in outline.settings
    ]


class SuiteResults:
    """The cells of each of an outline's settings, and their rankings. `path` is their store's."""

    def __init__(
        self, outline: Outline, by_setting: Sequence[Sequence[CellResult]], path: Path | None = None
    ) -> None:
        self.outline = outline
        self.by_setting = by_setting
        self.path = path

        self.cells = [cell for cells in self.by_setting for cell in cells]
        self.failed = sum(cell.failed for cell in self.cells)

        played = [cell for cell in self.cells if not cell.skipped]
        self.metrics = list(dict.fromkeys(name for cell in played for name in cell.measures))

    @property
    def notes(self) -> list[str]:
        """The skipped cells, the failures and the cautions, each with its entry and setting."""
        return [
            f"{cell.entry.name} on {cell.setting.name}: {note}"
            for cell in self.cells
            for note in cell.notes()
        ]

    @functools.cached_property
    def rankings(self) -> list[Ranking]:
        """One for each setting and each metric that was measured there."""
        return [
            rank(cells, metric)
            for cells in self.by_setting
            for metric in self.metrics
            if any(metric in cell.measures and not cell.skipped for cell in cells)
        ]
