"""Contacts, companies, deals and tickets, as skills for AI agents."""
