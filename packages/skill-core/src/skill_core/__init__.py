"""Define typed skills for AI agents and call them with guards."""
