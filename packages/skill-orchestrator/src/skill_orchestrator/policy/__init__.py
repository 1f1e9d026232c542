"""The wrappers around a call, each in a file of its own."""
