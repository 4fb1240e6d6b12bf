"""Run-time guards for untrusted code, where numba would go on and Python or NumPy would not.

Each is put in only where the operands' types call for it.
"""

import math
import operator
from typing import Any

import numpy as np
from numba.core import ir, types

from benchkit.engine.jit import integers
from benchkit.engine.jit.editing import Editor
from benchkit.engine.jit.libraries import inner_function
from benchkit.engine.jit.reading import definition, is_expression

_TINIEST = 5e-324

# The least and the greatest finite argument that each of math's functions takes.
_DOMAINS: dict[Any, tuple[float, float]] = {
    math.sqrt: (0.0, math.inf),
    math.log: (_TINIEST, math.inf),
    math.log2: (_TINIEST, math.inf),
    math.log10: (_TINIEST, math.inf),
    math.log1p: (math.nextafter(-1.0, 0.0), math.inf),
    math.acos: (-1.0, 1.0),
    math.asin: (-1.0, 1.0),
    math.acosh: (1.0, math.inf),
    math.atanh: (math.nextafter(-1.0, 0.0), math.nextafter(1.0, 0.0)),
}
_LARGEST_EXPONENT = math.log(np.finfo(np.float64).max)
_TO_INTEGER = (int, integers.as_int, round, math.floor, math.ceil, math.trunc, np.int64)


def guard(editor: Editor, statement: Any) -> None:
    """Put before a statement the guards that it needs."""
    value: Any = statement.value if isinstance(statement, ir.Assign) else None
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
        _guard_index(editor, statement.target, index)
        _guard_stored(editor, statement.target, statement.value)
    elif is_expression(value, "getitem"):
        _guard_index(editor, value.value, value.index)
    elif is_expression(value, "binop", "inplace_binop"):
        _guard_operator(editor, value)
    elif is_expression(value, "call"):
        _guard_numbers(editor, value)
        _guard_builtins(editor, value)
        _guard_output(editor, value)
    elif is_expression(value, "unary") and value.fn is operator.neg:
        if _holds(editor, value.value, types.Integer):
            integers.guard_negation(editor, value.value)
    elif isinstance(statement, ir.SetAttr) and _holds(editor, statement.value, types.Integer):
        integers.guard_stored(editor, statement.value, types.int64)


def _holds(editor: Editor, variable: Any, kind: Any) -> bool:
    return variable is not None and isinstance(editor.type_of(variable), kind)


def _guard_operator(editor: Editor, operation: Any) -> None:
    operands = operation.lhs, operation.rhs
    if all(_holds(editor, each, types.Array) for each in operands):
        if operation.op == "inplace_binop":
            operation.rhs = editor.call(_input_for, *operands)
            editor.retype(operation, operation.fn, [operation.lhs, operation.rhs])
    elif all(_holds(editor, each, types.Integer) for each in operands):
        integers.guard_operation(editor, operation.fn, *operands)


def _guard_builtins(editor: Editor, call: Any) -> None:
    callee = editor.callee_of(call)
    if callee is pow and all(_holds(editor, each, types.Integer) for each in call.args):
        integers.guard_operation(editor, pow, *call.args[:2])
    elif callee is sum and _holds(editor, call.args[0], types.List | types.UniTuple):
        item = editor.type_of(call.args[0]).dtype
        if isinstance(item, types.Integer):
            integers.guard_sum(editor, call.args[0])


def _guard_numbers(editor: Editor, call: Any) -> None:
    if len(call.args) != 1 or call.kws or not _holds(editor, call.args[0], types.Number):
        return

    (argument,) = call.args
    callee = editor.callee_of(call) or getattr(editor.type_of(call.func), "instance_type", None)
    if callee in _DOMAINS:
        editor.call(_check_domain, argument, *map(editor.constant, _DOMAINS[callee]))
    elif callee in (math.exp, math.expm1):
        editor.call(_check_exponent, argument)
    elif callee in (*_TO_INTEGER, types.int64) and _holds(editor, argument, types.Float):
        editor.call(_check_integer, argument)
    elif callee is integers.as_int and _holds(editor, argument, types.Integer):
        integers.guard_stored(editor, argument, types.int64)


def _guard_output(editor: Editor, call: Any) -> None:
    """For a function that works element by element, and is given the array for its result."""
    callee = editor.callee_of(call)
    if isinstance(callee, np.ufunc):
        inputs = call.args[: callee.nin]
        for output in call.args[callee.nin :]:
            inputs = [
                editor.call(_input_for, output, each) if _holds(editor, each, types.Array) else each
                for each in inputs
            ]
        if len(call.args) > callee.nin:
            call.args = [*inputs, *call.args[callee.nin :]]
            editor.retype(call, editor.type_of(call.func), call.args)


def _guard_index(editor: Editor, array: Any, index: Any) -> None:
    """Numba checks the bounds of an integer index, but not those of masks and arrays of indices."""
    if index is None or not _holds(editor, array, types.Array):
        return

    source = definition(editor.function, index)
    items = source.items if is_expression(source, "build_tuple") else [index]
    used = [_axes_used(editor.type_of(item)) for item in items]
    axis = 0
    for item, axes in zip(items, used, strict=True):
        kind = editor.type_of(item)
        if isinstance(kind, types.Array):
            check = _check_mask if kind.dtype == types.boolean else _check_indices
            editor.call(check, array, item, editor.constant(axis))
        axis += editor.type_of(array).ndim - sum(used) if kind == types.ellipsis else axes


def _axes_used(index: Any) -> int:
    if index in (types.none, types.ellipsis):
        return 0
    is_mask = isinstance(index, types.Array) and index.dtype == types.boolean
    return index.ndim if is_mask else 1


def _guard_stored(editor: Editor, array: Any, value: Any) -> None:
    dtype = getattr(editor.type_of(array), "dtype", None)
    if not isinstance(dtype, types.Integer):
        return
    if _holds(editor, value, types.Float):
        editor.call(_check_integer, value)
    elif _holds(editor, value, types.Integer):
        integers.guard_stored(editor, value, dtype)


@inner_function
def _check_domain(x: float, least: float, greatest: float) -> None:
    if x < least or x > greatest:
        raise ValueError("math domain error")


@inner_function
def _check_exponent(x: float) -> None:
    if _LARGEST_EXPONENT < x < math.inf:
        raise OverflowError("math range error")


@inner_function
def _check_integer(x: float) -> None:
    if x != x:
        raise ValueError("cannot convert float NaN to integer")
    if not -integers.LIMIT <= x < integers.LIMIT:
        raise OverflowError("cannot convert an infinite or huge float to a 64-bit integer")


@inner_function
def _check_mask(array: Any, mask: Any, axis: int) -> None:
    for each in range(mask.ndim):
        if mask.size and mask.shape[each] != array.shape[axis + each]:  # NumPy takes an empty one
            raise IndexError("the boolean index is not as long as the array that it indexes")


@inner_function
def _check_indices(array: Any, indices: Any, axis: int) -> None:
    for index in indices.flat:
        if not -array.shape[axis] <= index < array.shape[axis]:
            raise IndexError("index is out of bounds")


@inner_function
def _span(array: Any) -> tuple[Any, Any]:
    """The addresses between which an array lies."""
    low = np.int64(array.ctypes.data)
    high = low + array.itemsize
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        if reach < 0:
            low += reach
        else:
            high += reach
    return low, high


@inner_function
def _input_for(output: Any, operand: Any) -> Any:
    """The operand, or as in NumPy a copy of it if writing the output would change it."""
    for axis in range(1, operand.ndim + 1):
        extent = operand.shape[-axis]
        if axis > output.ndim or (extent != 1 and extent != output.shape[-axis]):
            raise ValueError("operands could not be broadcast together")

    low, high = _span(output)
    start, end = _span(operand)
    return operand.copy() if start < high and low < end else operand
