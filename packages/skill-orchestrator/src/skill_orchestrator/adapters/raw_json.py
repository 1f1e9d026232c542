"""Take JSON apart and put it together again, with every value left as the text that it was.

The call path then reads the digits that were sent, which parsing would have rounded to a float's.
"""

from contextlib import suppress
from typing import Any

from msgspec import Raw
from msgspec.json import Decoder, Encoder

# What these raise for text that is not JSON, or has another shape.
UNREADABLE = (ValueError, RecursionError)


def _number(digits: str) -> float | Raw:
    """A float keeps any 15 digits, and can be compared with a schema's choices."""
    return float(digits) if len(digits) <= 16 and "e" not in digits.lower() else Raw(digits)


members = Decoder(dict[str, Raw]).decode
read = Decoder(float_hook=_number).decode
write = Encoder().encode


def without_object(data: Any, key: str) -> tuple[Any, Any]:
    """An object, or its text, with one member taken out; and that member, unread. It stays unless it is an object."""
    if isinstance(data, str | bytes):
        with suppress(*UNREADABLE):
            rest = members(data)
            if (found := bytes(rest.pop(key, b""))).startswith(b"{"):
                return write(rest), found
    elif isinstance(data, dict) and isinstance(data.get(key), dict):
        return (rest := dict(data)), rest.pop(key)
    return data, None
