"""Opening a graph's file, and the formats that are not plain tables."""

import functools
import gzip
import io
import re
import zlib
from pathlib import Path

import numpy as np

from benchkit import InputError
from benchkit.problems import SparseGraph, limits, read_bytes, read_text
from benchkit_plugins.graphs.graph_file.edge_list import EdgeList

_MATRIX_MARKET = re.compile(r"\s*%+ *MatrixMarket", re.IGNORECASE)
_PAJEK = re.compile(r"^ *\*(vertices|network)\b", re.IGNORECASE | re.MULTILINE)
_OTHER = re.compile(
    r"\s*(<\?xml|<graphml|<gexf|\{|graph\s*\[|(strict )?(di)?graph\b.*\{|Creator \")", re.IGNORECASE
)


def text_of(path: Path) -> str:
    """The text of a file, which may be gzipped, as SNAP's are. Other formats are refused."""
    gzipped = path.suffix.lower() == ".gz"
    text = _unzipped(read_bytes(path), path.name) if gzipped else read_text(path)

    advice = "Read it with networkx, and pass the graph or write it as a list of edges."
    if _PAJEK.search(text, 0, 10_000):
        raise InputError(f"{path.name}: Pajek's format is not supported. {advice}")
    if _OTHER.match(text):
        raise InputError(f"{path.name}: GraphML, GML, DOT and JSON are not supported. {advice}")
    return text


@functools.lru_cache(maxsize=4)
def _unzipped(content: bytes, name: str) -> str:
    try:
        with gzip.open(io.BytesIO(content), "rt", encoding="utf-8-sig") as file:
            text = file.read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"{name}: it is not gzipped UTF-8 text: {error}.") from None
    if len(text) > limits.FILE_BYTES:
        raise InputError(
            f"{name}: unzipped, it is over {limits.FILE_BYTES // 2**20} MB, the limit."
        )
    return text


def is_matrix_market(text: str) -> bool:
    """Whether it has that format's banner, which Network Repository writes with a single %."""
    return _MATRIX_MARKET.match(text) is not None


@functools.lru_cache(maxsize=4)
def read_matrix_market(text: str) -> EdgeList:
    """Its entries as edges, between vertices that count from 1."""
    from scipy import sparse
    from scipy.io import mminfo, mmread

    content = _MATRIX_MARKET.sub("%%MatrixMarket", text, count=1) + "\n"
    try:
        rows, columns, entries, _, field, _ = mminfo(io.StringIO(content))
        SparseGraph.require_size(max(rows, columns), entries)
        if rows != columns or field == "complex":
            raise ValueError(f"it is {rows} by {columns} and {field}, and must be square and real")
        _require_plain_entries(content, field)
        matrix = sparse.coo_array(mmread(io.StringIO(content)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"as Matrix Market: {str(error).rstrip('.')}.") from None
    if np.isnan(matrix.data).any():
        raise InputError("as Matrix Market: an entry is not a number.")

    names = [str(vertex) for vertex in range(1, rows + 1)]
    ends = [names[end] for end in np.column_stack([matrix.row, matrix.col]).ravel().tolist()]
    weights = np.full(matrix.nnz, np.nan) if field == "pattern" else matrix.data.astype(float)
    return EdgeList(ends, weights, lone=names)


def _require_plain_entries(content: str, field: str) -> None:
    """SciPy reads as much of a number as it can, and ignores the rest of the line."""
    lines = enumerate(map(str.split, content.split("\n")), 1)
    _, *entries = [(line, words) for line, words in lines if words and words[0][0] != "%"]
    is_dense = "array" in content.lstrip().partition("\n")[0].lower()
    width = 1 if is_dense else 2 if field == "pattern" else 3

    for line, words in entries:
        if len(words) > width:
            raise ValueError(f"line {line} has {len(words)} entries, and should have {width}")
        try:
            (int if field in ("integer", "pattern") else float)(words[-1].replace("_", "?"))
        except ValueError:
            raise ValueError(
                f"line {line}: '{words[-1][:30]}' is not a number of the type {field}. "
                "Decimals need the type real, and a point, as in 0.5"
            ) from None
