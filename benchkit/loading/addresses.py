"""Published files, named by their digest and found in a package, in the cache or at a URL."""

import contextlib
import dataclasses
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path, PurePosixPath
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from benchkit import limits
from benchkit.errors import InputError, choose
from benchkit.files import cache_folder, read_bytes, write_whole, writing


def data_folder() -> Path:
    """The cache of downloaded files."""
    return Path(os.environ.get("BENCHKIT_DATA") or cache_folder() / "data").expanduser()


def cached_places(sha256: str, name: str) -> list[Path]:
    """Where a download is kept, and where a person would put the file."""
    return [data_folder() / sha256 / name, data_folder() / name]


@dataclasses.dataclass(frozen=True)
class Address:
    """A file with this SHA-256. It is at `url`, or is the `file` that a `package` installs."""

    sha256: str
    url: str = ""
    package: str = ""
    file: str = ""

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> Self:
        """From the table that a suite gives in place of a path."""
        keys = [field.name for field in dataclasses.fields(cls)]
        given = {choose(str(key), keys, "key of an address"): each for key, each in table.items()}
        if not all(isinstance(each, str) for each in given.values()):
            raise InputError("each value of an address is a string in quotes.")

        digest = given.pop("sha256", "").strip().lower()
        if not re.fullmatch("[0-9a-f]{64}", digest):
            installed = cls(digest, **given)._installed()
            found = [
                hashlib.sha256(read_bytes(each)).hexdigest() for each in installed if each.is_file()
            ]
            hint = f" That of the installed file is {found[0]}." if found else ""
            raise InputError(f"give the file's `sha256` too, in 64 hexadecimal digits.{hint}")
        address = cls(digest, **given)
        if bool(address.package) != bool(address.file) or not (address.url or address.file):
            raise InputError("an address needs a `url`, or both a `package` and its `file`.")
        if address.url and not re.match(r"https?://[^/\s\[\]]+/", address.url, re.IGNORECASE):
            raise InputError(f"{address.url[:80]!r} is not the http or https address of a file.")
        return address

    @property
    def table(self) -> dict[str, str]:
        """What `of` takes."""
        return {key: value for key, value in dataclasses.asdict(self).items() if value}

    @property
    def name(self) -> str:
        """The file's published name, made safe for any disk."""
        name = PurePosixPath(self.file or unquote(urlsplit(self.url).path)).name
        return re.sub(r'[\x00-\x1f\\:*?"<>|]', "_", name)[-120:].strip(". ") or "data"

    def fetch(self) -> bytes:
        """The file's content, from the first place that has it."""
        kept, by_hand = cached_places(self.sha256, self.name)
        for path in (*self._installed(), kept, by_hand):
            with contextlib.suppress(InputError):
                if self._matches(content := read_bytes(path)):
                    return content

        try:
            content = self._download()
        except InputError as error:
            # A file of that name with another digest is somebody's, so it stays where it is.
            other = f" {by_hand} is another file, with another digest." * by_hand.exists()
            raise InputError(
                f"can't get {self.name}: {error}{other} To supply it by hand, save it as "
                f"{kept if other else by_hand}."
            ) from None
        write_whole(kept, content)
        return content

    def _matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _installed(self) -> Iterator[Path]:
        with contextlib.suppress(PackageNotFoundError, ValueError):
            yield Path(str(distribution(self.package).locate_file(self.file)))

    def _download(self) -> bytes:
        if not self.url:
            raise InputError(f"no installed version of the package {self.package} has it.")

        import pooch
        from rich.console import Console
        from rich.progress import BarColumn, DownloadColumn, Progress

        print(f"Downloading {self.name} from {urlsplit(self.url).hostname}.", file=sys.stderr)
        with writing(data_folder() / self.name), tempfile.TemporaryFile(dir=data_folder()) as file:
            bar = Progress(
                BarColumn(), DownloadColumn(), console=Console(stderr=True), transient=True
            )
            try:
                with bar:
                    pooch.HTTPDownloader(_Meter(bar, file), chunk_size=2**14)(self.url, file, None)
            except OSError as error:  # which requests' errors all are
                raise InputError(f"{self.url} {_cause(error)}.") from None
            file.seek(0)
            content = file.read()

        if not self._matches(content):
            found = hashlib.sha256(content).hexdigest()
            raise InputError(f"{self.url} gave a file whose sha256 is {found}, not {self.sha256}.")
        return content


def _cause(error: Exception) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return f"answered with the status {error.response.status_code}"
    if isinstance(error, exceptions.ChunkedEncodingError):
        return "stopped sending before the file's end"
    return f"could not be reached ({type(error).__name__})"


@dataclasses.dataclass
class _Meter:
    """What pooch takes as a progress bar. It ends a download that passes the size limit."""

    bar: Any
    file: Any
    total: int = 0

    def __post_init__(self) -> None:
        self.task = self.bar.add_task("", total=None)

    def update(self, _: int) -> None:
        if max(self.total, self.file.tell()) > limits.FILE_BYTES:
            raise InputError(f"it is larger than the limit of {limits.FILE_BYTES // 2**20} MB.")
        self.bar.update(self.task, completed=self.file.tell(), total=self.total or None)

    def reset(self) -> None:
        """pooch calls this and `close` at the end."""

    close = reset
