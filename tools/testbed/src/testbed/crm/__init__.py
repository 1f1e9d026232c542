"""Stateful fakes of HubSpot and Salesforce, with their documented limits and error bodies."""

from testbed.crm.hubspot import HubSpot
from testbed.crm.salesforce import Salesforce

__all__ = ["HubSpot", "Salesforce"]
