"""Compare the keywords that hold further schemas: the fields of objects, the items of arrays, and conditions."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import zip_longest
from typing import Any

from skill_core.compare._difference import BOTH, NARROWER, UNSET, WAY, WIDER, Difference, below, presence, untouched
from skill_core.compare._shapes import ALL_OF, ANYTHING, NOTES, ONE_OF, Node, Schema, Shape

# As a direction: under `not` or `if`, narrower may mean wider, so any difference counts both ways.
EXACT = BOTH | 4

_CONDITIONS = {
    **dict.fromkeys(("not", "if", "then", "else", ALL_OF, ONE_OF)),
    **dict.fromkeys(("contains", "minContains", "maxContains"), "array"),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "dependencies"), "object"),
    "contentSchema": "string",
}
_FIELDS = {"properties", "required", "additionalProperties", "patternProperties", "propertyNames"}
CONTAINER_KEYWORDS = frozenset({*_CONDITIONS, *_FIELDS, "items", "prefixItems", "additionalItems"})


class Unnamed(Enum):
    """What the first schema's objects hold beside their `properties`, when `additionalProperties` does not say."""

    ANY = auto()  # anything, as JSON Schema has it
    UNUSED = auto()  # anything, but not under a name that the second schema brings in
    ABSENT = auto()  # nothing


@dataclass(slots=True)
class Inner:
    """Two inner schemas that remain to be compared."""

    old: Schema
    new: Schema
    path: str
    optional: bool = True
    exact: bool = False


Found = Iterator[Difference | Inner]


def container_differences(old: Shape, new: Shape, path: str, unnamed: Unnamed) -> Found:
    if old.kind == "object":
        yield from _fields(old.body, new.body, path, unnamed)
    elif old.kind == "array":
        yield from _items(old.body, new.body, path)
    for key in sorted(_CONDITIONS.keys() & {*old.body, *new.body}):
        if _CONDITIONS[key] in (None, old.kind):
            yield from _condition(key, old.body.get(key, UNSET), new.body.get(key, UNSET), path)


def _fields(old: Node, new: Node, path: str, unnamed: Unnamed) -> Found:
    before, after = old.get("properties", ANYTHING), new.get("properties", ANYTHING)
    needed, needs = dict.fromkeys(old.get("required", ())), dict.fromkeys(new.get("required", ()))
    old_rest, new_rest = old.get("additionalProperties", True), new.get("additionalProperties", True)
    old_patterns, new_patterns = old.get("patternProperties", ANYTHING), new.get("patternProperties", ANYTHING)
    named = "properties" in old and "additionalProperties" not in old and not old_patterns
    if named and unnamed is Unnamed.ABSENT:
        old_rest = False

    for name in before | after | needed | needs:
        was, now = name in needed, name in needs
        if was == now and untouched(before.get(name), after.get(name)):
            continue
        here = below(path, name)
        required = NARROWER * (now > was) | WIDER * (was > now)
        if (name in before) == (name in after):
            if required:
                rule = "field-required" if now else "field-optional"
                yield Difference(rule, here, "The field", _state(was), _state(now), required)
            if name in before:
                yield Inner(before[name], after[name], here, not (was or now))
        elif name in after:
            unused = named and not was and unnamed is Unnamed.UNUSED
            values = 0 if unused else _against_rest(after[name], old_rest, old_patterns, NARROWER)
            rule = "required-field-added" if now else "field-added"
            yield Difference(rule, here, "The field", "absent", _state(now), required | values)
            if _is_schema(old_rest):
                yield Inner(old_rest, after[name], here, False)
        else:
            values = _against_rest(before[name], new_rest, new_patterns, WIDER)
            yield Difference("field-removed", here, "The field", _state(was), "absent", required | values, BOTH)
            if _is_schema(new_rest):
                yield Inner(before[name], new_rest, here, False)

    if (old_rest is False) != (new_rest is False):
        way, states = (WIDER, ("refused", "allowed")) if old_rest is False else (NARROWER, ("allowed", "refused"))
        yield Difference(f"extra-fields-{WAY[way]}", path, "Any other field", *states, way)
    elif not untouched(old_rest, new_rest):
        yield Inner(old_rest, new_rest, below(path, "*"))
    if "propertyNames" in old or "propertyNames" in new:
        names = [{"type": "string", "allOf": [side.get("propertyNames", True)]} for side in (old, new)]
        yield Inner(names[0], names[1], below(path, "(names)"))
    for pattern in old_patterns | new_patterns:
        if pattern in old_patterns and pattern in new_patterns:
            yield Inner(old_patterns[pattern], new_patterns[pattern], below(path, "*"))
            continue
        rest, states = (new_rest, ("set", "unset")) if pattern in old_patterns else (old_rest, ("unset", "set"))
        way = BOTH if rest is not True else WIDER if pattern in old_patterns else NARROWER
        yield Difference("unclassified", path, f"patternProperties {pattern}", *states, way)


def _against_rest(field: Schema, rest: Schema, patterns: Node, constrained: int) -> int:
    """The direction for a field that one side names and the other leaves to `rest`.

    `constrained` is the direction when `rest` allows anything. A `rest` with constraints is compared later.
    """
    if patterns:
        return BOTH
    if rest is False:
        return BOTH ^ constrained
    return constrained if not _is_schema(rest) and (field is False or _is_schema(field)) else 0


def _is_schema(schema: Schema) -> bool:
    """Whether it allows less than everything and more than nothing."""
    return not isinstance(schema, bool) and not NOTES.issuperset(schema)


def _state(required: bool) -> str:
    return "required" if required else "optional"


def _items(old: Node, new: Node, path: str) -> Found:
    (before, old_rest), (after, new_rest) = _positions(old), _positions(new)
    # Positions that one side never fills hold nothing to compare; the bound itself is reported.
    reach = min(old.get("maxItems", float("inf")), new.get("maxItems", float("inf")))
    for position, (was, now) in enumerate(zip_longest(before, after)):
        if position < reach:
            yield Inner(
                old_rest if was is None else was, new_rest if now is None else now, below(path, f"[{position}]")
            )
    if max(len(before), len(after)) < reach and not untouched(old_rest, new_rest):
        yield Inner(old_rest, new_rest, below(path, "[]"))


def _positions(body: Node) -> tuple[list[Schema], Schema]:
    items = body.get("items", True)
    if isinstance(items, list):  # a tuple in draft 7
        return items, body.get("additionalItems", True)
    return body.get("prefixItems", []), items


def _condition(key: str, old: Any, new: Any, path: str) -> Found:
    before, after = _parts(key, old), _parts(key, new)
    if before is not None and after is not None and before.keys() == after.keys():
        for name, part in before.items():
            yield Inner(part, after[name], path, exact=True)
        return
    way = BOTH if key == "minContains" else presence(old, new)  # a minContains of 0 loosens
    subject = {ALL_OF: "allOf", ONE_OF: "oneOf"}.get(key, key)
    states = ("unset" if old is UNSET else "set"), ("unset" if new is UNSET else "set" if old is UNSET else "another")
    yield Difference("unclassified", path, subject, *states, way)


def _parts(key: str, value: Any) -> dict[Any, Schema] | None:
    """The schemas in a condition, by position or name."""
    if value is UNSET:
        return None
    if key in {"minContains", "maxContains"}:
        return {value: True}
    if key.startswith("dependen"):
        return {name: {"required": part} if isinstance(part, list) else part for name, part in value.items()}
    return dict(enumerate(value if isinstance(value, list) else [value]))
