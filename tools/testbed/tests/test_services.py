import json
from http.client import RemoteDisconnected
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from testbed.llm import ModelServer
from testbed.loopback import Reply
from testbed.weather import OpenMeteo


def fetch(url, body=None):
    try:
        response = urlopen(url, body)
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def test_scripted_replies_come_first_and_requests_are_recorded():
    with ModelServer() as server:
        server.script += [Reply({"busy": True}, 503), Reply(status=0)]
        assert fetch(f"{server.url}/a?b=c", b"[1]") == (503, '{"busy": true}')
        with pytest.raises(RemoteDisconnected):
            fetch(server.url)
        assert fetch(server.url)[0] == 404
    first = server.requests[0]
    assert (first.path, first.query, first.json) == ("/a", {"b": "c"}, [1])


@pytest.mark.parametrize(
    ("provider", "path"),
    [("openai", "/chat/completions"), ("anthropic", "/v1/messages"), ("gemini", "/v1beta/models/m:generateContent")],
)
def test_the_model_server_answers_at_each_providers_path(provider, path):
    with ModelServer("Hei") as server:
        status, body = fetch(server.settings[f"{provider}_url"] + path, b"{}")
    assert status == 200
    assert '"Hei"' in body


def test_open_meteo_finds_a_town_and_gives_only_the_variables_asked_for():
    with OpenMeteo() as server:
        search, forecast = (server.environment[f"SKILL_WEATHER_{name}_URL"] for name in ("GEOCODING", "FORECAST"))
        assert json.loads(fetch(f"{search}?name=sao")[1])["results"][0]["name"] == "São Paulo"
        assert "results" not in fetch(f"{search}?name=Atlantis")[1]
        query = "latitude=70&longitude=19&timezone=auto&current=temperature_2m&temperature_unit=fahrenheit"
        reply = json.loads(fetch(f"{forecast}?{query}")[1])
    assert reply["current"] == {"time": "2027-01-05T12:00", "interval": 900, "temperature_2m": 41}
    assert reply["utc_offset_seconds"] == 3600


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("/v2", 404),
        ("/v1/search?name=Oslo", 401),
        ("/v1/search?name=Oslo&apikey=wrong", 400),
        ("/v1/forecast?apikey=k&latitude=91&longitude=0", 400),
        ("/v1/forecast?apikey=k&latitude=0&longitude=0&daily=luck", 400),
    ],
)
def test_open_meteo_refuses_what_the_real_service_refuses(target, status):
    with OpenMeteo(key="k") as server:
        assert fetch(server.url + target)[0] == status
