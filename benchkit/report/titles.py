"""Settings and entries in words, for the headings of tables and panels."""

import re
from collections.abc import Sequence

from benchkit.analysis.columns import pairs
from benchkit.report.tex import safe_tex
from benchkit.store.records import Entry, Setting

# A comma outside brackets, or the colon before a setting's swept values.
_BETWEEN_PARTS = re.compile(r", (?![^\[(]*[\])])|: (?=[\w.]+=)")


def setting_titles(settings: Sequence[Setting]) -> list[str]:
    """Each setting in words where it has some, with whatever else tells it from the others."""
    titles = [setting.title or setting.name for setting in settings]

    alike: dict[str, list[int]] = {}
    for position, title in enumerate(titles):
        alike.setdefault(title, []).append(position)

    for positions in alike.values():
        if len(positions) > 1:
            marks = _marks([settings[position] for position in positions])
            for position, mark in zip(positions, marks, strict=True):
                titles[position] += f", {mark}"
    return titles


def _marks(settings: Sequence[Setting]) -> list[str]:
    """What tells apart settings of one title: swept values, or else their whole names."""
    _, marks = factor([", ".join(pairs(setting.swept)) for setting in settings])
    if all(marks) and len(set(marks)) == len(marks):
        return marks
    return factor([setting.name for setting in settings])[1]


def factor(titles: Sequence[str]) -> tuple[str, list[str]]:
    """The parts between commas that all the titles share, and each title's other parts.

    If that would leave a title empty, nothing is taken out.
    """
    parts = [_BETWEEN_PARTS.split(title) for title in titles]
    shared = _shared(parts)
    rests = [", ".join(part for part in own if part not in shared) for own in parts]
    if not shared or not all(rests):
        return "", list(titles)
    return ", ".join(shared), rests


def shared_title(settings: Sequence[Setting]) -> str:
    """What some settings have in common, such as those along a sweep."""
    if all(setting.title for setting in settings):
        parts = _shared([_BETWEEN_PARTS.split(str(setting.title)) for setting in settings])
        if parts:
            return ", ".join(parts)

    if len({setting.name for setting in settings}) == 1:
        return settings[0].name
    groups = _shared([_BETWEEN_PARTS.split(setting.group) for setting in settings])
    return ", ".join([*groups, *_shared([pairs(setting.swept) for setting in settings])])


def panel_titles(panels: Sequence[Sequence[Setting]]) -> list[str]:
    """A title for each panel, given its settings. No two are the same."""
    stand_ins = []
    for settings in panels:
        first = settings[0]
        swept = {
            column: value
            for column, value in first.swept.items()
            if all(setting.swept.get(column) == value for setting in settings)
        }
        stand_ins.append(first.but(title=shared_title(settings), swept=swept))
    return setting_titles(stand_ins)


def _shared(lists: Sequence[list[str]]) -> list[str]:
    return [part for part in lists[0] if all(part in other for other in lists)]


def tex_label(entry: Entry, without: str | None = None) -> tuple[str, str] | None:
    """An entry's own LaTeX, and as plain text its swept values, other than that of `without`."""
    tex = entry.tex and safe_tex(entry.tex)
    if not tex:
        return None
    swept = {column: value for column, value in entry.swept.items() if column != without}
    return tex, "".join(f" {pair}" for pair in pairs(swept))


def in_brackets(*remarks: str | None) -> str:
    """What follows an entry's name, such as " (ours, best of 7)"."""
    said = ", ".join(filter(None, remarks))
    return f" ({said})" if said else ""
