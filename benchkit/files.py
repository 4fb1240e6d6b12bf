"""Reading and writing users' files."""

import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchkit import limits
from benchkit.errors import InputError

DEFAULT_STORE = Path(".benchkit/results.sqlite")

_RENAME_EXCHANGE = 2

unchanging: set[Path] = set()  # the copies of data files that runs are given


def cache_folder() -> Path:
    """Where benchkit keeps what belongs to this user, and not to any store."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "benchkit"


def read_bytes(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    """A file's content. One that is missing or past the limit is refused by name."""
    return (_kept_bytes if path in unchanging else _bytes_of)(path, limit)


def read_text(path: Path, limit: int = limits.FILE_BYTES) -> str:
    """A UTF-8 file's text, without a byte-order mark and with Unix line ends."""
    return (_kept_text if path in unchanging else _text_of)(path, limit)


def _bytes_of(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"can't read {path}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > limit:
        size = f"{limit // 2**20} MB" if limit % 2**20 == 0 else f"{limit:,} bytes"
        raise InputError(f"{path} is larger than the limit of {size}.")
    return content


def _text_of(path: Path, limit: int) -> str:
    try:
        text = _bytes_of(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


# Each run gets the same object, so that a reader's cache finds it without hashing it again.
_kept_bytes = functools.lru_cache(_bytes_of)
_kept_text = functools.lru_cache(_text_of)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the folder, and turns a failure to write into an error that names the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}.") from None


def write_whole(path: Path, content: bytes) -> None:
    """Replaces the file whole, or not at all."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        unfinished.write_bytes(content)
        unfinished.replace(path)


def exchange(first: Path, second: Path) -> None:
    """Swaps two folders. On Linux that is one step, which nothing can interrupt."""
    if sys.platform == "linux" and (swap := getattr(ctypes.CDLL(None), "renameat2", None)):
        here = -100  # AT_FDCWD
        if swap(here, bytes(first), here, bytes(second), _RENAME_EXCHANGE) == 0:
            return

    aside = second.with_name(f".{second.name}.{os.getpid()}")
    try:
        second.rename(aside)
        first.rename(second)
    finally:
        if aside.exists():
            aside.rename(first if second.exists() else second)
