"""Finding members that were meant for benchkit, but are misspelt and so have no effect."""

import difflib
import functools
import inspect
from types import FunctionType
from typing import NamedTuple

from benchkit.contract import KINDS, PolicyTraits
from benchkit.loading.bytecode import operands

_LIKENESS = 0.8  # one wrong letter in five


# Without one of these, a run's numbers or its rank can be wrong. The others are cosmetic.
_GRAVE = {
    *("needs", "hints", "privileged", "extra_arms", "recommend", "should_stop", "parents"),
    *("horizon", "max_rounds", "delta", "epsilon", "question", "allows_pull", "changing"),
    *("update", "higher_is_better", "binary", "cumulative", "limit"),
}


class NearMiss(NamedTuple):
    """An attribute of a class, and the member that it was probably meant to be."""

    owner: str
    name: str
    meant: str

    @property
    def grave(self) -> bool:
        """Whether it can give a wrong result."""
        return self.meant in _GRAVE

    def __str__(self) -> str:
        return (
            f"{self.owner} has `{self.name}`, which benchkit ignores. Did you mean `{self.meant}`?"
        )


def near_misses(kind: str, component: object) -> list[NearMiss]:
    """The attributes of a class or an instance that look like a member which it lacks.

    An attribute that the class's own code reads is its own business, however it is spelt. So is a
    value whose name is like a method's, such as `recommended`.
    """
    cls = component if isinstance(component, type) else type(component)
    traits = KINDS[kind].traits
    present = {name for name in dir(component) if not name.startswith("_")}
    members = [*KINDS[kind].methods, *traits.members()]
    missing = tuple(member for member in members if member not in present)

    found = []
    for name in sorted(present - set(members) - _names_read_by(cls)):
        meant = _meant(name, missing)
        is_method = callable(inspect.getattr_static(component, name, None))
        if meant and (is_method or meant not in traits.methods()):
            found.append(NearMiss(cls.__name__, name, meant))
    return found


def ignored_stop(policy: type) -> list[str]:
    """A sentence if the policy has a `should_stop` that is never called."""
    traits = PolicyTraits.of(policy)
    if traits.should_stop is None or "delta" in traits.need_names:
        return []
    return [
        f"{policy.__name__} has should_stop(), which is ignored. To let the policy end its own "
        'runs, add "delta" to its `needs`.'
    ]


@functools.lru_cache(maxsize=4096)
def _meant(name: str, missing: tuple[str, ...]) -> str | None:
    by_letters = {member.replace("_", ""): member for member in missing}
    letters = name.lower().replace("_", "")
    for candidate, member in by_letters.items():
        if sorted(candidate) == sorted(letters):  # another case, or letters swapped
            return member

    # A name that adds a word, such as `max_rounds_seen`, means something else.
    alike = [candidate for candidate in by_letters if abs(len(candidate) - len(letters)) <= 2]
    alike = [candidate for candidate in alike if candidate[0] == letters[:1]]
    nearest = difflib.get_close_matches(letters, alike, n=1, cutoff=_LIKENESS)
    return by_letters[nearest[0]] if nearest else None


@functools.lru_cache(maxsize=256)
def _names_read_by(cls: type) -> frozenset[str]:
    names: set[str] = set()
    for base in cls.__mro__[:-1]:
        for member in vars(base).values():
            function = member.fget if isinstance(member, property) else member
            function = getattr(function, "func", function)  # a cached property
            function = getattr(function, "__wrapped__", function)
            if isinstance(function, FunctionType):
                names |= operands(function.__code__, "LOAD_ATTR", "LOAD_METHOD")
    return frozenset(names)
