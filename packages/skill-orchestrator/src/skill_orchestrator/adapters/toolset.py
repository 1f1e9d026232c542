"""The skills that one caller's model is offered, and the way back from a tool call."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from skill_core import Caller, File, Result, Runtime, Skill, SkillError
from skill_core.hosting import LOCAL, unknown
from skill_orchestrator.adapters.result_text import SHORTEST_CAP, files_of, text_of
from skill_orchestrator.adapters.tool import Tool, ToolNames
from skill_orchestrator.catalog.derived import derived
from skill_orchestrator.orchestrator import Orchestrator

__all__ = ["MOST_LISTED", "Tool", "Toolset", "toolset_of"]

# Providers take about 128 tools in a request, and the host may have some of its own.
MOST_LISTED = 100

_COMPACT_NAMES = frozenset({"skills_search", "skills_describe", "skills_call"})


class Toolset:
    """Cheap to make, so a server may make one for each request.

    `only` narrows it to names, namespaces or patterns. With `compact`, the model gets just search, describe and call;
    None chooses that above MOST_LISTED skills. `semantic` makes that search go by meaning.
    """

    def __init__(
        self,
        orchestrator: Orchestrator,
        caller: Caller = LOCAL,
        compact: bool | None = None,
        max_text: int = 100_000,
        *,
        only: str | Iterable[str] | None = None,
        semantic: bool = False,
    ) -> None:
        if max_text < SHORTEST_CAP:
            raise ValueError(f"max_text must be at least {SHORTEST_CAP}.")
        self.orchestrator = orchestrator
        self.caller = caller
        self.compact = compact
        self.max_text = max_text
        self.only = None if only is None else (only,) if isinstance(only, str) else tuple(only)
        self.semantic = semantic
        # What the last `tools()` left out, and why.
        self.withheld: dict[str, str] = {}

    async def tools(self) -> list[Tool]:
        """What to show the model: the skills that are configured and allowed, or the three compact tools."""
        offered = await self._offered()
        if self.compact or (self.compact is None and len(offered) > MOST_LISTED):
            from skill_orchestrator.adapters.compact import COMPACT

            return list(COMPACT.values())
        return offered

    async def tool(self, name: str) -> Tool:
        """One offered skill. Raises UnknownSkill, or the reason why it is withheld."""
        await self.orchestrator.catalog.load()
        if (tool := self._named(name)) is None:
            raise await self._unknown(name)
        if reason := self._reason_against(tool.source):
            raise reason
        return tool

    async def search(self, query: str, limit: int = 5) -> list[Tool]:
        """The offered skills that best fit a request."""
        from skill_orchestrator.catalog.search import ranked

        skills = await ranked(self.orchestrator.catalog, query, self.semantic)
        tools = self._names().by_skill
        usable = (skill for skill in skills if skill in tools and self.chosen(skill))
        return [tools[skill] for skill in islice((s for s in usable if not self._reason_against(s)), limit)]

    async def find(self, name: str, args: Any = None) -> tuple[Tool | None, Any]:
        """The tool that a call would run and its arguments, seen through `skills_call`. None if there is none."""
        if name not in _COMPACT_NAMES and (tool := self._named(name)):
            return tool, args
        await self.orchestrator.catalog.load()
        tool = self._named(name)
        if name not in _COMPACT_NAMES or self.compact is False or (tool and tool in await self.tools()):
            return tool, args
        from skill_orchestrator.adapters.compact import COMPACT

        if name == "skills_call":
            with suppress(SkillError):
                inner = COMPACT[name].source.input.parse(args)
                if tool := self._named(inner.name):
                    return tool, inner.arguments
        return COMPACT[name], args

    async def call(self, name: str, args: Any = None, **how: Any) -> Result:
        """Run a tool as this caller. `how` is as for `Orchestrator.call`. It never raises, except for cancellation."""
        return await self.run(name, *await self.find(name, args), **how)

    async def run(self, name: str, tool: Tool | None, args: Any, **how: Any) -> Result:
        """The second half of `call`, for what `find` gave."""
        how.setdefault("caller", self.caller)
        if tool and tool.skill:
            return await self.orchestrator.call(tool.skill, args, **how)
        if tool:
            # Looking at the catalog is no skill of the host's, so its policies do not apply.
            result = await Runtime().call(tool.source, args, metadata={"toolset": self})
            if name != "skills_call" or not result.ok:
                return result
            name = result.value.name
        # No skill has a name without a dot, so this fails; but it is logged and counted like any other call.
        result = await self.orchestrator.call(name.replace(".", "_"), None, **how)
        return result.call.fail(await self._unknown(name))

    def text(self, result: Result) -> str:
        """JSON for the model, without the content of any file. If it is cut at `max_text`, it says so."""
        return text_of(result, self.max_text)

    def files(self, result: Result) -> list[File]:
        """The files that `text` leaves out."""
        return files_of(result)

    def chosen(self, skill: Skill) -> bool:
        """Whether `only` lets this skill in."""
        return self.only is None or self._fits(skill.name)

    def report(self) -> None:
        """Name each withheld skill once. Unless logging is configured, that goes to standard error."""
        told = derived(self.orchestrator.catalog, _nothing_told)
        for place, reason in self.withheld.items():
            if (place, reason) not in told:
                told.add((place, reason))
                logging.getLogger("skill_orchestrator.tools").warning("%s is not offered: %s", place, reason)

    def _names(self) -> ToolNames:
        return derived(self.orchestrator.catalog, ToolNames, self.orchestrator.pins)

    def _named(self, name: str) -> Tool | None:
        tool = self._names().by_name.get(name)
        return tool if tool and self.chosen(tool.source) else None

    def _fits(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) or name.partition(".")[0] == pattern for pattern in self.only or ())

    def _reason_against(self, skill: Skill) -> SkillError | None:
        return self.orchestrator.refusal(skill, self.caller) or next(iter(self.orchestrator.missing(skill)), None)

    async def _offered(self) -> list[Tool]:
        skills, withheld = await self.orchestrator.offer(self.caller)
        names = self._names()
        self.withheld = {
            place: reason
            for place, reason in (withheld | names.nameless).items()
            if self.only is None or "@" not in place or self._fits(place.partition("@")[0])
        }
        return [names.by_skill[skill] for skill in skills if skill in names.by_skill and self.chosen(skill)]

    async def _unknown(self, name: str) -> SkillError:
        return unknown(name, [tool.name for tool in await self._offered()])


def toolset_of(skills: Orchestrator | Toolset) -> Toolset:
    return skills if isinstance(skills, Toolset) else Toolset(skills)


def _nothing_told(_: object) -> set[tuple[str, str]]:
    return set()
