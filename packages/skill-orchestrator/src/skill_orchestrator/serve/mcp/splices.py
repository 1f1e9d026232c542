"""Carry JSON past the SDK as text. It would parse, check and write it twice more, and round long numbers."""

import secrets
from contextlib import suppress
from typing import Any

from pydantic_core import from_json, to_json

from skill_orchestrator.adapters.raw_json import UNREADABLE, members, write

# Below this size the detour costs more than it saves.
_SMALLEST = 1024
# No caller ever sees it, so no caller's text can be taken for a stand-in.
_KEY = f"splice-{secrets.token_hex(16)}"
_START = f'"{_KEY}":'.encode()


def seal_arguments(message: bytes) -> bytes:
    """A `tools/call` with its arguments inside one string. Any other message is left for the SDK to judge."""
    with suppress(KeyError, *UNREADABLE):
        request = members(message)
        if bytes(request["method"]) == b'"tools/call"':
            params = members(request["params"])
            if (arguments := str(params["arguments"], "utf-8")).startswith("{"):
                return write(request | {"params": params | {"arguments": {_KEY: arguments}}})
    return message


def arguments_text(arguments: dict[str, Any] | None) -> Any:
    """As text, the arguments are read exactly as the other doors read them."""
    return arguments[_KEY] if arguments and _KEY in arguments else to_json(arguments or {})


class Splices:
    """A transport keeps one, and passes all that it sends through `fill`."""

    def __init__(self) -> None:
        self._held: dict[int, bytes] = {}
        self._count = 0

    def hold(self, text: bytes) -> Any:
        """A JSON object, or a stand-in for it."""
        if len(text) < _SMALLEST:
            return from_json(text)
        self._count += 1
        self._held[self._count] = text
        return {_KEY: self._count}

    def fill(self, message: bytes) -> bytes:
        if not self._held:
            return message
        before, found, rest = message.partition(_START)
        if not found:
            return message
        number, _, after = rest.partition(b"}")
        return b"".join((before[:-1], self._held.pop(int(number)), after))
