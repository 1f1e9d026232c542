"""What one skill may ask of another."""

from typing import TYPE_CHECKING

from skill_core._call import Call
from skill_core._errors import Forbidden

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


def inherit(call: Call, parent: Call) -> None:
    if call.skill.effect.strength > parent.skill.effect.strength:
        raise Forbidden(
            f"{parent.skill.name} ({parent.skill.effect}) may not call {call.skill.name} ({call.skill.effect}). "
            "Its author must declare the stronger effect."
        )
    call.deadline = min(call.deadline, parent.deadline)
