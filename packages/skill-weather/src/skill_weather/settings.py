"""Where Open-Meteo is, and the key for its paid service."""

from pydantic import Field, HttpUrl, SecretStr

from skill_core import Settings


class WeatherSettings(Settings):
    # A URL may carry a key in its query.
    forecast_url: HttpUrl | None = Field(None, repr=False, description="The full URL of the forecast endpoint.")
    geocoding_url: HttpUrl | None = Field(None, repr=False, description="The full URL of the place search endpoint.")
    api_key: SecretStr | None = Field(None, description="A key for Open-Meteo's paid service.")

    @property
    def forecast_endpoint(self) -> str:
        return str(self.forecast_url or self._public("api.open-meteo.com/v1/forecast"))

    @property
    def geocoding_endpoint(self) -> str:
        return str(self.geocoding_url or self._public("geocoding-api.open-meteo.com/v1/search"))

    def _public(self, address: str) -> str:
        return f"https://customer-{address}" if self.api_key else f"https://{address}"
