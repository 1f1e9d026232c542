"""What the operator says about which skills."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from skill_core import Skill


class Policy(BaseModel):
    """One `[[policy]]` table. It applies to the skills that fit both `match` and `tag`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    match: str = "*"
    tag: str | None = None
    enabled: bool = True
    timeout: float | None = Field(default=None, gt=0)

    def applies_to(self, skill: Skill) -> bool:
        named = fnmatchcase(skill.name, self.match) or fnmatchcase(skill.pin, self.match)
        return named and (self.tag is None or self.tag in skill.tags)


def policy_for(skill: Skill, policies: Iterable[Policy]) -> Policy:
    """All that applies to one skill. A later policy overrides what an earlier one set."""
    merged: dict[str, Any] = {}
    for policy in policies:
        if policy.applies_to(skill):
            merged |= {name: getattr(policy, name) for name in policy.model_fields_set}
    return Policy.model_construct(**merged)
