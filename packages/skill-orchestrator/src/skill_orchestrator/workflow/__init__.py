"""Skills composed into a graph."""
