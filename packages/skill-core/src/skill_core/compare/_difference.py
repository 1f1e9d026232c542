"""One difference between two schemas, before anyone says which direction breaks callers."""

import json
import marshal
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

NARROWER = 1  # the second schema may refuse a value of the first
WIDER = 2  # the second may accept a value that the first refuses
BOTH = NARROWER | WIDER
WAY = {NARROWER: "narrowed", WIDER: "widened", BOTH: "changed"}

UNSET: Any = object()
_REFERENCE = re.compile(rb"\$(ref|dynamicRef|recursiveRef)")
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Difference(NamedTuple):
    """`subject` went from `before` to `after`; with no `before`, it is a whole sentence.

    `values` holds the directions in which the sets of values differ. `meaning` holds those in which a value may stay
    valid but be treated differently, as with a new default.
    """

    rule: str
    path: str
    subject: str
    before: str
    after: str
    values: int = 0
    meaning: int = 0


def presence(old: Any, new: Any) -> int:
    """The direction of a constraint that appeared, vanished or changed."""
    return NARROWER if old is UNSET else WIDER if new is UNSET else BOTH


def same(old: Any, new: Any) -> bool:
    """Equality as JSON has it, where `true` is not `1`."""
    if old != new or isinstance(old, str):
        return bool(old == new)
    if isinstance(old, dict):
        return all(same(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return all(map(same, old, new))
    return isinstance(old, bool) == isinstance(new, bool)


def same_when_stored(old: Any, new: Any) -> bool:
    """Equality once written to a `contracts.json`, where an infinite number or NaN in a value is null."""
    return same(*json.loads(_encode([old, new]), parse_constant=lambda _: None))


def untouched(old: Any, new: Any, *, whole: bool = False) -> bool:
    """A quick proof that two schemas need no comparing. Unless they are `whole`, a reference may hide a change."""
    if old != new:
        return False
    try:  # bytes tell True from 1, and this version of them ignores which objects are shared
        written = marshal.dumps(old, 2)
        return (whole or _REFERENCE.search(written) is None) and written == marshal.dumps(new, 2)
    except ValueError:  # not plain JSON data, such as a date from YAML
        return whole and same(old, new)


def show(value: Any) -> str:
    """A value as short JSON."""
    if value is UNSET:
        return "unset"
    text = str(value) if type(value) is int else _encode(value)
    return text if len(text) <= 80 else f"{text[:79]}…"


def show_some(values: Iterable[Any]) -> str:
    """The first few of many values."""
    texts = [*map(show, islice(values, 6))]
    return ", ".join(texts if len(texts) < 6 else [*texts[:5], "…"])


def below(path: str, step: str) -> str:
    """The path one step down. A long one loses its middle, so that deep schemas cost no more than wide ones."""
    path = f"{path}.{step}" if path and not step.startswith("[") else path + step
    return path if len(path) <= 240 else f"{path[:100]}…{path[-100:]}"
