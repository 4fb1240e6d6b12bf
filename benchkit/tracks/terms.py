"""What an edition of a track fixes, as plain data."""

from dataclasses import dataclass
from pathlib import Path

from benchkit.analysis.differences import FEWEST_RUNS
from benchkit.store.records import ComponentRecord, EntryRecord, Part, key_of


@dataclass(frozen=True)
class SettingTerms:
    """One of a track's settings. `specification` is how a command line writes its two parts.

    The settings of one `group`, such as "long", also get a score of their own.
    """

    title: str
    specification: str
    seed: int
    runs: int
    group: str = ""

    @property
    def provisional_runs(self) -> int:
        """The runs that a provisional place needs: a tenth, and at least three."""
        return max(FEWEST_RUNS, self.runs // 10)

    @property
    def practice_seed(self) -> int:
        """A seed of its own for those runs, where the track keeps practice apart."""
        return (self.seed + 2**62) % 2**63


@dataclass(frozen=True)
class Terms:
    """`address` is what a command line calls the edition, from any folder.

    `told` has the privileged facts that a ranked entry may be told, and `reference` is an official
    entry's name. With `practice`, provisional places come from seeds of their own. `assumes`
    says what an entry may count on, `fault` what is wrong with an old edition, and `credit` whose
    data it uses. A track of real data `mirrors` the synthetic one that asks the same question.
    """

    name: str
    edition: int
    address: str
    title: str
    question: str
    topic: str
    floor: float
    told: tuple[str, ...]
    reference: str
    practice: bool
    settings: tuple[SettingTerms, ...]
    assumes: tuple[str, ...] = ()
    fault: str = ""
    credit: str = ""
    mirrors: str = ""
    board: Path | None = None  # on which the address is to be looked up

    @property
    def label(self) -> str:
        """NAME@EDITION."""
        return f"{self.name}@{self.edition}"

    @property
    def groups(self) -> list[str]:
        """The names of the groups of settings."""
        return list(dict.fromkeys(each.group for each in self.settings if each.group))

    def stamp(self, reference: EntryRecord) -> str:
        """A digest of the terms that a run's own record doesn't show.

        It has the revisions that the reference met. A later revision that gives the same numbers
        keeps the stamp, so that its entries stay in the edition.
        """
        cells = [part.cell for part in reference.parts if part.cell]
        played = [each for cell in cells for each in (cell.environment, cell.stopping)]
        revisions = [each.revision for each in (*played, *reference.metrics)]
        runs = [setting.runs for setting in self.settings]
        return key_of(runs, self.floor, sorted(self.told), self.practice, revisions)

    def fit(self, record: EntryRecord, reference: EntryRecord) -> bool:
        """Whether an entry was played on these terms: as the reference was, but for the policy."""
        stamped = record.terms == self.stamp(reference)

        def same(own: ComponentRecord, other: ComponentRecord) -> bool:
            return agree(own, other) and (stamped or own.revision == other.revision)

        def same_part(own: Part, model: Part) -> bool:
            if own.cell is None or model.cell is None:
                return True
            world = same(own.cell.environment, model.cell.environment)
            seeds = (own.cell.seed, own.cell.tuning) == (model.cell.seed, False)
            # A store's entry doesn't count its runs.
            runs = not own.runs or (own.runs, len(own.points)) == (model.runs, len(model.points))
            return world and same(own.cell.stopping, model.cell.stopping) and seeds and runs

        def shape(each: EntryRecord) -> tuple[int, ...]:
            return len(each.parts), len(each.practice), len(each.metrics)

        return (
            record.edition in (0, self.edition)
            and shape(record) == shape(reference)
            and all(map(same, record.metrics, reference.metrics))
            and all(map(same_part, record.all_parts, reference.all_parts))
        )


def agree(first: ComponentRecord, second: ComponentRecord) -> bool:
    """Whether they have the same id, and the same values of the parameters that both have."""
    shared = first.parameters.keys() & second.parameters.keys()
    return first.id == second.id and all(
        first.parameters[name] == second.parameters[name] for name in shared
    )
