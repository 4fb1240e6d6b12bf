"""A class's parameters: the keyword-only arguments of `__init__`, checked by their annotations."""

import functools
import inspect
import math
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Ge

from benchkit.errors import InputError, choose, located
from benchkit.loading.notation import toml_value

REQUIRED = inspect.Parameter.empty
_UNIONS = (typing.Union, UnionType)
_SIGNS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


# Any environment may be given this. Every run then has the instance that this seed draws.
INSTANCE_SEED = "instance_seed"


class Parameter(NamedTuple):
    """`default` is REQUIRED if there is none."""

    annotation: Any
    default: Any


@functools.lru_cache(maxsize=256)
def parameters_of(cls: Any) -> dict[str, Parameter]:
    """By name. An `__init__` that takes `**parameters` also has those of its base class."""
    found: dict[str, Parameter] = {}
    for name, parameter in inspect.signature(cls.__init__).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            found = _inherited(cls) | found

        made_by_factory = repr(parameter.default) == "<factory>"  # a dataclass's default_factory
        if parameter.kind is parameter.KEYWORD_ONLY and not made_by_factory:
            found[name] = Parameter(_annotation_of(parameter, cls), parameter.default)
    return found


def _inherited(cls: type) -> dict[str, Parameter]:
    with_init = [each for each in cls.__mro__ if "__init__" in vars(each)]
    return parameters_of(with_init[1]) if len(with_init) > 1 else {}


def _annotation_of(parameter: inspect.Parameter, cls: Any) -> Any:
    if parameter.annotation is parameter.empty:
        return float if isinstance(parameter.default, float) else Any
    if not isinstance(parameter.annotation, str):
        return parameter.annotation

    try:
        return eval(parameter.annotation, cls.__init__.__globals__)
    except Exception as error:
        raise InputError(
            f"the annotation of parameter '{parameter.name}' can't be evaluated: {error}."
        ) from None


def holds_instances(cls: type) -> bool:
    """Whether it is an environment, which takes INSTANCE_SEED unless that is its own parameter."""
    is_environment = hasattr(cls, "step") and not hasattr(cls, "select")
    return is_environment and INSTANCE_SEED not in parameters_of(cls)


def declared_name(cls: type, key: str) -> str:
    """The parameter that `key` spells in some letter case, or else `key` itself."""
    declared = parameters_of(cls)
    alike = [name for name in declared if name.casefold() == key.casefold()]
    return alike[0] if key not in declared and len(alike) == 1 else key


def canonical(cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, under the names that the class declares."""
    declared = [*parameters_of(cls), *[INSTANCE_SEED] * holds_instances(cls)]
    named = {}
    for key, value in given.items():
        if key not in declared and key in list(inspect.signature(cls).parameters)[2:]:
            raise InputError(
                f"'{key}' is a parameter only if it is keyword-only. "
                "Put `*,` before it in __init__."
            )

        name = choose(str(key), declared, "parameter")
        if name in named:
            raise InputError(f"'{name}' is given twice.")
        named[name] = value
    return named


def resolve(cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's checked value. Defaults are checked too, so `c: float = 2` is a float."""
    given = canonical(cls, given)
    values = {}
    for name, (annotation, default) in parameters_of(cls).items():
        value = given.get(name, default)
        if value is REQUIRED:
            raise InputError(f"'{name}' is required.")

        left_out = value is None and default is None
        with located(name):
            values[name] = None if left_out else check(annotation, value)

    if INSTANCE_SEED in given and holds_instances(cls):
        with located(INSTANCE_SEED):
            values[INSTANCE_SEED] = check(Annotated[int, Ge(0)], given[INSTANCE_SEED])
    return values


def read_keys(table: Mapping[str, Any], annotations: Mapping[str, Any]) -> dict[str, Any]:
    """A table's checked values, each under its key's usual spelling. Any other key is refused."""
    values = {}
    for key, value in table.items():
        name = choose(str(key), annotations, "key")
        if name in values:
            raise InputError(f"'{name}' is given twice, in different letter case.")
        with located(name):
            values[name] = value if annotations[name] is Any else check(annotations[name], value)
    return values


def check(annotation: Any, value: Any) -> Any:
    """The value as the annotation's type. Raises InputError if it can't be one."""
    members = list(members_of(annotation))
    value = _convert_arrays(members, value)
    if isinstance(value, str):
        value = _convert_text(members, value)

    checked = _validate(annotation, value)
    _refuse_nan(checked)

    # pydantic would take true for 1.
    for before, after in zip(_items(value), _items(checked), strict=False):
        if type(before) is bool and type(after) is not bool:
            shown = str(value).lower()[:60]
            raise InputError(f"got {shown}, but it should be {describe(annotation)}.")
    return checked


def members_of(annotation: Any) -> Iterator[Any]:
    """The alternatives of a union, or else the annotation itself."""
    if typing.get_origin(annotation) in _UNIONS:
        for member in typing.get_args(annotation):
            yield from members_of(member)
    else:
        yield annotation


def _convert_arrays(members: list[Any], value: Any) -> Any:
    """A list becomes an array where one is wanted, and an array a list where it isn't."""
    origins = [typing.get_origin(member) or member for member in members]
    takes_arrays = any(origin is np.ndarray for origin in origins)
    takes_anything = any(origin is Any for origin in origins)
    if isinstance(value, list) and takes_arrays:
        return np.array(check(list[Any], value))
    if isinstance(value, np.ndarray | np.generic) and not (takes_arrays or takes_anything):
        return value.tolist()
    return value


def _convert_text(members: list[Any], text: str) -> str | Path:
    """A choice in any letter case, or a path."""
    literals = [member for member in members if typing.get_origin(member) is Literal]
    choices = [choice for literal in literals for choice in typing.get_args(literal)]
    words = [choice for choice in choices if isinstance(choice, str)]
    if Path in members and text not in words:
        return Path(text)  # also for `str | Path`, so that the file is tracked
    if words and str not in members:
        return choose(text, words, "value")
    return text


@functools.lru_cache(maxsize=1024)
def _adapter(annotation: Any) -> Any:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:  # a dataclass or a model has its own config
        return TypeAdapter(annotation)


def _validate(annotation: Any, value: Any) -> Any:
    from pydantic import ValidationError

    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        deepest = max(error.errors(), key=lambda each: len(each["loc"]))
        where = "".join(f"item {step + 1}: " for step in deepest["loc"] if isinstance(step, int))
        wanted = deepest["msg"].removeprefix("Value error, ").rstrip(".")
        wanted = wanted.replace("Input should", "it should")
        raise InputError(f"{where}got {deepest['input']!r:.60}, but {wanted}.") from None


def _items(value: Any) -> Iterator[Any]:
    """Those of lists and of any tuple. Checking may reorder a table, so that stays whole."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _items(item)
    else:
        yield value


def _refuse_nan(value: Any) -> None:
    for position, leaf in enumerate(_items(value), start=1):
        if isinstance(leaf, float) and math.isnan(leaf):
            where = f"item {position} " if isinstance(value, list) else ""
            raise InputError(f"{where}is NaN, which is not a number.")


def describe(annotation: Any) -> str:
    """An annotation as `benchkit show` prints it."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if origin in _UNIONS:
        return " or ".join(describe(member) for member in arguments if member is not type(None))
    if origin is Literal:
        return " or ".join(map(toml_value, arguments))
    if origin is Annotated:
        return f"{describe(arguments[0])} {', '.join(_bounds(arguments[1:]))}".strip()
    if origin is not None:
        return f"{origin.__name__}[{', '.join(map(describe, arguments))}]"
    return str(getattr(annotation, "__name__", annotation))


def _bounds(marks: tuple[Any, ...]) -> Iterator[str]:
    for mark in marks:
        for name, sign in _SIGNS.items():
            bound = getattr(mark, name, None)
            if bound is not None and math.isfinite(bound):
                yield f"{sign} {bound:g}"
