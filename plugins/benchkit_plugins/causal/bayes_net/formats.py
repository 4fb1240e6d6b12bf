"""From a file's name and bytes to its network."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import PurePath

from benchkit import InputError
from benchkit.problems import limits
from benchkit_plugins.causal.bayes_net.bif import read_bif
from benchkit_plugins.causal.bayes_net.draft import Variable, shown
from benchkit_plugins.causal.bayes_net.elements import read_elements
from benchkit_plugins.causal.bayes_net.net import read_net
from benchkit_plugins.causal.bayes_net.uai import read_uai
from benchkit_plugins.causal.bayes_net.xbn import read_xbn
from benchkit_plugins.causal.bayes_net.xdsl import read_xdsl
from benchkit_plugins.causal.bayes_net.xmlbif import read_xmlbif

_TEXT_READERS = {".bif": read_bif, ".net": read_net, ".hugin": read_net, ".uai": read_uai}
_XML_SUFFIXES = (".xmlbif", ".bifxml", ".xml", ".xdsl", ".xbn")
_XML_READERS = {"bif": read_xmlbif, "smile": read_xdsl, "analysisnotebook": read_xbn}
_OTHER_FORMATS = {
    ".dne": "Netica's DNE",
    ".dnet": "Netica's DNE",
    ".neta": "Netica's binary",
    ".dsc": "Microsoft's DSC",
    ".dsl": "GeNIe's old DSL",
    ".erg": "Ergo's",
    ".hkb": "Hugin's binary",
    ".oobn": "Hugin's object-oriented",
    ".rda": "R's data",
    ".rds": "R's data",
}
# Some versions of aGrUM wrote this comment with single dashes, which XML forbids.
_AGRUM_COMMENT = re.compile(rb"<!- OUTCOME are not used[^<>\n]*->")


def read_network(file_name: str, content: bytes) -> dict[str, Variable]:
    """The variables of a file, by name."""
    name = PurePath(file_name.lower())
    compressed = name.suffix == ".gz"
    suffix = PurePath(name.stem).suffix if compressed else name.suffix
    _require_supported(suffix)

    if compressed:
        content = _decompressed(content)
    content = content.removeprefix(codecs.BOM_UTF8)
    if not content.strip():
        raise InputError("it is empty.")

    # Weka saves XMLBIF as .bif.
    if suffix in _XML_SUFFIXES or (suffix == ".bif" and content.lstrip().startswith(b"<")):
        return _read_xml(content)

    # Labels and comments are often in a legacy encoding. They aren't used, so they may stay
    # undecoded. A name that does is refused.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="replace").read()
    return _TEXT_READERS[suffix](text)


def _require_supported(suffix: str) -> None:
    supported = [*_TEXT_READERS, *_XML_SUFFIXES]
    if suffix in supported:
        return

    if suffix in _OTHER_FORMATS:
        cause = f"{_OTHER_FORMATS[suffix]} format ({suffix}) is not supported."
    elif suffix:
        cause = f"the format {shown(suffix)} is not supported."
    else:
        cause = "its name has no suffix to tell its format."
    raise InputError(f"{cause} These are read, also as .gz: {', '.join(supported)}.")


def _decompressed(content: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            expanded = file.read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"it can't be read as gzip: {error}.") from None

    if len(expanded) > limits.FILE_BYTES:
        limit = limits.FILE_BYTES // 2**20
        raise InputError(f"once decompressed, it is larger than the limit of {limit} MB.")
    return expanded


def _read_xml(content: bytes) -> dict[str, Variable]:
    root = read_elements(_AGRUM_COMMENT.sub(b"", content))
    if root.tag not in _XML_READERS:
        raise InputError(
            f"line {root.line}: XML that starts with {shown(root.tag)} is not supported. XMLBIF "
            "starts with <BIF>, XDSL with <smile>, and XBN with <ANALYSISNOTEBOOK>."
        )
    return _XML_READERS[root.tag](root)
