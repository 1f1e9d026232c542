"""What a skill does to the world."""

from enum import StrEnum


class Effect(StrEnum):
    """From weakest to strongest. The effect decides retries and approval."""

    READ = "read"
    IDEMPOTENT = "idempotent"
    WRITE = "write"
    DESTRUCTIVE = "destructive"

    @property
    def strength(self) -> int:
        """0 for a read, up to 3 for a destructive skill."""
        return list(Effect).index(self)

    @property
    def repeatable(self) -> bool:
        """Whether running twice leaves the world as running once does."""
        return self is Effect.READ or self is Effect.IDEMPOTENT
