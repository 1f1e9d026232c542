"""HubSpot, through its dated CRM API."""
