import os
from contextlib import AsyncExitStack

import pytest
from calling import Crm

from skill_core import Runtime
from testbed.crm import HubSpot, Salesforce


def pytest_addoption(parser):
    parser.addoption("--live", action="store_true", help="Run test_any_backend.py on the CRM that SKILL_CRM_* names.")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames and metafunc.config.getoption("--live"):
        metafunc.parametrize("backend", ["live"])
    elif "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", ["local", "hubspot", "salesforce"])


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """A new SKILLS_HOME. Only the shared suite under --live sees the developer's own settings."""
    if not ("backend" in request.fixturenames and request.config.getoption("--live")):
        for name in [name for name in os.environ if name.upper().startswith("SKILL_CRM_")]:
            monkeypatch.delenv(name)
        # The fakes speak plain HTTP, and loading the certificates would take longer than most tests.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("SKILLS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def hubspot():
    with HubSpot() as fake:
        yield fake


@pytest.fixture
def salesforce():
    with Salesforce() as fake:
        yield fake


@pytest.fixture
async def connect():
    """Each connection has its own resources, as another process would."""
    async with AsyncExitStack() as stack:

        async def open(settings=None, *, patience=0, **more):
            runtime = Runtime(settings={"crm": (settings or {}) | more})
            return Crm(await stack.enter_async_context(runtime), patience)

        yield open


@pytest.fixture
def settings(request, backend):
    if backend == "hubspot":
        return request.getfixturevalue("hubspot").unlimited()
    return request.getfixturevalue("salesforce").settings if backend == "salesforce" else {}


@pytest.fixture
async def crm(connect, backend, settings):
    """Every backend in turn."""
    return await connect(settings, patience=60 if backend == "live" else 0)
