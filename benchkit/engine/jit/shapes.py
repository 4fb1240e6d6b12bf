"""What a packed object looks like: which attribute is in which words of its block, and as what."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple, Union


class Kind(StrEnum):
    """The slots that need no further description."""

    BOOL = "bool"  # one word, as are the next two
    INT = "int"
    FLOAT = "float"
    NONE = "none"  # no words
    RNG = "rng"  # the addresses of NumPy's `bitgen_t` and of the Generator
    TEXT = "text"  # the address of the characters, their number, and the bytes in each


class Array(NamedTuple):
    """Numba's record of who owns the data (or 0), its address, the extents, and the strides."""

    dtype: str
    ndim: int
    order: str
    readonly: bool
    replaceable: bool  # whether compiled code may assign another array to the attribute


class Field(NamedTuple):
    """An attribute, or an item of a tuple. `offset` counts words from the start of the block."""

    name: str
    offset: int
    slot: "Slot"


class Items(NamedTuple):
    """A tuple: its items' words, one after another."""

    fields: tuple[Field, ...]


class Maybe(NamedTuple):
    """A value that is sometimes None: a word that says whether it is present, and then its own."""

    slot: "Slot"


class Shape(NamedTuple):
    """An object's type in compiled code. As another's attribute, it is the address of its block."""

    cls: type
    fields: tuple[Field, ...]
    readonly: bool


class Unusable(NamedTuple):
    """A value that compiled code can't use, such as "a list". It has no words."""

    what: str


Slot = Union[Kind, Array, Items, Maybe, Shape, Unusable]  # noqa: UP007 (the records refer to it)

# Slots for the attributes, by class and name, that outgrow the value that `__init__` gives them.
Widenings = dict[tuple[type, str], Slot]


class Outgrown(Exception):
    """Some attributes need wider slots. Pack the component with these, and compile it again."""

    def __init__(self, widenings: Widenings) -> None:
        super().__init__()
        self.widenings = widenings


# Each holds all the values of those before it.
NUMBERS = (Kind.BOOL, Kind.INT, Kind.FLOAT)
FORMATS: dict[Slot, str] = {Kind.BOOL: "q", Kind.INT: "q", Kind.FLOAT: "d"}


def words_in(slot: Slot) -> int:
    """The size of a slot that `is_assignable`."""
    match slot:
        case Array():
            return 2 + 2 * slot.ndim
        case Items():
            return len(slot.fields)
        case Maybe():
            return 1 + words_in(slot.slot)
    return 1


def is_assignable(slot: Slot) -> bool:
    """Whether compiled code may assign to an attribute in this slot."""
    match slot:
        case Array():
            return slot.replaceable
        case Items():
            return all(item.slot in NUMBERS for item in slot.fields)
        case Maybe():
            return True
    return slot in NUMBERS


def widest(first: Slot, second: Slot) -> Slot | None:
    """The narrowest assignable slot that holds the values of both, if there is one."""
    if first == second:
        return first
    if isinstance(first, Maybe) or isinstance(second, Maybe) or Kind.NONE in (first, second):
        present = [present_in(slot) for slot in (first, second) if slot is not Kind.NONE]
        inner = widest(present[0], present[-1])
        return Maybe(inner) if inner is not None and is_assignable(inner) else None

    match first, second:
        case Kind(), Kind() if first in NUMBERS and second in NUMBERS:
            return max(first, second, key=NUMBERS.index)
        case Array(), Array() if (first.dtype, first.ndim) == (second.dtype, second.ndim):
            return first if first.order == second.order else first._replace(order="A")
        case Items(), Items() if len(first.fields) == len(second.fields):
            return _widest_items(first, second)
    return None


def _widest_items(first: Items, second: Items) -> Items | None:
    fields = []
    for own, other in zip(first.fields, second.fields, strict=True):
        slot = widest(own.slot, other.slot)
        if slot is None or slot not in NUMBERS:
            return None
        fields.append(own._replace(slot=slot))
    return Items(tuple(fields))


def present_in(slot: Slot) -> Slot:
    """The slot of a value when it isn't None."""
    return slot.slot if isinstance(slot, Maybe) else slot


def objects_in(fields: tuple[Field, ...]) -> Iterator[tuple[int, Shape]]:
    """The offset and shape of each object that these fields hold, alone or in a tuple."""
    for field in fields:
        if isinstance(field.slot, Shape):
            yield field.offset, field.slot
        elif isinstance(field.slot, Items):
            yield from objects_in(field.slot.fields)


def lent(feedback: Shape, names: frozenset[str]) -> Shape:
    """The feedback as its readers see it: read-only, and only the fields that they name."""
    fields = tuple(
        field._replace(slot=field.slot._replace(readonly=True))
        if isinstance(field.slot, Array)
        else field
        for field in feedback.fields
        if field.name in names
    )
    return Shape(feedback.cls, fields, readonly=True)
