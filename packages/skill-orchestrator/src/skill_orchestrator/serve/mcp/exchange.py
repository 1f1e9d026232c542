"""A `tools/call` over HTTP that is sent nothing but its answer.

The SDK's server runs it. This stands in for its HTTP transport, which costs several times as much as the call.
"""

import asyncio
from typing import Any

from mcp import types
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.message import ServerMessageMetadata
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from skill_orchestrator.serve.asgi import send_json
from skill_orchestrator.serve.mcp.splices import SPLICES

_PATIENCE_SECONDS = 0.005
_CANCELLED = types.ErrorData(code=-32800, message="Request cancelled")


def is_plain(call: types.JSONRPCRequest, scope: Scope, headers: dict[bytes, bytes]) -> bool:
    """Whatever is in any way unusual, such as a header that is given twice, is for the SDK's transport to judge."""
    params = call.params or {}
    return (
        params.keys() <= {"name", "arguments", "_meta"}
        and isinstance(params.get("name"), str)
        and isinstance(params.get("arguments", {}), dict)
        and isinstance(meta := params.get("_meta", {}), dict)
        and "progressToken" not in meta
        and len(headers) == len(scope["headers"])
        and headers.get(b"content-type", b"").startswith(b"application/json")
        and b"application/json" in headers.get(b"accept", b"")
    )


class Exchange:
    """To the SDK's server, it is the request's `DispatchContext`."""

    can_send_request = False

    def __init__(self, call: types.JSONRPCRequest, scope: Scope) -> None:
        self.request_id, self._call, self._splices = call.id, call, scope[SPLICES]
        self.message_metadata = ServerMessageMetadata(request_context=Request(scope))
        self._limit: asyncio.Timeout | None = None

    async def send_raw_request(self, method: str, *_: object) -> None:
        raise NoBackChannelError(method)

    def cancel(self) -> None:
        if self._limit and not self._limit.expired():
            self._limit.reschedule(0)

    async def answer(self, runner: ServerRunner[None], send: Send, *, malformed: int = 200) -> None:
        """`malformed` is the HTTP status for a `_meta` that the SDK refuses."""
        context: Any = self
        status = 200
        try:
            async with asyncio.timeout(None) as self._limit:
                reply: dict[str, Any] = {"result": await runner.on_request(context, "tools/call", self._call.params)}
        except Exception as raised:
            error = _CANCELLED if isinstance(raised, TimeoutError) else modern_error_data(raised)
            reply = {"error": error.model_dump(exclude_none=True)}
            status = malformed if isinstance(raised, ValidationError) else 200
        finally:
            self._limit = None
        await send_json(send, status, self._splices.fill(to_json({"jsonrpc": "2.0", "id": self.request_id, **reply})))

    async def answer_unless_hung_up(self, runner: ServerRunner[None], receive: Receive, send: Send) -> None:
        """Hanging up is how a client without a session cancels. Watching costs much, so only slower calls pay."""
        watching: list[asyncio.Task[None]] = []

        async def watch() -> None:
            await receive()
            self.cancel()

        timer = asyncio.get_running_loop().call_later(
            _PATIENCE_SECONDS, lambda: watching.append(asyncio.create_task(watch()))
        )
        try:
            await self.answer(runner, send, malformed=400)
        finally:
            timer.cancel()
            for task in watching:
                task.cancel()
