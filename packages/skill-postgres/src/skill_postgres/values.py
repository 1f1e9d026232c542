"""Turn PostgreSQL's text for a value into JSON that says exactly the same."""

import base64
import functools
import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from psycopg.adapt import Transformer
from psycopg.pq import Format
from pydantic_core import from_json

from skill_postgres.params import BYTEA, JSON, JSONB

Converter = Callable[[Any], Any]

TEXT, BIGINT = 25, 20
_SAFE_INTEGER = 2**53 - 1  # beyond it, a reader that holds numbers as doubles would round
_LONG_NUMBER = re.compile(r"[0-9][0-9.]{15}")
_DEEPEST = 64
_TEXT_ARRAY = Transformer().get_loader(1009, Format.TEXT)


def integer(value: int) -> int | str:
    return value if -_SAFE_INTEGER <= value <= _SAFE_INTEGER else str(value)


def real(value: float) -> float | str:
    return value if math.isfinite(value) else json.dumps(value)


def binary(text: str) -> dict[str, str]:
    return {"base64": base64.b64encode(bytes.fromhex(text[2:])).decode()}


def document(text: str, *, normalised: bool) -> Any:
    """Parse JSON, or keep its text if parsing would lose something. `normalised` is true of jsonb."""
    try:
        value = from_json(text)
        if text.count("[") + text.count("{") > _DEEPEST and _too_deep(value):
            return text
        return value if normalised and not _LONG_NUMBER.search(text) else _EXACT.decode(text)
    except (ValueError, ArithmeticError):
        return text


def array(text: str, element: Converter) -> Any:
    def convert(item: Any) -> Any:
        if isinstance(item, list):
            return [convert(inner) for inner in item]
        return None if item is None else element(item)

    # A list has no place for a lower bound, as in `[0:1]={a,b}`.
    return text if text.startswith("[") else convert(_TEXT_ARRAY.load(text.encode()))


def _too_deep(value: Any) -> bool:
    level = [[value]]
    for _ in range(_DEEPEST):
        inner = (item for items in level for item in items if isinstance(item, dict | list))
        level = [list(item.values()) if isinstance(item, dict) else item for item in inner]
    return bool(level)


def _fraction(text: str) -> float | str:
    return value if Decimal(repr(value := float(text))) == Decimal(text) else text


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("repeated key")
    return found


_EXACT = json.JSONDecoder(parse_int=lambda text: integer(int(text)), parse_float=_fraction, object_pairs_hook=_object)

# Types that psycopg's own loaders read exactly, with what is left to do afterwards.
LOADED: dict[int, Converter | None] = {16: None, BIGINT: integer, 21: None, 23: None, 26: None, 700: real, 701: real}
# How to read a type from its text. Any other type stays text.
FROM_TEXT: dict[int, Converter] = {
    16: "t".__eq__,
    BYTEA: binary,
    BIGINT: lambda text: integer(int(text)),
    21: int,
    23: int,
    26: int,
    JSON: functools.partial(document, normalised=False),
    700: lambda text: real(float(text)),
    701: lambda text: real(float(text)),
    JSONB: functools.partial(document, normalised=True),
}
