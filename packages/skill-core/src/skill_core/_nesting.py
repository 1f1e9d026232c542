"""What one skill may ask of another."""

import asyncio
from typing import TYPE_CHECKING

from skill_core._call import Call, Handler
from skill_core._errors import Forbidden
from skill_core._result import Result

if TYPE_CHECKING:
    from skill_core._skill import Skill

MAX_DEPTH = 16


def listed(call: Call, parent: Call) -> "str | Skill":
    """The target of a nested call, pinned as its parent's `uses` pins it."""
    name, pinned, _ = str(call.target).partition("@")
    entries = [entry for entry in parent.skill.uses if str(entry).partition("@")[0] == name]
    if not entries:
        raise Forbidden(f"{parent.skill.name} may not call {name[:128]}. Its author must list that in `uses`.")
    if call.depth > MAX_DEPTH:
        raise Forbidden(f"Skills may nest only {MAX_DEPTH} deep. Look for a loop among their `uses`.")
    return call.target if pinned else entries[0]


async def nested(call: Call, parent: Call, handler: Handler) -> Result:
    """Run a call within the bounds of its parent."""
    if call.skill.effect.strength > parent.skill.effect.strength:
        raise Forbidden(
            f"{parent.skill.name} ({parent.skill.effect}) may not call {call.skill.name} ({call.skill.effect}). "
            "Its author must declare the stronger effect."
        )
    call.deadline = min(call.deadline, parent.deadline)
    abandoned = parent.abandoned
    parent.writing += call.skill.writes
    try:
        result = await handler(call)
    finally:
        parent.writing -= call.skill.writes
    if parent.skill.writes and parent.abandoned != abandoned:
        # The attempt that asked has failed meanwhile and reported no change, so this task must not go on to make one.
        raise asyncio.CancelledError
    return result
