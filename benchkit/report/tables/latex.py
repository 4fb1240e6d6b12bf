"""Tables in LaTeX that fit the page or the column."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from benchkit.report import escaping
from benchkit.report.tables.documents import Document, Grid, Text
from benchkit.store.records import TRACK_PREFIX

# Widths are in ems of \footnotesize, in which every table is set.
_PAGE = 40.0  # the line of a one-column article
_COLUMN = 28.5  # that of a two-column one is 27, but widths are overestimated
_BOLD = 1.15  # a factor
_GAP = 0.8  # between columns
_NARROWEST_WORDS = 7.0
_WIDEST_WORDS = 16.0
_NAME_BESIDE_BLOCKS = 10.0
_LONGEST_WORD = 12.0  # a longer one may be broken

_LINES_ON_A_PAGE = 52
_HEADER_LINES = 3
_WAITING_FLOATS = 16  # LaTeX stops if many more wait for a page

_NARROW_CHARACTERS = set(" .,:;'[]()iljtf-")
_WIDE_CHARACTERS = set("mwMW+=±≥#%<>")

_OPENING = r"% Needs \usepackage{booktabs,graphicx}."
# In a paper that lacks graphicx, the table still compiles, and only a narrow column overflows.
_SHRINK_TO_FIT = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth"
    r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
)


@dataclass(frozen=True)
class _Float:
    """Some of a grid's blocks, with their notes. `part` counts the grid's floats from 0."""

    grid: Grid
    blocks: Sequence[Grid]
    notes: Sequence[str]
    part: int


def latex_document(document: Document) -> str:
    """A floating table for each grid, or several where one would be longer than a page."""
    document = document.in_print or document
    floats: list[_Float] = []
    words = " ".join(document.legend_for([_pages(grid)[0][0] for grid in document.grids]))
    for grid in document.grids:
        legend = [words] if words and not floats else []
        floats += _floats(replace(grid, notes=[*legend, *grid.notes, *document.cautions]))

    name = document.name.removeprefix(TRACK_PREFIX)
    parts = re.findall("[A-Za-z0-9]+", f"{name} {document.part}")
    stem = f"tab:{'-'.join(parts) or 'results'}"
    labels = [stem] if len(floats) == 1 else [f"{stem}-{n + 1}" for n in range(len(floats))]

    # The starred form spans both columns of a paper that has two, and is as usual in any other.
    wide = any(_total(_widths(each.blocks)) > _COLUMN for each in floats)
    environment = "table*" if wide else "table"

    lines = [_OPENING]
    for position, each in enumerate(floats):
        if position and position % _WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += [
            rf"\begin{{{environment}}}[htbp]",
            r"\centering",
            rf"\caption{{{_caption(each, labels[position - each.part])}}}",
            rf"\label{{{labels[position]}}}",
            *_body(each, document.tex),
            rf"\end{{{environment}}}",
            "",
        ]
    return "\n".join(lines)


def latex_by_rows(
    grid: Grid, label: str, sentences: Sequence[tuple[str, Sequence[str] | None]]
) -> dict[str, object]:
    """A table in pieces, so that a page can choose rows. Each of the caption's `sentences` comes
    with the entries that it is about, or with None if it is about them all."""
    lines = list(_tabular([grid]))
    first = lines.index(r"\midrule") + 1
    end = first + len(grid.rows)
    middle = ["}", rf"\label{{tab:{label}}}", r"\smallskip\footnotesize", *lines[:first]]
    return {
        "opening": "\n".join([_OPENING, r"\begin{table}[htbp]", r"\centering", r"\caption{"]),
        "sentences": [(_breakable(text), names) for text, names in sentences],
        "middle": "\n".join(middle),
        "rows": {row.entry: line for row, line in zip(grid.rows, lines[first:end], strict=True)},
        "closing": "\n".join([*lines[end:], r"\end{table}"]),
    }


def _floats(grid: Grid) -> Iterator[_Float]:
    """Each note goes under the first float that has a column which it concerns."""
    waiting = list(grid.notes)
    for part, blocks in enumerate(_pages(grid)):
        headers = {header for block in blocks for header in block.headers}
        due = [n for n in waiting if headers.intersection(grid.note_columns.get(n, headers))]
        waiting = [note for note in waiting if note not in due]
        yield _Float(grid, blocks, due, part)


def _pages(grid: Grid) -> list[list[Grid]]:
    """The grid's blocks, in as many lists as it takes pages."""
    least = [_column_width(grid, position) for position in range(len(grid.headers))]
    for position in grid.left:
        wrap_at = _NAME_BESIDE_BLOCKS if grid.divisible else _NARROWEST_WORDS
        least[position] = min(least[position], max(wrap_at, _longest_word(grid, position)))
    across = grid.blocks(lambda position: least[position] + _GAP, _PAGE + _GAP)

    # Any page may get all the notes, and each block repeats the header.
    note_lines = sum(math.ceil(_width(note.splitlines()[0]) / _PAGE) for note in grid.notes)
    room = max(_LINES_ON_A_PAGE // 2, _LINES_ON_A_PAGE - note_lines)
    widths = _widths(across)
    row_lines = [_lines_of(row.texts, widths) for row in across[0].rows]
    most_rows = max(1, int((room - _HEADER_LINES) * len(row_lines) / max(1, sum(row_lines))))

    blocks = [
        replace(block, rows=block.rows[start : start + most_rows])
        for block in across
        for start in range(0, max(1, len(grid.rows)), most_rows)
    ]
    per_page = max(1, room // (sum(row_lines[:most_rows]) + _HEADER_LINES))
    return [blocks[start : start + per_page] for start in range(0, len(blocks), per_page)]


def _lines_of(texts: Sequence[Text], widths: Sequence[float]) -> int:
    pairs = zip(texts, widths, strict=True)
    return max(1, *(math.ceil(_text_width(text) / width) for text, width in pairs if width))


def _caption(table: _Float, first_label: str) -> str:
    """One sentence, since a detail may start with a name, whose case must stay."""
    title = _breakable(table.grid.title.rstrip("."))
    if table.part:
        return rf"{title}, continued from Table~\ref{{{first_label}}}."
    details = "; ".join(detail.rstrip(".") for detail in table.grid.details)
    joint = ";" if ":" in title else ":"
    return f"{title}{joint} {_breakable(details)}." if details else f"{title}."


def _body(table: _Float, tex: Mapping[str, str]) -> Iterator[str]:
    yield r"\smallskip\footnotesize"
    if table.grid.rows:
        yield from _tabular(table.blocks)
    if table.notes:
        yield r"\par\smallskip\raggedright"
        yield from (rf"{_note(note, tex)}\par" for note in table.notes)


def _note(note: str, tex: Mapping[str, str]) -> str:
    """A note, in which an entry has the name that its row has."""
    # Its later lines are commands, which have no place in a paper.
    text = note.splitlines()[0].rstrip(".") + "."
    if not tex:
        return _breakable(text)

    # Notes name an entry as in "UCB: skipped" or "stopped by itself: LUCB; UGapE."
    names = "|".join(map(re.escape, sorted(tex, key=len, reverse=True)))
    parts = re.split(rf"(?:^|(?<=[:;†] ))({names})(?=[:;] |\.$)", text)
    return "".join(tex[part] if at % 2 else _breakable(part) for at, part in enumerate(parts))


def _tabular(blocks: Sequence[Grid]) -> Iterator[str]:
    """The blocks, one under the other."""
    first = blocks[0]
    widths = _widths(blocks)
    wrapped = {position: widths[position] for position in first.left}
    yield rf"\setlength{{\tabcolsep}}{{{_GAP / 2}em}}"

    alignments = "".join("l" if p in first.left else "r" for p in range(len(widths)))
    yield rf"\sbox0{{\begin{{tabular}}{{@{{}}{alignments}@{{}}}}"
    for block in blocks:
        yield r"\toprule" if block is first else r"\midrule"
        yield _row(_header(block, p, widths[p]) for p in range(len(block.headers)))
        yield r"\midrule"
        for row in block.rows:
            yield _row(_cell(text, wrapped.get(p)) for p, text in enumerate(row.texts))
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    yield _SHRINK_TO_FIT


def _row(cells: Iterator[str]) -> str:
    return " & ".join(cells) + r" \\"


def _header(grid: Grid, position: int, width: float) -> str:
    header = grid.headers[position]
    if _width(header) <= width:
        return escaping.latex(header)
    ragged = r"\raggedright" if position in grid.left else r"\raggedleft"
    return rf"\parbox[b]{{{width:.1f}em}}{{{ragged} {_breakable(header, width)}}}"


def _cell(text: Text, wrap_at: float | None) -> str:
    if wrap_at is not None and _text_width(text) <= wrap_at:
        wrap_at = None

    if text.latex is not None:
        content = rf"\boldmath {text.latex}" if text.bold else text.latex
    elif wrap_at is not None:
        content = _wrappable(text.plain, wrap_at / (_BOLD if text.bold else 1))
    else:
        content = escaping.latex(text.plain)

    if text.bold:
        content = rf"\textbf{{{content}}}"
    if wrap_at is not None:
        content = rf"\parbox[t]{{{wrap_at:.1f}em}}{{\raggedright {content}\strut}}"
    return content


def _wrappable(text: str, width: float) -> str:
    """A cell's text, in which a remark such as "(best of 7)" stays on one line if it can."""
    name, bracket, remark = text.rpartition(" (")
    if not bracket or _width(f"({remark}") > width:
        return _breakable(text, width)
    return rf"{_breakable(name, width)} \mbox{{({escaping.latex(remark)}}}"


def _widths(blocks: Sequence[Grid]) -> list[float]:
    """The columns' widths, with the widest of words narrowed until all fit the page.

    None gets narrower than its longest word.
    """
    first = blocks[0]
    natural = [
        max(_column_width(block, position) for block in blocks if position < len(block.headers))
        for position in range(len(first.headers))
    ]
    least = {p: max(_longest_word(block, p) for block in blocks) for p in first.left}

    cap = _WIDEST_WORDS
    while True:
        widths = [
            min(width, max(cap, least[p])) if p in least else width
            for p, width in enumerate(natural)
        ]
        if _total(widths) <= _PAGE or cap <= _NARROWEST_WORDS:
            return widths
        cap -= 0.5


def _total(widths: Sequence[float]) -> float:
    return sum(widths) + _GAP * (len(widths) - 1)


def _column_width(grid: Grid, position: int) -> float:
    """Wide enough for every text, and for the header in a few lines."""
    for_header = min(_width(grid.headers[position]) / 3, _WIDEST_WORDS / 2)
    texts = map(_text_width, grid.column(position))
    return max([for_header, _longest_word(grid, position), *texts])


def _longest_word(grid: Grid, position: int) -> float:
    """The width of a column's longest word, among those that are never broken."""
    texts = [Text(grid.headers[position]), *grid.column(position)]
    widths = [
        min(_width(word), _LONGEST_WORD) * (_BOLD if text.bold else 1.0)
        for text in texts
        for word in text.plain.split()
    ]
    return math.ceil(10 * max(widths, default=0.0) + 0.01) / 10  # as it is written out


def _text_width(text: Text) -> float:
    return _width(text.plain) * (_BOLD if text.bold else 1.0)


def _width(text: str) -> float:
    """A little more than the text's width in Computer Modern, which is wider than Times."""
    return sum(map(_character_width, text))


def _character_width(character: str) -> float:
    if character in _NARROW_CHARACTERS:
        return 0.34
    if character in _WIDE_CHARACTERS:
        return 0.86
    if escaping.latex(character).startswith("{[}U+"):
        return 4.2
    return 0.74 if character.isupper() else 0.51


def _breakable(text: str, longest: float = _LONGEST_WORD) -> str:
    """Escaped text, in which a long word, such as a specification, can be broken across lines."""
    words = escaping.one_line(text).split(" ")
    return " ".join(
        r"\allowbreak{}".join(map(escaping.latex, _pieces(word, longest))) for word in words
    )


def _pieces(word: str, longest: float) -> list[str]:
    """A long word, cut after its punctuation, and wherever else a piece would be too long."""
    if _width(word) <= longest:
        return [word]

    pieces = [word[0]]
    for character in word[1:]:
        if pieces[-1][-1] in ",[/_-" or _width(pieces[-1] + character) > longest:
            pieces.append("")
        pieces[-1] += character
    return pieces
