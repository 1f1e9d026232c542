"""What HubSpot and Salesforce share: the session, and writes that make no duplicates."""
