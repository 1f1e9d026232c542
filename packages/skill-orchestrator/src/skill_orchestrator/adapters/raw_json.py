"""Take JSON apart and put it together again, with every value left as the text that it was.

The call path then reads the digits that were sent, which parsing would have rounded to a float's.
"""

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


def object_at(text: str | bytes, key: str) -> bytes | None:
    """The text of an object's member, if that is an object too."""
    try:
        found = bytes(members(text).get(key, b""))
    except UNREADABLE:
        return None
    return found if found.startswith(b"{") else None
