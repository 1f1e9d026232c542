"""What the weather skills take and give."""

import datetime as dt
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, StringConstraints, model_validator

from skill_core import Model

PlaceName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2, max_length=200)]
CountryCode = Annotated[str, StringConstraints(pattern="^[A-Za-z]{2}$", to_upper=True)]
UnitSystem = Literal["metric", "imperial"]
Sun = Literal["rises_and_sets", "polar_day", "polar_night"]

_NAME = 'A town or postcode. Put a region or country after a comma: "Salem, Oregon".'
_COUNTRY = "Look only in this country: an ISO 3166-1 code such as NO, GB or US."


class PlaceQuery(Model):
    name: PlaceName = Field(description=_NAME)
    country: CountryCode | None = Field(default=None, description=_COUNTRY)
    limit: int = Field(default=10, ge=1, le=100, description="The most places to return.")


class ForecastQuery(Model):
    """Give either city, or latitude and longitude."""

    city: PlaceName | None = Field(default=None, description=_NAME)
    country: CountryCode | None = Field(default=None, description=_COUNTRY)
    latitude: float | None = Field(default=None, ge=-90, le=90, description="Degrees north, in place of city.")
    longitude: float | None = Field(default=None, ge=-180, le=180, description="Degrees east, in place of city.")
    days: int = Field(default=7, ge=1, le=16, description="How many days, starting with today at the place.")
    units: UnitSystem = Field(default="metric", description="metric: °C, km/h, mm. imperial: °F, mph, inch.")

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if self.city is None:
            if self.latitude is None or self.longitude is None:
                raise ValueError("give city, or both latitude and longitude")
            if self.country is not None:
                raise ValueError("country narrows a city; leave it out with coordinates")
        elif self.latitude is not None or self.longitude is not None:
            raise ValueError("give city or coordinates, not both")
        return self


class Place(Model):
    name: str | None = Field(default=None, description="Null for a place given by coordinates.")
    region: str | None = Field(default=None, description="The state, province or the like.")
    district: str | None = Field(default=None, description="The county or the like.")
    country: str | None = None
    country_code: str | None = None
    latitude: float
    longitude: float
    timezone: str | None = Field(default=None, description="An IANA name.")
    population: int | None = None


class Places(Model):
    places: list[Place] = Field(description="Best match first.")
    attribution: str = Field(description="Show this wherever you show the data.")


class Units(Model):
    temperature: str
    wind_speed: str
    precipitation: str


class Current(Model):
    """The weather now. Null means that the value is not known, never zero."""

    time: AwareDatetime
    condition: str | None = Field(description='In words, such as "light rain".')
    weather_code: int | None = Field(description="The WMO code.")
    temperature: float | None
    feels_like: float | None
    humidity: float | None = Field(description="Relative, in percent.")
    precipitation: float | None
    wind_speed: float | None
    wind_direction: float | None = Field(description="Where the wind comes from, in degrees clockwise from north.")
    is_day: bool | None


class Day(Model):
    """One day's forecast. Null means that the value is not known, never zero."""

    date: dt.date
    condition: str | None = Field(description="The day's worst weather, in words.")
    weather_code: int | None = Field(description="The WMO code.")
    temperature_max: float | None
    temperature_min: float | None
    precipitation: float | None = Field(description="The day's total.")
    precipitation_probability: float | None = Field(description="The day's highest, in percent.")
    wind_speed_max: float | None
    sun: Sun | None = Field(description="On a polar day or night, sunrise and sunset are null.")
    sunrise: AwareDatetime | None
    sunset: AwareDatetime | None


class Forecast(Model):
    place: Place = Field(description="The place that was chosen. Check that it is the one you meant.")
    rivals: list[Place] = Field(description="Other matches for the name. To use one, call again with its coordinates.")
    timezone: str = Field(description="Times are the place's clock times, each with the offset then in force.")
    units: Units
    current: Current
    daily: list[Day]
    attribution: str = Field(description="Show this wherever you show the data.")
