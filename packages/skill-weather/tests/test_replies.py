"""Open-Meteo's replies at their edges, mocked."""

import pytest

from skill_weather import find_place, forecast

HERE = {"latitude": 59.91, "longitude": 10.75}


def reply(timezone="Europe/Oslo", offset=3600, **daily):
    return {
        "timezone": timezone,
        "utc_offset_seconds": offset,
        "current": {"time": "2027-03-27T12:00", "interval": 900, "temperature_2m": None, "weather_code": None},
        "daily": {
            "time": ["2027-03-28"],
            "weather_code": [0],
            "temperature_2m_max": [0.0],
            "temperature_2m_min": [-3.5],
            "precipitation_sum": [0.0],
            "precipitation_probability_max": [None],
            "wind_speed_10m_max": [9.0],
            "sunrise": ["2027-03-28T05:56"],
            "sunset": ["2027-03-28T18:49"],
        }
        | {name: [value] for name, value in daily.items()},
    }


@pytest.fixture
def read(mocked, httpx_mock):
    async def read(body):
        httpx_mock.add_response(json=body)
        return (await mocked.call(forecast, HERE)).unwrap().model_dump(mode="json")

    return read


async def test_times_past_a_daylight_saving_change_are_on_the_new_clock(read):
    weather = await read(reply())
    assert weather["current"]["time"] == "2027-03-27T12:00:00+01:00"
    assert weather["daily"][0]["sunrise"] == "2027-03-28T06:56:00+02:00"


@pytest.mark.parametrize("zone", ["Asia/Newly_Named", "../outside", ""])
async def test_an_unknown_zone_keeps_the_replys_offset(zone, read):
    assert (await read(reply(zone, 20700)))["daily"][0]["sunrise"] == "2027-03-28T05:56:00+05:45"


async def test_an_unknown_value_is_null_and_zero_is_zero(read):
    weather = await read(reply(sunrise=None, sunset=None))
    day, now = weather["daily"][0], weather["current"]
    assert (now["temperature"], now["condition"], day["precipitation_probability"], day["sun"]) == (None,) * 4
    assert (day["temperature_max"], day["condition"]) == (0, "clear")


@pytest.mark.parametrize(("sunset", "sun"), [("2027-03-28T00:00", "polar_night"), ("2027-03-29T00:00", "polar_day")])
async def test_the_sun_does_not_rise_at_midnight_near_the_poles(sunset, sun, read):
    (day,) = (await read(reply(sunrise="2027-03-28T00:00", sunset=sunset)))["daily"]
    assert (day["sun"], day["sunrise"], day["sunset"]) == (sun, None, None)


async def test_a_new_weather_code_is_passed_on(read):
    (day,) = (await read(reply(weather_code=97)))["daily"]
    assert (day["weather_code"], day["condition"]) == (97, "WMO code 97")


async def test_a_place_may_lack_everything_but_its_name_and_coordinates(mocked, httpx_mock):
    httpx_mock.add_response(json={"results": [{"id": 1, "name": "Antarctica", "latitude": -78, "longitude": 16}]})
    (place,) = (await mocked.call(find_place, {"name": "Antarctica"})).unwrap().places
    assert place.model_dump(exclude_none=True) == {"name": "Antarctica", "latitude": -78, "longitude": 16}


@pytest.mark.parametrize(
    ("skill", "arguments", "body", "setting"),
    [
        (forecast, HERE, {"text": "<html>Sign in</html>"}, "FORECAST_URL"),
        (forecast, HERE, {"json": reply() | {"daily": reply()["daily"] | {"sunset": []}}}, "FORECAST_URL"),
        (find_place, {"name": "Oslo"}, {"json": {"status": "up"}}, "GEOCODING_URL"),
    ],
    ids=["a page", "ragged columns", "another service"],
)
async def test_a_reply_in_another_format_names_the_setting(skill, arguments, body, setting, mocked, httpx_mock):
    httpx_mock.add_response(**body)
    error = (await mocked.call(skill, arguments)).error
    assert error.code == "weather.unavailable"
    assert f"SKILL_WEATHER_{setting}" in error.message


@pytest.mark.parametrize(
    ("status", "reason", "code", "retryable"),
    [
        (400, "Latitude must be in range of -90 to 90°.", "weather.rejected", False),
        (400, "The supplied API key is invalid.", "weather.unauthorised", False),
        (401, "API key required.", "weather.unauthorised", False),
        (403, "This needs a higher plan.", "weather.unauthorised", False),
        (429, "Minutely API request limit exceeded.", "weather.rate_limited", True),
        (429, "Hourly API request limit exceeded.", "weather.rate_limited", False),
        (429, "Daily API request limit exceeded.", "weather.rate_limited", False),
    ],
)
async def test_a_refusal_is_named_and_not_sent_again(status, reason, code, retryable, mocked, httpx_mock):
    httpx_mock.add_response(status, json={"error": True, "reason": reason})
    error = (await mocked.call(forecast, HERE)).to_dict()["error"]
    assert (error["code"], error["retryable"], error["details"]["reason"]) == (code, retryable, reason)


async def test_a_redirect_is_not_followed(mocked, httpx_mock):
    httpx_mock.add_response(302, headers={"Location": "http://127.0.0.1/elsewhere"})
    assert (await mocked.call(forecast, HERE)).error.details == {"status": 302, "reason": "HTTP 302"}


@pytest.mark.parametrize(("status", "reason"), [(429, "Too many concurrent requests"), (503, "Overloaded")])
async def test_a_passing_fault_is_retried(status, reason, mocked, httpx_mock):
    httpx_mock.add_response(status, json={"error": True, "reason": reason})
    httpx_mock.add_response(json=reply())
    result = await mocked.call(forecast, HERE)
    assert (result.ok, result.meta["attempts"]) == (True, 2)
