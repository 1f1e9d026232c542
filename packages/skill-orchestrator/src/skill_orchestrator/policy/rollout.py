"""Give a new version to a share of the callers."""

import hashlib
from collections.abc import Sequence

from skill_core import Caller, Skill
from skill_orchestrator.policy.rules import Rollout


def versions_for(caller: Caller, rollout: Rollout | None, versions: Sequence[Skill]) -> Sequence[Skill]:
    """The versions of one name that are meant for this caller. Raising the share keeps those who were in it."""
    if rollout is None:
        return versions
    prefix = tuple(map(int, rollout.version.split(".")))
    trial = [skill for skill in versions if skill.release[: len(prefix)] == prefix]
    if not trial or len(trial) == len(versions):
        return versions
    digest = hashlib.blake2b(f"{trial[0].name} {caller.id}".encode(errors="replace"), digest_size=4).digest()
    if int.from_bytes(digest) < rollout.share * 2**32:
        return [skill for skill in versions if skill.release <= trial[-1].release]
    return [skill for skill in versions if skill not in trial]
