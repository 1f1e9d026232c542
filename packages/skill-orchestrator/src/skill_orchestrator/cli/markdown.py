"""Markdown in which other people's text stays text."""

import re
from collections.abc import Iterable, Sequence

_CODE_OR_MARK = re.compile(r"(?<!`)(`[^`]+`)(?!`)|[\\`*\[\]<>~&$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([#+=-]|(?<=\d)[.)](?= |$))")


def text(words: str) -> str:
    """One line. Only `code` keeps its meaning."""
    return _CODE_OR_MARK.sub(lambda found: found[1] or f"\\{found[0]}", " ".join(words.split()))


def paragraphs(words: str) -> list[str]:
    return [_BLOCK_START.sub(r"\1\\\2", text(part)) for part in re.split(r"\n\s*\n", words) if part.strip()]


def code(words: str) -> str:
    words = words.replace("\r", " ").replace("\n", " ")
    ticks = _ticks(words, 1)
    return f"{ticks} {words} {ticks}" if "`" in words or not words else f"`{words}`"


def fence(words: str, language: str) -> str:
    ticks = _ticks(words, 3)
    return f"{ticks}{language}\n{words}\n{ticks}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty without rows. The cells are Markdown already."""
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) if lines[1:] else ""


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _ticks(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])
