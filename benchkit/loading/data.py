"""Data files: a parameter's file is read once, identified by content, and sent to workers."""

import atexit
import functools
import hashlib
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from benchkit import files
from benchkit.loading.addresses import Address
from benchkit.loading.nested import leaves

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_scratch_folders: list[Path] = []  # one, once it has been chosen


@dataclass(frozen=True)
class DataFile:
    """A file's content as it was when the suite started.

    A text file has the same `digest` with Windows and Unix line ends, which git converts. One
    with an `address` has that one's digest, and is not read until its content is needed.
    """

    path: Path
    digest: str
    address: Address | None = None
    _read: list[bytes] = field(default_factory=list, repr=False, compare=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        """The file as it is now."""
        content = files.read_bytes(path)
        return cls(path, digest_of(content), None, [content])

    @classmethod
    def at(cls, address: Address) -> Self:
        """A published file."""
        return cls(Path(address.name), address.sha256, address)

    @property
    def content(self) -> bytes:
        """Its bytes, which may have to be downloaded."""
        if self.address and not self._read:
            self._read.append(self.address.fetch())
        return self._read[0]

    @property
    def written(self) -> Path | dict[str, str]:
        """How a command in any folder names it."""
        return self.address.table if self.address else self.path.absolute()

    def __reduce__(self) -> tuple[Any, ...]:
        return DataFile, (self.path, self.digest, self.address, [self.content])

    @functools.cached_property
    def digests(self) -> frozenset[str]:
        """Every digest that a store may have for this file. Early stores digested line ends too."""
        windows = _with_line_ends(self.content, b"\r\n")
        return frozenset({self.digest, self._exact_digest, _sha256(windows)})

    @functools.cached_property
    def _exact_digest(self) -> str:
        return self.digest if self.address else _sha256(self.content)

    def snapshot(self) -> Path:
        """A copy under the same name, which an edit to the original can't reach."""
        copy = _scratch() / self._exact_digest / self.path.name
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(self.content)
        files.unchanging.add(copy)
        return copy


def has_file(value: Any) -> bool:
    """Whether a parameter's value is or holds a data file."""
    return any(isinstance(each, DataFile) for each in leaves(value))


def digest_of(content: bytes) -> str:
    """The same for a text file with Windows or with Unix line ends."""
    return _sha256(_with_line_ends(content, b"\n"))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _with_line_ends(content: bytes, end: bytes) -> bytes:
    """Binary content, which is any that has a control character, is left as it is."""
    if _CONTROL_BYTE.search(content):
        return content
    return content.replace(b"\r\n", b"\n").replace(b"\n", end)


def keep_snapshots_in(folder: Path) -> None:
    """Sets the place for this process's copies. Whoever names it must delete it."""
    _scratch_folders[:] = [folder]


def _scratch() -> Path:
    if not _scratch_folders:
        keep_snapshots_in(Path(tempfile.mkdtemp(prefix="benchkit-")))
        atexit.register(shutil.rmtree, _scratch_folders[0], ignore_errors=True)
    _scratch_folders[0].mkdir(mode=0o700, exist_ok=True)
    return _scratch_folders[0]
