"""An answer that a skill holds as JSON already."""

from typing import NamedTuple, TypeVar, cast

Value = TypeVar("Value")


class Serialized(NamedTuple):
    text: bytes


def serialized(kind: type[Value], text: bytes) -> Value:
    """Return this from a skill in place of a `kind` whose JSON is `text`.

    The text is checked against the contract's schema and sent as it is. It is parsed only if the caller reads `value`.
    """
    return cast(Value, Serialized(text))
