"""Parameters whose values have a structure of their own."""

import dataclasses
import math
from typing import NamedTuple

import pytest

from benchkit import InputError
from benchkit.loading.parameters import check


@dataclasses.dataclass
class Settings:
    c: float
    greedy: bool


class Pair(NamedTuple):
    greedy: bool
    c: float


def test_a_record_may_hold_a_boolean():
    assert check(Settings, {"greedy": True, "c": 2}) == Settings(2.0, True)
    assert check(Pair, [True, 2]) == Pair(True, 2.0)


def test_a_record_may_not_hold_nan():
    with pytest.raises(InputError, match="NaN"):
        check(Pair, Pair(True, math.nan))
