"""A runtime with a catalog and policies: the one call path behind every door."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from skill_core import Caller, Contract, DefinitionError, Disabled, NotConfigured, Result, Runtime, Skill, SkillError
from skill_core.hosting import LOCAL, Call, Handler, Route, choose, get_logger, unknown
from skill_orchestrator.catalog.catalog import Catalog
from skill_orchestrator.catalog.source import Source
from skill_orchestrator.policy.rules import Policy, policy_for

# Given a skill and the rest of its path, returns the path with a step in front; or `inner`, to stay out of it.
Wrapper = Callable[[Skill, Handler], Handler]

WATCH_SECONDS = 1.0


class Orchestrator(Runtime):
    """Hosts `skills`, and those of any further `sources`.

    `wrappers` see each call after its input is validated, the first outermost. `pins` holds the major version that
    an unpinned name stands for. With `watch`, changed sources are read again while the orchestrator is entered.
    """

    def __init__(
        self,
        skills: Iterable[Skill] = (),
        *,
        sources: Iterable[Source] = (),
        policies: Iterable[Policy] = (),
        wrappers: Iterable[Wrapper] = (),
        pins: Mapping[str, int] | None = None,
        watch: bool = False,
        resources: Mapping[Any, Any] | None = None,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        default_settings: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        super().__init__(resources=resources, settings=settings, default_settings=default_settings)
        self.catalog = Catalog([Source("code", skills), *sources])
        if problems := self.catalog.problems:
            raise DefinitionError(" ".join(problems.values()))
        self.catalog.listeners.append(self.routes.clear)
        self.policies = tuple(policies)
        self.wrappers = tuple(wrappers)
        self.pins = dict(pins or {})
        self._watch = watch
        self._watcher: asyncio.Task[None] | None = None

    async def resolve(self, target: str | Skill, call: Call | None = None) -> Skill:
        """The skill that a name means. Raises UnknownSkill, or NotConfigured if its package is broken."""
        name, pinned, _ = str(target).partition("@")
        namespace = name.partition(".")[0]
        await self.catalog.load(namespace)
        if isinstance(target, Skill):
            return next((own for own in self.catalog.versions(name) if own.version == target.version), target)
        if not self.catalog.versions(name):
            await self.catalog.load()
        if not (versions := self.catalog.versions(name)):
            if self.catalog.is_broken(namespace):
                raise NotConfigured(f"The {namespace} skills failed to load. Ask the operator to run `skills doctor`.")
            raise unknown(name, {skill.name for skill in await self.skills(call.caller if call else LOCAL)})
        return choose(f"{name}@{self.pins[name]}" if not pinned and name in self.pins else target, versions)

    def compose(self, skill: Skill) -> Route:
        policy = policy_for(skill, self.policies)
        if not policy.enabled:
            return Route(skill, _disabled, skill.timeout)
        handler = self.executing(skill)
        for wrapper in reversed(self.wrappers):
            handler = wrapper(skill, handler)
        return Route(skill, self.validating(skill, handler), policy.timeout or skill.timeout)

    def refusal(self, skill: Skill, caller: Caller = LOCAL) -> SkillError | None:
        """Why this caller may not use the skill, whatever the arguments."""
        return None if policy_for(skill, self.policies).enabled else Disabled()

    async def skills(self, caller: Caller = LOCAL) -> list[Skill]:
        """Every version of every skill that the caller may use, by name and version."""
        await self.catalog.load()
        return [skill for skill in self.catalog if not self.refusal(skill, caller)]

    async def offer(self, caller: Caller = LOCAL) -> tuple[list[Skill], dict[str, str]]:
        """What to show a model: the skills that are allowed and configured, and the reason for each that is not."""
        await self.catalog.load()
        offered, withheld = [], self.catalog.problems
        for skill in self.catalog:
            if reasons := [refusal] if (refusal := self.refusal(skill, caller)) else self.missing(skill):
                withheld[skill.pin] = " ".join(reason.message for reason in reasons)
            else:
                offered.append(skill)
        return offered, withheld

    async def search(
        self,
        query: str = "",
        limit: int = 5,
        semantic: bool = False,
        *,
        caller: Caller = LOCAL,
        tag: str | None = None,
        effect: str | Iterable[str] | None = None,
        takes: str | None = None,
        gives: str | None = None,
    ) -> list[Contract]:
        """The contracts that best fit a request, among those that the caller may use. A blank one fits all.

        `takes` and `gives` name a field, model, format or type in the input or output, such as `email` or `file`.
        """
        from skill_orchestrator.catalog.search import search

        return await search(
            self.catalog,
            self.pins,
            lambda skill: self.refusal(skill, caller),
            query,
            limit,
            semantic,
            tag,
            effect,
            takes,
            gives,
        )

    async def _keep_watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            known = self.catalog.problems
            try:
                await self.catalog.refresh()
            except Exception:
                get_logger().exception("reload failed")
            for place, reason in self.catalog.problems.items() - known.items():
                get_logger().warning("not loaded", source=place, reason=reason)

    async def __aenter__(self) -> Self:
        if self._watch and self._watcher is None:
            self._watcher = asyncio.create_task(self._keep_watch())
        return self

    async def aclose(self) -> None:
        if watcher := self._watcher:
            self._watcher = None
            watcher.cancel()
            await asyncio.wait([watcher])
        await super().aclose()
        await self.catalog.aclose()


async def _disabled(call: Call) -> Result:
    return call.fail(Disabled())
