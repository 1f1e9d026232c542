"""MCP over HTTP."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import anyio
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from skill_orchestrator.adapters.mcp_meta import MAX_MESSAGE_BYTES
from skill_orchestrator.orchestrator import Orchestrator
from skill_orchestrator.serve.mcp.server import CALLER, SPLICES, SkillServer
from skill_orchestrator.serve.mcp.sessions import Sessions, replaying
from skill_orchestrator.serve.mcp.splices import Splices, seal_arguments

_PATIENCE_SECONDS = 0.005
_MODERN = frozenset(revision.encode() for revision in MODERN_PROTOCOL_VERSIONS)
# JSON allows these raw, but clients that split an event stream as Python splits lines would break a message at them.
_LINE_BREAKS = {char.encode(): f"\\u{ord(char):04x}".encode() for char in "\u0085\u2028\u2029"}


class McpEndpoint:
    """An ASGI app that answers at any path, inside `async with endpoint.run()`. Options are those of SkillServer.

    What stands in front of it checks Host, Origin and the token, and puts the Caller in `scope["skills.caller"]`.
    Whoever holds a token can write the answer to an approval prompt, so `prompts` is off unless it is asked for.
    """

    def __init__(
        self,
        orchestrator: Orchestrator,
        *,
        prompts: bool = False,
        max_body_bytes: int = MAX_MESSAGE_BYTES,
        **options: Any,
    ) -> None:
        self._server = server = SkillServer(orchestrator, prompts=prompts, **options)
        # Sealing the arguments can double a message that was within the limit.
        sealed = 2 * max_body_bytes + 1024
        # A call is answered in plain JSON, which is much cheaper, unless something must be sent before its result.
        self._streamed = StreamableHTTPSessionManager(server, max_request_body_size=sealed)
        self._plain = StreamableHTTPSessionManager(server, json_response=True, max_request_body_size=sealed)
        self._sessions = Sessions(server, self._streamed.handle_request)
        self._bounded = RequestBodyLimitMiddleware(self._post, max_body_bytes)

    @asynccontextmanager
    async def run(self) -> AsyncIterator[None]:
        async with self._server.serving(), self._streamed.run(), self._plain.run():
            yield

    def end_streams(self) -> None:
        """End the streams on which clients wait for list changes, so that a server can drain."""
        self._server.changes.listen.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (caller := scope.get(CALLER)) is None:
            await PlainTextResponse("This request has no authenticated caller.", 401)(scope, receive, send)
            return
        # The SDK gives a session only to the user who opened it.
        user = AuthenticatedUser(AccessToken(token="", client_id=caller.id, scopes=[]))
        splices = Splices()
        answer = self._bounded if scope["method"] == "POST" else self._streamed.handle_request
        await answer({**scope, "user": user, SPLICES: splices}, receive, _finishing(splices, send))

    async def _post(self, scope: Scope, receive: Receive, send: Send) -> None:
        parts = [await receive()]
        while parts[-1].get("more_body"):
            parts.append(await receive())
        if parts[-1]["type"] != "http.request":
            return
        body, headers = seal_arguments(b"".join(part.get("body", b"") for part in parts)), dict(scope["headers"])
        plain = b'"progressToken"' not in body and headers.get(b"mcp-method") != b"subscriptions/listen"
        if plain and headers.get(b"mcp-protocol-version") in _MODERN:
            with _until_disconnect(receive):
                await self._plain.handle_request(scope, replaying(body, receive), send)
        elif not (plain and await self._sessions.answer(scope, headers, body, send)):
            await self._streamed.handle_request(scope, replaying(body, receive), send)


@contextmanager
def _until_disconnect(receive: Receive) -> Iterator[None]:
    """Hanging up is how a client cancels. Watching for it costs as much as a quick call, so only slower ones pay."""
    watching: list[asyncio.Task[None]] = []

    async def watch() -> None:
        await receive()
        request.cancel()

    timer = asyncio.get_running_loop().call_later(
        _PATIENCE_SECONDS, lambda: watching.append(asyncio.create_task(watch()))
    )
    with anyio.CancelScope() as request:
        try:
            yield
        finally:
            timer.cancel()
            for task in watching:
                task.cancel()


def _finishing(splices: Splices, send: Send) -> Send:
    """Fill in what was carried past the SDK, and make an event stream safe to split."""
    start: Message | None = None

    async def finish(message: Message) -> None:
        nonlocal start
        if message["type"] == "http.response.start":
            if any(name == b"content-length" for name, _ in message["headers"]):
                start = message
                return
        else:
            body = splices.fill(message.get("body", b""))
            if start:
                kept = [header for header in start["headers"] if header[0] != b"content-length"]
                await send({**start, "headers": [*kept, (b"content-length", b"%d" % len(body))]})
            elif not body.isascii():
                for raw, escaped in _LINE_BREAKS.items():
                    body = body.replace(raw, escaped)
            message = {**message, "body": body}
        await send(message)

    return finish
