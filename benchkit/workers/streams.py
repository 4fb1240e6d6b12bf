"""Keeping what components print out of standard output, which is for data."""

import atexit
import contextlib
import io
import os
import sys
from collections.abc import Iterator

_STDOUT = 1
_STDERR = 2


@contextlib.contextmanager
def quiet_plugins() -> Iterator[None]:
    """Sends what is printed inside to standard error. It is for a command, not for a library.

    Native libraries and child processes write to descriptor 1 itself, and may do so late, from a
    buffer or a thread. So that descriptor is never given back: from the first call on, only
    `sys.stdout` leads to the real output.
    """
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout is sys.__stdout__:
        with contextlib.suppress(OSError):  # one of the two may be closed
            sys.stdout = _move_off_descriptor_1(sys.stdout)

    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        # Exit handlers run last to first, so this one precedes those that were added inside.
        atexit.unregister(_end_output)
        atexit.register(_end_output)


def _move_off_descriptor_1(stream: io.TextIOWrapper) -> io.TextIOWrapper:
    stream.flush()
    os.fstat(_STDERR)  # if it is closed, the copy below would take its number
    private = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    return io.TextIOWrapper(
        open(private, "wb", closefd=False),
        encoding=stream.encoding,
        errors=stream.errors,
        line_buffering=stream.line_buffering or stream.write_through,
    )


def _end_output() -> None:
    # If this fails, as on a full disk, Python tries again and exits with an error.
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stdout = sys.stderr
