"""Which CRM to use and how to reach it: the `SKILL_CRM_*` variables, or `[settings.crm]`."""

import os
import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from skill_core import NotConfigured, Settings
from skill_crm.models import BackendName

_VENDOR_VARIABLE = re.compile("SKILL_CRM_(HUBSPOT|SALESFORCE)", re.IGNORECASE)


def _origin(url: str) -> str:
    parts = urlsplit(url.strip())
    loopback = parts.scheme == "http" and parts.hostname in {"127.0.0.1", "::1", "localhost"}
    if not (loopback or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("must start with https://, because credentials are sent to it")
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username:
        raise ValueError("must be only a scheme and a host, with no path")
    return f"{parts.scheme}://{parts.netloc}"


def _one_word(secret: SecretStr) -> SecretStr:
    word = secret.get_secret_value().strip()
    if not re.fullmatch("[!-~]*", word):
        raise ValueError("must be the credential alone, with no spaces or non-ASCII characters")
    return SecretStr(word)


Origin = Annotated[str, AfterValidator(_origin)]
Credential = Annotated[SecretStr, AfterValidator(_one_word)]


class CrmSettings(Settings):
    """With nothing set, records live in the embedded CRM."""

    backend: BackendName | None = Field(None, description="The CRM to use.")

    hubspot_token: Credential | None = Field(None, description="A private app's access token.")
    hubspot_client_id: str | None = Field(None, description="For OAuth, in place of a token.")
    hubspot_client_secret: Credential | None = None
    hubspot_refresh_token: Credential | None = None
    hubspot_url: Origin = "https://api.hubapi.com"
    hubspot_version: str = Field("2026-03", pattern=r"^\d{4}-\d\d$")
    hubspot_requests_per_10s: int = Field(100, gt=0, description="The plan's general rate limit.")
    hubspot_searches_per_second: int = Field(5, gt=0)

    salesforce_url: Origin | None = Field(None, description="https://MYDOMAIN.my.salesforce.com")
    salesforce_token: Credential | None = Field(None, description="An access token, in place of client credentials.")
    salesforce_client_id: str | None = None
    salesforce_client_secret: Credential | None = None
    salesforce_version: str = Field("68.0", pattern=r"^\d+\.0$")

    def chosen(self) -> BackendName:
        """The backend to open. Any sign of a vendor, even a misspelt variable, rules out the default."""
        if self.backend:
            return self.backend
        given = {_variable(name) for name in self.model_fields_set if getattr(self, name)}
        given |= {name for name, value in os.environ.items() if _VENDOR_VARIABLE.match(name) and value}
        if given:
            raise NotConfigured(
                f"Found {', '.join(sorted(given))} but no SKILL_CRM_BACKEND. Set it to hubspot, salesforce or local.",
                details={"missing": ["SKILL_CRM_BACKEND"]},
            )
        return "local"

    def require(self, *names: str, instead: str | None = None) -> list[str]:
        """These settings as plain text, or one `not_configured` that names all the missing ones."""
        values = [getattr(self, name) for name in names]
        if missing := [_variable(name) for name, value in zip(names, values, strict=True) if not value]:
            other = f", or else {_variable(instead)}" if instead else ""
            raise NotConfigured(f"Set {', '.join(missing)}{other}.", details={"missing": missing})
        return [value.get_secret_value() if isinstance(value, SecretStr) else value for value in values]


def _variable(name: str) -> str:
    return f"SKILL_CRM_{name.upper()}"
