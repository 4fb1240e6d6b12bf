"""One draw from each of NumPy's common distributions, with its arguments checked.

NumPy's C functions trust their arguments, and may never return on bad ones, so those are refused
here. A signature is that of the Generator's method, with
`bits` for `self` and without `size`.
"""

# What numba's decorators return has no annotations.
# mypy: disable-error-code="no-any-return"

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from benchkit.engine.jit.draws import c_api, next_double
from benchkit.engine.jit.memory import WORD

DISTRIBUTIONS: dict[str, Callable[..., Any]] = {}

# NumPy is called through Python for these, which are listed with their parameters.
RARE_FLOATS = {
    "standard_cauchy": "",
    "lognormal": "mean sigma",
    "laplace": "loc scale",
    "logistic": "loc scale",
    "rayleigh": "scale",
    "chisquare": "df",
    "standard_t": "df",
    "f": "dfnum dfden",
    "noncentral_chisquare": "df nonc",
    "noncentral_f": "dfnum dfden nonc",
    "pareto": "a",
    "power": "a",
    "weibull": "a",
    "wald": "mean scale",
    "vonmises": "mu kappa",
    "triangular": "left mode right",
}
RARE_INTEGERS = {
    "negative_binomial": "n p",
    "geometric": "p",
    "logseries": "p",
    "zipf": "a",
    "hypergeometric": "ngood nbad nsample",
}

_BINOMIAL_WORDS = 32  # more than the 17 of `binomial_t`
_LARGEST_MEAN = 9e18  # of a Poisson, whose draws must fit in 64 bits


@intrinsic
def _binomial_cache(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = cgutils.alloca_once(builder, ir.ArrayType(WORD, _BINOMIAL_WORDS), zfill=True)
        return builder.ptrtoint(words, WORD)

    return types.int64(), generate


@register_jitable
def _is_negative(x: float) -> bool:
    """As NumPy has it: -0.0 is, and no NaN is."""
    return x <= 0 and math.copysign(1.0, x) < 0


def _distribution(function: Callable[..., Any]) -> Callable[..., Any]:
    DISTRIBUTIONS[function.__name__.removeprefix("_")] = function
    return function


@_distribution
def _random(bits: int) -> float:
    return next_double(bits)


@_distribution
def _standard_normal(bits: int) -> float:
    return c_api.standard_normal(bits)


@_distribution
def _standard_exponential(bits: int) -> float:
    return c_api.standard_exponential(bits)


@_distribution
def _normal(bits: int, loc: float = 0.0, scale: float = 1.0) -> float:
    if _is_negative(scale):
        raise ValueError("rng.normal needs scale >= 0")
    return c_api.normal(bits, loc, scale)


@_distribution
def _gumbel(bits: int, loc: float = 0.0, scale: float = 1.0) -> float:
    if _is_negative(scale):
        raise ValueError("rng.gumbel needs scale >= 0")
    return c_api.gumbel(bits, loc, scale)


@_distribution
def _uniform(bits: int, low: float = 0.0, high: float = 1.0) -> float:
    if not math.isfinite(high - low) or _is_negative(high - low):
        raise ValueError("rng.uniform needs finite bounds with low <= high")
    return c_api.uniform(bits, low, high - low)


@_distribution
def _beta(bits: int, a: float, b: float) -> float:
    if a <= 0 or b <= 0:
        raise ValueError("rng.beta needs a > 0 and b > 0")
    return c_api.beta(bits, a, b)


@_distribution
def _exponential(bits: int, scale: float = 1.0) -> float:
    if _is_negative(scale):
        raise ValueError("rng.exponential needs scale >= 0")
    return c_api.exponential(bits, scale)


@_distribution
def _standard_gamma(bits: int, shape: float) -> float:
    if _is_negative(shape):
        raise ValueError("rng.standard_gamma needs shape >= 0")
    return c_api.standard_gamma(bits, shape)


@_distribution
def _gamma(bits: int, shape: float, scale: float = 1.0) -> float:
    if _is_negative(shape) or _is_negative(scale):
        raise ValueError("rng.gamma needs shape >= 0 and scale >= 0")
    return c_api.gamma(bits, shape, scale)


@_distribution
def _binomial(bits: int, n: int, p: float) -> int:
    if n < 0 or not 0 <= p <= 1:
        raise ValueError("rng.binomial needs n >= 0 and 0 <= p <= 1")
    return c_api.binomial(bits, p, n, _binomial_cache())


@_distribution
def _poisson(bits: int, lam: float = 1.0) -> int:
    if not 0 <= lam <= _LARGEST_MEAN:
        raise ValueError("rng.poisson needs 0 <= lam < 9e18")
    return c_api.poisson(bits, lam)


@register_jitable
def integer_between(bits: int, least: int, greatest: int) -> int:
    """A uniform integer, with both ends included."""
    return c_api.bounded_uint64(bits, least, greatest - least, 0, 0)


@_distribution
def _integers(bits: int, low: int, high: int | None = None, *, endpoint: bool = False) -> int:
    least = 0 if high is None else low
    end = low if high is None else high
    if end < least or (end == least and not endpoint):
        raise ValueError("rng.integers needs low < high")
    return integer_between(bits, least, end if endpoint else end - 1)
