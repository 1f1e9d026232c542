import os
from contextlib import AsyncExitStack

import pytest

from skill_core import Runtime
from skill_llm import complete, extract
from testbed.llm import ModelServer


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SKILL_LLM_")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """The server speaks plain HTTP, and loading them would take longer than most tests."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", os.devnull)


@pytest.fixture(scope="session")
def running_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.__init__()
    return running_server


@pytest.fixture
async def connect(server):
    """Open a runtime in which every provider is the loopback server."""
    async with AsyncExitStack() as stack:

        async def connect(provider="openai", **settings):
            settings = {"model": f"{provider}:some-model", **server.settings, **settings}
            settings = {name: value for name, value in settings.items() if value is not None}
            return await stack.enter_async_context(Runtime([complete, extract], settings={"llm": settings}))

        yield connect


@pytest.fixture
def ask(connect):
    async def ask(provider="openai", settings=None, **arguments):
        runtime = await connect(provider, **settings or {})
        return await runtime.call(complete, {"messages": [{"role": "user", "content": "Hi"}], **arguments})

    return ask
