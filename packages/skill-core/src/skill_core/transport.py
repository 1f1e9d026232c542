"""Carry httpx's or httpx2's requests on aiohttp, at a fraction of their own transport's CPU time.

Needs `skill-core[http]`. It connects directly, speaks HTTP/1.1 and never sends a request twice.
"""

import select
import ssl
from collections.abc import AsyncIterator
from functools import cached_property, lru_cache
from types import ModuleType
from typing import Any
from urllib.request import getproxies
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

__all__ = ["DirectTransport", "hooked", "proxied"]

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


def proxied() -> bool:
    """Whether the environment names a proxy, which only the library's own transport would use."""
    return not getproxies().keys().isdisjoint(("http", "https", "all"))


def hooked(library: ModuleType) -> bool:
    """Whether a mock or a tracer, such as pytest-httpx, expects to see requests in the library's own transport."""
    send = library.AsyncHTTPTransport.handle_async_request
    return hasattr(send, "__wrapped__") or getattr(send, "__module__", "") != f"{library.__name__}._transports.default"


class DirectTransport:
    """The `transport` for an AsyncClient of `library`, which is httpx or httpx2. The caller bounds the concurrency."""

    def __init__(self, library: ModuleType, verify: ssl.SSLContext) -> None:
        self._library, self._verify = library, verify
        self._body = type("Body", (_Body, library.AsyncByteStream), {})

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
        url, waits, body = request.url, request.extensions["timeout"], request.stream
        if isinstance(body, self._library.ByteStream) and len(request.read()) <= _SMALL_BODY:
            body = request.content or None
        try:
            reply = await self._session.request(
                request.method,
                URL(f"{url.scheme}://{(url.netloc + url.raw_path).decode()}", encoded=True),
                # aiohttp cuts a body of unknown length into chunks, and says so, itself.
                headers=[(k.decode(), v.decode()) for k, v in request.headers.raw if k != b"Transfer-Encoding"],
                data=body,
                allow_redirects=False,
                timeout=_timeout(waits.get("connect"), waits.get("read")),
                server_hostname=request.extensions.get("sni_hostname"),
            )
        except (aiohttp.ClientError, ValueError) as error:
            raise _failure(self._library, error) from error
        said = {
            "http_version": b"HTTP/%d.%d" % (reply.version or (1, 1)),
            "reason_phrase": (reply.reason or "").encode(errors="replace"),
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
        await self._session.close()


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


class _Connector(aiohttp.TCPConnector):
    """Looks at a kept connection before a request is risked on it: the event loop may not have seen it close yet."""

    def __init__(self, verify: ssl.SSLContext) -> None:
        resolver = aiohttp.ThreadedResolver()
        super().__init__(ssl=verify, limit=0, keepalive_timeout=5, resolver=resolver, use_dns_cache=False)
        self._used: WeakSet[object] = WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        while (connection := await super().connect(*arguments, **options)).protocol in self._used:
            if _quiet(connection):
                return connection
            connection.close()
        self._used.add(connection.protocol)
        return connection


def _quiet(connection: Any) -> bool:
    """Whatever a server says between requests, it is hanging up."""
    poll = select.poll()
    poll.register(connection.transport.get_extra_info("socket"), select.POLLIN)
    return not (connection.protocol.should_close or poll.poll(0))


@lru_cache(maxsize=16)
def _timeout(connect: float | None, read: float | None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(connect=connect, sock_read=read)


def _failure(library: ModuleType, error: Exception) -> Exception:
    name = next(name for kind, name in _FAILURES if isinstance(error, kind))
    # aiohttp's own text may quote the URL.
    failure: Exception = getattr(library, name)(type(error).__name__)
    return failure
