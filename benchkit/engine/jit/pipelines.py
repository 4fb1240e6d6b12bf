"""Where our passes go among numba's. A function is "checked" if it has bounds checks."""

import contextlib
from typing import Any

from numba.core import compiler, compiler_machinery, errors, typed_passes, typeinfer, untyped_passes

from benchkit.engine.jit import assignments, guards, numpy_calls, refusals
from benchkit.engine.jit.editing import Editor
from benchkit.engine.jit.libraries import EntryLibrary
from benchkit.engine.jit.rewrites import Restate
from benchkit.engine.jit.unbound import TrackUnbound


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _InferAndRefuse(typed_passes.NopythonTypeInference):
    """Numba's type inference, followed by the refusals that depend on types."""

    _name = "benchkit_infer_and_refuse"

    def run_pass(self, state: Any) -> bool:
        try:
            super().run_pass(state)
        except Exception:
            # The cause may be an attribute that starts as None, or one that we can put better.
            _refuse_faults(state, _types_so_far(state))
            raise

        _refuse_faults(state, state.typemap)
        return True


def _types_so_far(state: Any) -> dict[str, Any]:
    """The types that can be inferred in a function that can't be typed as a whole."""
    context = state.typingctx
    inferer = typeinfer.TypeInferer(context, state.func_ir, errors.WarningsFixer(Warning))
    calling = context.callstack.register(state.targetctx.target, inferer, state.func_id, state.args)
    with contextlib.suppress(Exception), calling:
        for index, (name, kind) in enumerate(zip(state.func_ir.arg_names, state.args, strict=True)):
            inferer.seed_argument(name, index, kind)
        inferer.build_constraint()
        inferer.propagate(raise_errors=False)
    return {name: each.getone() for name, each in inferer.typevars.items() if each.defined}


def _refuse_faults(state: Any, typemap: Any) -> None:
    faults = [
        *assignments.faulty_assignments(state.func_ir, typemap),
        *refusals.faulty_expressions(state.func_ir, typemap, checked=state.flags.boundscheck),
    ]
    if faults:
        raise faults[0]


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _InsertGuards(compiler_machinery.FunctionPass):
    _name = "benchkit_insert_guards"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        editor = Editor(state)
        editor.edit(assignments.copy_lent_array)
        if state.flags.boundscheck:
            editor.edit(guards.guard)
        return True


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _CallNumpy(_InsertGuards):
    _name = "benchkit_call_numpy"

    def run_pass(self, state: Any) -> bool:
        Editor(state).edit(numpy_calls.hand_to_numpy)
        return True


class FunctionPipeline(compiler.CompilerBase):
    """For a component's methods and the functions that they call."""

    def define_pipelines(self) -> list[Any]:
        """Numba's usual passes, with ours among them."""
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_InferAndRefuse if each is typed_passes.NopythonTypeInference else each, description)
            for each, description in manager.passes
        ]
        manager.add_pass_after(Restate, untyped_passes.InlineClosureLikes)
        if self.state.flags.boundscheck:
            manager.add_pass_after(TrackUnbound, untyped_passes.IRProcessing)
            manager.add_pass_after(_CallNumpy, _InferAndRefuse)
        manager.add_pass_after(_InsertGuards, typed_passes.NopythonRewrites)
        manager.finalize()
        return [manager]


class EntryPipeline(compiler.Compiler):
    """For the functions of `calls`, which are the ones that become machine code."""

    def define_pipelines(self) -> Any:
        """Numba's usual passes, ending in an `EntryLibrary`."""
        self.state.library = EntryLibrary(self.state.targetctx.codegen(), "entry")
        self.state.library.enable_object_caching()
        return super().define_pipelines()
