"""What a skill does to the world."""

from collections.abc import Mapping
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


def hinted_effect(hints: Mapping[str, object]) -> Effect:
    """What the `annotations` of an MCP tool claim. The protocol's default is destructive."""
    if hints.get("readOnlyHint") is True:
        return Effect.READ
    if hints.get("destructiveHint") is not False:
        return Effect.DESTRUCTIVE
    return Effect.IDEMPOTENT if hints.get("idempotentHint") is True else Effect.WRITE
