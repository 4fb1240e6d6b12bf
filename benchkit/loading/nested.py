"""Going through a parameter's value, which may be lists and tables at any depth."""

from collections.abc import Callable
from typing import Any

Test = Callable[[dict[Any, Any]], bool]


def mapped(change: Callable[[Any], Any], value: Any, is_leaf: Test = lambda _: False) -> Any:
    """The same lists and tables, with each leaf changed. `is_leaf` can make a table one."""
    if type(value) in (list, tuple):
        return type(value)([mapped(change, item, is_leaf) for item in value])
    if type(value) is dict and not is_leaf(value):
        return {key: mapped(change, item, is_leaf) for key, item in value.items()}
    return change(value)


def leaves(value: Any, is_leaf: Test = lambda _: False) -> list[Any]:
    """What `mapped` would change."""
    found: list[Any] = []
    mapped(found.append, value, is_leaf)
    return found
