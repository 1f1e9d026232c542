"""Compare the constraints that hold no further schema: types, listed values, bounds, patterns and formats."""

import math
from collections.abc import Iterator
from typing import Any

from skill_core.compare._difference import NARROWER, UNSET, WAY, WIDER, Difference, presence, show, show_some
from skill_core.compare._proof import contains
from skill_core.compare._shapes import KINDS, Node, Shape, keywords

_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_LIMITS = (("minimum", "exclusiveMinimum", 1), ("maximum", "exclusiveMaximum", -1))
_BOUNDS = frozenset(key for limit in _LIMITS for key in limit[:2])
# keyword: its rule, and the kinds that it constrains
_EXACT = {
    "pattern": ("pattern", {"string"}),
    "multipleOf": ("bound", {"number"}),
    "uniqueItems": ("bound", {"array"}),
    "format": ("format", {"string", "number"}),
}
_EXACT_KEYS = frozenset(_EXACT)
SCALAR_KEYWORDS = _BOUNDS.union(_EXACT, *_SIZES.values())
_EVERY: dict[str, dict[Any, Any]] = {"null": {None: None}, "boolean": {("false",): False, ("true",): True}}


def type_difference(old: list[Shape], new: list[Shape], path: str) -> Difference | None:
    """How the types of two unions differ."""
    before, after = {shape.type for shape in old}, {shape.type for shape in new}
    for types in before, after:
        if "number" in types:
            types.add("integer")
    if before == after:
        return None
    way = NARROWER * bool(before - after) | WIDER * bool(after - before)
    return Difference(f"type-{WAY[way]}", path, "The type", _named(before), _named(after), way)


def scalar_differences(old: Shape, new: Shape, path: str) -> list[Difference]:
    """How two shapes of one kind differ, keyword by keyword. Where keywords may make up for each other, ask."""
    listed = bool(old.values or new.values)
    if not listed and SCALAR_KEYWORDS.isdisjoint(old.body) and SCALAR_KEYWORDS.isdisjoint(new.body):
        return []
    found = [*_constraints(old, new, path)]
    doubtful = listed and bool(found)
    doubtful |= old.body.get("multipleOf") != new.body.get("multipleOf")
    doubtful |= "pattern" in old.body and new.body.get("pattern") not in (None, old.body["pattern"])
    if listed:
        found += _enum(old, new, path)
        doubtful |= not (old.values and new.values)
    if not (doubtful and found):
        return found
    real = NARROWER * (not covers([new], [old])) | WIDER * (not covers([old], [new]))
    return [
        one._replace(rule=f"{one.rule.partition('-')[0]}-{WAY[way]}", values=way)
        for one in found
        if (way := one.values & real)
    ]


def covers(wide: list[Shape], narrow: list[Shape]) -> bool:
    """Whether it is proved that every value of `narrow` is one of `wide`."""
    unions = []
    for shapes in wide, narrow:
        branches = []
        for shape in shapes:
            branch = keywords(shape)
            readable = SCALAR_KEYWORDS.issuperset(branch) and ("format" not in branch or shape.kind == "string")
            if shape.kind in {"array", "object"} or not readable:
                return False
            branches.append(
                branch | {"type": shape.type} | ({"enum": [*shape.values.values()]} if shape.values else {})
            )
        unions.append(branches)
    return contains(*unions)


def _constraints(old: Shape, new: Shape, path: str) -> Iterator[Difference]:
    before, after, kind = old.body, new.body, old.kind
    if kind == "number":
        for inclusive, exclusive, sign in _LIMITS:
            if not (inclusive in before or inclusive in after or exclusive in before or exclusive in after):
                continue
            was, now = _limit(old, inclusive, exclusive, sign), _limit(new, inclusive, exclusive, sign)
            if was != now:
                way = NARROWER if now > was else WIDER
                texts = _limit_text(before, inclusive, exclusive), _limit_text(after, inclusive, exclusive)
                if texts[0] != texts[1]:  # else the change of type says it all
                    yield Difference(f"bound-{WAY[way]}", path, f"The {inclusive}", *texts, way)
    elif kind in _SIZES:
        least, most = _SIZES[kind]
        for key, default, sign in (least, 0, 1), (most, math.inf, -1):
            if (size := before.get(key, default)) != (other := after.get(key, default)):
                way = NARROWER if other * sign > size * sign else WIDER
                texts = show(before.get(key, UNSET)), show(after.get(key, UNSET))
                yield Difference(f"bound-{WAY[way]}", path, key, *texts, way)
    if _EXACT_KEYS.isdisjoint(before) and _EXACT_KEYS.isdisjoint(after):
        return
    for key, (rule, kinds) in _EXACT.items():
        if kind in kinds and (one := before.get(key) or UNSET) != (two := after.get(key) or UNSET):
            way = presence(one, two)
            yield Difference(
                f"{rule}-{WAY[way]}", path, f"The {key}" if key == rule else key, show(one), show(two), way
            )


def _limit(shape: Shape, inclusive: str, exclusive: str, sign: int) -> tuple[float, bool]:
    """A bound as a pair that is greater the more it refuses. For integers, `> 0` is `>= 1`."""
    body = shape.body
    limit = body.get(inclusive, -sign * math.inf) * sign, body.get(exclusive) is True  # a flag in draft 4
    if not isinstance(body.get(exclusive, False), bool):
        limit = max(limit, (body[exclusive] * sign, True))
    if shape.whole and limit[0] != -math.inf:
        return math.floor(limit[0]) + 1 if limit[1] else math.ceil(limit[0]), False
    return limit


def _limit_text(body: Node, inclusive: str, exclusive: str) -> str:
    parts = [show(body[key]) + note for key, note in ((inclusive, ""), (exclusive, " (exclusive)")) if key in body]
    return " and ".join(parts) or "unset"


def _enum(old: Shape, new: Shape, path: str) -> Iterator[Difference]:
    before, after = old.values or _EVERY.get(old.kind), new.values or _EVERY.get(old.kind)
    if before is None or after is None:
        way = presence(before or UNSET, after or UNSET)
        texts = [f"one of {show_some(side.values())}" if side else f"any {old.type}" for side in (before, after)]
        yield Difference(f"enum-{WAY[way]}", path, "The value", texts[0], texts[1], way)
        return
    if gone := [value for key, value in before.items() if key not in after]:
        yield Difference("enum-narrowed", path, f"The value {show_some(gone)}", "allowed", "refused", NARROWER)
    if added := [value for key, value in after.items() if key not in before]:
        yield Difference("enum-widened", path, f"The value {show_some(added)}", "refused", "allowed", WIDER)


def _named(types: set[str]) -> str:
    if types.issuperset(KINDS):
        return "anything"
    names = sorted(types - {"integer"} if "number" in types else types, key=lambda name: (name == "null", name))
    return " or ".join(names) or "nothing"
