"""The options of every command that plays runs, and the session that they open."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchkit.cli.shared import StoreOption, flag, load_registry, option, warn
from benchkit.files import DEFAULT_STORE
from benchkit.workers.streams import quiet_plugins

if TYPE_CHECKING:
    from benchkit.running.session import Session


@dataclass
class Workers:
    """Where runs are played."""

    jobs: Annotated[
        int | None, option("N", "Worker processes; 1 runs in this process. Default: all cores.")
    ] = None
    timeout: Annotated[float | None, option("SECONDS", "Fail any run that takes longer.")] = None
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None

    @contextlib.contextmanager
    def open(self, store: Path | None = None, force: bool = False) -> Iterator["Session"]:
        """Inside, Ctrl-C gives a line on how to go on, and status 130."""
        from benchkit.running.execution import Executor

        try:
            with Executor(self.jobs, self.scheduler, self.timeout) as executor:
                # The rest is imported only now, so that the workers start meanwhile.
                from benchkit.running.session import Session

                yield Session(load_registry(), executor, store, force)
        except KeyboardInterrupt:
            advice = " Finished runs are stored: run the same command to resume." if store else ""
            warn(f"Interrupted.{advice}")
            raise typer.Exit(130) from None


@dataclass
class Playing(Workers):
    """Where runs are played, and where they are kept."""

    store: StoreOption = DEFAULT_STORE
    no_store: Annotated[bool, flag("--no-store", "Neither reuse nor keep results.")] = False
    force: Annotated[bool, flag("--force", "Compute stored runs again.")] = False

    @property
    def path(self) -> Path | None:
        """The store's, unless there is to be none."""
        return None if self.no_store else self.store

    @contextlib.contextmanager
    def session(self) -> Iterator["Session"]:
        """One in which plugins print to standard error."""
        with self.open(self.path, self.force) as session, quiet_plugins():
            yield session
