"""Which skills there are, and where they come from."""
