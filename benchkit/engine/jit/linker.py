"""Packs a component and finds its machine code, compiling only the first time."""

from collections.abc import Callable
from typing import NamedTuple

from benchkit.engine.jit.packing import Packed, classes_in, pack
from benchkit.engine.jit.repacking import Mould
from benchkit.engine.jit.shapes import Outgrown, Shape, Widenings, widest
from benchkit.engine.jit.usage import Usage, usage_of
from benchkit.engine.stages import Stage
from benchkit.errors import InputError


class Linked(NamedTuple):
    """A packed component, and the address of each of its stages' machine code."""

    packed: Packed
    addresses: dict[Stage, int]


class _Request(NamedTuple):
    stages: tuple[Stage, ...]
    usage: Usage
    shape: Shape
    feedback: Shape
    checked: bool


class _Precedent(NamedTuple):
    """How the last object of a class was linked."""

    mould: Mould
    feedback: Shape
    addresses: dict[Stage, int]


class Linker:
    """Packs and compiles components. It remembers their code, so it must not outlive a suite."""

    def __init__(self) -> None:
        self._usages: dict[tuple[tuple[Stage, ...], frozenset[type]], Usage] = {}
        self._answers: dict[_Request, dict[Stage, int] | Exception] = {}
        self._precedents: dict[tuple[type, tuple[Stage, ...], bool], _Precedent] = {}

    def pack(self, instance: object) -> Packed:
        """A feedback, by itself."""
        return pack(instance, self._usage_of(instance, ()), {})

    def link(
        self,
        component: object,
        stages: tuple[Stage, ...],
        feedback_of: Callable[[Packed], Shape],
        *,
        checked: bool,
    ) -> Linked:
        """Raises InputError if the stages can't be compiled.

        The feedback's shape is asked for once the component is packed, since it may hold it.
        """
        key = type(component), stages, checked
        if precedent := self._precedents.get(key):
            packed = precedent.mould.pack(component)
            if packed and feedback_of(packed) == precedent.feedback:
                return Linked(packed, precedent.addresses)

        packed, addresses = linked = self._link_anew(component, stages, feedback_of, checked)
        self._precedents[key] = _Precedent(Mould(packed), feedback_of(packed), addresses)
        return linked

    def _link_anew(
        self,
        component: object,
        stages: tuple[Stage, ...],
        feedback_of: Callable[[Packed], Shape],
        checked: bool,
    ) -> Linked:
        usage = self._usage_of(component, stages)
        widenings: Widenings = {}
        tried = set()
        while True:
            packed = pack(component, usage, widenings)
            request = _Request(stages, usage, packed.shape, feedback_of(packed), checked)
            if request not in self._answers:
                self._answers[request] = _compile(request)

            answer = self._answers[request]
            if isinstance(answer, dict):
                return Linked(packed, answer)
            if not isinstance(answer, Outgrown):
                raise answer.with_traceback(None)

            if request in tried:
                raise InputError(
                    "compiled objects of one class must give an attribute one type, and they "
                    f"differ in '{next(iter(answer.widenings))[1]}'."
                )
            tried.add(request)
            for key, slot in answer.widenings.items():
                widenings[key] = widest(widenings.get(key, slot), slot) or slot

    def _usage_of(self, instance: object, stages: tuple[Stage, ...]) -> Usage:
        classes = classes_in(instance)
        if (stages, classes) not in self._usages:
            self._usages[stages, classes] = usage_of(classes, [stage.method for stage in stages])
        return self._usages[stages, classes]


def _compile(request: _Request) -> dict[Stage, int] | Exception:
    from benchkit.engine.jit.compiler import compile_stages

    stages, usage, shape, feedback, checked = request
    try:
        return compile_stages(stages, shape, feedback, usage, checked=checked)
    except (Outgrown, InputError) as error:
        return error
