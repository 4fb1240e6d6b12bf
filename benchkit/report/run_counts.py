"""What to say of an entry whose means come from fewer runs than the others'."""

from collections.abc import Collection, Sequence

from benchkit.analysis.cell_results import CellResult
from benchkit.analysis.columns import counted
from benchkit.store.records import Outline


def runs_text(counts: Collection[int]) -> str:
    """Such as "1,000 runs" or "200 to 1,000 runs"."""
    fewest, most = min(counts), max(counts)
    return counted(most, "run") if fewest == most else f"{fewest:,} to {most:,} runs"


def own_runs(cells: Sequence[CellResult]) -> str | None:
    """Such as "provisional, 100 runs", or None if none of one entry's means lacks a run."""
    averaged = [cell for cell in cells if cell.finished and not cell.failed]
    if not any(cell.missing for cell in averaged):
        return None

    runs = runs_text([cell.finished for cell in averaged])
    return f"provisional, {runs}" if any(cell.is_provisional for cell in cells) else runs


def all_runs(cells: Sequence[CellResult], outline: Outline) -> str:
    """For a caption, such as "1,000 runs, except Mine (provisional, 100 runs)"."""
    by_name: dict[str, list[CellResult]] = {}
    for cell in cells:
        if cell.finished and not cell.failed:
            by_name.setdefault(cell.entry.name, []).append(cell)

    counts = {name: own_runs(own) for name, own in by_name.items()}
    fewer = [f"{name} ({count})" for name, count in counts.items() if count]
    runs = runs_text(
        [cell.finished + cell.failed + cell.missing for cell in cells if not cell.skipped]
        or [outline.runs]
    )
    if not fewer:
        return runs
    if len(fewer) == len(counts):
        return ", ".join(fewer)
    return f"{runs}, except {', '.join(fewer)}"
