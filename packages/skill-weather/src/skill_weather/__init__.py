"""Weather forecasts from Open-Meteo, as skills for AI agents."""

from skill_weather.client import open_meteo
from skill_weather.errors import PlaceNotFound, RateLimited, Rejected, Unauthorised, Unavailable
from skill_weather.models import Current, Day, Forecast, ForecastQuery, Place, PlaceQuery, Places, Units
from skill_weather.settings import WeatherSettings
from skill_weather.skills import find_place, forecast

__all__ = [
    "Current",
    "Day",
    "Forecast",
    "ForecastQuery",
    "Place",
    "PlaceNotFound",
    "PlaceQuery",
    "Places",
    "RateLimited",
    "Rejected",
    "Unauthorised",
    "Unavailable",
    "Units",
    "WeatherSettings",
    "find_place",
    "forecast",
    "open_meteo",
]
