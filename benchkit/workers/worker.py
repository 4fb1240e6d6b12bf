"""The supervisor of one worker process.

Results come back run by run, so a crash or a timeout is charged to exactly the run that caused it.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from benchkit.engine.cell import RunResult
from benchkit.errors import InputError
from benchkit.workers.messages import Report, Task, TimedOut, receive, send

# Imports make many objects and no garbage, so the collector waits until they are done.
_PROGRAM = """\
import gc, sys
gc.disable()
_, scratch, early, *sys.path[:] = sys.argv
from benchkit.workers.process import serve
serve(scratch, early == "True")
"""
_DYING_SECONDS = 1


class Worker:
    """Starts its process on first use, and again after it dies.

    Its strings are hashed with `hash_seed`, so that their sets have one order in every worker.
    """

    def __init__(self, name: str = "a local worker", hash_seed: int = 0) -> None:
        self.name = name
        self._hash_seed = hash_seed
        self.closed = False
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def start_early(self) -> None:
        """Starts the process before it is needed, so that it can import what runs will need."""
        self._running(early=True)

    def play(self, task: Task, deliver: Callable[[RunResult], None]) -> Report:
        """Delivers the results of the task's first runs, in order, and reports how many they are.

        Raises InputError if the process has other code than the coordinator.
        """
        process = self._running()
        if process is None:
            return Report()

        began = time.monotonic()
        played = 0
        try:
            send(process.requests, (task, sys.path))
            while isinstance(reply := receive(process.replies), RunResult):
                deliver(reply)
                played += 1
        except TimedOut:
            cause = f"it passed the timeout of {task.timeout:g} s"
        except (EOFError, OSError, ValueError):
            cause = f"its process {process.cause_of_death()}"
        else:
            return self._accepted(reply)

        self._discard(process)
        if played < len(task.runs) and not self.closed:
            run = task.runs[played]
            deliver(RunResult(run, error=f"{task.policy} failed in run {run}: {cause}."))
            played += 1
        return Report(played, time.monotonic() - began)

    def close(self) -> None:
        """Ends the process for good. It is safe to call while another thread is in `play`."""
        with self._lock:
            self.closed = True
            process = self._process
        if process is not None:
            self._discard(process)

    def _accepted(self, report: Report) -> Report:
        if report.refusal is not None and report.altered is None:
            raise InputError(f"{self.name} is refused: {report.refusal}.")
        return report

    def _running(self, *, early: bool = False) -> "_Process | None":
        if (process := self._process) is not None and not process.is_alive():
            self._discard(process)

        with self._lock:
            if self._process is None and not self.closed:
                self._process = _Process(early, self._hash_seed)
            return self._process

    def _discard(self, process: "_Process") -> None:
        with self._lock:
            if self._process is process:
                self._process = None
                process.end()


class _Process:
    """A child with its pipes. It has a session of its own, which keeps Ctrl-C from it."""

    def __init__(self, early: bool, hash_seed: int) -> None:
        self._scratch = Path(tempfile.gettempdir(), f"benchkit-{uuid.uuid4().hex}")
        self._lifeline: tuple[int, ...] = os.pipe() if sys.platform == "linux" else ()
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, self._scratch, str(early), *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
                pass_fds=self._lifeline[:1],
                start_new_session=True,
            )
        except OSError as error:
            self._cut_lifeline()
            raise InputError(f"can't start a worker: {error.strerror}. Try fewer --jobs.") from None

        assert self._child.stdin and self._child.stdout
        self.requests = self._child.stdin
        self.replies = self._child.stdout
        if self._lifeline:
            _kill_on_hang_up(self._lifeline[0], self._child.pid)
            os.close(self._lifeline[0])
            self._lifeline = self._lifeline[1:]

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def cause_of_death(self) -> str:
        try:
            status = self._child.wait(_DYING_SECONDS)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def end(self) -> None:
        """Kills it, with any processes that a component has started, and clears up."""
        if hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()
        self._child.wait()

        self._cut_lifeline()
        for pipe in (self.requests, self.replies):
            with contextlib.suppress(OSError):
                pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _cut_lifeline(self) -> None:
        for descriptor in self._lifeline:
            os.close(descriptor)
        self._lifeline = ()


def _kill_on_hang_up(reading_end: int, group: int) -> None:
    """Has Linux kill the process group when the pipe's other end, which only we hold, is closed.

    That happens however this process dies, and needs nothing from a child that is stuck in native
    code with the GIL. Nothing is ever written to the pipe.
    """
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # some sandboxes lack these; the child also watches
            fcntl.fcntl(reading_end, fcntl.F_SETOWN, -group)
            fcntl.fcntl(reading_end, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reading_end, fcntl.F_SETFL, os.O_ASYNC)
