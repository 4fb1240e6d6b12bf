"""Lets machine code call NumPy itself, for what isn't known to compile to the same numbers.

Such a call takes Python's lock and costs what it would in plain code.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype


def call_python(
    context: Any,
    builder: Any,
    function: Callable[..., Any],
    signature: Any,
    values: Sequence[Any],
) -> Any:
    """Generate a call of a picklable function, whose result has the signature's type."""
    result_type = signature.return_type
    function = functools.partial(_conforming, function, result_type)

    python = context.get_python_api(builder)
    manager = context.get_env_manager(builder)
    lock = python.gil_ensure()

    arguments = []
    for kind, value in zip(signature.args, values, strict=True):
        context.nrt.incref(builder, kind, value)  # boxing takes a reference over
        arguments.append(python.from_native_value(kind, value, manager))
    callee = python.unserialize(python.serialize_object(function))
    returned = python.call_function_objargs(callee, arguments)
    for each in (callee, *arguments):
        python.decref(each)

    with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
        python.gil_release(lock)
        context.call_conv.return_exc(builder)

    result = python.to_native_value(result_type, returned).value
    python.decref(returned)
    python.gil_release(lock)
    return result


def hosted(function: Callable[..., Any], result_type: Any) -> Any:
    """What compiled code calls, with the arguments in a tuple, to have Python call `function`."""

    @intrinsic
    def call(_: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[0])
            return call_python(context, builder, function, result_type(*arguments), values)

        return result_type(arguments), generate

    return call


def apply(callee: Any, keywords: tuple[str, ...], *values: Any) -> Any:
    """Calls a function, or an array's method by its name. The keywords' values come last."""
    split = len(values) - len(keywords)
    if isinstance(callee, str):
        callee = getattr(np.ndarray, callee.removeprefix("array."))
    return callee(*values[:split], **dict(zip(keywords, values[split:], strict=True)))


def _conforming(function: Callable[..., Any], kind: Any, *args: Any) -> Any:
    return _as_type(function(*args), kind)


def _as_type(value: Any, kind: Any) -> Any:
    """Machine code takes the result's type on trust, so it is made sure of here."""
    if isinstance(kind, types.BaseTuple):
        return tuple(_as_type(*pair) for pair in zip(value, kind, strict=True))
    if isinstance(kind, types.List):
        return [_as_type(item, kind.dtype) for item in value]
    if isinstance(kind, types.NoneType):
        return None

    array = np.asarray(value)
    dtype = as_dtype(getattr(kind, "dtype", kind))
    if array.ndim != getattr(kind, "ndim", 0) or not _can_cast(array.dtype, dtype):
        raise TypeError(
            f"NumPy gave {array.dtype} of shape {array.shape}, and numba expects {kind}"
        )
    if not isinstance(kind, types.Array):
        return value

    needs = [kind.layout] * (kind.layout != "A") + ["W"] * kind.mutable
    return np.require(array, dtype, needs)  # a view stays one


@functools.cache
def _can_cast(given: np.dtype, wanted: np.dtype) -> bool:
    return bool(np.can_cast(given, wanted, "same_kind"))
