"""Read JSON without rounding the numbers that a Decimal field could hold."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic_core import from_json

# A float keeps any 15 digits.
_LONG = re.compile(rb"[0-9][0-9.]{16}")


def _may_lose_digits(text: str | bytes) -> bool:
    return _LONG.search(text.encode(errors="replace") if isinstance(text, str) else text) is not None


def read_exactly(text: str | bytes) -> Any:
    """As `from_json`, but a number that a float would round becomes a Decimal."""
    # Read first by the parser that every call uses, so that its limits and its messages hold.
    data = from_json(text)
    return json.loads(text, parse_float=_number) if _may_lose_digits(text) else data


def where_digits_matter(text: str | bytes) -> Any:
    """The data, if it holds a number that a float would round. None for any other text, JSON or not."""
    with suppress(ValueError, TypeError):
        if _may_lose_digits(text) and (data := read_exactly(text)) != from_json(text):
            return data
    return None


def _number(digits: str) -> float | Decimal:
    rounded = float(digits)
    return (
        rounded if not 0 < abs(rounded) < float("inf") or Decimal(repr(rounded)) == Decimal(digits) else Decimal(digits)
    )
