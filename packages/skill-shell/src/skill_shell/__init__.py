"""Run shell commands in a sandbox, as skills for AI agents."""
