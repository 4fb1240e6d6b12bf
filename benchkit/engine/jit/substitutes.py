"""What checked code calls in place of the operations whose results differ in numba."""

import operator
from typing import Any

from numba.core import types
from numba.core.registry import cpu_target
from numba.extending import overload

from benchkit.engine.jit.hosting import hosted
from benchkit.engine.jit.integers import as_int


def _floor_divide(a: Any, b: Any) -> Any:
    return a // b


def _floor_divide_in_place(a: Any, b: Any) -> Any:
    a //= b
    return a


def _divide_into(a: Any, b: Any) -> None:
    a //= b


def _is_float_array_division(a: Any, b: Any) -> bool:
    has_array = any(isinstance(kind, types.Array) for kind in (a, b))
    return has_array and any(
        isinstance(getattr(kind, "dtype", kind), types.Float) for kind in (a, b)
    )


@overload(_floor_divide, strict=False)
def _host_floor_divide(a: Any, b: Any) -> Any:
    if not _is_float_array_division(a, b):
        return _floor_divide
    usual = cpu_target.typing_context.resolve_function_type(operator.floordiv, (a, b), {})
    call = hosted(_floor_divide, usual.return_type.copy(layout="C"))
    return lambda a, b: call((a, b))


@overload(_floor_divide_in_place, strict=False)
def _host_floor_divide_in_place(a: Any, b: Any) -> Any:
    call = hosted(_divide_into, types.none)

    def by_numpy(a: Any, b: Any) -> Any:
        call((a, b))
        return a

    if isinstance(a, types.Array):
        return by_numpy
    return lambda a, b: _floor_divide(a, b)


# On arrays numba takes the floor of the rounded quotient, so that 1.0 // 0.1 is 10 and not 9.
_SUBSTITUTES = {
    id(operator.floordiv): _floor_divide,
    id(operator.ifloordiv): _floor_divide_in_place,
    id(int): as_int,
}


def substitute_for(operation: object) -> Any:
    """The function to call for this operator or function, or None if numba's will do."""
    return _SUBSTITUTES.get(id(operation))
