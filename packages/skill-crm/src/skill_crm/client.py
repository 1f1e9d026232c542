"""Open the chosen CRM."""

from skill_crm.backend import Backend
from skill_crm.settings import CrmSettings


def open_backend(settings: CrmSettings) -> Backend:
    # Imported here so that the embedded CRM never loads an HTTP client.
    chosen = settings.chosen()
    if chosen == "hubspot":
        from skill_crm.hubspot.records import HubSpot

        return HubSpot(settings)
    if chosen == "salesforce":
        from skill_crm.salesforce.records import Salesforce

        return Salesforce(settings)
    from skill_crm.local.records import Local

    return Local()
