"""HubSpot holds a note as HTML; callers give and get plain text."""

from html import escape
from html.parser import HTMLParser

_BLOCKS = {"p", "div", "li", "tr", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}


def to_html(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br>")


def to_text(html: str) -> str:
    reader = _Reader()
    reader.feed(html)
    reader.close()
    return "".join(reader.parts)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "br" or (tag in _BLOCKS and self.parts and self.parts[-1] != "\n"):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
