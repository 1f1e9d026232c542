import logging

import pytest

from skill_core import Runtime
from skill_weather import WeatherSettings, forecast
from testbed.loopback import Reply
from testbed.weather import refusal


@pytest.fixture(params=["as a setting", "in the URLs"])
def keyed(request, server):
    # A key of its own each time, since a secret is scrubbed for the rest of the process.
    server.key = f"CANARY{server.url.rpartition(':')[2]}"
    if request.param == "as a setting":
        return server.settings | {"api_key": server.key}
    return {name: f"{url}?apikey={server.key}" for name, url in server.settings.items()}


async def test_the_key_reaches_both_endpoints(keyed, server):
    async with Runtime(settings={"weather": keyed}) as runtime:
        assert (await runtime.call(forecast, {"city": "Oslo"})).ok
    assert [request.query["apikey"] for request in server.requests] == [server.key] * 2


async def test_a_key_may_end_with_the_line_break_of_its_file(server):
    server.key = "key-from-a-file"
    async with Runtime(settings={"weather": server.settings | {"api_key": f"{server.key}\r\n"}}) as runtime:
        assert (await runtime.call(forecast, {"city": "Oslo"})).ok


@pytest.mark.parametrize("fault", ["quoted", "quoted at the cut", "server fault", "dropped", "garbled"])
async def test_the_key_is_in_no_result_log_or_repr(fault, keyed, server, caplog):
    caplog.set_level(logging.DEBUG)
    reply = {
        "quoted": refusal(400, f"Cannot serve /v1/search?apikey={server.key}"),
        "quoted at the cut": refusal(400, "x" * 293 + server.key),
        "server fault": Reply(server.key.encode(), 500),
        "dropped": Reply(status=0),
        "garbled": Reply(server.key.encode()),
    }[fault]
    server.script += [reply] * 10
    async with Runtime(settings={"weather": keyed}) as runtime:
        result = await runtime.call(forecast, {"city": "Oslo"})
    assert result.error.code.startswith("weather.")
    assert "CANARY" not in f"{result!r} {result.to_json()} {caplog.text} {WeatherSettings(**keyed)!r}"


@pytest.mark.parametrize(("key", "prefix"), [(None, ""), ("paid-for-key", "customer-")])
def test_a_key_chooses_the_paid_hosts(key, prefix):
    settings = WeatherSettings(api_key=key)
    assert settings.forecast_endpoint == f"https://{prefix}api.open-meteo.com/v1/forecast"
    assert settings.geocoding_endpoint == f"https://{prefix}geocoding-api.open-meteo.com/v1/search"
