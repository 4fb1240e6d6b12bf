"""A track's TOML file, read into its terms and a suite of its official policies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from annotated_types import Ge, Gt, Interval, MinLen

from benchkit import limits
from benchkit.analysis.differences import FEWEST_RUNS
from benchkit.errors import InputError, choose, located
from benchkit.loading import parameters
from benchkit.loading.notation import write_spec
from benchkit.loading.registry import Registry
from benchkit.loading.resolver import Resolver
from benchkit.loading.specs import Spec, as_list, read_spec
from benchkit.planning.recording import record_of
from benchkit.planning.suite import Crossing, Suite, read_toml
from benchkit.planning.variants import Variant, expand
from benchkit.store.records import TRACK_PREFIX
from benchkit.tracks.names import Names
from benchkit.tracks.terms import SettingTerms, Terms

EDITION_FILE = "track.toml"  # in a folder NAME/EDITION, beside a file for each official entry

_Words = Annotated[str, MinLen(1)]
_Runs = Annotated[int, Interval(ge=FEWEST_RUNS, le=limits.RUNS)]
# Each key's type, and then its default if it has one.
_KEYS: dict[str, tuple[Any, ...]] = {
    "title": (_Words,),
    "question": (_Words,),
    "topic": (_Words, "Other tracks"),
    "edition": (Annotated[int, Ge(1)],),
    "runs": (_Runs,),
    "tuning_runs": (_Runs, 30),
    "floor": (Annotated[float, Gt(0), Interval(lt=float("inf"))],),
    "told": (list[str], []),
    "assumes": (list[_Words] | _Words, []),
    "fault": (str, ""),
    "credit": (str, ""),
    "mirrors": (str, ""),
    "reference": (_Words,),
    "practice": (bool, False),
    "metric": (Any,),
    "checks": (Any, []),
    "bound": (Any, None),
    "stopping": (Any, None),
    "settings": (Any,),
    "policies": (Any,),
}
_AS_THEY_ARE = "edition title question topic floor practice fault credit mirrors"  # in the terms


@dataclass(frozen=True)
class Track:
    """A track's file. `suite` has its settings and metrics, and `official` its policies.

    `worlds` has each setting's environment and stopping rule. The mean of the metric `bound` is a
    lower bound on that of the scored one.
    """

    terms: Terms
    suite: Suite
    worlds: tuple[tuple[Variant, Variant], ...]
    metrics: tuple[Variant, ...]
    official: tuple[Variant, ...]
    tuning_runs: int
    path: Path
    registry: Registry
    bound: Spec | None

    @classmethod
    def load(cls, source: str | PathLike[str], registry: Registry) -> Self:
        """From NAME, NAME@EDITION or a file. Classes are looked up, and nothing is built."""
        name, path, installed = _locate(str(source).removeprefix(TRACK_PREFIX), registry)
        table = read_toml(path)
        with located(path.name):
            fields = _checked_fields(table)
            settings, groups = _without_groups(as_list(fields["settings"]))
        name, _, edition = name.partition("@")
        if edition not in ("", "oldest", str(fields["edition"])):
            raise InputError(f"{name} is at edition {fields['edition']}, and not at {edition}.")

        label = f"{name}@{fields['edition']}"
        contents = {key: fields[key] for key in ("title", "runs", "stopping", "policies")}
        contents["settings"] = settings
        contents["metrics"] = [fields["metric"], *as_list(fields["checks"])]
        suite = Suite.from_table(contents, label, path.parent, path.name)

        resolver = Resolver(registry)
        worlds = tuple(_world(crossing, resolver) for crossing in suite.crossings)
        metrics = tuple(_single("metric", spec, resolver) for spec in suite.metrics)
        policies = (replace(spec, tries_default=True) for spec in suite.policies)
        official = tuple(_single("policy", spec, resolver) for spec in policies)
        with located(path.name):
            _check_settings(suite, worlds, one_rule=fields["stopping"] is not None)
            reference = choose(fields["reference"], _distinct_labels(official), "reference")

        terms = Terms(
            name=name,
            address=label if installed else str(path.absolute()),
            told=tuple(fields["told"]),
            assumes=tuple(as_list(fields["assumes"])),
            reference=reference,
            settings=tuple(map(_setting, [suite] * len(groups), suite.crossings, worlds, groups)),
            **{key: fields[key] for key in _AS_THEY_ARE.split()},
        )
        bound = fields["bound"] and read_spec(fields["bound"], f"{path.name}, bound", path.parent)
        tuning_runs = fields["tuning_runs"]
        return cls(terms, suite, worlds, metrics, official, tuning_runs, path, registry, bound)

    @property
    def reference(self) -> Variant:
        """The official policy that scores are measured against."""
        return next(each for each in self.official if each.label == self.terms.reference)

    @property
    def has_folder(self) -> bool:
        """Whether each official entry has a file of its own. If not, they share NAME.npz."""
        return _is_edition_file(self.path)

    @property
    def results_files(self) -> list[Path]:
        """The files of its official results that exist."""
        if self.has_folder:
            return sorted(self.path.parent.glob("*.npz"))
        return list(filter(Path.exists, [self.path.with_suffix(".npz")]))


def is_track(source: str, registry: Registry) -> bool:
    """Whether it names an installed track, or a file that has an `edition`."""
    if source.startswith(TRACK_PREFIX) or registry.editions(source):
        return True
    path = Path(source).expanduser()
    if path.suffix.lower() != ".toml" or not path.is_file():
        return False
    return "edition" in map(str.lower, read_toml(path))


def _is_edition_file(path: Path) -> bool:
    return path.name == EDITION_FILE and path.absolute().parent.name.isdecimal()


def _locate(text: str, registry: Registry) -> tuple[str, Path, bool]:
    """The track's name, perhaps with an edition; its file; and whether it is installed."""
    if text.lower().endswith(".toml") and not registry.editions(text):
        path = Path(text).expanduser()
        name = path.absolute().parent.parent.name if _is_edition_file(path) else path.stem
        installed = [Path(item.target).resolve() for item in registry.editions(name)]
        if installed and path.resolve() not in installed:
            raise InputError(f"{path} has the name of an installed track. Rename the file.")
        return name, path, bool(installed)

    if text in registry.items["suite"] and not registry.editions(text):
        raise InputError(f"'{text}' is a suite. Run it with: benchkit suite {text}")
    item = registry.get("track", text)
    edition = text.partition("@")[2]
    name = item.id if "@" in item.id or not edition else f"{item.id}@{edition}"
    return name, Path(item.target), True


def _checked_fields(table: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: own[1] for key, own in _KEYS.items() if own[1:]}
    fields |= parameters.read_keys(table, {key: own[0] for key, own in _KEYS.items()})
    if missing := [key for key in _KEYS if key not in fields]:
        raise InputError(f"it has no `{missing[0]}`. Put plain keys above the first [[...]].")
    return fields


def _without_groups(settings: list[Any]) -> tuple[list[Any], list[str]]:
    """The settings as a suite has them, and the group of each."""
    groups = []
    for position, setting in enumerate(settings, 1):
        keys = [key for key in setting if key.lower() == "group"] if type(setting) is dict else []
        with located(f"settings[{position}], group"):
            groups.append(parameters.check(str, setting.pop(keys[0])) if keys else "")
    return settings, groups


def _single(kind: str, spec: Spec, resolver: Resolver) -> Variant:
    if spec.sweep:
        raise InputError(f"{spec.place}: a track has no `sweep`. Write each value as an entry.")
    return expand(kind, spec, resolver)[0]


def _world(crossing: Crossing, resolver: Resolver) -> tuple[Variant, Variant]:
    (environment,) = crossing.environments
    place = environment.place.removesuffix(".environment")
    if not crossing.title or crossing.seed is None:
        raise InputError(f"{place}: a track's setting needs a `title` and a `seed` of its own.")
    if crossing.runs is not None and crossing.runs < FEWEST_RUNS:
        raise InputError(f"{place}: a track's setting needs at least {FEWEST_RUNS} runs.")
    if len(crossing.stopping) > 1:
        raise InputError(f"{crossing.stopping[1].place}: a setting has one stopping rule.")

    rule = _single("stopping", crossing.stopping[0], resolver)
    return _single("environment", environment, resolver), rule


def _setting(
    suite: Suite, crossing: Crossing, world: tuple[Variant, Variant], group: str
) -> SettingTerms:
    written = ", ".join(write_spec(each.component.id, each.spec.given) for each in world)
    runs = crossing.runs or suite.runs
    return SettingTerms(str(crossing.title), written, crossing.seed or 0, runs, group)


def _check_settings(
    suite: Suite, worlds: tuple[tuple[Variant, Variant], ...], *, one_rule: bool
) -> None:
    if one_rule and len({crossing.stopping[0].place for crossing in suite.crossings}) > 1:
        raise InputError("it has one `stopping` rule for all, so a setting can't have its own.")

    must_differ: dict[str, list[object]] = {
        "seed": [crossing.seed for crossing in suite.crossings],
        "title": [crossing.title for crossing in suite.crossings],
        "environment and stopping rule": [
            tuple(record_of(each.component).key for each in world) for world in worlds
        ],
    }
    for what, values in must_differ.items():
        firsts: dict[object, int] = {}
        for position, value in enumerate(values, 1):
            if (first := firsts.setdefault(value, position)) < position:
                raise InputError(f"settings {first} and {position} have the same {what}.")


def _distinct_labels(official: tuple[Variant, ...]) -> list[str]:
    names = Names()
    for variant in official:
        if names.claim(variant.label) != variant.label:
            raise InputError(f"two policies have the label '{variant.label}'. Change one.")
    return [variant.label for variant in official]
