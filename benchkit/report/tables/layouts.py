"""A document laid out for the terminal, in Markdown and in HTML."""

import html
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from benchkit.report import escaping
from benchkit.report.tables.documents import Document, Grid, Text

_ROOMY = 96  # columns of the terminal, from which a table's cells get padding
_NAME = 14  # the width below which a name isn't wrapped
_NAME_BESIDE_BLOCKS = 24
_LONGEST_WORD = 21  # in another column of words; a longer one is broken


def print_document(document: Document, console: Console) -> None:
    """Print it to fit the console's width."""

    def say(text: str, style: str = "", *, wrap: bool = True) -> None:
        if text:
            console.print(RichText(escaping.printable(text), style), soft_wrap=not wrap)

    say(document.title, "bold")
    say(document.source, "dim")
    shown = []
    for grid in document.grids:
        console.print()
        say(grid.title, "bold")
        for detail in grid.details:
            say(detail)
        if grid.rows:
            shown += _print_grid(grid, console)
        for note in grid.notes:
            say(note, "yellow", wrap=False)  # so that a command can be copied

    footnotes = document.footnotes(shown)
    if hidden := _filled(document.grids) - _filled(shown):
        footnotes.append(f"Widen the terminal to see more columns: {', '.join(sorted(hidden))}.")
    if footnotes:
        console.print()
    for note in footnotes:
        say(note, "dim")


def _filled(grids: Sequence[Grid]) -> set[str]:
    """The headers of the columns that say something."""
    pairs = (
        pair for g in grids for row in g.rows for pair in zip(g.headers, row.texts, strict=True)
    )
    return {header for header, text in pairs if text.plain not in ("", "-")}


def _print_grid(grid: Grid, console: Console) -> list[Grid]:
    gap = 3 if console.width >= _ROOMY or grid.divisible else 1

    blocks = grid.blocks(lambda position: _least_width(grid, position) + gap, console.width + gap)
    for block in blocks:
        if block is not blocks[0]:
            console.print()
        widths = _widths(block, console.width - gap * (len(block.headers) - 1))
        # What can't fit runs over the edge, rather than losing digits.
        console.print(_rich_table(block, widths, gap), crop=False)
    return blocks


def _least_width(grid: Grid, position: int) -> int:
    """Numbers never wrap. Headers and words may, but a short name shouldn't have to."""
    texts = [escaping.one_line(text.plain) for text in grid.column(position)]
    words = escaping.one_line(grid.headers[position]).split()
    if position not in grid.left:
        return max(_widest(texts), min(_widest(words), _NAME_BESIDE_BLOCKS))
    if grid.headers[position] in grid.unwrapped:
        return _widest(texts + words)
    if position == grid.left[0]:
        return min(_widest(texts + words), _NAME_BESIDE_BLOCKS if grid.divisible else _NAME)
    return min(_widest([word for text in texts for word in text.split()] + words), _LONGEST_WORD)


def _widths(grid: Grid, room: int) -> list[int]:
    """Each column's full width, or less for those that can wrap, starting with the widest."""
    positions = range(len(grid.headers))
    least = [_least_width(grid, position) for position in positions]
    widths = [
        min(room, _widest([header, *(text.plain for text in grid.column(position))]))
        for position, header in enumerate(grid.headers)
    ]
    widths = [max(pair) for pair in zip(widths, least, strict=True)]

    while sum(widths) > room and widths != least:
        widest = max((p for p in positions if widths[p] > least[p]), key=widths.__getitem__)
        widths[widest] -= 1
    return widths


def _widest(texts: Iterable[str]) -> int:
    return max((cell_len(escaping.one_line(text)) for text in texts), default=0)


def _rich_table(grid: Grid, widths: Sequence[int], gap: int) -> RichTable:
    table = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, gap // 2),
        width=sum(widths) + gap * (len(widths) - 1),
    )
    for position, (header, width) in enumerate(zip(grid.headers, widths, strict=True)):
        table.add_column(
            RichText(escaping.one_line(header)),
            justify="left" if position in grid.left or not position else "right",
            width=width,
            overflow="fold",
        )

    for row in grid.rows:
        texts = [
            RichText(escaping.one_line(text.plain), "bold" if text.bold else "")
            for text in row.texts
        ]
        table.add_row(*texts, style="dim" if row.faint else "")
    return table


def markdown_document(document: Document) -> str:
    """It in GitHub's Markdown."""
    lines = [f"## {escaping.markdown(document.title or document.name)}", ""]
    for grid in document.grids:
        lines += _markdown_section(grid)
    for note in document.footnotes():
        lines += [escaping.markdown(note), ""]
    return "\n".join(lines)


def _markdown_section(grid: Grid) -> list[str]:
    lines = [f"### {escaping.markdown(grid.title)}", ""]
    for detail in grid.details:
        lines += [escaping.markdown(detail), ""]
    if grid.rows:
        lines += [*_markdown_rows(grid), ""]
    if grid.notes:
        lines += [*(f"- {escaping.markdown(note)}" for note in grid.notes), ""]
    return lines


def _markdown_rows(grid: Grid) -> Iterator[str]:
    alignments = [":--" if at in grid.left else "--:" for at in range(len(grid.headers))]
    yield f"| {' | '.join(map(escaping.markdown, grid.headers))} |"
    yield f"|{'|'.join(alignments)}|"
    for row in grid.rows:
        yield f"| {' | '.join(map(_markdown_text, row.texts))} |"


def _markdown_text(text: Text) -> str:
    escaped = escaping.markdown(text.plain).strip()
    return f"**{escaped}**" if text.bold and escaped else escaped


def html_document(document: Document) -> str:
    """It as a fragment of HTML, for a notebook."""
    parts = [_element("h3", document.title or document.name)]
    for grid in document.grids:
        parts.append(_element("h4", grid.title))
        parts += [_element("p", detail) for detail in grid.details]
        if grid.rows:
            parts.append(_html_table(grid))
        parts += [_element("p", note, "white-space: pre-wrap") for note in grid.notes]
    parts += [_element("p", note, "font-size: smaller") for note in document.footnotes()]

    # These classes keep MathJax from reading a label's dollar signs as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def _html_table(grid: Grid) -> str:
    def row(tag: str, texts: Sequence[Text]) -> str:
        cells = []
        for position, text in enumerate(texts):
            style = f"text-align: {'left' if position in grid.left else 'right'}"
            cells.append(_element(tag, text.plain, style + "; font-weight: bold" * text.bold))
        return f"<tr>{''.join(cells)}</tr>"

    head = row("th", [Text(header) for header in grid.headers])
    body = "\n".join(row("td", each.texts) for each in grid.rows)
    return f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def _element(tag: str, text: str, style: str = "") -> str:
    opening = f'{tag} style="{style}"' if style else tag
    return f"<{opening}>{html.escape(escaping.printable(text))}</{tag}>"
