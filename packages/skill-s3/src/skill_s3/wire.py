"""Signed requests, each sent once.

They go straight to aiohttp: aiobotocore's request pipeline takes three times the CPU for a small read.
"""

import asyncio
import io
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from xml.etree.ElementTree import Element

import aiohttp
from yarl import URL

from skill_core import NotConfigured
from skill_s3 import allow, answers
from skill_s3.aws import Aws
from skill_s3.errors import Unavailable
from skill_s3.request import Request, checksum
from skill_s3.settings import S3Settings

_HASH_INLINE = 256 << 10


class Wire:
    """The connections to the service. No request leaves the allowed places."""

    def __init__(self, settings: S3Settings) -> None:
        self.places = settings.allow
        self._aws = Aws(settings)
        self._http = aiohttp.ClientSession(
            # AWS drops a connection after 20 idle seconds; a write on a dropped one would have an unknown outcome.
            connector=aiohttp.TCPConnector(limit=64, keepalive_timeout=10),
            timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=120),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Accept-Encoding": "identity"},
            skip_auto_headers=["Content-Type"],
            auto_decompress=False,
            read_bufsize=1 << 20,
            middlewares=[_once],
        )

    async def aclose(self) -> None:
        """Close the connections."""
        await self._http.close()

    @asynccontextmanager
    async def open(self, request: Request) -> AsyncIterator[aiohttp.ClientResponse]:
        """Give a successful response whose body is still to be read, or raise the error that the answer means."""
        allow.check(self.places, request.bucket, request.reach)
        route = await self._aws.route(request.bucket)
        headers, body = request.headers, request.body
        if isinstance(body, bytes):
            signed = checksum([body]) if len(body) <= _HASH_INLINE else await asyncio.to_thread(checksum, [body])
            headers = {**headers, **signed}
        try:
            moved = False
            while True:
                url = request.url(route.url)
                async with self._http.request(
                    request.method,
                    URL(url, encoded=True),
                    headers=await self._aws.sign(route, request.method, url, headers),
                    data=io.BytesIO(body) if isinstance(body, bytes) else body and body(),
                    allow_redirects=False,
                    proxy=route.proxy,
                    ssl=route.tls,
                ) as response:
                    if response.status < 300:
                        yield response
                        return
                    answer = answers.parse(await answers.body(response))
                region = response.headers.get("x-amz-bucket-region") or answer.findtext("Region")
                if moved or response.status not in (301, 307, 400) or region in (None, route.region):
                    raise answers.failure(response.status, answer, response.headers, headers, changes=request.changes)
                route, moved = await self._aws.route(request.bucket, region), True
        except aiohttp.ClientSSLError as error:
            raise NotConfigured(
                f"No trusted TLS connection to {error.host}. Check the endpoint's URL, or set AWS_CA_BUNDLE."
            ) from error
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
            raise Unavailable() from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise answers.lost("the connection broke", changes=request.changes) from error

    async def send(self, request: Request) -> Mapping[str, str]:
        """Return the headers of the answer. A gateway's own page may come with a 200, so a change needs more."""
        headers, document, _ = await self._exchange(request)
        confirmed = "ETag" in headers if request.method == "PUT" else not document.strip()
        if request.changes and not confirmed:
            raise answers.lost("its answer is not from S3", changes=True)
        return headers

    async def document(self, request: Request, root: str) -> Element:
        """Return an XML answer."""
        *_, answer = await self._exchange(request)
        if not answer.tag.startswith(root):
            raise answers.lost("its answer is not from S3, or is cut short", changes=request.changes)
        return answer

    async def presign(self, bucket: str, key: str, seconds: int) -> str:
        """Return a link to one object."""
        allow.check(self.places, bucket, key)
        route = await self._aws.route(bucket)
        return await self._aws.presign(route, Request("GET", bucket, key).url(route.url), seconds)

    async def _exchange(self, request: Request) -> tuple[Mapping[str, str], bytes, Element]:
        """S3 reports the failure of a slow operation inside a 200."""
        async with self.open(request) as response:
            document = await answers.body(response)
        if (answer := answers.parse(document)).tag == "Error":
            raise answers.failure(200, answer, response.headers, request.headers, changes=request.changes)
        return response.headers, document, answer


async def _once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """On these two errors aiohttp would send a PUT or a DELETE again, unasked."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError from error
