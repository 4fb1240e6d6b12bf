"""Everyday code that numba lacks: reductions along an axis, clipping a number, and float(flag)."""

import functools
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from benchkit.engine.jit.editing import plain_type
from benchkit.engine.jit.hosting import apply, hosted
from benchkit.engine.jit.messages import refusal

# By the name of NumPy's function and of the array's method. Numba has `sum` and `argmax` itself.
ALONG_AN_AXIS = ("max", "min", "amax", "amin", "mean", "std", "var", "prod", "any", "all")
# The order that these leave among equal items depends on NumPy's build and on the CPU.
ORDERINGS = (np.argsort, np.argpartition, np.partition)


@functools.cache
def by_numpy(function: Any, keywords: tuple[str, ...]) -> Any:
    """What compiled code calls in its place, with the keywords' values last.

    The type of its result is found by trying NumPy on small values of the same types.
    """
    plain = functools.partial(apply, function, keywords)

    def stand_in(*values: Any) -> Any:
        return plain(*values)

    def host(*values: Any) -> Any:
        call = hosted(plain, numba.typeof(plain(*map(_sample, values))))
        return lambda *values: call(values)

    stand_in.__name__ = function.__name__  # for numba's messages
    overload(stand_in, strict=False)(host)
    return stand_in


def _sample(kind: Any) -> Any:
    kind = plain_type(kind)
    if isinstance(kind, types.Array | types.List | types.UniTuple):
        return np.zeros((1,) * getattr(kind, "ndim", 1), as_dtype(plain_type(kind.dtype)))
    if isinstance(kind, types.Integer | types.NoneType | types.UnicodeType):
        return 0 if isinstance(kind, types.Integer) else None  # a word, such as a kind of sort
    raise refusal(f"this takes arrays, lists of numbers and integers here, not {kind}.")


@overload(np.clip, strict=False)
def _clip_a_number(a: Any, a_min: Any, a_max: Any) -> Any:
    if not isinstance(a, types.Number):
        return None
    if isinstance(a_min, types.NoneType):
        return lambda a, a_min, a_max: np.minimum(a, a_max)
    if isinstance(a_max, types.NoneType):
        return lambda a, a_min, a_max: np.maximum(a, a_min)
    return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


@overload(float, strict=False)
def _float_of_a_flag(x: Any) -> Any:
    return (lambda x: 1.0 if x else 0.0) if isinstance(x, types.Boolean) else None
