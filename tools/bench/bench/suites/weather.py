"""A forecast over loopback, beside a FastMCP tool on plain httpx. Times are the calling thread's CPU."""

import json
import time
from functools import partial
from typing import Any

import httpx
from fastmcp import FastMCP
from pydantic_core import to_json

from bench.race import US, race
from skill_core import Runtime
from skill_weather import forecast
from skill_weather.replies import VARIABLES
from testbed.weather import OpenMeteo


def peer(http: httpx.AsyncClient) -> FastMCP:
    """The least that such a tool can be: a shared client, no retries, and the reply passed on unread."""
    server = FastMCP("weather")

    @server.tool(name="forecast", timeout=20)
    async def tool(days: int, city: str = "", latitude: float = 0, longitude: float = 0) -> dict[str, Any]:
        if city:
            place = (await http.get("/v1/search", params={"name": city, "count": 5})).json()["results"][0]
            latitude, longitude = place["latitude"], place["longitude"]
        query = {"latitude": latitude, "longitude": longitude, "timezone": "auto", "forecast_days": days}
        response = await http.get("/v1/forecast", params={**VARIABLES, **{k: str(v) for k, v in query.items()}})
        return dict(response.raise_for_status().json())

    return server


async def main() -> None:
    with OpenMeteo() as service:
        async with (
            Runtime(settings={"weather": service.settings}) as runtime,
            httpx.AsyncClient(base_url=service.url) as http,
        ):
            server = peer(http)

            async def ours(arguments: str) -> bytes:
                return to_json((await runtime.call(forecast, arguments)).unwrap())

            async def theirs(arguments: str) -> bytes:
                return to_json((await server.call_tool("forecast", json.loads(arguments))).structured_content)

            places: list[tuple[str, dict[str, Any]]] = [
                ("coordinates", {"latitude": 59.91, "longitude": 10.75}),
                ("a city asked for before", {"city": "Cambridge"}),
            ]
            for title, place in places:
                for days in (1, 16):
                    arguments = json.dumps({**place, "days": days})
                    await race(
                        f"Forecast for {title}, days={days}",
                        {US: partial(ours, arguments), "FastMCP with httpx": partial(theirs, arguments)},
                        partial(has_days, days),
                        rounds=5,
                        clock=time.thread_time,
                    )


def has_days(days: int, answer: bytes) -> bool:
    return answer.count(b"T16:30") == days
