"""Adds calls to a function whose types numba has already inferred."""

from collections.abc import Callable
from typing import Any

from numba.core import ir, ir_utils, types

from benchkit.engine.jit.reading import definition


class Editor:
    """Visits each statement of a function. What `call` and `constant` add goes before it."""

    def __init__(self, state: Any) -> None:
        self.function = state.func_ir
        self._state = state
        self._body: list[Any] = []

    def edit(self, visit: Callable[["Editor", Any], None]) -> None:
        """Call `visit` with each statement."""
        for block in self.function.blocks.values():
            self._scope = block.scope
            self._body = []
            for statement in block.body:
                self._place = statement.loc
                visit(self, statement)
                self._body.append(statement)
            block.body = self._body
        self.function._definitions = ir_utils.build_definitions(self.function.blocks)

    def type_of(self, variable: Any) -> Any:
        """A variable's type when it isn't None, without any literal value."""
        return plain_type(self._state.typemap[variable.name])

    def is_literal(self, variable: Any) -> bool:
        """Whether a variable stands for a number that is written in the code."""
        return isinstance(self._state.typemap[variable.name], types.Literal)

    def callee_of(self, call: Any) -> Any:
        """The library function that is called, or a name such as "array.sum" for a method."""
        return callee_in(self._state.typemap, call)

    def arguments_of(self, call: Any) -> list[Any]:
        """A call's positional arguments. A method's start with its object."""
        if isinstance(self._state.typemap[call.func.name], types.BoundFunction):
            source = definition(self.function, call.func)
            if getattr(source, "op", None) == "getattr":
                return [source.value, *call.args]
        return list(call.args)

    def constant(self, value: Any) -> Any:
        """A new variable that holds a number or a function."""
        self._state.typingctx.refresh()  # the function may be new to numba
        kind = self._state.typingctx.resolve_value_type(value)
        return self._assign(ir.Global("constant", value, self._place), kind)

    def call(self, function: Any, *arguments: Any) -> Any:
        """A new variable that holds the result of a call."""
        callee = self.constant(function)
        call = ir.Expr.call(callee, list(arguments), (), self._place)
        self.retype(call, self._state.typemap[callee.name], arguments)
        return self._assign(call, self._state.calltypes[call].return_type)

    def pack(self, variables: list[Any]) -> Any:
        """A new variable that holds a tuple of these."""
        kind = types.BaseTuple.from_types(list(map(self.type_of, variables)))
        return self._assign(ir.Expr.build_tuple(variables, self._place), kind)

    def retype(self, expression: Any, function: Any, arguments: Any) -> None:
        """Find the signature of an expression that is new, or whose operands have changed."""
        kinds = tuple(self.type_of(argument) for argument in arguments)
        context = self._state.typingctx
        if not isinstance(function, types.Type):
            function = context.resolve_value_type(function)
        self._state.calltypes.pop(expression, None)
        self._state.calltypes[expression] = context.resolve_function_type(function, kinds, {})

    def _assign(self, value: Any, kind: Any) -> Any:
        variable = self._scope.redefine("$benchkit", self._place)
        self._state.typemap[variable.name] = kind
        self._body.append(ir.Assign(value, variable, self._place))
        return variable


def plain_type(kind: Any) -> Any:
    """A type when it isn't None, without any literal value."""
    return types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)


def callee_in(typemap: Any, call: Any) -> Any:
    """The library function that is called, or a name such as "array.sum" for a method."""
    key = getattr(typemap.get(call.func.name), "typing_key", None)
    if isinstance(key, tuple) and key[0] is types.Array:
        return f"array.{key[1]}"
    return key
