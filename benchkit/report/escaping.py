"""Keeps users' text as text in each output format."""

import re
import unicodedata
from typing import Any

from benchkit.report.tex import spelling

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}
_HTML = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def printable(text: str) -> str:
    """Spells out control characters, which a terminal or a browser would obey. Line ends stay."""
    return re.sub(
        r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]",
        lambda found: repr(found[0])[1:-1],
        text,
    )


def one_line(text: str) -> str:
    """Printable text, with a space for each line end."""
    return printable(text).replace("\n", " ")


def latex(text: str) -> str:
    """ASCII that pdflatex sets as this text, with no package."""
    composed = unicodedata.normalize("NFC", one_line(text))
    escaped = "".join(map(_latex_character, composed))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _latex_character(character: str) -> str:
    if character.isascii():
        return _LATEX.get(character, character)
    if spelled := spelling(character):
        return spelled

    # A variant, such as a full-width or a mathematical italic letter, is set as the plain one.
    plain = unicodedata.normalize("NFKC", character)
    return latex(plain if plain != character else f"[U+{ord(character):04X}]")


def markdown(text: str) -> str:
    """Markdown that shows as this text."""
    return re.sub(
        r"[\\`*_\[\]|$~#<>&]", lambda found: _HTML.get(found[0], f"\\{found[0]}"), one_line(text)
    )


def spreadsheet(value: Any) -> Any:
    """An apostrophe in front of text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{printable(value)}"
    return printable(value)
