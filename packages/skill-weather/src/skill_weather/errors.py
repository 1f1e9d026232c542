"""Every way in which a weather skill fails."""

from skill_core import SkillError


class PlaceNotFound(SkillError):
    """No place has this name. Check the spelling, write it as "Town, Region", or give coordinates."""

    code = "weather.place_not_found"


class RateLimited(SkillError):
    """Open-Meteo's request limit is used up. Try again later."""

    code = "weather.rate_limited"
    transient = True


class Unauthorised(SkillError):
    """Open-Meteo wants a valid key whose plan covers this request. Ask the operator to check SKILL_WEATHER_API_KEY."""

    code = "weather.unauthorised"


class Rejected(SkillError):
    """Open-Meteo refused the request. Sending it again unchanged will not help."""

    code = "weather.rejected"


class Unavailable(SkillError):
    """Open-Meteo gave no usable answer. Try again later."""

    code = "weather.unavailable"
