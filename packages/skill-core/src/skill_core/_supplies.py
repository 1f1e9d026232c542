"""The settings and open resources of one runtime."""

import asyncio
import contextvars
import shutil
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any

from skill_core import _settings
from skill_core._errors import NotConfigured
from skill_core._log import get_logger
from skill_core._resource import Resource, is_per_call
from skill_core._threads import in_thread


class _Holder:
    """A task that opens a resource, keeps it and closes it: many clients must do all that in one task."""

    def __init__(self, supplies: "Supplies", resource: Resource[Any]) -> None:
        self.waiters = 0
        self.opened = asyncio.Event()
        self.release = asyncio.Event()
        self.error: BaseException | None = None
        # A shared resource must not inherit the context of whichever call came first.
        self.task = asyncio.create_task(self._hold(supplies, resource), context=contextvars.Context())

    async def _hold(self, supplies: "Supplies", resource: Resource[Any]) -> None:
        try:
            async with AsyncExitStack() as stack:
                needs = {name: await supplies.shared(need) for name, need in resource.needs.items()}
                if resource.is_async:
                    value = await stack.enter_async_context(resource.open(**needs))
                else:
                    plain = ExitStack()
                    value = await in_thread(lambda: plain.enter_context(resource.open(**needs)))
                    stack.push_async_callback(in_thread, plain.close)
                supplies.values[resource] = value
                supplies.order.append(self)
                self.opened.set()
                await self.release.wait()
        except (Exception, SystemExit) as error:
            self.error = error
            if self.opened.is_set():
                get_logger(resource=resource.name).exception("resource failed after opening")
        finally:
            if supplies.holders.get(resource) is self:
                del supplies.holders[resource]
                supplies.values.pop(resource, None)
            self.opened.set()

    async def close(self) -> None:
        self.release.set()
        await asyncio.wait([self.task])


class Supplies:
    def __init__(self, replaced: Mapping[Any, Any], given: _settings.Sections, defaults: _settings.Sections) -> None:
        self.replaced = dict(replaced)
        self.values = dict(replaced)
        self.holders: dict[Resource[Any], _Holder] = {}
        self.order: list[_Holder] = []
        # When each costly health check that has passed is due again.
        self.checks_due: dict[Resource[Any], float] = {}
        self._sections = given, defaults
        for kind, value in replaced.items():
            if _settings.is_settings(kind):
                _settings.add_secrets(value)

    def settings(self, kind: type) -> Any:
        if kind not in self.values:
            self.values[kind] = _settings.load(kind, *self._sections)
        return self.values[kind]

    def programs(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.values:
                if not (path := shutil.which(name)):
                    raise NotConfigured(f"Ask the operator to install `{name}`.", details={"missing": [name]})
                self.values[name] = path

    async def shared(self, need: Any) -> Any:
        """Settings or a shared resource. Callers that come while it opens all wait for that one start."""
        if not isinstance(need, Resource):
            return self.settings(need)
        while need not in self.values:
            holder = self.holders.get(need) or self.holders.setdefault(need, _Holder(self, need))
            holder.waiters += 1
            try:
                await holder.opened.wait()
            finally:
                holder.waiters -= 1
                # A start that hangs must not block the next call. A thread cannot be stopped, so that one is awaited.
                if not holder.waiters and not holder.opened.is_set() and need.is_async:
                    self.holders.pop(need, None)
                    holder.task.cancel()
            if holder.error is not None:
                raise holder.error
        return self.values[need]

    async def prepare(self, needs: Iterable[Any], scope: dict[Any, Any], stack: AsyncExitStack) -> None:
        """Put in `scope` all that has to be awaited. Plain per-call resources are left for `take`."""
        for need in needs:
            if need in scope:
                continue
            if need in self.replaced or not is_per_call(need):
                scope[need] = await self.shared(need)
                continue
            await self.prepare(need.needs.values(), scope, stack)
            if need.is_async:
                scope[need] = await stack.enter_async_context(need.open(**take(need.needs, scope, stack)))

    def loop_elsewhere(self) -> asyncio.AbstractEventLoop | None:
        """The loop that the open resources belong to, if it runs on another thread."""
        loops = (holder.task.get_loop() for holder in list(self.holders.values()))
        return next((loop for loop in loops if loop.is_running() and loop is not asyncio._get_running_loop()), None)

    async def close(self) -> None:
        """Close in reverse order of opening. One that fails is logged, and the rest still close."""
        starting = [holder.task for holder in self.holders.values() if not holder.opened.is_set()]
        for task in starting:
            task.cancel()
        await asyncio.gather(*starting, return_exceptions=True)
        while self.order:
            holder = self.order.pop()
            # One that was opened under an earlier `asyncio.run` was closed when that ended.
            if (loop := holder.task.get_loop()).is_running():
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(holder.close(), loop))


def take(needs: Mapping[str, Any], scope: dict[Any, Any], stack: ExitStack | AsyncExitStack) -> dict[str, Any]:
    """The values for these parameters, opening plain per-call resources on this thread."""
    for need in needs.values():
        if need not in scope:
            scope[need] = stack.enter_context(need.open(**take(need.needs, scope, stack)))
    return {name: scope[need] for name, need in needs.items()}
