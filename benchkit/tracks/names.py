"""Entries' names: which a reader would confuse, and which a board takes."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from benchkit.errors import InputError
from benchkit.store.records import Credit

_LONGEST = 60
_LONGEST_CREDITS = {"author": 200, "paper": 500, "url": 500}
_GREEK = "αβγδεζηθλμξπστφψωΓΔΘΛΞΠΣΦΨΩ"  # the rest look like Latin letters
_TAKEN = f"[ -~\u00c0-\u017f\u2010-\u2015\u2019{_GREEK}]"  # with Latin letters and dashes
_LOOK_ALIKES = str.maketrans("l1|0αγηστωμεβıłøđħŧ", "iiioaynotwuebiiodht")  # noqa: RUF001
_CLAIMS = re.compile(r"official|verified|sampled|\bours\b|#\d+")


class Names:
    """Hands out names that a reader can tell apart."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, wanted: str) -> str:
        """`wanted` if it is free, and otherwise the first free of "wanted #2", "wanted #3"..."""
        numbered = (f"{wanted} #{number}" for number in itertools.count(2))
        options = itertools.chain([wanted], numbered)
        name = next(each for each in options if _as_read(each) not in self._taken)
        self._taken.add(_as_read(name))
        return name


def _as_read(name: str) -> str:
    """The name without letter case, extra spaces or invisible characters."""
    spaced = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return "".join(filter(str.isprintable, spaced))


def _without_accents(name: str) -> str:
    decomposed = unicodedata.normalize("NFKD", name)
    return "".join(each for each in decomposed if not unicodedata.combining(each))


def shape_of(name: str) -> str:
    """What is left of a name at a glance. Two with the same shape imitate each other.

    A plus or a star counts, since papers name a variant so.
    """
    plain = _without_accents(name).casefold().translate(_LOOK_ALIKES)
    return re.sub(r"[^\w+*]|_", "", plain).replace("rn", "m").replace("vv", "w")


def slug_of(name: str) -> str:
    """The name in letters, digits and hyphens, for a file."""
    return re.sub("[^a-z0-9]+", "-", _without_accents(name).lower())[:40].strip("-") or "entry"


def require_own_name(name: str, taken: Iterable[str]) -> None:
    """Refuses a name that a board's reader could take for another entry's, or for a status."""
    foreign = [each for each in _without_accents(name) if not re.fullmatch(_TAKEN, each)]
    if foreign:
        cause = f"has the character U+{ord(foreign[0]):04X}, and only Latin letters are taken"
    elif not shape_of(name) or len(name) > _LONGEST:
        cause = f"must have a letter or a digit, and at most {_LONGEST} characters"
    elif claim := _CLAIMS.search(_as_read(name)):
        cause = f"says '{claim[0]}', which is for the standings to say"
    elif alike := [other for other in taken if shape_of(other) == shape_of(name)]:
        cause = f"takes or imitates that of the entry '{alike[0]}'"
    else:
        return
    raise InputError(f"the name '{name[:80]}' {cause}. Submit it with another --name.")


def require_plain_credit(credit: Credit) -> None:
    """Refuses an author, a paper or an address that would spoil the page that shows it."""
    if not credit.author.strip():
        raise InputError("it names no author.")
    for key, longest in _LONGEST_CREDITS.items():
        text = getattr(credit, key)
        if len(text) > longest:
            raise InputError(f"its {key} has {len(text):,} characters, and the limit is {longest}.")
        if found := re.search("[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]", text):
            raise InputError(f"its {key} has the control character U+{ord(found[0]):04X}.")
