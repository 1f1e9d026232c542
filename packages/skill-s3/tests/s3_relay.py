"""A loopback relay in front of a real S3 service. It records requests, and spoils the ones that a test names."""

import asyncio
import io
import re

import aiohttp
from aiohttp import web
from yarl import URL


class Relay:
    def __init__(self, upstream, tls=None):
        self.upstream, self.tls = upstream, tls
        self.seen, self.rules = [], []

    async def __aenter__(self):
        self.http = aiohttp.ClientSession(auto_decompress=False, skip_auto_headers=["Content-Type"])
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", r"/{path:[\s\S]*}", self.handle)
        self.runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0, ssl_context=self.tls).start()
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self.runner.cleanup()
        await self.http.close()

    def on(self, pattern, action, times=10**6):
        """Give `action` the next requests whose `METHOD /path?query` matches."""
        self.rules.append([pattern, action, times])

    def sent(self, pattern):
        return [request for request in self.seen if re.search(pattern, f"{request.method} {request.raw_path}")]

    async def handle(self, request):
        self.seen.append(request)
        body = await request.read()

        async def forward(without=()):
            headers = {name: value for name, value in request.headers.items() if name not in ("Host", *without)}
            url = URL(self.upstream + request.rel_url.raw_path_qs, encoded=True)
            async with self.http.request(
                request.method, url, headers=headers, data=io.BytesIO(body) if body else None
            ) as answer:
                kept = {name: value for name, value in answer.headers.items() if name != "Connection"}
                return web.Response(status=answer.status, headers=kept, body=await answer.read())

        for rule in self.rules:
            if rule[2] and re.search(rule[0], f"{request.method} {request.raw_path}"):
                rule[2] -= 1
                return await rule[1](request, forward)
        return await forward()


def answer(status=200, body=b"", **headers):
    async def action(request, forward):
        return web.Response(status=status, body=body, headers={k.replace("_", "-"): v for k, v in headers.items()})

    return action


def refuse(status, code, extra="", **headers):
    return answer(status, f"<Error><Code>{code}</Code><Message>No.</Message>{extra}</Error>".encode(), **headers)


def ignoring(*headers):
    async def action(request, forward):
        return await forward(without=headers)

    return action


def preceded_by(event):
    async def action(request, forward):
        event()
        return await forward()

    return action


async def apply_then_hang_up(request, forward):
    response = await forward()
    request.transport.abort()
    return response


def stall(reached):
    async def action(request, forward):
        reached.set()
        await asyncio.Event().wait()

    return action
