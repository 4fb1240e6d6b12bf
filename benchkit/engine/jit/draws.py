"""How machine code draws from a NumPy generator, whose `bitgen_t` is at the address `bits`.

Every draw is a call of NumPy's own C functions. Nothing here checks its arguments.
"""

import ctypes
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import types
from numba.extending import intrinsic

from benchkit.engine.jit.memory import WORD, Block

_STATE, _NEXT_DOUBLE = 0, 3  # words of `bitgen_t`

# Each function's result, and then its arguments after the generator: d is a double, i an int64.
_PROTOTYPES = {
    "d": "standard_normal standard_exponential",
    "dd": "exponential standard_gamma",
    "ddd": "beta gamma gumbel normal uniform",
    "id": "poisson",
    "idii": "binomial",
    "ii": "interval",
    "iiiii": "bounded_uint64",
}


def _numpys_functions() -> Any:
    """NumPy's C API for random numbers, as a module whose functions compiled code can call."""
    library = ctypes.CDLL(np.random._generator.__file__)
    namespace = ModuleType("numpy_c_api")
    for letters, names in _PROTOTYPES.items():
        result, *arguments = ({"d": types.float64, "i": types.int64}[each] for each in letters)
        for name in names.split():
            address = ctypes.cast(library[f"random_{name}"], ctypes.c_void_p).value
            binding.add_symbol(f"benchkit_{name}", address)
            signature = result(types.int64, *arguments)
            setattr(namespace, name, types.ExternalFunction(f"benchkit_{name}", signature))
    return namespace


c_api = _numpys_functions()


@intrinsic
def next_double(_: Any, bits: Any) -> Any:
    """A uniform draw from [0, 1), straight from the bit generator."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = Block(context, builder, builder.inttoptr(args[0], WORD.as_pointer()), fixed=True)
        prototype = ir.FunctionType(ir.DoubleType(), [WORD])
        function = builder.inttoptr(source.word(_NEXT_DOUBLE), prototype.as_pointer())
        return builder.call(function, [source.word(_STATE)])

    return types.float64(types.int64), generate
