"""Which of NumPy's functions checked code compiles. NumPy itself is called for all the others.

A function is listed only if tests/engine/jit/test_statements.py compares it with NumPy, on arrays
that broadcast and that hold NaN.
"""

import functools
from typing import Any

import numpy as np
from numba.core import ir, types

from benchkit.engine.jit.editing import Editor
from benchkit.engine.jit.hosting import apply, hosted
from benchkit.engine.jit.reading import is_expression

UNARY = (
    "abs", "ceil", "cos", "exp", "expm1", "floor", "isfinite", "isinf", "isnan", "log", "log1p",
    "log2", "logical_not", "negative", "sign", "sin", "sqrt", "square", "tanh",
)  # fmt: skip
BINARY = (
    "add", "divide", "logaddexp", "logical_and", "logical_or", "maximum", "minimum", "multiply",
    "power", "subtract",
)  # fmt: skip
OF_ONE_ARRAY = (
    "all", "any", "argmax", "argmin", "copy", "count_nonzero", "cumsum", "flatnonzero", "max",
    "mean", "min", "prod", "ravel", "std", "sum", "var",
)  # fmt: skip
# These make, view or fill an array, and compute nothing. They are compiled with any arguments.
STRUCTURAL = (
    "arange", "array", "asarray", "astype", "empty", "empty_like", "eye", "fill", "full", "ones",
    "ones_like", "reshape", "zeros", "zeros_like",
)  # fmt: skip

_UFUNCS = frozenset(getattr(np, name) for name in (*UNARY, *BINARY))
_RESULTS = (types.Array, types.Number, types.Boolean, types.NoneType, types.BaseTuple, types.List)


def hand_to_numpy(editor: Editor, statement: Any) -> None:
    """Makes a call of a function that isn't listed go to NumPy, with the type that numba found."""
    call: Any = statement.value if isinstance(statement, ir.Assign) else None
    if not is_expression(call, "call"):
        return

    callee = editor.callee_of(call)
    result = editor.type_of(statement.target)
    if not _is_numpys(callee) or not isinstance(result, _RESULTS):
        return

    arguments = editor.arguments_of(call)
    kinds = list(map(editor.type_of, arguments))
    if call.vararg is None and not _is_compiled(callee, kinds, dict(call.kws)):
        keywords = tuple(name for name, _ in call.kws)
        packed = editor.pack([*arguments, *(variable for _, variable in call.kws)])
        statement.value = editor.call(_host(callee, keywords, result), packed)


def _is_numpys(callee: Any) -> bool:
    """`np.random` has generators of its own, and a class such as np.int64 only converts."""
    if isinstance(callee, str):
        return callee.startswith("array.")
    module = getattr(callee, "__module__", None) or ""
    is_in_numpy = isinstance(callee, np.ufunc) or module.partition(".")[0] == "numpy"
    is_a_draw = isinstance(getattr(callee, "__self__", None), np.random.RandomState)
    return is_in_numpy and not (isinstance(callee, type) or is_a_draw or "random" in module)


def _is_compiled(callee: Any, kinds: list[Any], keywords: dict[str, Any]) -> bool:
    name = callee.removeprefix("array.") if isinstance(callee, str) else callee.__name__
    if name in STRUCTURAL or keywords:
        return name in STRUCTURAL
    if isinstance(callee, np.ufunc):
        return callee in _UFUNCS

    dimensions = [getattr(kind, "ndim", 0) for kind in kinds]
    forms = {
        "clip": dimensions[1:] == [0, 0],
        "dot": dimensions in ([1, 1], [2, 1]),
        "outer": dimensions == [1, 1],
        "where": len(kinds) == 3,
    }
    return forms.get(name, name in OF_ONE_ARRAY and len(kinds) == 1)


@functools.cache
def _host(callee: Any, keywords: tuple[str, ...], result: Any) -> Any:
    return hosted(functools.partial(apply, callee, keywords), result)
