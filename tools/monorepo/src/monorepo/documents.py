"""Read TOML, and check the parts that we use."""

import tomllib
from typing import Any

from monorepo.errors import BadInput

Table = dict[str, Any]


def decode(content: bytes, source: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"{source} is not UTF-8 text. Save it as UTF-8.") from error


def parse(content: bytes, source: str) -> Table:
    try:
        return tomllib.loads(decode(content, source))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{source} is not valid TOML: {error}.") from error


def table(document: Table, key: str, source: str, allowed: set[str] | None = None) -> Table:
    """The table at a dotted key; empty if absent."""
    for part in key.split("."):
        document = document.get(part, {})
        if not isinstance(document, dict):
            raise BadInput(f"{source}: {key} must be a table.")
    if allowed is not None and (unknown := document.keys() - allowed):
        raise BadInput(f"{source}: {key} has no setting {min(unknown)!r}. Choose from: {', '.join(sorted(allowed))}.")
    return document


def strings(document: Table, key: str, source: str) -> list[str]:
    """The list of strings at a key; empty if absent."""
    value = document.get(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise BadInput(f"{source}: {key} must be a list of strings.")
    return value
