"""The calling convention between the loop and compiled components.

Each stage is compiled by itself into a function of four integers, so one compiled loop serves
every cell, and a new policy costs only its own compilation.
"""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

from benchkit.engine import stages
from benchkit.engine.jit.memory import WORD
from benchkit.engine.jit.messages import refusal
from benchkit.engine.stages import (
    ALLOWING,
    BAD_ARM,
    FILLING,
    POSITION,
    POSITIONS,
    ROUNDS,
    SELECTING,
    STEPPING,
    STOPPING,
    UPDATING,
)

# A stage takes its component's address, the round, the arm, and the feedback's address.
STAGE_SIGNATURE = types.int64(types.int64, types.int64, types.int64, types.int64)
CALL_SIGNATURE = types.int64(types.int64, *STAGE_SIGNATURE.args)

_ADDRESSES = types.UniTuple(types.int64, POSITIONS)
_FLOATS = types.float64[::1]
_INTS = types.int64[::1]
PLAY_SIGNATURE = types.boolean(
    _ADDRESSES,
    _ADDRESSES,
    types.int64,
    _FLOATS,
    _FLOATS,
    types.int64,
    _INTS,
    _INTS,
    _FLOATS,
    _FLOATS,
)

# `compiler` gives each copy of a stage's function its own types for these.
COMPONENT: Any = None
FEEDBACK: Any = None


@intrinsic
def _attach(_: Any, state: Any, address: Any) -> Any:
    """The packed object of this type at this address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], WORD.as_pointer())

    return state.instance_type(state, types.int64), generate


def _returned(value: Any, wanted: type, rule: str) -> Any:
    """What a method has returned, as an integer, if it is of the wanted type."""
    if not isinstance(value.type if isinstance(value, types.Optional) else value, wanted):
        raise refusal(f"{rule}, not {types.unliteral(value)}.")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if wanted is types.NoneType:
            return WORD(0)
        return context.cast(builder, args[0], value, types.int64)

    return types.int64(value), generate


@intrinsic
def _as_arm(_: Any, value: Any) -> Any:
    return _returned(value, types.Integer, "select must return an integer arm")


@intrinsic
def _as_flag(_: Any, value: Any) -> Any:
    return _returned(value, types.Boolean, "should_stop must return True or False")


@intrinsic
def _as_nothing(_: Any, value: Any) -> Any:
    return _returned(value, types.NoneType, "step must fill self.feedback and return nothing")


def _fill_context(component: int, t: int, arm: int, feedback: int) -> Any:
    _attach(COMPONENT, component).fill_context(t)
    return 0


def _allows_pull(component: int, t: int, arm: int, feedback: int) -> Any:
    return _as_flag(_attach(COMPONENT, component).allows_pull(t, arm))


def _select(component: int, t: int, arm: int, feedback: int) -> Any:
    return _as_arm(_attach(COMPONENT, component).select(t))


def _step(component: int, t: int, arm: int, feedback: int) -> Any:
    return _as_nothing(_attach(COMPONENT, component).step(arm))


def _update(component: int, t: int, arm: int, feedback: int) -> Any:
    _attach(COMPONENT, component).update(arm, _attach(FEEDBACK, feedback))
    return 0


def _rule_stops(component: int, t: int, arm: int, feedback: int) -> Any:
    return _as_flag(_attach(COMPONENT, component).should_stop(t, arm, _attach(FEEDBACK, feedback)))


def _policy_stops(component: int, t: int, arm: int, feedback: int) -> Any:
    return _as_flag(_attach(COMPONENT, component).should_stop(t))


OF_STAGE: dict[stages.Stage, Any] = {
    stages.FILL_CONTEXT: _fill_context,
    stages.SELECT: _select,
    stages.ALLOWS_PULL: _allows_pull,
    stages.STEP: _step,
    stages.UPDATE: _update,
    stages.RULE_STOPS: _rule_stops,
    stages.POLICY_STOPS: _policy_stops,
}


@intrinsic
def _invoke(_: Any, function: Any, component: Any, t: Any, arm: Any, feedback: Any) -> Any:
    """Call a stage by its address, passing on any exception."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(types.int64, STAGE_SIGNATURE.args)
        callee = builder.inttoptr(args[0], kind.as_pointer())
        status, result = convention.call_function(
            builder, callee, types.int64, STAGE_SIGNATURE.args, args[1:]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return CALL_SIGNATURE, generate


def call(function: int, component: int, t: int, arm: int, feedback: int) -> Any:
    """How Python calls one compiled stage."""
    return _invoke(function, component, t, arm, feedback)


@intrinsic
def _words(_: Any, address: Any) -> Any:
    """The integers at this address. A float is copied as one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], WORD.as_pointer())

    return types.CPointer(types.int64)(types.int64), generate


def respond(table: int, t: int, arm: int) -> Any:
    """The step and the rule's verdict, for a plain policy. `Machine.responder` has the table."""
    words = _words(table)
    step, environment, should_stop, rule = words[0], words[1], words[2], words[3]
    feedback, reward, cursor = words[4], _words(words[5]), _words(words[6])
    arms, rewards, first_round = _words(words[7]), _words(words[8]), words[9]

    cursor[POSITION] = STEPPING
    arms[t - first_round] = arm
    _invoke(step, environment, t, arm, feedback)
    rewards[t - first_round] = reward[0]

    cursor[POSITION] = STOPPING
    stopped = _invoke(should_stop, rule, t, arm, feedback)
    cursor[POSITION] = UPDATING
    return stopped != 0


def play(
    functions: Any,
    components: Any,
    feedback: int,
    reward: Any,
    gap: Any,
    n_arms: int,
    cursor: Any,
    arms: Any,
    rewards: Any,
    gaps: Any,
) -> bool:
    """The compiled form of `Loop.play`. The first two hold addresses by position, or 0."""
    for index in range(len(arms)):
        t = cursor[ROUNDS] + 1

        if functions[FILLING]:
            cursor[POSITION] = FILLING
            _invoke(functions[FILLING], components[FILLING], t, 0, feedback)

        cursor[POSITION] = SELECTING
        arm = _invoke(functions[SELECTING], components[SELECTING], t, 0, feedback)
        arms[index] = arm
        if arm < 0 or arm >= n_arms:
            cursor[POSITION] = BAD_ARM
            return True

        if functions[ALLOWING]:
            cursor[POSITION] = ALLOWING
            if not _invoke(functions[ALLOWING], components[ALLOWING], t, arm, feedback):
                return True

        cursor[POSITION] = STEPPING
        _invoke(functions[STEPPING], components[STEPPING], t, arm, feedback)
        rewards[index] = reward[0]
        if len(gaps):
            gaps[index] = gap[0]

        cursor[POSITION] = UPDATING
        _invoke(functions[UPDATING], components[UPDATING], t, arm, feedback)

        cursor[POSITION] = STOPPING
        stopped = _invoke(functions[STOPPING], components[STOPPING], t, arm, feedback)
        cursor[ROUNDS] = t
        if stopped:
            return True
    return False


ENTRIES: dict[str, tuple[Any, Any]] = {
    "play": (play, PLAY_SIGNATURE),
    "call": (call, CALL_SIGNATURE),
    "respond": (respond, types.boolean(types.int64, types.int64, types.int64)),
}
