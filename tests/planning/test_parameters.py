import dataclasses
import enum
from pathlib import Path

import numpy as np
import pytest

from benchkit_plugins.bandits.ucb import Ucb
from helpers import COINS, component, run, write, write_policy


class Chosen:
    def select(self, t):
        return self.arm

    def update(self, arm, feedback):
        pass


def test_each_run_gets_its_own_array():
    class Counts(Chosen):
        def __init__(self, problem, rng, *, prior: np.ndarray):
            self.arm = int(prior[0])
            prior[0] = 3

    assert run(COINS, [{"id": Counts, "prior": np.zeros(1)}]).runs[
        "value"
    ].tolist() == pytest.approx([80] * 5)


@dataclasses.dataclass
class Options:
    path: Path


class ReadsEither(Chosen):
    def __init__(self, problem, rng, *, file: str | Path = "", options: Options | None = None):
        self.arm = int(Path(options.path if options else file).read_text())


@pytest.mark.parametrize(
    "given", [{"file": "arm.txt"}, {"file": "arm.txt", "options": {"path": "other.txt"}}]
)
def test_a_file_is_tracked_however_it_is_annotated(tmp_path, given):
    write(tmp_path / "arm.txt", "0")
    for arm, regret in (0, 80), (3, 0):
        write(tmp_path / ("other.txt" if "options" in given else "arm.txt"), str(arm))
        assert run(COINS, [{"id": ReadsEither, **given}], store="s.sqlite").summary["mean"][
            0
        ] == pytest.approx(regret)


class Side(enum.Enum):
    FIRST, LAST = "first", "last"


@dataclasses.dataclass
class Declared(Chosen):
    problem: object
    rng: object
    _: dataclasses.KW_ONLY
    side: Side = Side.FIRST
    history: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.arm = 3 * (self.side is Side.LAST)


def test_dataclasses_and_enums():
    summary = run(COINS, [{"id": Declared, "sweep": {"side": ["first", "last"]}}]).summary
    assert summary[["side", "mean"]].values.tolist() == [["first", pytest.approx(80)], ["last", 0]]


def test_a_subclass_passes_parameters_on():
    class Warm(Ucb):
        def __init__(self, problem, rng, *, warm: int = 3, **parameters):
            super().__init__(problem, rng, **parameters)

    assert component("policy", {"id": Warm, "c": 2}).parameters == {
        "c": 2,
        "factor": 1,
        "anytime": False,
        "unplayed": None,
        "arms": "all",
        "warm": 3,
    }


def test_clashing_labels_are_told_apart():
    assert run(COINS, ['ucb[label="a"]', 'ucb[c=1,label="a"]']).summary["label"].tolist() == [
        "a",
        "a #2",
    ]


def test_a_functions_attribute_is_part_of_the_key():
    def pick():
        return pick.arm

    class Picks(Chosen):
        def __init__(self, problem, rng):
            self.arm = pick()

    for pick.arm, regret in (0, 80), (3, 0):
        assert run(COINS, [Picks], store="s.sqlite").summary["mean"][0] == pytest.approx(regret)


def test_a_class_in_another_letter_case_is_the_same_entry(tmp_path):
    write_policy(tmp_path / "mine.py")
    first, again = (
        run(COINS, [name], store="s.sqlite") for name in ("mine.py:Fixed", "mine.py:fixed")
    )
    assert (again.summary["policy"][0], again.reused) == ("mine.py:Fixed", first.computed)
