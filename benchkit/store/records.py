"""The store's JSON documents. They are part of its format: a new field needs a default."""

import hashlib
import json
import math
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from benchkit import limits

TRACK_PREFIX = "track:"  # in front of a name, it means the track and not a stored suite
UNNAMED = "run"  # what `benchkit run` and a suite given as a dict are stored as

Runs = Annotated[int, Field(ge=1, le=limits.RUNS)]
Value = bool | int | float | str | None


def key_of(*parts: object) -> str:
    """A digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Record(BaseModel):
    """A frozen document."""

    model_config = ConfigDict(ser_json_inf_nan="constants", defer_build=True, frozen=True)

    def but(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)


class ComponentRecord(Record):
    """A class with its parameters.

    In `parameters`, a data file stands as {"sha256": ...}, and `files` maps that to its path.
    An object that has no JSON stands as {"object": ..., "digest": ...}.
    """

    id: str
    parameters: dict[str, Any]
    code: str
    revision: int
    origin: str
    files: dict[str, str] = {}

    @property
    def key(self) -> str:
        """The same exactly when results can be reused."""
        return key_of(self.id, self.parameters, self.code)


class CellRecord(Record):
    """A cell. `platform` is part of its key, and `versions` is only for people."""

    environment: ComponentRecord
    policy: ComponentRecord
    stopping: ComponentRecord
    seed: int
    tuning: bool
    told: list[str]
    yardstick: bool
    platform: dict[str, str]
    versions: dict[str, str]

    @property
    def key(self) -> str:
        """The same exactly when its runs can be reused."""
        return key_of(
            self.environment.key,
            self.policy.key,
            self.stopping.key,
            self.seed,
            self.tuning,
            self.platform,
        )


class Measure(Record):
    """A metric of one entry."""

    name: str
    key: str
    higher_is_better: bool = False
    binary: bool = False
    cumulative: bool = False
    notes: dict[str, float] = {}
    limit: float | None = None
    bound: float | None = None
    value_range: tuple[float, float] | None = None
    curve_axis: str = "round"

    @property
    def ends(self) -> tuple[float, float] | None:
        """The range of its values. One that only adds up starts at 0."""
        return self.value_range or ((0.0, math.inf) if self.cumulative else None)


class Entry(Record):
    """A policy in one setting. It has a `cell`, or the reason why it was `skipped`.

    `name` is its label, made unique.
    """

    policy: str
    label: str
    name: str
    colour: Annotated[str, Field(pattern="^#[0-9A-Fa-f]{6}$")] | None = None
    swept: dict[str, Value] = {}
    cell: str | None = None
    skipped: str | None = None
    measures: list[Measure] = []
    unmeasured: dict[str, str] = {}
    tuned: dict[str, Value] = {}
    tried: int = 0
    tuning_note: str | None = None
    run_command: str = ""
    tex: str | None = None  # the label as LaTeX
    ours: bool = False  # whether it is one of benchkit's own policies
    stops_itself: bool = False
    proven: bool | None = None  # of whoever stops it: the policy, or the setting's rule
    cautions: list[str] = []  # printed with the table, such as a misspelt member


class Setting(Record):
    """An environment under a stopping rule. `group` is its name without the swept values."""

    environment: str
    stopping: str
    name: str
    group: str
    swept: dict[str, Value] = {}
    caveat: str | None = None
    # Unlike the rule's caveat above, it holds for entries that stop by themselves too.
    environment_caveat: str | None = None
    title: str | None = None  # in words
    horizon: int | None = None
    seed: int | None = None  # its own, in place of the suite's
    runs: Runs | None = None  # likewise
    scales: dict[str, str] = {}  # a swept column's axis: "log" or "log-inverse"
    entries: list[Entry] = []


class Outline(Record):
    """The settings and entries that some results are of, and what to call them."""

    name: str
    title: str
    source: str
    runs: Runs
    settings: list[Setting]
    plot: dict[str, Any] = {}  # a suite's [plot] table, as written

    @property
    def entries(self) -> list[Entry]:
        """Those of every setting."""
        return [entry for setting in self.settings for entry in setting.entries]

    @property
    def fewest_runs(self) -> int:
        """Those of the setting that has the fewest."""
        return min(map(self.runs_of, self.settings), default=self.runs)

    def runs_of(self, setting: Setting) -> int:
        """The setting's own number of runs, or else that of all."""
        return setting.runs or self.runs


class Manifest(Outline):
    """A suite as one command ran it. It is `standard` if no option changed what its file says."""

    seed: int
    standard: bool


class Part(Record):
    """A track's entry in one setting. It has no `cell` if it was skipped there.

    An entry's file adds how many `runs` it holds, and how many `points` each mean curve has.
    """

    row: Entry
    cell: CellRecord | None = None
    runs: Annotated[int, Field(ge=0, le=limits.RUNS)] = 0
    points: list[Annotated[int, Field(ge=0)]] = []
    cpu_seconds: float = 0.0  # of a run, on average
    warnings: dict[str, int] = {}


class Credit(Record):
    """Who made an entry, and where to read more."""

    author: str = ""
    paper: str = ""
    url: str = ""
    description: str = ""  # the class's docstring


class EntryRecord(Record):
    """A policy on one edition of a track. An edition of 0 is unknown.

    `policy` is how a command line writes it, and `written` the same before tuning, which tried
    the `grid`. It has a part for each setting, and as many on the `practice` seeds if there are
    any, and the stamp of the edition's `terms`. An official entry adds the `settings`. A submitted
    one adds its `files` with their digests, and the pinned `requirements` that it imports.
    """

    track: str
    edition: int
    name: str
    labelled: bool = False  # whether the user chose that name
    made: float = 0.0  # in seconds since 1970
    credit: Credit = Credit()

    policy: str
    written: str
    file: str = ""  # that of a local entry's class, relative to the store's folder
    files_digest: str = ""  # of that file and those beside it that it imports
    grid: list[ComponentRecord] = []
    chosen: int = 0
    tuning_runs: int = 0

    metrics: list[ComponentRecord]
    parts: list[Part]
    practice: list[Part] = []

    settings: list[Setting] = []
    terms: str = ""
    files: dict[str, str] = {}
    requirements: list[str] = []
    sealed: bool = False  # whether a board's stamp for it covers the stamp's own numbers too

    @property
    def track_label(self) -> str:
        """NAME@EDITION. Stores of format 1 name no edition, and then it is the track's oldest."""
        return f"{self.track}@{self.edition}" if self.edition else f"{self.track}@oldest"

    @property
    def component(self) -> ComponentRecord | None:
        """The policy as it was played."""
        return next((part.cell.policy for part in self.parts if part.cell), None)

    @property
    def all_parts(self) -> list[Part]:
        """Those on the ranked seeds, and then those on the practice seeds."""
        return self.parts + self.practice

    @property
    def policy_id(self) -> str:
        """Its class's id."""
        return self.parts[0].row.policy

    @property
    def key(self) -> str:
        """The same when it is entered again."""
        rows = [part.row.model_dump(include={"cell", "measures"}) for part in self.parts]
        return key_of(self.track, self.edition, self.name, rows, self.file, len(self.grid))
