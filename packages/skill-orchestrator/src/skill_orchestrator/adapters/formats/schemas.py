"""Rewriting an input schema for a provider. Whatever is dropped is said in words, and is still checked on the call."""

import re
from collections.abc import Callable, Container
from typing import Any

from pydantic_core import to_json

from skill_core.hosting import Schema, follow, reachable, subschemas
from skill_orchestrator.adapters.tool import Tool, copied

_WORTH_SAYING = """default format pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength
maxLength minItems maxItems uniqueItems minProperties maxProperties propertyNames patternProperties contentEncoding
examples not if then else dependentRequired allOf"""
_SAID = tuple(_WORTH_SAYING.split())


def portable(tool: Tool) -> Schema:
    """The schema as it is, but for what OpenAI and Anthropic refuse even when they are not strict."""
    root: Schema = copied(tool.input_schema)
    for node in list(subschemas(root)):
        for key in [key for key in node if key.startswith("x-") or key in ("discriminator", "$schema")]:
            del node[key]
        if node.get("type") == "array":
            node.setdefault("items", {})
    if rules := {key: root.pop(key) for key in ("anyOf", "oneOf", "allOf", "not", "enum") if key in root}:
        root["description"] = f"{root.get('description', '')} It must also fit {to_json(rules).decode()}".strip()
    return {"properties": {}} | root | {"type": "object"}


def description(node: Schema, kept: Container[str]) -> Schema:
    """The node's description as a keyword, followed by the rules that are not `kept`."""
    said = [f"{key}: {to_json(node[key]).decode()}" for key in _SAID if node.get(key) is not None and key not in kept]
    text = f"{node.get('description', '')} {'(' + ', '.join(said) + ')' if said else ''}".strip()
    return {"description": text} if text else {}


def leads_to(schema: Any, target: Schema, root: Schema) -> bool:
    return any(node is target for node in reachable(schema, root))


class Definitions:
    """The `$defs` of a rewritten schema. Each is rewritten when it is first referred to, wherever it stood."""

    def __init__(self, root: Schema, rewrite: Callable[[Any], Schema]) -> None:
        self._root, self._rewrite = root, rewrite
        self._names: dict[str, str] = {}
        self.schemas: dict[str, Schema] = {}

    def refer(self, reference: str, beside: Schema) -> Schema:
        """No provider takes a keyword beside `$ref`, so with any it is wrapped."""
        if reference not in self._names:
            name = re.sub(r"\W", "_", reference.rpartition("/")[2], flags=re.ASCII)
            name = self._names[reference] = f"{name}_{len(self._names)}" if name in self.schemas else name
            self.schemas[name] = {}
            self.schemas[name] = self._rewrite(follow(reference, self._root))
        pointer = {"$ref": f"#/$defs/{self._names[reference]}"}
        return {"anyOf": [pointer], **beside} if beside else pointer

    def document(self) -> Schema:
        schema = self._rewrite(self._root)
        return schema | {"$defs": self.schemas} if self.schemas else schema
