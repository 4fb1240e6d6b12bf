"""NumPy's Generator in compiled code: its type, and its distributions on numbers and on arrays."""

import functools
import inspect
from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing import templates
from numba.extending import box, lower_builtin, make_attribute_wrapper, register_model

from benchkit.engine.jit.distributions import DISTRIBUTIONS, RARE_FLOATS, RARE_INTEGERS
from benchkit.engine.jit.hosting import call_python
from benchkit.engine.jit.memory import WORD
from benchkit.engine.jit.messages import refusal

# The arguments after `size` that some methods have. NumPy itself handles a call that gives one.
_OPTIONS = {
    "integers": ("dtype",),
    "random": ("dtype", "out"),
    "standard_exponential": ("dtype", "method", "out"),
    "standard_gamma": ("dtype", "out"),
    "standard_normal": ("dtype", "out"),
}
_RARE = RARE_FLOATS | RARE_INTEGERS
_TYPES = {float: types.float64, int: types.int64, int | None: types.int64, bool: types.boolean}


class Rng(types.Type):
    """A Generator, as the addresses of its `bitgen_t` and of itself."""


RNG = Rng("Generator")


@register_model(Rng)
class _RngModel(models.StructModel):
    def __init__(self, manager: Any, kind: Rng) -> None:
        super().__init__(manager, kind, [("bits", types.int64), ("generator", types.pyobject)])


make_attribute_wrapper(Rng, "bits", "_bits")


@box(Rng)
def _box(kind: Rng, value: Any, boxing: Any) -> Any:
    generator = boxing.context.make_helper(boxing.builder, kind, value).generator
    boxing.pyapi.incref(generator)
    return generator


def is_none(kind: Any) -> bool:
    """Whether an argument of this type was left out, or is None."""
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def dimensions_of(size: Any) -> int:
    """How many dimensions a `size` of this type asks for."""
    if is_none(size):
        return 0
    items = size if isinstance(size, types.BaseTuple) else [size]
    if not len(items) or not all(isinstance(item, types.Integer) for item in items):
        raise refusal(f"size must be an integer or a tuple of integers, not {size}.")
    return len(items)


def array_or_number(dtype: Any, ndim: int) -> Any:
    """The type of a draw with this many dimensions."""
    return types.Array(dtype, ndim, "C") if ndim else dtype


class Distribution:
    """One of the Generator's methods, made from the function for a single draw."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._draw = DISTRIBUTIONS.get(name)
        self._options = _OPTIONS.get(name, ())

        declared = inspect.signature(self._draw) if self._draw else _signature_of_rare(name)
        self._result = _TYPES[declared.return_annotation]
        self._parameters = list(declared.parameters.values())[1:]

        # NumPy's order: the distribution's parameters, the size and the options, then any flag.
        either = inspect.Parameter.POSITIONAL_OR_KEYWORD
        leading = [each for each in self._parameters if each.kind is either]
        optional = [inspect.Parameter(n, either, default=None) for n in ("size", *self._options)]
        flags = [each.replace(kind=either) for each in self._parameters if each.kind is not either]
        self._signature = inspect.Signature([*leading, *optional, *flags])

        lower_builtin((Rng, name), Rng, types.VarArg(types.Any))(self._generate)

    def resolve(self, context: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """The numba signature of a call with these types. It lists every parameter."""
        try:
            given = self._signature.bind(*args, **keywords).arguments
        except TypeError as error:
            raise refusal(f"rng.{self._name}: {error}.") from None

        kinds = {
            name: types.unliteral(given.get(name, context.resolve_value_type(parameter.default)))
            if parameter.default is not parameter.empty
            else types.unliteral(given[name])
            for name, parameter in self._signature.parameters.items()
        }
        for parameter in self._parameters:
            kinds[parameter.name] = self._accepted(parameter, kinds[parameter.name])

        signature = templates.signature(self._result_for(kinds), *kinds.values(), recvr=RNG)
        return signature.replace(pysig=self._signature)

    def _accepted(self, parameter: inspect.Parameter, kind: Any) -> Any:
        """The type that a parameter is passed as."""
        wanted = _TYPES[parameter.annotation]
        kind = kind.type if isinstance(kind, types.Optional) else kind
        if self._draw is None:
            return kind

        numbers = types.Integer | types.Float | types.Boolean
        if isinstance(kind, numbers):
            may_not_fit = isinstance(kind, types.Float) or kind == types.uint64
            return kind if wanted == types.int64 and may_not_fit else wanted
        if is_none(kind) and parameter.default is None:
            return kind

        is_numeric = isinstance(kind, types.Array) and isinstance(kind.dtype, numbers) and kind.ndim
        if is_numeric and (wanted == types.float64 or not isinstance(kind.dtype, types.Float)):
            return kind
        raise refusal(
            f"'{parameter.name}' of rng.{self._name} must be a number or a NumPy array of "
            f"{wanted}, not {kind}."
        )

    def _result_for(self, kinds: dict[str, Any]) -> Any:
        if not is_none(kinds.get("out")):
            raise refusal(f"`out` can't be compiled. Write out[:] = rng.{self._name}(...).")

        dtype = kinds.get("dtype")
        element = getattr(dtype, "dtype", self._result)
        if not is_none(dtype) and not isinstance(dtype, types.DTypeSpec | types.Function):
            raise refusal("write the dtype as a NumPy type, such as np.int32.")
        if getattr(dtype, "typing_key", None) is bool:
            raise refusal("write the dtype as np.bool_.")

        ndim = max((getattr(kinds[each.name], "ndim", 0) for each in self._parameters), default=0)
        asked = dimensions_of(kinds["size"])
        if 0 < asked < ndim:
            raise refusal(f"the size has fewer dimensions than the arrays given to {self._name}.")
        return array_or_number(element, asked or ndim)

    def _generate(self, context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kinds = dict(zip(self._signature.parameters, signature.args[1:], strict=True))
        values = dict(zip(self._signature.parameters, args[1:], strict=True))

        # A dtype of `int` or `float` is a function to numba, and is the default anyway.
        unsaid = types.NoneType | types.Function
        said = [name for name, kind in kinds.items() if not isinstance(kind, unsaid)]
        if getattr(kinds.get("dtype"), "dtype", None) == self._result:
            said.remove("dtype")
        # The bound in integers(2**63) is unsigned.
        is_unsigned = any(kinds[each.name] == types.uint64 for each in self._parameters)
        if set(said) & set(self._options) or is_unsigned or self._draw is None:
            method = functools.partial(_by_numpy, self._name, tuple(said))
            call = signature.return_type(RNG, *(kinds[name] for name in said))
            return call_python(context, builder, method, call, [args[0], *map(values.get, said)])

        bits = context.make_helper(builder, RNG, args[0]).bits
        operands = [
            _Operand(context, builder, kinds[each.name], values[each.name], _TYPES[each.annotation])
            for each in self._parameters
        ]

        def draw(indices: list[Any]) -> Any:
            call = self._result(types.int64, *(operand.element_type for operand in operands))
            elements = [operand.element(indices) for operand in operands]
            return context.compile_internal(builder, self._draw, call, [bits, *elements])

        if not isinstance(signature.return_type, types.Array):
            return draw([])

        size = _extents(context, builder, kinds["size"], values["size"])
        shape = _broadcast(context, builder, operands, size, signature.return_type.ndim)
        return _tabulate(context, builder, signature.return_type, shape, draw)


def _signature_of_rare(name: str) -> inspect.Signature:
    """As if it had a function for a single draw. NumPy supplies any default."""
    either = inspect.Parameter.POSITIONAL_OR_KEYWORD
    names = ["bits", *_RARE[name].split()]
    parameters = [inspect.Parameter(n, either, default=None, annotation=float) for n in names]
    return inspect.Signature(parameters, return_annotation=int if name in RARE_INTEGERS else float)


def _by_numpy(method: str, names: tuple[str, ...], rng: Any, *values: Any) -> Any:
    return getattr(rng, method)(**dict(zip(names, values, strict=True)))


class _Operand:
    """A distribution's parameter: a number, or an array that is broadcast."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any, wanted: Any) -> None:
        self._context = context
        self._builder = builder
        self._kind = kind
        self._value = value
        self.element_type = kind if is_none(kind) else wanted
        self.extents = []
        if isinstance(kind, types.Array):
            self._array = context.make_array(kind)(context, builder, value)
            self.extents = cgutils.unpack_tuple(builder, self._array.shape)

    def element(self, indices: list[Any]) -> Any:
        """Its value at these indices of the result."""
        if not self.extents:
            return self._number()

        builder = self._builder
        own = [
            builder.select(builder.icmp_signed("==", extent, WORD(1)), WORD(0), index)
            for extent, index in zip(self.extents, indices[-len(self.extents) :], strict=True)
        ]
        pointer = cgutils.get_item_pointer(self._context, builder, self._kind, self._array, own)
        item = self._context.unpack_value(builder, self._kind.dtype, pointer)
        return self._context.cast(builder, item, self._kind.dtype, self.element_type)

    def _number(self) -> Any:
        if self._kind == self.element_type:
            return self._value
        call = types.int64(self._kind)
        return self._context.compile_internal(self._builder, _truncated, call, [self._value])


def _truncated(count: float) -> int:
    if not abs(count) < 2.0**63:
        raise ValueError("a count or a bound given to rng is NaN, infinite or past 2^63")
    return int(count)


def _extents(context: Any, builder: Any, kind: Any, size: Any) -> list[Any]:
    if is_none(kind):
        return []
    if isinstance(kind, types.Integer):
        return [context.cast(builder, size, kind, types.int64)]
    items = zip(cgutils.unpack_tuple(builder, size), kind, strict=True)
    return [context.cast(builder, item, item_kind, types.int64) for item, item_kind in items]


def _broadcast(
    context: Any, builder: Any, operands: list[_Operand], size: list[Any], ndim: int
) -> list[Any]:
    """The result's extents: the size if there is one, and otherwise the operands' together."""
    shape = size or [WORD(1)] * ndim
    for operand in operands:
        for axis, extent in enumerate(operand.extents, ndim - len(operand.extents)):
            if not size:
                is_open = builder.icmp_signed("==", shape[axis], WORD(1))
                shape[axis] = builder.select(is_open, extent, shape[axis])

            differs = [builder.icmp_signed("!=", extent, other) for other in (WORD(1), shape[axis])]
            with cgutils.if_unlikely(builder, builder.and_(*differs)):
                message = "a distribution's arrays and size could not be broadcast together"
                context.call_conv.return_user_exc(builder, ValueError, (message,))
    return shape


def _tabulate(context: Any, builder: Any, kind: Any, shape: list[Any], element_at: Any) -> Any:
    """A new array, filled in C order."""
    from numba.np import arrayobj

    for extent in shape:
        with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, extent)):
            context.call_conv.return_user_exc(builder, ValueError, ("the size is negative",))

    array = arrayobj._empty_nd_impl(context, builder, kind, shape)
    with cgutils.loop_nest(builder, shape, WORD) as indices:
        pointer = cgutils.get_item_pointer(context, builder, kind, array, indices)
        builder.store(element_at(list(indices)), pointer)
    return array._getvalue()


@functools.cache
def _bound_method(name: str) -> Any:
    distribution = Distribution(name)

    class Method(templates.AbstractTemplate):
        key = (Rng, name)

        def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return distribution.resolve(self.context, args, keywords)

    return types.BoundFunction(Method, RNG)


@templates.infer_getattr
class _RngAttributes(templates.AttributeTemplate):
    key = Rng

    def generic_resolve(self, rng: Rng, name: str) -> Any:
        return _bound_method(name) if name in DISTRIBUTIONS or name in _RARE else None
