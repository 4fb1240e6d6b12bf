"""The Generator's methods that aren't one draw for each element: choices, shuffles and vectors.

One choice is compiled as an inversion, and a shuffle as Fisher and Yates's. NumPy itself is called
for the rest. Each function here takes a call's types and returns the code for them.
"""

# What numba's decorators return has no annotations.
# mypy: disable-error-code="no-any-return"

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload, overload_method, register_jitable

from benchkit.engine.jit.distributions import integer_between
from benchkit.engine.jit.draws import c_api, next_double
from benchkit.engine.jit.generator import Rng, array_or_number, dimensions_of, is_none
from benchkit.engine.jit.hosting import hosted
from benchkit.engine.jit.messages import refusal

_TOLERANCE = math.sqrt(np.finfo(np.float64).eps)  # of the sum of probabilities

# An implementation's arguments are values where its chooser's are types, so their hints differ.
_method = functools.partial(overload_method, Rng, strict=False)


def _call_method(name: str, rng: np.random.Generator, *args: Any) -> Any:
    return getattr(rng, name)(*args)


def _by_numpy(name: str, result_type: Any) -> Any:
    return hosted(functools.partial(_call_method, name), result_type)


def _is_default(kind: Any) -> bool:
    return isinstance(kind, types.Omitted) or not isinstance(kind, types.Type)


def _array_type(kind: Any) -> Any:
    """The type of the array that NumPy makes of a population."""
    kind = kind.type if isinstance(kind, types.Optional) else kind
    if isinstance(kind, types.Array) and kind.ndim:
        return kind
    if isinstance(kind, types.Integer | types.RangeType):
        return types.Array(types.int64, 1, "C")
    numbers = types.Number | types.Boolean
    if isinstance(kind, types.List | types.UniTuple) and isinstance(kind.dtype, numbers):
        return types.Array(types.unliteral(kind.dtype), 1, "C")
    raise refusal(f"rng takes an integer, an array, or a list of numbers here, not {kind}.")


def _listed(population: Any) -> Any:
    """Something with a length and items, in place of a range or a tuple of literals."""


@overload(_listed, strict=False)
def _listed_for(population: Any) -> Callable[..., Any]:
    if isinstance(population, types.RangeType):
        return lambda population: np.arange(population.start, population.stop, population.step)
    return lambda population: population


@register_jitable
def _uniform_index(bits: int, count: int) -> int:
    if count <= 0:
        raise ValueError("rng.choice has nothing to choose from")
    return integer_between(bits, 0, count - 1)


@register_jitable
def _weighted_index(bits: int, count: int, p: Any) -> int:
    if len(p) != count:
        raise ValueError("rng.choice needs one probability for each option")

    total = 0.0
    for index in range(count):
        if not p[index] >= 0:
            raise ValueError("rng.choice was given a probability that is negative or NaN")
        total += p[index]
    if not abs(total - 1) <= _TOLERANCE:
        raise ValueError("rng.choice was given probabilities that do not sum to 1")

    target = next_double(bits)
    cumulative = 0.0
    for index in range(count - 1):
        cumulative += p[index]
        if target < cumulative / total:
            return index
    return count - 1


@register_jitable
def _index(bits: int, count: int, p: Any) -> int:
    if p is None:
        return _uniform_index(bits, count)
    return _weighted_index(bits, count, p)


@_method("choice")
def _choice(
    rng: Any,
    a: Any,
    size: Any = None,
    replace: Any = True,
    p: Any = None,
    axis: Any = 0,
    shuffle: Any = True,
) -> Callable[..., Any]:
    population = _array_type(a)
    weights = None if is_none(p) else _array_type(p)
    if isinstance(p, types.Integer) or (weights and weights.ndim != 1):
        raise refusal("rng.choice needs p to be a list or an array of one dimension.")

    def of_range(rng, a, size=None, replace=True, p=None, axis=0, shuffle=True):  # type: ignore[no-untyped-def]
        return _index(rng._bits, a, p)

    def of_items(rng, a, size=None, replace=True, p=None, axis=0, shuffle=True):  # type: ignore[no-untyped-def]
        options = _listed(a)
        return options[_index(rng._bits, len(options), p)]

    is_single = is_none(size) and _is_default(replace) and _is_default(axis)
    if is_single and population.ndim == 1 and (not weights or weights.dtype != types.float32):
        return of_range if isinstance(a, types.Integer) else of_items

    ndim = dimensions_of(size) + population.ndim - 1
    call = _by_numpy("choice", array_or_number(population.dtype, ndim))
    return lambda rng, a, size=None, replace=True, p=None, axis=0, shuffle=True: call(
        (rng, _listed(a), size, replace, p, axis, shuffle)
    )


@register_jitable
def _shuffled(bits: int, items: Any) -> Any:
    for last in range(len(items) - 1, 0, -1):
        other = c_api.interval(bits, last)
        items[last], items[other] = items[other], items[last]
    return items


@_method("shuffle")
def _shuffle(rng: Any, x: Any, axis: Any = 0) -> Callable[..., Any]:
    def in_place(rng: Any, x: Any, axis: int = 0) -> None:
        _shuffled(rng._bits, x)

    if isinstance(x, types.List) or (_array_type(x).ndim == 1 and _is_default(axis)):
        return in_place
    call = _by_numpy("shuffle", types.none)
    return lambda rng, x, axis=0: call((rng, x, axis))


@_method("permutation")
def _permutation(rng: Any, x: Any, axis: Any = 0) -> Callable[..., Any]:
    if isinstance(x, types.Integer):
        return lambda rng, x, axis=0: _shuffled(rng._bits, np.arange(x))
    if isinstance(x, types.Array) and x.ndim == 1 and _is_default(axis):
        return lambda rng, x, axis=0: _shuffled(rng._bits, x.copy())

    population = _array_type(x)
    call = _by_numpy("permutation", array_or_number(population.dtype, population.ndim))
    return lambda rng, x, axis=0: call((rng, _listed(x), axis))


@_method("dirichlet")
def _dirichlet(rng: Any, alpha: Any, size: Any = None) -> Callable[..., Any]:
    call = _by_numpy("dirichlet", array_or_number(types.float64, dimensions_of(size) + 1))
    return lambda rng, alpha, size=None: call((rng, alpha, size))


@_method("multinomial")
def _multinomial(rng: Any, n: Any, pvals: Any, size: Any = None) -> Callable[..., Any]:
    ndim = dimensions_of(size) or max(getattr(n, "ndim", 0), _array_type(pvals).ndim - 1)
    call = _by_numpy("multinomial", array_or_number(types.int64, ndim + 1))
    return lambda rng, n, pvals, size=None: call((rng, n, pvals, size))


def _normal_vectors(rng: np.random.Generator, mean: Any, cov: Any, size: Any, method: Any) -> Any:
    return rng.multivariate_normal(mean, cov, size, method=method)


@_method("multivariate_normal")
def _multivariate_normal(
    rng: Any, mean: Any, cov: Any, size: Any = None, method: Any = "svd"
) -> Callable[..., Any]:
    call = hosted(_normal_vectors, array_or_number(types.float64, dimensions_of(size) + 1))
    return lambda rng, mean, cov, size=None, method="svd": call((rng, mean, cov, size, method))
