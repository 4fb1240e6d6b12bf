"""Requirements as pip takes them: how another machine installs what this one has."""

import json
import re
from importlib.metadata import Distribution, distribution

from benchkit.loading.libraries import DISTRIBUTION

PINNED = re.compile(r"[A-Za-z0-9][\w.-]*(==[\w.+!-]+| @ [a-z+]+://\S+)")
PINNED_BY_A_BOARD = {"numpy": "NumPy", "numba": "numba"}

_COME_WITH_BENCHKIT = (DISTRIBUTION, *PINNED_BY_A_BOARD, "scipy", "annotated-types")


def name_in(requirement: str) -> str:
    """The package's name, in the one spelling that pip compares."""
    name = re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def beyond_benchkit(requirements: list[str]) -> list[str]:
    """Those that installing benchkit doesn't bring. A submission can't replace what it does."""
    return [each for each in requirements if name_in(each) not in _COME_WITH_BENCHKIT]


def pin(package: Distribution) -> str | None:
    """None for a package that only this machine has."""
    url = _source_of(package)
    # conda records the folder in which it built the package.
    is_released = (package.read_text("INSTALLER") or "").strip() == "conda"
    if url is None or is_released or name_in(package.name) in _COME_WITH_BENCHKIT:
        return f"{package.name}=={package.version}"
    return None if "file:" in url.partition("/")[0] else f"{package.name} @ {url}"


def own_pin() -> str | None:
    """Where this benchkit came from, if that is known. Its name alone could be anyone's."""
    url = _source_of(distribution(DISTRIBUTION))
    return None if url is None or url.startswith("file:") else f"{DISTRIBUTION} @ {url}"


def _source_of(package: Distribution) -> str | None:
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    url: str | None = origin.get("url")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else url
