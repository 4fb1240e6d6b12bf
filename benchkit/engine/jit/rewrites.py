"""Compiler passes that restate ordinary Python in forms that numba can type."""

import functools
from typing import Any

import numpy as np
from numba.core import byteflow, compiler_machinery, interpreter, ir, ir_utils

from benchkit.engine.jit.messages import refusal
from benchkit.engine.jit.optionals import restate_optionals, settle_absent_parts
from benchkit.engine.jit.reading import (
    assign_before,
    assignments,
    call_instead,
    constant,
    definition,
    expressions,
    is_expression,
)
from benchkit.engine.jit.reductions import ALONG_AN_AXIS, ORDERINGS, by_numpy
from benchkit.engine.jit.states import State
from benchkit.engine.jit.substitutes import substitute_for
from benchkit.engine.jit.usage import super_prefix

OWNER = "__benchkit_owner__"  # a global of a method that uses `super`: the class that defines it
_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_ARRAY_METHODS = {"argsort", *ALONG_AN_AXIS}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class Restate(compiler_machinery.FunctionPass):
    """Rewrites `super()`, `out=`, `dtype=int`, reads of what may be None, and `substitutes`."""

    _name = "benchkit_restate"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Rewrite the function in place."""
        function = state.func_ir
        owner = function.func_id.func.__globals__.get(OWNER)
        if owner is not None:
            _resolve_super(function, owner)
        _pass_outputs_by_position(function)
        _name_dtypes(function)

        settle_absent_parts(function, state.args)
        restate_optionals(function, state.args)
        if state.flags.boundscheck:
            _call_substitutes(function, _own_methods(state.args))
            state.typingctx.refresh()  # a substitute may be new to numba

        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def _resolve_super(function: Any, owner: type) -> None:
    """`super().name` becomes a member of `self`, which `usage` has looked up for its class."""
    spent = set()
    for read in expressions(function, "getattr"):
        call = definition(function, read.value)
        if not is_expression(call, "call") or constant(function, call.func) is not super:
            continue

        instance = read.value.scope.get_exact(function.arg_names[0])
        named = getattr(constant(function, call.args[0]), "__name__", None) if call.args else None
        if call.args and (named, call.args[-1].name) != (owner.__name__, instance.name):
            raise refusal("super can be compiled only for this class and self.", read.loc)

        spent |= {read.value.name, call.func.name}
        read.value = instance
        read.attr = super_prefix(owner) + read.attr

    for statement in assignments(function):
        if statement.target.name in spent:
            statement.value = ir.Const(None, statement.loc)


def _trace_super(self: Any, state: Any, instruction: Any) -> None:
    instance = state.pop()
    cls = state.pop()
    callee = state.pop()
    proxy = state.make_temp()
    member = state.make_temp()
    state.append(instruction, names=(callee, cls, instance, proxy, member))

    # A method comes with a null, which is below it on the stack in Python 3.12 and above it later.
    pushed = [member, state.make_null()] if instruction.arg & 1 else [member]
    for name in reversed(pushed) if byteflow.PYVERSION == (3, 12) else pushed:
        state.push(name)


def _interpret_super(self: Any, instruction: Any, names: tuple[str, ...]) -> None:
    callee, cls, instance, proxy, member = names
    call = ir.Expr.call(self.get(callee), [self.get(cls), self.get(instance)], (), self.loc)
    self.store(call, proxy)
    name = self.code_names[instruction.arg >> 2]
    self.store(ir.Expr.getattr(self.get(proxy), name, self.loc), member)


# From Python 3.12, `super().name` is one instruction, which numba doesn't know. These read it as
# the call and the attribute that it was before.
if not hasattr(byteflow.TraceRunner, "op_LOAD_SUPER_ATTR"):
    byteflow.TraceRunner.op_LOAD_SUPER_ATTR = _trace_super
    interpreter.Interpreter.op_LOAD_SUPER_ATTR = _interpret_super


def _pass_outputs_by_position(function: Any) -> None:
    for call in expressions(function, "call"):
        if [name for name, _ in call.kws] == ["out"]:
            callee = constant(function, call.func)
            if isinstance(callee, np.ufunc) and len(call.args) == callee.nin:
                call.args = [*call.args, call.kws[0][1]]
                call.kws = ()


def _name_dtypes(function: Any) -> None:
    """Where NumPy is given `int`, `float` or `bool` as a dtype, numba needs NumPy's own type."""
    for block in function.blocks.values():
        for statement in list(block.find_insts(ir.Assign)):
            call = statement.value
            if is_expression(call, "call") and _takes_dtypes(function, call):
                as_dtype = functools.partial(_as_dtype, function, block, statement)
                call.args = [as_dtype(argument) for argument in call.args]
                call.kws = [(name, as_dtype(argument)) for name, argument in call.kws]


def _takes_dtypes(function: Any, call: Any) -> bool:
    method = definition(function, call.func)
    is_cast = is_expression(method, "getattr") and method.attr == "astype"
    is_numpys = getattr(constant(function, call.func), "__module__", None) == "numpy"
    return is_cast or is_numpys or "dtype" in dict(call.kws)


def _as_dtype(function: Any, block: Any, statement: Any, argument: Any) -> Any:
    given = constant(function, argument)
    if not isinstance(given, type) or given not in _DTYPES:
        return argument
    dtype = _DTYPES[given]
    return assign_before(block, statement, ir.Global(dtype.__name__, dtype, statement.loc))


def _own_methods(argument_types: tuple[Any, ...]) -> set[str]:
    states = [kind for kind in argument_types if isinstance(kind, State)]
    return {name for state in states for each in state.with_inner() for name in each.members}


def _call_substitutes(function: Any, own_methods: set[str]) -> None:
    for block in function.blocks.values():
        for statement in list(block.find_insts(ir.Assign)):
            operation, arguments, keywords = _operation_in(function, statement.value, own_methods)
            names = tuple(name for name, _ in keywords)
            if substitute := substitute_for(operation):
                call_instead(block, statement, substitute, arguments, keywords)
            elif _is_for_numpy(operation, len(arguments), names):
                values = [*arguments, *(value for _, value in keywords)]
                call_instead(block, statement, by_numpy(operation, names), values)


def _is_for_numpy(operation: Any, arguments: int, keywords: tuple[str, ...]) -> bool:
    """Whether it is an ordering, or a reduction that is given just an array and an axis."""
    if any(operation is getattr(np, name) for name in ALONG_AN_AXIS):
        return (arguments, keywords) in ((2, ()), (1, ("axis",)))
    return any(operation is each for each in ORDERINGS)


def _operation_in(function: Any, value: Any, own_methods: set[str]) -> tuple[Any, list[Any], Any]:
    """The operator or function that an expression applies, with its arguments and keywords."""
    if is_expression(value, "binop", "inplace_binop"):
        return value.fn, [value.lhs, value.rhs], ()
    if not is_expression(value, "call"):
        return None, [], ()

    callee = constant(function, value.func)
    method = definition(function, value.func)
    is_method = callee is None and is_expression(method, "getattr")
    if is_method and method.attr in _ARRAY_METHODS - own_methods:
        return getattr(np, method.attr), [method.value, *value.args], value.kws
    return callee, value.args, value.kws
