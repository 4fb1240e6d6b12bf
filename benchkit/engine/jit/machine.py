"""The compiled side of one run: its packed components and their machine code."""

import functools
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from benchkit.engine.jit.feedback import FeedbackBlock
from benchkit.engine.jit.linker import Linked, Linker
from benchkit.engine.jit.packing import Packed, data_address
from benchkit.engine.jit.process import sharing_globals
from benchkit.engine.jit.shapes import Kind, Shape
from benchkit.engine.stages import ROUNDS, RULE_STOPS, STEP, Round, Stage, stages_of
from benchkit.errors import InputError
from benchkit.protocols import Floats, Ints, is_trusted

# A stage, as a function of the round and the arm.
Call = Callable[[int, int], Any]


class Machine:
    """Add the environment first, since the other components are compiled for its feedback."""

    feedback: FeedbackBlock

    # Whole rounds in machine code, given the number of arms and what `calls.play` takes after it.
    play: Callable[[int, Ints, Ints, Floats, Floats], bool]

    def __init__(self, parts: Mapping[str, Any], stages: Round, linker: Linker) -> None:
        self._parts = parts
        self._stages = stages
        self._linker = linker
        self._linked: dict[str, Linked] = {}

    def add_environment(self, *, compiled: bool) -> None:
        """Pack the feedback, and with `compiled` the environment too."""
        source = self._parts["environment"].feedback

        def feedback_of(environment: Packed) -> Shape:
            self.feedback = FeedbackBlock(environment.part(source) or self._linker.pack(source))
            return self.feedback.packed.shape

        if compiled:
            self._link("environment", feedback_of)
        else:
            self.feedback = FeedbackBlock(self._linker.pack(deepcopy(source)))

    def add(self, kind: str) -> None:
        """Pack and compile the policy or the stopping rule, unless that has been done."""
        if kind not in self._linked:
            self._link(kind, lambda _: self.feedback.packed.shape)

    def add_loop(self, *, changing: bool) -> None:
        """Get ready to `play`, once every stage's component has been added."""
        places = [self._place_of(stage) if stage else (0, 0) for stage in self._stages]
        reward = np.asarray(self.feedback.reward)
        play = functools.partial(
            _entry("play"),
            *zip(*places, strict=True),
            self.feedback.packed.address,
            reward,
            self._gap() if changing else reward,
        )
        self.play = _sharing(play, *self._linked.values())

    def _place_of(self, stage: Stage) -> tuple[int, int]:
        """The addresses of a stage's machine code and of its component."""
        packed, addresses = self._linked[stage.kind]
        return addresses[stage], packed.address

    def _gap(self) -> Floats:
        """The environment's `gap`, as an array that shares its word."""
        packed = self._linked["environment"].packed
        for name, offset, slot in packed.shape.fields:
            if name == "gap" and slot is Kind.FLOAT:
                return np.frombuffer(packed.words, float, 1, 8 * offset)
        raise InputError("it is `changing`, so step must set self.gap to a number.")

    def responder(self, cursor: Ints, arms: Ints, rewards: Floats) -> Callable[[int, int], bool]:
        """Given a round and its arm, it steps, fills the arrays and says whether the rule stops."""
        self._reward = np.asarray(self.feedback.reward)
        arrays = map(data_address, (self._reward, cursor, arms, rewards))
        places = (*self._place_of(STEP), *self._place_of(RULE_STOPS), self.feedback.packed.address)
        self._table = np.array([*places, *arrays, cursor[ROUNDS] + 1], np.int64)

        respond = functools.partial(_entry("respond"), data_address(self._table))
        return _sharing(respond, *self._linked.values())

    def call_of(self, stage: Stage) -> Call:
        """One compiled stage, for Python to call."""
        caller = _entry("call")
        function, component = self._place_of(stage)
        feedback = self.feedback.packed.address
        linked = self._linked[stage.kind]
        return _sharing(lambda t, arm: caller(function, component, t, arm, feedback), linked)

    def sync(self, kind: str) -> None:
        """Bring a component's attributes up to date, if it is compiled."""
        if kind in self._linked:
            self._linked[kind].packed.sync()

    def release(self) -> None:
        """Free the arrays that machine code has made. Nothing can be played after this."""
        vars(self).pop("play", None)
        while self._linked:
            _, linked = self._linked.popitem()
            for record in linked.packed.owned_arrays():
                from benchkit.engine.jit.compiler import release_array

                release_array(record)

    def _link(self, kind: str, feedback_of: Callable[[Packed], Shape]) -> None:
        part = self._parts[kind]
        stages = stages_of(kind, self._stages)

        # Trusted code is still checked on another's problem and feedback.
        trusted = is_trusted(type(part)) and is_trusted(type(self._parts["environment"]))
        self._linked[kind] = self._linker.link(part, stages, feedback_of, checked=not trusted)


def _entry(name: str) -> Callable[..., Any]:
    from benchkit.engine.jit.compiler import machine_code

    return machine_code(name)


def _sharing(function: Callable[..., Any], *parts: Linked) -> Callable[..., Any]:
    draws_globally = any(each.packed.usage.draws_globally for each in parts)
    return sharing_globals(function) if draws_globally else function
