"""Host skills for AI agents: catalog, policies, workflows, MCP, HTTP and the skills command."""
