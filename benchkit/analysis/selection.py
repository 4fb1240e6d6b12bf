"""Picking a suite's entries, settings and metrics by the names that users type."""

import re
from collections.abc import Collection, Sequence

from benchkit.analysis.suite_results import SuiteResults
from benchkit.errors import InputError, choose, suggest
from benchkit.store.records import Outline, Setting, Value


def choose_metric(results: SuiteResults, name: str | None) -> str:
    """The metric of that name, or with None the suite's first."""
    if not results.metrics:
        raise InputError(f"{results.outline.name} has no results: every cell was skipped.")
    if name is None:
        return results.metrics[0]
    return metric_called(name, results.metrics)


def metric_called(name: str, metrics: Collection[str]) -> str:
    """The metric of that name, in which its parameters may be left out."""
    short = {short_name(metric, metrics): metric for metric in metrics}
    chosen = choose(name, {*metrics, *short}, "metric of this suite")
    return short.get(chosen, chosen)


def short_name(metric: str, metrics: Collection[str]) -> str:
    """A metric's name without its parameters, unless they tell it from another of the metrics."""
    bare = metric.partition("[")[0]
    alike = [each for each in metrics if each.partition("[")[0] == bare]
    return bare if bare and len(alike) == 1 else metric


def entries_called(outline: Outline, name: str) -> list[str]:
    """The names of the entries that have this name, or else this label, id or class."""
    entries = outline.entries
    # A class from a file is added as mine.py:Greedy, and its id is Greedy.
    for wanted in (name.strip(), name.rpartition(":")[2]):
        for spelling in (str, str.casefold):
            for field in ("name", "label", "policy"):
                found = [e.name for e in entries if spelling(getattr(e, field)) == spelling(wanted)]
                if found:
                    return list(dict.fromkeys(found))
    return list(dict.fromkeys(e.name for e in entries if e.policy.endswith(f".py:{name.strip()}")))


def unknown_entry(outline: Outline, name: str) -> InputError:
    """The error for a name that no entry has."""
    names = {entry.name for entry in outline.entries}
    return InputError(f"{outline.name} has no policy '{name[:80]}'. {suggest(name[:80], names)}")


def choose_entry(outline: Outline, name: str) -> str:
    """The name of the one entry that is called so."""
    found = entries_called(outline, name)
    if not found:
        raise unknown_entry(outline, name)
    if len(found) > 1:
        raise InputError(f"'{name}' stands for several entries. Name one: {'; '.join(found[:30])}.")
    return found[0]


def settings_called(outline: Outline, name: str) -> list[str]:
    """The names of the settings that `name` stands for.

    It is a setting's number from 1, its name or its title; or a list of conditions that must all
    hold, each an environment's id, a stopping rule's or a swept value, as in "ring, arms=5".
    """
    wanted = name.strip().casefold()
    exact = [
        setting.name
        for position, setting in enumerate(outline.settings, 1)
        if wanted in (str(position), setting.name.casefold(), (setting.title or "").casefold())
    ]
    if exact and wanted:
        return exact

    conditions = re.split(r"\s*,\s*", wanted)
    return [
        setting.name
        for setting in outline.settings
        if all(_meets(setting, condition) for condition in conditions)
    ]


def choose_settings(outline: Outline, names: Sequence[str]) -> list[str]:
    """The names of the settings that any of these stand for, in that order. With none, all."""
    chosen = []
    for name in names:
        found = settings_called(outline, name)
        if not found:
            listed = [f"\n  {n}  {each.name}" for n, each in enumerate(outline.settings[:30], 1)]
            raise InputError(
                f"{outline.name} has no setting '{name[:80]}'. Give its number, its title, an "
                f"environment's id or a swept value as NAME=VALUE. It has:{''.join(listed)}"
            )
        chosen += found
    return list(dict.fromkeys(chosen)) or [setting.name for setting in outline.settings]


def narrowed(
    results: SuiteResults, only: Sequence[str] = (), settings: Sequence[str] = ()
) -> SuiteResults:
    """The results of some entries in some settings, each in the order given.

    A name in `only` that is no entry's may be a setting's.
    """
    if not only and not settings:
        return results

    outline = results.outline
    entries = []
    settings = list(settings)
    for name in only:
        if found := entries_called(outline, name):
            entries += found
        elif settings_called(outline, name):
            settings.append(name)
        else:
            raise unknown_entry(outline, name)

    numbers = {setting.name: number for number, setting in enumerate(outline.settings)}
    kept = []
    by_setting = []
    for name in choose_settings(outline, settings):
        cells = results.by_setting[numbers[name]]
        if entries:
            cells = [cell for cell in cells if cell.entry.name in entries]
            cells.sort(key=lambda cell: entries.index(cell.entry.name))
        kept.append(outline.settings[numbers[name]].but(entries=[cell.entry for cell in cells]))
        by_setting.append(cells)
    return SuiteResults(outline.but(settings=kept), by_setting, results.path)


def _meets(setting: Setting, condition: str) -> bool:
    name, equals, value = (part.strip() for part in condition.partition("="))
    if not equals:
        return name in (setting.environment.casefold(), setting.stopping.casefold())
    swept = {key.casefold(): each for key, each in setting.swept.items()}
    return name in swept and _spells(value.strip("\"'"), swept[name])


def _spells(text: str, value: Value) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        try:
            return float(text) in (value, float(f"{value:.6g}"))  # as given, or as tables show it
        except ValueError:
            return False
    return text == str(value).casefold()
