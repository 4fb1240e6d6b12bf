"""Everyday code that numba lacks: reductions along an axis, clipping a number, and float(flag)."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype, from_dtype

from benchkit.engine.jit.hosting import hosted


def _reduce(name: str, a: Any, axis: int) -> Any:
    return getattr(np, name)(a, axis=axis)


def _along_an_axis(name: str) -> Any:
    """A function for compiled code, which has NumPy reduce an array along an axis."""

    def reduction(a: Any, axis: int) -> Any:
        return _reduce(name, a, axis)

    def host(a: Any, axis: Any) -> Any:
        if not isinstance(a, types.Array) or not isinstance(axis, types.Integer):
            return None

        item = from_dtype(_reduce(name, np.ones(1, as_dtype(a.dtype)), 0).dtype)
        call = hosted(_reduce, types.Array(item, a.ndim - 1, "C") if a.ndim > 1 else item)
        return lambda a, axis: call((name, a, axis))

    reduction.__name__ = name  # for numba's messages
    overload(reduction, strict=False)(host)
    return reduction


# By the name of NumPy's function and of the array's method. Numba has `sum` and `argmax` itself.
ALONG_AN_AXIS = {
    name: _along_an_axis(name)
    for name in ("max", "min", "amax", "amin", "mean", "std", "var", "prod", "any", "all")
}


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
