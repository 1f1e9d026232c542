from contextlib import AsyncExitStack

import httpx
import pytest
from http_clients import bearer, running
from served_skills import SHOP

from skill_core import Caller
from skill_orchestrator import Config, Orchestrator, SkillsApp

# Each token is its caller's name.
SCOPES = {
    "agent": {"*"},
    "clerk": {"orders"},
    "boss": {"approve", "observe"},
    "owner": {"*", "approve", "observe"},
    "nobody": set(),
}


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def connect(stack):
    async def connect(url, token="agent"):
        headers = bearer(token) if token else {}
        client = httpx.AsyncClient(base_url=url, headers=headers, verify=False, trust_env=False, timeout=60)
        client.address = url
        return await stack.enter_async_context(client)

    return connect


@pytest.fixture
def serve(stack, connect):
    """Start a server, and give a client that holds the token `agent`. Its `.app` is the app."""

    async def serve(skills=SHOP, config=None, tokens=SCOPES, **options):
        callers = {name: Caller(name, scopes) for name, scopes in tokens.items()}
        app = SkillsApp(Orchestrator(skills, **options), config=Config(**config or {}), tokens=callers)
        client = await connect(await stack.enter_async_context(running(app)))
        client.app = app
        return client

    return serve


@pytest.fixture
async def http(serve):
    return await serve()
