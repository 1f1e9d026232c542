"""Query PostgreSQL safely, as skills for AI agents."""
