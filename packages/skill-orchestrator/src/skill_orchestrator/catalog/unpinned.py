"""Which version a name without one means."""

from collections.abc import Sequence

from skill_core import Skill


def unpinned(meant: Sequence[Skill], versions: Sequence[Skill], pin: int | None) -> Skill | None:
    """The highest of the versions `meant` for a caller, within the major that is pinned; else of all `versions`."""
    if pin is None:
        return meant[-1]
    return next((skill for skill in (*reversed(meant), *reversed(versions)) if skill.release[0] == pin), None)
