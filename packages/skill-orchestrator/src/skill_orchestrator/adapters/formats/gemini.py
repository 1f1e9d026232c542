"""Gemini's generateContent API. It has no strict definitions."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from skill_core.hosting import Schema
from skill_orchestrator.adapters.formats.schemas import Definitions, description, leads_to, portable
from skill_orchestrator.adapters.formats.wire import Answer, Format, Message, ToolCall, encoded, part, plain
from skill_orchestrator.adapters.tool import Tool

_KEPT = ("type", "format", "enum", "minItems", "maxItems", "minimum", "maximum")


def _parameters(tool: Tool) -> Schema:
    root = tool.form(portable)

    def rewrite(node: Any) -> Schema:
        if not isinstance(node, dict):
            return {}
        if "$ref" in node:
            return definitions.refer(node["$ref"], description(node, ()))
        if len(node.get("allOf", ())) == 1:
            return rewrite(node["allOf"][0] | {key: value for key, value in node.items() if key != "allOf"})
        made = {key: node[key] for key in _KEPT if key in node} | description(node, _KEPT)
        if "const" in node:
            made["enum"] = [node["const"]]
        if options := node.get("anyOf") or node.get("oneOf"):
            made["anyOf"] = [*map(rewrite, options)]
        if "prefixItems" in node:
            made["prefixItems"] = [*map(rewrite, node["prefixItems"])]
        for key in ("items", "additionalProperties"):
            if key in node:
                made[key] = node[key] if isinstance(node[key], bool) else rewrite(node[key])
        if fields := node.get("properties"):
            made["properties"] = {name: rewrite(field) for name, field in fields.items()}
            # A cycle may only pass through optional properties.
            made["required"] = [
                n for n in node.get("required", ()) if n in fields and not leads_to(fields[n], node, root)
            ]
        return made

    definitions = Definitions(root, rewrite)
    return definitions.document()


def _define(tools: Sequence[Tool], strict: bool, _: dict[str, str]) -> list[Message]:
    declarations = [
        {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.form(_parameters)}
        for tool in tools
    ]
    return [{"functionDeclarations": declarations}] if declarations else []


def _copies(definitions: list[Message]) -> list[Message]:
    return [{"functionDeclarations": [*map(dict.copy, one["functionDeclarations"])]} for one in definitions]


def _read(reply: Any) -> tuple[list[Message], list[ToolCall]]:
    if candidates := part(reply, "candidates"):
        content = part(candidates[0], "content")
    elif part(reply, "promptFeedback") or part(reply, "prompt_feedback"):
        content = None
    elif part(reply, "role") == "model":
        content = reply
    else:
        raise KeyError("candidates")
    # A reply that was blocked has no content.
    message = plain(content or {})
    found = (piece.get("functionCall") or piece.get("function_call") for piece in message.get("parts") or ())
    return [message], [ToolCall(call.get("id"), call["name"], call.get("args")) for call in found if call]


def _write(answers: Sequence[Answer]) -> list[Message]:
    parts: list[Message] = [
        {
            "functionResponse": {
                **({"id": a.call.id} if a.call.id else {}),
                "name": a.call.name,
                "response": _response(a),
            }
        }
        for a in answers
    ]
    parts += [{"inlineData": {"mimeType": f.media_type, "data": encoded(f)}} for a in answers for f in a.files]
    return [{"role": "user", "parts": parts}]


def _response(answer: Answer) -> Message:
    """JSON where that is safe, else text: Gemini takes a `$ref` key for a reference, and holds numbers as doubles."""
    value: Any = answer.text
    if '"$ref"' not in value and b"0" * 16 not in value.encode().translate(_DIGITS_AS_ZERO):
        # Text that was cut is no longer JSON.
        with suppress(ValueError):
            value = from_json(value)
    if answer.ok:
        return {"output": value}
    return value if isinstance(value, dict) else {"error": value}


_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)

GENERATE_CONTENT = Format(_define, _read, _write, copies=_copies)
