"""Benchmarks for bandit algorithms on structured problems. Building blocks are in `benchkit.problems`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchkit.errors import Incompatible, InputError
from benchkit.hookspecs import hookimpl
from benchkit.protocols import Feedback, Outcome, Problem, Setup, Trace, compiled

if TYPE_CHECKING:
    from benchkit.conformance import check
    from benchkit.report.results import Results
    from benchkit.session import run_suite

__all__ = [
    "Feedback",
    "Incompatible",
    "InputError",
    "Outcome",
    "Problem",
    "Results",
    "Setup",
    "Trace",
    "check",
    "compiled",
    "hookimpl",
    "run_suite",
]

# Imported on first use, so that loading a plugin stays quick.
_LAZY = {"check": "conformance", "Results": "report.results", "run_suite": "session"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'benchkit' has no attribute '{name}'")
    return getattr(import_module(f"benchkit.{_LAZY[name]}"), name)
