"""The weather skills."""

from typing import Annotated

from skill_core import Effect, Use, skill
from skill_weather.client import PLACES_CREDIT, OpenMeteo, open_meteo
from skill_weather.errors import PlaceNotFound, RateLimited, Rejected, Unauthorised, Unavailable
from skill_weather.models import Forecast, ForecastQuery, Place, PlaceQuery, Places


@skill(
    "weather.forecast",
    effect=Effect.READ,
    errors=PlaceNotFound | RateLimited | Unauthorised | Rejected | Unavailable,
    timeout=20,
    tags=["weather", "forecast"],
    intents=[
        "what is the weather in Oslo right now?",
        "will it rain tomorrow, do I need an umbrella?",
        "how hot or cold will it be this weekend?",
        "when are sunrise and sunset?",
        "is snow, a storm or strong wind expected next week?",
    ],
    examples=[
        {"city": "Oslo"},
        {"city": "Cambridge", "country": "US", "days": 3, "units": "imperial"},
        {"latitude": 69.65, "longitude": 18.96, "days": 16},
    ],
)
async def forecast(args: ForecastQuery, service: Annotated[OpenMeteo, Use(open_meteo)]) -> Forecast:
    """Get the current weather and a daily forecast of up to 16 days for a city or coordinates.

    Gives temperature, precipitation, wind, sunrise and sunset. Many towns share a name, so check `place` and
    `rivals` in the result. It has no past weather and no hourly values.
    """
    if args.city is None:
        place, rivals = Place.model_validate({"latitude": args.latitude, "longitude": args.longitude}), []
    else:
        place, *rivals = await service.locate(args.city, args.country)
    return await service.forecast(place, rivals, args.days, args.units)


@skill(
    "weather.find_place",
    effect=Effect.READ,
    errors=PlaceNotFound | RateLimited | Unauthorised | Rejected | Unavailable,
    timeout=20,
    tags=["weather", "geocoding"],
    intents=[
        "what are the latitude and longitude of this town?",
        "which places are called Springfield?",
        "which country or time zone is this city in?",
        "geocode a city name or postcode",
    ],
    examples=[{"name": "Cambridge"}, {"name": "Salem, Oregon", "limit": 1}],
)
async def find_place(args: PlaceQuery, service: Annotated[OpenMeteo, Use(open_meteo)]) -> Places:
    """Find towns by name or postcode, with their coordinates, region, country and time zone.

    Use it to choose between places that share a name. For the weather alone, call weather.forecast with the city.
    It does not find street addresses.
    """
    return Places(places=await service.search(args.name, args.country, args.limit), attribution=PLACES_CREDIT)
