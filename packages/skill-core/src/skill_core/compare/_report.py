"""What a comparison of contracts returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class Bump(StrEnum):
    """The part of a version that must rise."""

    NONE = "none"
    PATCH = "patch"
    MINOR = "minor"
    MAJOR = "major"

    @classmethod
    def largest(cls, bumps: Iterable["Bump"]) -> "Bump":
        """The largest of `bumps`, or `NONE` when there are none."""
        return max(set(bumps), key=_ORDER.index, default=_ORDER[0])


_ORDER = tuple(Bump)


class Change(NamedTuple):
    """One change. `skill` is `name@major`, and `path` leads from its contract to the place: `input.to.zip`."""

    rule: str
    path: str
    message: str
    bump: Bump
    skill: str


class SkillReport(NamedTuple):
    """The verdict on one major version of one skill. `version_ok`: its own version rose as far as `bump` asks."""

    bump: Bump
    old_version: str | None
    new_version: str | None
    version_ok: bool


@dataclass(frozen=True)
class Report:
    """Every change, and a verdict on every `name@major` of either side."""

    changes: tuple[Change, ...]
    skills: Mapping[str, SkillReport]

    @property
    def bump(self) -> Bump:
        """The least bump for the package that holds these skills."""
        return Bump.largest(skill.bump for skill in self.skills.values())

    @property
    def breaking(self) -> tuple[Change, ...]:
        """The major changes."""
        return tuple(change for change in self.changes if change.bump is Bump.MAJOR)

    def to_json(self) -> dict[str, Any]:
        """The report as plain JSON data."""
        return {
            "bump": self.bump.value,
            "changes": [{**change._asdict(), "bump": change.bump.value} for change in self.changes],
            "skills": {name: {**skill._asdict(), "bump": skill.bump.value} for name, skill in self.skills.items()},
        }
