"""Carry httpx's or httpx2's requests on aiohttp, at a fraction of their own transport's CPU time.

Needs `skill-core[http]`. It connects directly, speaks HTTP/1.1 and never sends a request twice. Only ordinary requests
go on aiohttp: the rest keep the library's own transport, and with it its checks and its errors.
"""

import asyncio
import re
import select
import ssl
import sys
from collections.abc import AsyncIterator
from functools import cached_property, partial
from types import ModuleType
from typing import Any, cast
from urllib.request import getproxies

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from yarl import URL

__all__ = ["DirectTransport", "can_connect_directly"]

# The first that fits names the failure. Only the first three come before any of the request has left.
_FAILURES: list[tuple[Any, str]] = [
    (aiohttp.ConnectionTimeoutError, "ConnectTimeout"),
    (aiohttp.ClientConnectorError, "ConnectError"),
    (aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError, "UnsupportedProtocol"),
    (TimeoutError, "ReadTimeout"),
    (OSError, "ReadError"),
    (ValueError, "LocalProtocolError"),
    (Exception, "RemoteProtocolError"),
]
# Above this, aiohttp wants a body in a stream.
_SMALL_BODY = 1 << 20
_PLAIN_HEADER = re.compile(rb"[\w-]+\n[!-~]+(?: +[!-~]+)*")
_SPECIAL_HEADERS = {b"expect", b"transfer-encoding", b"upgrade"}
_SPECIAL_EXTENSIONS = {"sni_hostname", "target", "trace"}


def can_connect_directly() -> bool:
    """Not if the environment names a proxy, or the platform cannot look at a kept connection."""
    return hasattr(select, "poll") and getproxies().keys().isdisjoint(("http", "https", "all"))


class DirectTransport:
    """The `transport` for an AsyncClient of `library`, which is httpx or httpx2. The caller bounds the concurrency."""

    def __init__(self, library: ModuleType, verify: ssl.SSLContext) -> None:
        self._library, self._verify = library, verify
        self._core = library.__name__.replace("httpx", "httpcore")
        self._body = type("Body", (_Body, library.AsyncByteStream), {})
        self._loop: asyncio.AbstractEventLoop | None = None

    def carries(self, request: Any) -> bool:
        """Whether it goes on aiohttp, which would drop, merge or let through what is out of the ordinary."""
        loop = asyncio.get_running_loop()
        self._loop = self._loop or loop
        if loop is not self._loop or self._watched() or not isinstance(request.stream, self._library.ByteStream):
            return False
        size, headers, waits = len(request.read()), request.headers.raw, request.extensions.get("timeout", {})
        named = {name.lower(): value for name, value in headers}
        return (
            size <= _SMALL_BODY
            and named.get(b"content-length", b"0") == b"%d" % size
            and len(named) == len(headers)
            and _SPECIAL_HEADERS.isdisjoint(named)
            and all(map(_PLAIN_HEADER.fullmatch, map(b"\n".join, headers)))
            and _SPECIAL_EXTENSIONS.isdisjoint(request.extensions)
            and waits.get("read") == waits.get("write")
        )

    def _watched(self) -> bool:
        """Whether a mock or a tracer, such as respx, vcrpy or pytest-httpx, waits in the library's own transport."""
        layers = [self._library.AsyncHTTPTransport]
        if core := sys.modules.get(self._core):
            layers += [core.AsyncConnectionPool, core.AsyncHTTPConnection]
        for layer in layers:
            send = layer.handle_async_request
            name = getattr(send, "__qualname__", "")
            if hasattr(send, "__wrapped__") or name != f"{layer.__name__}.handle_async_request":
                return True
        return False

    @cached_property
    def _own(self) -> Any:
        return self._library.AsyncHTTPTransport(verify=self._verify, limits=self._library.Limits(max_connections=None))

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=_Connector(self._verify),
            middlewares=[self._once],
            # Cookies, decoding and headers are the client's business.
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=["Content-Type"],
            max_field_size=100 << 10,
            max_headers=512,
        )

    async def handle_async_request(self, request: Any) -> Any:
        if not self.carries(request):
            return await self._own.handle_async_request(request)
        url, waits = request.url, request.extensions.get("timeout", {})
        try:
            reply = await self._session.request(
                request.method,
                URL(f"{url.scheme}://{(url.netloc + url.raw_path).decode()}", encoded=True),
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=request.content or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=waits.get("connect"), sock_read=waits.get("read")),
            )
        except (aiohttp.ClientError, ValueError) as error:
            raise _failure(self._library, error) from error
        said = {
            "http_version": b"HTTP/%d.%d" % (reply.version or (1, 1)),
            "reason_phrase": (reply.reason or "").encode(errors="surrogateescape"),
        }
        stream = self._body(self._library, reply)
        return self._library.Response(reply.status, headers=reply.raw_headers, stream=stream, extensions=said)

    async def _once(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        """On these errors of its own, aiohttp would send a GET, PUT or DELETE again, unseen."""
        try:
            return await send(request)
        except (OSError, aiohttp.ServerDisconnectedError) as error:
            raise _failure(self._library, error) from error

    async def aclose(self) -> None:
        # Neither is made until a request needs it.
        if "_session" in vars(self):
            await self._session.close()
        if "_own" in vars(self):
            await self._own.aclose()


class _Body:
    def __init__(self, library: ModuleType, reply: aiohttp.ClientResponse) -> None:
        self._library, self._reply = library, reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            # A piece is unpacked whole before any size limit sees it, so pieces stay small.
            while piece := await self._reply.content.read(64 << 10):
                yield piece
        except Exception as error:
            raise _failure(self._library, error) from error

    async def aclose(self) -> None:
        # A reply that arrived whole has already given its connection back.
        self._reply.close()


class _Protocol(ResponseHandler):
    """Fails where aiohttp would wait for ever, or pass off part of a reply as the whole."""

    used = False

    def pause_writing(self) -> None:
        super().pause_writing()
        # aiohttp starts the clock only once the server has taken the whole request.
        self.start_timeout()

    def connection_lost(self, exc: BaseException | None) -> None:
        # After a reset or a broken chunk, the reader of the body would see an orderly end, or nothing at all.
        if (error := exc or self.exception()) and self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(error)
        super().connection_lost(exc)

    def close(self) -> None:
        # An orderly close would go on sending a request that was given up.
        self.abort()


class _Connector(aiohttp.TCPConnector):
    """Looks at a kept connection before a request is risked on it: the event loop may not have seen it close yet."""

    def __init__(self, verify: ssl.SSLContext) -> None:
        resolver = aiohttp.ThreadedResolver()
        super().__init__(ssl=verify, limit=0, keepalive_timeout=5, resolver=resolver, use_dns_cache=False)
        self._factory: Any = partial(_Protocol, loop=self._loop)

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        while True:
            connection: Any = await super().connect(*arguments, **options)
            if not connection.protocol.used or _quiet(connection):
                connection.protocol.used = True
                return cast(Connection, connection)
            connection.close()


def _quiet(connection: Any) -> bool:
    """Whatever a server says between requests, it is hanging up."""
    poll = select.poll()
    poll.register(connection.transport.get_extra_info("socket"), select.POLLIN)
    return not (connection.protocol.should_close or poll.poll(0))


def _failure(library: ModuleType, error: Exception) -> Exception:
    name = next(name for kind, name in _FAILURES if isinstance(error, kind))
    # aiohttp's own text may quote the URL.
    failure: Exception = getattr(library, name)(type(error).__name__)
    return failure
