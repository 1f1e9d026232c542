"""The least bump that a package's contracts demand. The comparison is a separate program."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError
from semantic_release import LevelBump

from monorepo.errors import Stop
from monorepo.process import attempt
from monorepo.release.config import Contracts, with_python

Bump = Literal["none", "patch", "minor", "major"]
LEVELS = {"none": LevelBump.NO_RELEASE, "patch": LevelBump.PATCH, "minor": LevelBump.MINOR, "major": LevelBump.MAJOR}


class Finding(NamedTuple):
    """A difference from the baseline. One that `blocks` does so whatever the commits say."""

    level: LevelBump
    text: str
    blocks: bool = False


class Change(BaseModel):
    model_config = ConfigDict(defer_build=True)
    rule: str
    path: str
    message: str
    bump: Bump
    skill: str | None = None


class SkillChange(BaseModel):
    model_config = ConfigDict(defer_build=True)
    bump: Bump
    old_version: str | None
    new_version: str | None
    version_ok: bool


class Comparison(BaseModel):
    model_config = ConfigDict(defer_build=True)
    changes: list[Change]
    skills: dict[str, SkillChange]


def compare_contracts(settings: Contracts, old: Path, new: Path) -> list[Finding]:
    if not old.exists():
        return [Finding(LevelBump.MINOR, f"{new.name} is new")] if new.exists() else []
    if not new.exists():
        return [Finding(LevelBump.MAJOR, f"{new.name} was removed")]
    if old.read_bytes() == new.read_bytes():
        return []
    done = attempt([*with_python(settings.compare), old, new], old.parent)
    try:
        comparison = Comparison.model_validate_json(done.stdout)
    except ValidationError as error:
        printed = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise Stop(f"`{' '.join(settings.compare)}` could not compare {new} with its baseline:\n{printed}") from error
    findings = [
        Finding(
            LEVELS[change.bump],
            f"{' '.join(filter(None, [change.skill, change.path]))}: {change.message} [{change.rule}]",
        )
        for change in comparison.changes
    ]
    for name, skill in comparison.skills.items():
        if not skill.version_ok:
            text = (
                f"{name} has a {skill.bump} change, but its version goes from {skill.old_version} to "
                f"{skill.new_version}. Raise the skill's `version` by a {skill.bump} step and rewrite {new.name}."
            )
            if skill.bump == "major":
                text += f" To break no caller, keep {name} as it was and define the new version beside it."
            findings.append(Finding(LEVELS[skill.bump], text, blocks=True))
    return findings
