"""A skill as a model sees it, and the name that it goes by."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic_core import from_json, to_json

from skill_core import Effect, Skill, UnknownSkill
from skill_core.hosting import LONGEST_NAME, Schema, subschemas
from skill_orchestrator.catalog.catalog import Catalog
from skill_orchestrator.catalog.unpinned import unpinned

T = TypeVar("T")


@dataclass(eq=False)
class Tool:
    """`skill` is None for the three compact tools. The description and the schema are shared: copy before changing."""

    name: str
    source: Skill
    skill: Skill | None
    _forms: dict[object, Any] = field(default_factory=dict, repr=False)

    def form(self, make: "Callable[[Tool], T]") -> T:
        """`make(self)`, worked out once."""
        if make not in self._forms:
            self._forms[make] = make(self)
        made: T = self._forms[make]
        return made

    @property
    def effect(self) -> Effect:
        return self.source.effect

    @cached_property
    def description(self) -> str:
        if not (going := self.source.deprecated):
            return self.source.description
        name, _, version = (going.successor or "").partition("@")
        successor = name.replace(".", "_") + (f" (version {version})" if version else "")
        return f"{deprecation_notice(successor, going.sunset)} {self.source.description}"

    @cached_property
    def input_schema(self) -> Schema:
        """Models skip marks such as `deprecated`, so a field that is going away says so in its description."""
        schema = self.source.input.schema
        if any(node.get("deprecated") for node in subschemas(schema)):
            schema = copied(schema)
            for node in subschemas(schema):
                if node.get("deprecated"):
                    notice = deprecation_notice(node.get("x-successor"), node.get("x-sunset"))
                    node["description"] = f"{notice} {node.get('description', '')}".strip()
        return schema


def copied(data: Any) -> Any:
    """A deep copy of JSON data in which no part is shared."""
    return from_json(to_json(data))


def deprecation_notice(successor: str | None, sunset: object) -> str:
    return f"Deprecated{f': use {successor}' if successor else ''}.{f' It may go after {sunset}.' if sunset else ''}"


class ToolNames:
    """The plain name goes to what the unpinned skill name means. Each other major version is `name_v1`.

    A name that skills.lock pins is offered in that major version alone.
    """

    def __init__(self, catalog: Catalog, pins: Mapping[str, int]) -> None:
        self.by_skill: dict[Skill, Tool] = {}
        # By tool name, and by the dotted names that descriptions use for each other.
        self.by_name: dict[str, Tool] = {}
        self.nameless: dict[str, str] = {}
        taken = {skill.tool_name: skill.name for skill in catalog}
        for name in taken.values():
            versions = catalog.versions(name)
            try:
                current = unpinned(catalog, pins, name)
            except UnknownSkill as error:
                self.nameless[f"{name}@{pins[name]}"] = error.message
                continue
            self.by_name[name] = self._add(current.tool_name, current)
            for skill in {skill.pin: skill for skill in versions}.values():
                if name in pins or skill is current:
                    continue
                tool_name = f"{skill.tool_name}_v{skill.release[0]}"
                if tool_name in taken or len(tool_name) > LONGEST_NAME:
                    self.nameless[skill.pin] = f"Its tool name, {tool_name}, is taken or too long."
                else:
                    self._add(tool_name, skill)

    def _add(self, name: str, skill: Skill) -> Tool:
        tool = self.by_skill[skill] = self.by_name[name] = self.by_name[skill.pin] = Tool(name, skill, skill)
        return tool
