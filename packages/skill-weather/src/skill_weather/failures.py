"""Open-Meteo's refusals, odd replies and empty searches as our errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from skill_core import SkillError
from skill_weather.errors import PlaceNotFound, RateLimited, Rejected, Unauthorised, Unavailable

if TYPE_CHECKING:
    import httpx


class _Refusal(BaseModel):
    reason: str


def classify(response: "httpx.Response") -> SkillError | None:
    """Name a refusal. Server faults are left to the HTTP client."""
    status = response.status_code
    if not 300 <= status < 500 or status == 408:
        return None
    try:
        # Cut between words: half of a quoted key would escape scrubbing.
        reason = shorten(_Refusal.model_validate_json(response.content).reason, 300, break_on_hyphens=False)
    except ValidationError:
        reason = f"HTTP {status}"
    details = {"status": status, "reason": reason}
    # Only the words tell which limit was reached, or a wrong key from a wrong parameter.
    words = reason.lower()
    if status == 429:
        if "hourly" in words or "daily" in words:
            return RateLimited(f"Open-Meteo says: {reason}", details=details, transient=False)
        return RateLimited(details=details, retry_after=60 if "minutely" in words else None)
    if status in (401, 403) or "api key" in words:
        return Unauthorised(details=details)
    return Rejected(f"Open-Meteo refused the request: {reason}", details=details)


@contextmanager
def reading(setting: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise Unavailable(f"The reply is not in Open-Meteo's format. Ask the operator to check {setting}.") from error


def not_found(name: str, country: str | None) -> PlaceNotFound:
    town, _, region = name.rpartition(" ")
    if "," in name:
        hint = f'Try "{name.partition(",")[0]}" alone, with country if you know it'
    elif town:
        hint = (
            f'Check the spelling. If it ends in a region or country, put a comma before that, as in "{town}, {region}"'
        )
    else:
        hint = "Check the spelling"
    where = f" in {country}" if country else ""
    return PlaceNotFound(f'No place{where} matches "{name}". {hint}; or use a larger town nearby.')
