"""Whether a new input schema still takes every old input: JSON text in, verdict out."""

import json
import time
from collections.abc import Callable
from typing import Any

import jsoncompat
import jsonschema_rs
import jsonsubschema

from bench.race import US, race
from skill_core import Contract, Effect
from skill_core.compare import Bump, diff, load, mismatches
from skill_core.hosting import dump_contracts

Schema = dict[str, Any]


def record(fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "required": [*fields][:2], "additionalProperties": False}


def field(number: int, slack: int) -> Schema:
    kinds: list[Schema] = [
        {"type": "string", "maxLength": 40 + number + slack},
        {"type": "integer", "minimum": 0, "maximum": number + slack},
        {"anyOf": [{"type": "number", "minimum": -number - slack}, {"type": "null"}], "default": None},
        {"type": "string", "enum": [f"choice{n}" for n in range(3 + slack)]},
        {"type": "array", "items": {"type": "string"}, "maxItems": number + slack},
    ]
    return kinds[number % len(kinds)] | {"description": f"What field {number} is for."}


def models(size: int, widened: Callable[[int], bool]) -> Schema:
    """`size` fields, in models of ten, as pydantic writes them."""
    groups = [
        record({f"field{n}": field(n, widened(n)) for n in range(start, min(size, start + 10))})
        for start in range(0, size, 10)
    ]
    if len(groups) == 1:
        return groups[0]
    root = record({f"part{n}": {"$ref": f"#/$defs/Model{n}"} for n in range(len(groups))})
    return root | {"$defs": {f"Model{n}": group for n, group in enumerate(groups)}}


def contenders(old: Schema, new: Schema, *, slow_too: bool) -> dict[str, Callable[[], bool]]:
    texts = [json.dumps(schema) for schema in (old, new)]
    contracts = [Contract(name="a.get", effect=Effect.READ, input=schema, output={}) for schema in (old, new)]
    files = [json.dumps(json.loads(dump_contracts([contract]))) for contract in contracts]

    def covers() -> bool:
        narrow, wide = (jsonschema_rs.canonicalize(json.loads(text)) for text in texts)
        return bool(wide.covers(narrow) == jsonschema_rs.canonical.Containment.YES)

    runs: dict[str, Callable[[], bool]] = {
        US: lambda: diff(*map(load, files)).bump is not Bump.MAJOR,
        "our mismatches(), from bare schemas": lambda: not mismatches(*map(json.loads, texts)),
        "jsoncompat": lambda: jsoncompat.check_compat(*texts, "deserializer"),
        "jsonschema-rs covers": covers,
    }
    if slow_too:
        runs["jsonsubschema"] = lambda: jsonsubschema.isSubschema(*map(json.loads, texts))
    return runs


async def main() -> None:
    print("We also list every change; the peers give a verdict alone.")
    for size in 5, 500, 5000:
        old = models(size, lambda _: False)
        for title, new in ("one", models(size, lambda n: n == 1)), ("each", models(size, lambda _: True)):
            runs = contenders(old, new, slow_too=size <= 5)
            await race(f"{size} fields, {title} widened", runs, bool, rounds=5, clock=time.process_time)
