"""The names that skills go by as tools, and the way back."""

from collections.abc import Sequence

from skill_core import Skill
from skill_core.hosting import LONGEST_NAME
from skill_orchestrator.adapters.tool import Tool
from skill_orchestrator.catalog.catalog import Catalog


class ToolNames:
    """The plain name goes to what the unpinned skill name means for a caller. Each other major is `name_v1`."""

    def __init__(self, catalog: Catalog) -> None:
        # The skill name behind each tool name, and behind the dotted names that descriptions use for each other.
        self.owners: dict[str, str] = {}
        for skill in catalog:
            self.owners |= dict.fromkeys((skill.tool_name, skill.name, skill.pin), skill.name)
        for skill in catalog:
            if len(catalog.versions(skill.name)) > 1 and len(_suffixed(skill)) <= LONGEST_NAME:
                self.owners.setdefault(_suffixed(skill), skill.name)
        self._families: dict[tuple[Skill, ...], dict[str, Tool]] = {}

    def family(self, current: Skill, others: Sequence[Skill]) -> dict[str, Tool]:
        """The tools of one skill name, by every name that leads to one. `others` are lowest first."""
        if (tools := self._families.get(key := (current, *others))) is None:
            tools = self._families[key] = {}
            for skill in others:
                if self.owners.get(name := _suffixed(skill)) == skill.name and skill.pin != current.pin:
                    tools[name] = tools[skill.pin] = Tool(name, skill, skill)
            plain = Tool(current.tool_name, current, current)
            tools |= dict.fromkeys((current.tool_name, current.name, current.pin), plain)
        return tools


def _suffixed(skill: Skill) -> str:
    return f"{skill.tool_name}_v{skill.release[0]}"
