"""Turns a component's stages into machine code, or loads that from the disk cache."""

import ctypes
import functools
import warnings
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numba
from numba.core.runtime import _nrt_python

from benchkit.collecting import collecting_seldom
from benchkit.engine.jit import cache, calls, messages, shapes
from benchkit.engine.jit import sampling as sampling  # it registers the Generator's other methods
from benchkit.engine.jit.functions import UNKEYED, renamed, state_of
from benchkit.engine.jit.libraries import deferring_inner_functions
from benchkit.engine.jit.pipelines import EntryPipeline
from benchkit.engine.jit.shapes import Outgrown, Shape, Slot
from benchkit.engine.jit.states import State
from benchkit.engine.jit.usage import Usage
from benchkit.engine.stages import Stage
from benchkit.errors import InputError
from benchkit.loading import bytecode

release_array = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_nrt_python.c_helpers["MemInfo_release"])


@functools.cache
def machine_code(name: str) -> Callable[..., Any]:
    """`play`, `call` or `respond`, of `calls`, compiled."""
    function, signature = calls.ENTRIES[name]
    entry: Callable[..., Any] = _build(function, signature, None, None).entry_point
    return entry


def compile_stages(
    stages: tuple[Stage, ...], shape: Shape, feedback: Shape, usage: Usage, *, checked: bool
) -> dict[Stage, int]:
    """The address of each stage's machine code. Raises Outgrown or InputError.

    `checked` adds bounds checks and guards, down to the pieces of benchkit that the stages call.
    """
    try:
        component = state_of(shape, usage, checked=checked)
        lent = state_of(shapes.lent(feedback, usage.names), usage, checked=checked)
    except Exception as error:
        raise _failure(error, shape.cls, stages[0]) from error

    # Finding the wider slots takes the compiler, so they are kept on disk too.
    shelf = _shelf(compile_stages, component, lent)
    _raise_if_outgrown(shape, shelf.load() or [])

    addresses = {}
    failures = []
    for stage in reversed(stages):  # `update` first, since that is where attributes outgrow
        seen = lent if "feedback" in stage.arguments else None
        try:
            result = _build(calls.OF_STAGE[stage], calls.STAGE_SIGNATURE, component, seen)
        except Exception as error:
            outgrown = [state.outgrown for state in component.with_inner()]
            if any(outgrown):
                shelf.save(outgrown)
                _raise_if_outgrown(shape, outgrown)
            failures.append((error, stage))
        else:
            addresses[stage] = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    if failures:
        cause, stage = failures[-1]
        raise _failure(cause, shape.cls, stage) from cause
    return addresses


def _with_inner(shape: Shape) -> Iterator[Shape]:
    """In the order of `State.with_inner`."""
    yield shape
    for _, held in shapes.objects_in(shape.fields):
        yield from _with_inner(held)


def _raise_if_outgrown(shape: Shape, outgrown: list[dict[str, Slot]]) -> None:
    widenings = {
        (each.cls, name): slot
        for each, slots in zip(_with_inner(shape), outgrown, strict=False)
        for name, slot in slots.items()
    }
    if widenings:
        raise Outgrown(widenings)


def _failure(error: Exception, cls: type, stage: Stage) -> InputError:
    method = bytecode.unwrap(getattr(cls, stage.method, None))
    code = getattr(method, "__code__", calls.play.__code__)
    return InputError(messages.report(error, cls, code))


def _keyed_copy(function: Any, component: State | None, feedback: State | None) -> FunctionType:
    return renamed(function, f"{function.__name__}_{cache.key_of(component, feedback)}")


def _shelf(function: Any, component: State | None, feedback: State | None) -> cache.Shelf:
    is_keyed = UNKEYED not in f"{component} {feedback}"
    return cache.Shelf(_keyed_copy(function, component, feedback), enabled=is_keyed)


@functools.cache  # which also keeps the machine code alive
def _build(function: Any, signature: Any, component: State | None, feedback: State | None) -> Any:
    """Numba's result of compiling one of the functions of `calls` for these types."""
    shelf = _shelf(function, component, feedback)
    result = cache.load_code(shelf)
    if result is not None:
        return result

    copy = _keyed_copy(function, component, feedback)
    copy.__globals__.update(bytecode.globals_of(function), COMPONENT=component, FEEDBACK=feedback)
    dispatcher = numba.njit(
        copy,
        nogil=True,
        no_cfunc_wrapper=True,
        no_cpython_wrapper=component is not None,
        pipeline_class=EntryPipeline,
    )
    with deferring_inner_functions(), warnings.catch_warnings(), collecting_seldom():
        warnings.simplefilter("ignore", numba.NumbaWarning)
        dispatcher.compile(signature)

    result = dispatcher.overloads[signature.args]
    cache.save_code(shelf, result)
    return result
