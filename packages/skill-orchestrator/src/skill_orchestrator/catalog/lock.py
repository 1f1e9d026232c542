"""`skills.lock`: the contracts that a team relies on, in the format of `contracts.json`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skill_core import Contract, Skill

if TYPE_CHECKING:
    from skill_core.compare import Report

LOCK_FILE = "skills.lock"


def read_lock(path: Path) -> list[Contract]:
    """Nothing, if there is no such file. Raises UnreadableContracts."""
    if not path.exists():
        return []
    from skill_core.compare import load

    return load(path)


def pins_of(locked: Sequence[Contract]) -> dict[str, int]:
    """The major version that each unpinned name stands for."""
    return {contract.name: contract.release[0] for contract in sorted(locked, key=lambda one: one.release)}


def check_lock(locked: Sequence[Contract], installed: Iterable[Skill]) -> "Report":
    """Compare each locked contract with the installed one of its major version or, lacking that, the newest."""
    from skill_core.compare import diff

    ordered = sorted(installed, key=lambda skill: skill.release)
    newest = {skill.name: skill for skill in ordered} | {skill.pin: skill for skill in ordered}
    found = (newest.get(contract.pin) or newest.get(contract.name) for contract in locked)
    return diff(locked, [skill.contract for skill in dict.fromkeys(found) if skill])
