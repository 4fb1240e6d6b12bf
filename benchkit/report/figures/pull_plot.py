"""The picture of one run: which arms were pulled when, above the gaps that they cost."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap, PowerNorm

from benchkit.analysis.pull_history import PulledArm, PullHistory
from benchkit.protocols import Ints
from benchkit.report.escaping import one_line
from benchkit.report.figures.canvas import drawing, wrapped

_ROWS = 20
_COSTLIEST = 10  # of those rows
_LONGEST_NAME = 40


def arms_to_show(history: PullHistory) -> list[PulledArm]:
    """The best arm that was pulled, those that cost most, and the most pulled, by their gaps."""
    pulls = history.pulls
    best = min(pulls, key=lambda arm: (arm.gap, -pulls[arm]))
    costly = sorted((arm for arm in pulls if arm.gap > 0), key=lambda arm: -arm.gap * pulls[arm])
    chosen = dict.fromkeys([best, *costly[:_COSTLIEST]])
    favourites = [arm for arm, _ in pulls.most_common(_ROWS) if arm not in chosen]
    return sorted([*chosen, *favourites][:_ROWS], key=lambda arm: arm.gap)


def _rows(history: PullHistory, rounds: Ints) -> tuple[list[str], Ints]:
    """Each row's label, and its pulls in each bin."""
    arms = arms_to_show(history)
    labels = [f"{one_line(arm.name)[:_LONGEST_NAME]} (gap {arm.gap:z.2g})" for arm in arms]
    pulls = [[each.pulls[arm] for each in history.bins] for arm in arms]

    # With these apart, the last row is the arms that cost something.
    costless = [
        sum(count for arm, count in each.pulls.items() if arm.gap == 0 and arm not in arms)
        for each in history.bins
    ]
    if any(costless):
        place = sum(arm.gap <= 0 for arm in arms)
        labels.insert(place, "other arms with gap 0")
        pulls.insert(place, costless)

    others = rounds - np.sum(pulls, axis=0)
    if others.any():
        labels.append("all other arms")
        pulls.append(others)
    return labels, np.array(pulls)


def draw_pulls(path: Path, title: str, history: PullHistory) -> None:
    """A row for each of some arms, shaded by its share of the rounds at that time."""
    rounds = np.array([each.rounds for each in history.bins])
    labels, pulls = _rows(history, rounds)

    edges = np.concatenate([[0], np.cumsum(rounds)])
    regret = np.concatenate([[0], np.cumsum([each.regret for each in history.bins])])
    height = max(1.0, 0.2 * len(labels))
    with drawing(path, (7.5, height + 2.2)) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=[height, 1.1])
        figure.suptitle(wrapped(title, 90))

        rows = np.arange(len(labels) + 1)
        # No pull is blank, and the scale starts from a tint, so that a single pull shows.
        shares = np.ma.masked_equal(pulls / rounds, 0)
        blues = ListedColormap(matplotlib.colormaps["Blues"](np.linspace(0.2, 1, 256)))
        mesh = above.pcolormesh(edges, rows, shares, cmap=blues, norm=PowerNorm(0.5, 0, 1))
        above.set_yticks(rows[:-1] + 0.5, labels)
        above.invert_yaxis()
        above.grid(visible=False)
        figure.colorbar(mesh, ax=above, label="share of rounds")

        below.plot(edges, regret, color="#332288")
        below.set(xlabel="round", ylabel="sum of gaps")
