import os

import pytest

from skill_core import Runtime
from skill_weather import find_place, forecast
from testbed.weather import OpenMeteo


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SKILL_WEATHER_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with OpenMeteo() as server:
        yield server


@pytest.fixture
async def live(server):
    async with Runtime([forecast, find_place], settings={"weather": server.settings}) as runtime:
        yield runtime


@pytest.fixture
async def mocked(httpx_mock):
    urls = {"forecast_url": "http://127.0.0.1/forecast", "geocoding_url": "http://127.0.0.1/search"}
    async with Runtime([forecast, find_place], settings={"weather": urls}) as runtime:
        yield runtime
