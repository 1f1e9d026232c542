"""Every failure of the CRM skills. The docstrings are the default messages."""

from collections.abc import Iterable

from skill_core import SkillError


class NotFound(SkillError):
    """No record of this type has this id. Find it with crm.search."""

    code = "crm.not_found"


class InvalidField(SkillError):
    """A field's name or value is wrong, and nothing was written. crm.describe lists the fields."""

    code = "crm.invalid_field"


class InvalidCursor(SkillError):
    """This cursor is not from this search. Repeat the search it came from, or start again without a cursor."""

    code = "crm.invalid_cursor"


class Duplicate(SkillError):
    """This record already exists. Change it with crm.update; its id is in details.existing_id."""

    code = "crm.duplicate"

    @classmethod
    def of(cls, existing_id: str | None) -> "Duplicate":
        """The error that names the record in the way, or says how to find it when the vendor does not tell."""
        message = None if existing_id else "The CRM refused this record as a duplicate. Find the other with crm.search."
        return cls(message, details={"existing_id": existing_id})


class Ambiguous(SkillError):
    """Several records match, so nothing was written. Choose one from details.ids and use crm.update."""

    code = "crm.ambiguous"

    @classmethod
    def among(cls, ids: Iterable[object]) -> "Ambiguous":
        return cls(details={"ids": [str(id) for id in ids]})


class Rejected(SkillError):
    """The CRM refused the request. details.vendor_code has its reason."""

    code = "crm.rejected"


class Unauthorised(SkillError):
    """The CRM refused the credentials or their permissions. An operator must correct them."""

    code = "crm.unauthorised"


class RateLimited(SkillError):
    """The CRM is getting too many requests. Try again shortly."""

    code = "crm.rate_limited"
    transient = True


class DailyLimit(SkillError):
    """The account has used its API allowance for the day. Do not try again today."""

    code = "crm.daily_limit"


class Unavailable(SkillError):
    """The CRM is not answering. Try again later."""

    code = "crm.unavailable"
    transient = True
