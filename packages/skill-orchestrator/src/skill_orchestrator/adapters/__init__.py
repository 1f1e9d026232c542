"""Doors for model providers and agent frameworks, and mounted MCP servers."""
