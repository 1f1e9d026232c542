"""The ways to start a command: bubblewrap, Landlock, or unconfined."""
