"""Plain calls within an HTTP session of the handshake revisions.

The SDK answers every request of such a session with an event stream, or none of them. Most calls need none, so they
are answered here in plain JSON. Whatever is in any way unusual goes to the SDK.
"""

import asyncio
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from mcp import MCPError, types
from pydantic_core import from_json, to_json
from starlette.requests import Request as HttpRequest
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skill_orchestrator.serve.mcp.server import CALLER, Request, SkillServer

# The SDK ends a session that it has not heard from for a while.
_TOUCH_SECONDS = 60.0
_TOUCH = b'{"jsonrpc":"2.0","method":"notifications/initialized"}'
_CANCELLED = {"code": -32800, "message": "Request cancelled"}


def replaying(body: bytes, receive: Receive) -> Receive:
    """Give a body that has been read to the next app."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


@dataclass
class _Session:
    # The context of the notification that opened it.
    opening: Request
    owner: str
    touched: float = field(default_factory=monotonic)
    calls: dict[Any, asyncio.Task[Any]] = field(default_factory=dict)


class Sessions:
    def __init__(self, server: SkillServer, sdk: ASGIApp) -> None:
        self._server, self._sdk = server, sdk
        self._open: dict[bytes, _Session] = {}
        server.add_notification_handler("notifications/initialized", types.NotificationParams, self._follow)
        server.add_notification_handler("notifications/cancelled", types.CancelledNotificationParams, self._cancel)

    async def _follow(self, request: Request, params: types.NotificationParams) -> None:
        """Runs as long as the session lasts."""
        if (name := _name_of(request)) in self._open:
            return
        self._open[name] = session = _Session(request, _scope_of(request)[CALLER].id)
        try:
            await self._server.changes.follow(request, params)
        finally:
            del self._open[name]
            for call in session.calls.values():
                call.cancel()

    async def _cancel(self, request: Request, params: types.CancelledNotificationParams) -> None:
        if (session := self._open.get(_name_of(request))) and (call := session.calls.get(params.request_id)):
            call.cancel()

    async def answer(self, scope: Scope, headers: dict[bytes, bytes], body: bytes, send: Send) -> bool:
        """False if this request is for the SDK."""
        session = self._open.get(headers.get(b"mcp-session-id", b""))
        if not (session and _is_usual(session, scope, headers)) or self._server.may_prompt(session.opening):
            return False
        try:
            message = types.JSONRPCRequest.model_validate(from_json(body))
            params = types.CallToolRequestParams.model_validate(message.params, by_name=False)
        except ValueError:
            return False
        if message.method != "tools/call" or message.id in session.calls:
            return False
        request = replace(session.opening, request=HttpRequest(scope), request_id=message.id, meta=params.meta)
        session.calls[message.id] = call = asyncio.create_task(self._server.answer(request, params))
        try:
            reply: dict[str, Any] = {"result": await call}
        except MCPError as refusal:
            reply = {"error": refusal.error}
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            reply = {"error": _CANCELLED}
        finally:
            del session.calls[message.id]
        text = to_json({"jsonrpc": "2.0", "id": message.id, **reply})
        await Response(text, media_type="application/json")(scope, _nothing, send)
        if monotonic() - session.touched > _TOUCH_SECONDS:
            session.touched = monotonic()
            await self._sdk(scope, replaying(_TOUCH, _nothing), _ignore)
        return True


def _is_usual(session: _Session, scope: Scope, headers: dict[bytes, bytes]) -> bool:
    revision = session.opening.protocol_version.encode()
    return (
        scope[CALLER].id == session.owner
        and headers.get(b"mcp-protocol-version", revision) == revision
        and headers.get(b"content-type", b"").startswith(b"application/json")
        and b"application/json" in headers.get(b"accept", b"")
    )


def _scope_of(request: Request) -> Scope:
    assert request.request is not None
    scope: Scope = request.request.scope
    return scope


def _name_of(request: Request) -> bytes:
    name: bytes = dict(_scope_of(request)["headers"]).get(b"mcp-session-id", b"")
    return name


async def _nothing() -> Message:
    return {"type": "http.disconnect"}


async def _ignore(_: Message) -> None:
    pass
