import asyncio
import gc
from contextlib import suppress

import httpx
import pytest

from skill_core import SkillError
from skill_core.http import HttpClient


class Down(SkillError):
    """The service is down."""

    code = "web.down"


async def cancel_after(steps, http):
    request = asyncio.create_task(http.request("GET", "/"))
    for _ in range(steps):
        await asyncio.sleep(0)
    request.cancel()
    await asyncio.wait([request])


# A socket that is cancelled as it connects is left to the collector by anyio.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
async def test_a_request_cancelled_at_any_step_leaves_the_client_working():
    writers = []

    async def serve(reader, writer):
        writers.append(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi")

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with HttpClient(unavailable=Down, base_url=url, concurrency=1) as http:
        for steps in range(40):
            await cancel_after(steps, http)
            await cancel_after(steps, http)
            assert (await asyncio.wait_for(http.request("GET", "/"), 10)).text == "hi"
    for closable in (server, *writers):
        closable.close()
    await asyncio.sleep(0.01)
    gc.collect()


async def test_a_cancellation_leaves_a_given_transport_open():
    class Transport(httpx.AsyncBaseTransport):
        closed = False

        async def handle_async_request(self, request):
            await asyncio.Event().wait()

        async def aclose(self):
            self.closed = True

    async with HttpClient(unavailable=Down, base_url="http://127.0.0.1", transport=(transport := Transport())) as http:
        await cancel_after(3, http)
        assert not transport.closed
    assert transport.closed
