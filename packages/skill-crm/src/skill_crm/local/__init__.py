"""The embedded CRM: one SQLite file under SKILLS_HOME."""
