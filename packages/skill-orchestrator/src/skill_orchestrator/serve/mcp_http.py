"""MCP over HTTP."""

from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from skill_orchestrator.orchestrator import Orchestrator
from skill_orchestrator.serve.mcp_server import CALLER, MAX_MESSAGE_BYTES, SkillServer

# JSON allows these raw, but clients that split an event stream as Python splits lines would break a message at them.
_LINE_BREAKS = {char.encode(): f"\\u{ord(char):04x}".encode() for char in "\u0085\u2028\u2029"}


class McpEndpoint:
    """An ASGI app that answers at any path, inside `async with endpoint.run()`. Options are those of SkillServer.

    What stands in front of it checks Host, Origin and the token, and puts the Caller in `scope["skills.caller"]`.
    """

    def __init__(self, orchestrator: Orchestrator, *, max_body_bytes: int = MAX_MESSAGE_BYTES, **options: Any) -> None:
        self._server = SkillServer(orchestrator, **options)
        self._sessions = StreamableHTTPSessionManager(self._server, max_request_body_size=max_body_bytes)

    def run(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    def end_streams(self) -> None:
        """End the streams on which clients wait for list changes, so that a server can drain."""
        self._server.changes.listen.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (caller := scope.get(CALLER)) is None:
            await PlainTextResponse("This request has no authenticated caller.", 401)(scope, receive, send)
            return

        async def escaping(message: Message) -> None:
            if message.get("more_body") and not message["body"].isascii():
                for raw, escaped in _LINE_BREAKS.items():
                    message["body"] = message["body"].replace(raw, escaped)
            await send(message)

        # The SDK gives a session only to the user who opened it.
        user = AuthenticatedUser(AccessToken(token="", client_id=caller.id, scopes=[]))
        await self._sessions.handle_request({**scope, "user": user}, receive, escaping)
