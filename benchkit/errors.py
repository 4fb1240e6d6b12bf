"""The errors that reach users, and the helpers that make them name a place and a cause."""

import difflib
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from sysconfig import get_paths

_NOT_THE_USERS = (f"{Path(__file__).parent}{os.sep}", get_paths()["stdlib"], "<frozen")


class InputError(ValueError):
    """Something that the user gave can't be used. The message says where, why and what to do."""


class Incompatible(Exception):
    """Raised by a component's `__init__` when it can't work on this problem.

    The cell is skipped and listed with the message.
    """


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


@contextmanager
def blame(place: str, *, refusals_too: bool = False) -> Iterator[None]:
    """Turns an exception from a component's own code into bad input at its place."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, Incompatible) and not refusals_too:
            raise
        raise InputError(f"{place}: {explain(error)}") from error


def suggest(name: str, options: Iterable[str]) -> str:
    """A sentence that offers the option nearest to `name`, or else lists them."""
    options = sorted(options)
    if nearest := difflib.get_close_matches(name.lower(), options, n=1):
        return f"Did you mean '{nearest[0]}'?"
    if not options:
        return "There are none."
    return f"Choose from: {', '.join(options[:30])}{', ...' if len(options) > 30 else ''}."


def choose(name: str, options: Iterable[str], what: str) -> str:
    """The option that `name` spells, whatever its letter case."""
    options = list(options)
    if name in options:
        return name
    alike = [option for option in options if option.casefold() == name.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"unknown {what} '{name[:80]}'. {suggest(name[:80], options)}")


def explain(error: BaseException) -> str:
    """One line for an exception from a plugin's code, with the last place in that code."""
    if isinstance(error, InputError | Incompatible):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = [
        f
        for f in traceback.extract_tb(error.__traceback__)
        if not f.filename.startswith(_NOT_THE_USERS)
    ]
    if not frames:
        return text
    last = [frame for frame in frames if frame.filename == frames[0].filename][-1]
    return f"{text} ({Path(last.filename).name}, line {last.lineno})"


def missing_extra(purpose: str, extra: str) -> InputError:
    """The error for a feature whose optional dependencies aren't installed."""
    return InputError(
        f"{purpose} needs the `{extra}` extra. "
        f'In benchkit\'s source folder, run: pip install ".[{extra}]"'
    )
