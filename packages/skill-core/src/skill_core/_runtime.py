"""Call skills, keeping their resources open in between."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Coroutine, Iterable, Mapping
from time import monotonic
from typing import Any, NamedTuple, Self, TypeVar, overload

from skill_core._call import Call, Caller, Handler, Progress, request_ids
from skill_core._deprecation import warning_of_deprecation
from skill_core._errors import DefinitionError, NotConfigured, SkillError, internal
from skill_core._execute import as_declared, executor
from skill_core._health import check
from skill_core._log import get_logger, logger
from skill_core._naming import choose, unknown
from skill_core._nesting import listed, nested
from skill_core._observe import Observer, tell, watchers
from skill_core._resource import Resource, all_needs
from skill_core._result import Result
from skill_core._settings import Sections, is_settings
from skill_core._skill import Skill
from skill_core._supplies import Supplies
from skill_core._threads import block_on

Out = TypeVar("Out")
Err = TypeVar("Err", bound=SkillError)

_MAX_ROUTES = 20_000
_REQUEST_ID = re.compile(r"[\w.:/@=+-]{1,128}", re.ASCII)


class Route(NamedTuple):
    """A skill with its whole call path, composed once."""

    skill: Skill
    handler: Handler
    timeout: float


class Runtime:
    """`async with Runtime() as runtime`, or a plain `with` for `call_blocking`.

    `resources` replaces resources or settings classes by fakes or by the host's own live objects. `settings` holds
    values by namespace that win over the environment, and `default_settings` ones that yield to it.
    """

    def __init__(
        self,
        skills: Iterable[Skill] = (),
        *,
        resources: Mapping[Any, Any] | None = None,
        settings: Sections | None = None,
        default_settings: Sections | None = None,
    ) -> None:
        self.supplies = Supplies(resources or {}, settings or {}, default_settings or {})
        self.key = os.urandom(32)
        # Each is told of every exit, with None as the result of a cancelled call.
        self.observers: list[Observer] = []
        self.routes: dict[str | Skill, Route] = {}
        self._checks: dict[Resource[Any], asyncio.Task[BaseException | None]] = {}
        self._skills: dict[str, list[Skill]] = {}
        for skill in dict.fromkeys(skills):
            versions = self._skills.setdefault(skill.name, [])
            if any(other.version == skill.version for other in versions):
                raise DefinitionError(
                    f"Two skills are {skill.name} {skill.version}. Rename one, or change its version."
                )
            versions.append(skill)

    @overload
    def call(
        self, skill: Skill[Any, Out, Err], args: Any = None, **how: Any
    ) -> Coroutine[Any, Any, Result[Out, Err]]: ...
    @overload
    def call(self, skill: str, args: Any = None, **how: Any) -> Coroutine[Any, Any, Result]: ...
    async def call(self, skill: str | Skill, args: Any = None, **how: Any) -> Result:
        """Make one guarded call with JSON text, a mapping or a model. It never raises, except for cancellation.

        `how` may hold `caller`, `timeout`, `idempotency_key`, `metadata`, `progress` and `request_id`.
        """
        call = Call()
        call.runtime, call.target, call.raw, call.request_id = self, skill, args, request_ids.next()
        if how:
            _describe(call, **how)
        call.started = started = monotonic()
        result = None
        try:
            if (parent := call.parent) is not None:
                skill = listed(call, parent)
            if (route := self.routes.get(skill)) is None:
                route = await self.route(skill, call)
                # Loading a package is not the skill's time.
                call.started = started = monotonic()
            call.skill, handler, timeout = route
            call.resolved = True
            call.deadline = started + (timeout if call.timeout is None else call.timeout)
            result = await (handler(call) if parent is None else nested(call, parent, handler))
        except Exception as raised:
            result = call.fail(
                raised if isinstance(raised, SkillError) and hasattr(raised, "code") else internal(raised)
            )
        finally:
            call.duration = monotonic() - started
            if result is None or not result.ok or watchers or logger.isEnabledFor(logging.INFO):
                tell(call, result)
            for observer in self.observers:
                try:
                    observer(call, result)
                except Exception:
                    get_logger().exception("observer failed")
        return result

    def call_blocking(self, skill: str | Skill, args: Any = None, **how: Any) -> Result:
        """`call`, for a script or a notebook."""
        return block_on(self.call(skill, args, **how), self.supplies.loop_elsewhere())

    async def route(self, target: str | Skill, call: Call | None = None) -> Route:
        """Resolve a name and compose its path, or raise UnknownSkill. Clear `routes` when either would change."""
        skill = await self.resolve(target, call)
        if len(self.routes) > _MAX_ROUTES:
            self.routes.clear()
        route = self.routes.get(skill) or self.compose(skill)
        self.routes[skill] = self.routes[target] = route
        return route

    async def resolve(self, target: str | Skill, call: Call | None = None) -> Skill:
        """The skill that a name means. A registered skill stands in for another object of its name and version."""
        if isinstance(target, Skill):
            return next((own for own in self._skills.get(target.name, ()) if own.version == target.version), target)
        name = target.partition("@")[0]
        if name not in self._skills:
            raise unknown(name, self._skills)
        return choose(target, self._skills[name])

    def compose(self, skill: Skill) -> Route:
        """A host overrides this to put its policies around the two halves."""
        return Route(skill, self.validating(skill, self.executing(skill)), skill.timeout)

    def validating(self, skill: Skill, inner: Handler) -> Handler:
        """The half that sets `call.args`."""
        parse = skill.input.parse

        async def refuse(call: Call, raised: Exception) -> Result:
            return call.fail(as_declared(skill, raised))

        def handler(call: Call) -> Awaitable[Result]:
            try:
                call.args = parse(call.raw)
            except Exception as raised:
                return refuse(call, raised)
            return inner(call)

        return warning_of_deprecation(skill, handler)

    def executing(self, skill: Skill) -> Handler:
        """The half that retries, runs the function and checks its output."""
        return executor(skill, self.supplies)

    def missing(self, skill: Skill) -> list[SkillError]:
        """Every setting and program that the skill lacks. Nothing is opened."""
        kinds = [need for need in dict.fromkeys(all_needs(skill.needs, self.supplies.replaced)) if is_settings(need)]
        problems: list[SkillError] = []
        for need in (*kinds, *skill.programs):
            try:
                self.supplies.programs([need]) if isinstance(need, str) else self.supplies.settings(need)
            except Exception as raised:
                problems.append(raised if isinstance(raised, NotConfigured) else internal(raised))
        return problems

    async def health(self, skill: Skill, timeout: float = 5.0) -> list[SkillError]:
        """What is missing or, if nothing is, each shared resource that fails to open or fails its check."""
        if problems := self.missing(skill):
            return problems
        needs = dict.fromkeys(all_needs(skill.needs, self.supplies.replaced))
        shared = [need for need in needs if isinstance(need, Resource) and not need.per_call]
        for resource in shared:
            # Skills that share a resource, and are checked together, share one check.
            if resource not in self._checks or self._checks[resource].done():
                self._checks[resource] = asyncio.create_task(check(self.supplies, resource, timeout))
        outcomes = await asyncio.gather(*(asyncio.shield(self._checks[resource]) for resource in shared))
        return [
            error if isinstance(error, SkillError) else internal(error) for error in dict.fromkeys(outcomes) if error
        ]

    async def aclose(self) -> None:
        """Close the resources, in reverse order of opening."""
        for running in self._checks.values():
            running.cancel()
        await self.supplies.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __enter__(self) -> Self:
        return block_on(self.__aenter__())

    def __exit__(self, *_: object) -> None:
        block_on(self.aclose())


def _describe(
    call: Call,
    *,
    caller: Caller | None = None,
    timeout: float | None = None,
    idempotency_key: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    request_id: str | None = None,
    parent: Call | None = None,
    options: Mapping[str, Any] | None = None,
) -> None:
    if parent is not None:
        call.parent, call.depth, call.request_id = parent, parent.depth + 1, parent.request_id
        call.caller, call.metadata, call.options = parent.caller, parent.metadata, parent.options
    call.timeout, call.idempotency_key, call.progress = timeout, idempotency_key, progress
    if caller is not None:
        call.caller = caller
    if metadata is not None:
        call.metadata = metadata
    if options is not None:
        call.options = options
    # The id goes into logs and headers as it is, so an odd one is replaced.
    if request_id and _REQUEST_ID.fullmatch(request_id):
        call.request_id = request_id
