"""How each model provider writes a tool, a call and a result."""
