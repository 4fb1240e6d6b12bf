"""What entries and settings are called, and the columns that tell them apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

from benchkit.analysis.columns import FIXED_COLUMNS
from benchkit.loading.component import Component, DataFile
from benchkit.loading.nested import mapped
from benchkit.loading.notation import toml_value, write_spec

_LONGEST_LABEL = 60


def shown(value: Any) -> Any:
    """A parameter's value as a table's cell."""
    value = mapped(_by_name, value.value if isinstance(value, Enum) else value)
    return value if value is None or isinstance(value, int | float | str) else toml_value(value)


def _by_name(value: Any) -> Any:
    return value.path.name if isinstance(value, DataFile) else value


def default_label(component_id: str, values: Mapping[str, Any]) -> str:
    """The id with the parameters that the suite gave it, cut short if that is long."""
    text = write_spec(component_id, {name: _brief(value) for name, value in values.items()})
    if len(text) > _LONGEST_LABEL:
        return f"{text[: _LONGEST_LABEL - 4]}...]"
    return text


def _brief(value: Any) -> Any:
    if not isinstance(value, float):
        return mapped(_by_name, value)
    if value.is_integer() and abs(value) < 1e9:
        return int(value)
    return float(f"{value:.6g}")


def numbering(names: Iterable[str]) -> list[str]:
    """What to add to each name to make it unique: nothing the first time, and then " #2"."""
    repeats: Counter[str] = Counter()
    taken = set()
    suffixes = []
    for name in names:
        suffix = ""
        while name + suffix in taken:  # a label may itself end in " #2"
            repeats[name] += 1
            suffix = f" #{repeats[name] + 1}"
        taken.add(name + suffix)
        suffixes.append(suffix)
    return suffixes


class Columns:
    """The output columns of one kind of component.

    A parameter has a column if it is swept, or if it differs between components of one id. A name
    that is `taken` gets the kind in front, as in "stopping.delta".
    """

    def __init__(
        self,
        kind: str,
        components: Sequence[Component] = (),
        swept: Iterable[str] = (),
        taken: Iterable[str] = FIXED_COLUMNS,
    ) -> None:
        self._kind = kind
        self._swept = list(dict.fromkeys(swept))
        self._taken = set(taken)

        self._values: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for component in components:
            for name, value in component.parameters.items():
                self._values[component.id, name].add(repr(shown(value)))

        own = {name for component in components for name in self._names_of(component)}
        self.taken_afterwards = self._taken | own

    def of(self, component: Component) -> dict[str, Any]:
        """One component's columns and values."""
        names = self._names_of(component)
        return self.qualified({name: shown(component.parameters[name]) for name in names})

    def qualified(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """These values, under names that no earlier column has."""
        return {
            f"{self._kind}.{name}" if name in self._taken else name: value
            for name, value in values.items()
        }

    def _names_of(self, component: Component) -> list[str]:
        own = component.parameters
        swept = [name for name in self._swept if name in own]
        differing = [name for name in own if len(self._values[component.id, name]) > 1]
        return swept + differing
