"""Find the affected packages of a uv workspace, and release each on its own."""
