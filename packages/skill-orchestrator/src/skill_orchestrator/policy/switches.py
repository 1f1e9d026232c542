"""`skills disable` and `skills enable`, as a running process sees them."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from skill_core import Skill
from skill_core.hosting import get_logger, in_thread
from skill_orchestrator.policy.rules import fits
from skill_orchestrator.store import switches
from skill_orchestrator.store.location import Location

if TYPE_CHECKING:
    from skill_orchestrator.store.store import Store

FRESH_SECONDS = 1.0
READ_SECONDS = 4.0
# How long calls go by the last known switches, once they could not be read.
STALE_SECONDS = 10.0


class Switches:
    """`Orchestrator.switches`. A pattern is a namespace, a name, a name with a version, or holds `*`."""

    def __init__(self, location: Location, store: "Callable[[], Store]", changed: Callable[[], object]) -> None:
        self._location, self._store, self._changed = location, store, changed
        self._follower = switches.Follower(location.url)
        self._reading: asyncio.Task[None] | None = None
        self._turns = 0
        self._failing = False
        self.off: frozenset[str] = frozenset()
        # From this time on, a call must `refresh` first.
        self.due = 0.0

    def covering(self, skill: Skill) -> list[str]:
        """The patterns that switch this skill off."""
        return [pattern for pattern in self.off if fits(skill, pattern)]

    async def disable(self, pattern: str) -> None:
        await self._turn(pattern, on=False)

    async def enable(self, pattern: str) -> None:
        """Undo the `disable` that had this very pattern."""
        await self._turn(pattern, on=True)

    async def _turn(self, pattern: str, on: bool) -> None:
        from skill_orchestrator.policy.operator import operator

        by = operator()
        self._take(await self._store().run(lambda tx: switches.turn(tx, self._location, pattern, on, by)))
        self._turns += 1

    async def refresh(self, early: bool = False) -> None:
        """Read the switches again, if that is due."""
        if not early and monotonic() < self.due:
            return
        if self._location.file:
            await self._read()
            return
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        if not (await asyncio.wait([self._reading], timeout=READ_SECONDS))[0]:
            self.due = monotonic() + STALE_SECONDS

    async def _read(self) -> None:
        file, turns = self._location.file, self._turns
        try:
            off = switches.read_copy(file) if file else await in_thread(self._follower.read)
        except Exception as error:
            self.due = monotonic() + STALE_SECONDS
            if not self._failing:
                get_logger().error("switches unreadable, keeping the last known", reason=str(error))
            self._failing = True
        else:
            self._failing = False
            # What was read before this process moved a switch is out of date.
            self._take(off if turns == self._turns else self.off)

    def _take(self, off: frozenset[str]) -> None:
        self.due = monotonic() + FRESH_SECONDS
        if off != self.off:
            self.off = off
            self._changed()

    async def aclose(self) -> None:
        if self._reading and not self._reading.done():
            await asyncio.wait([self._reading], timeout=READ_SECONDS)
            self._reading.cancel()
        self._follower.close()
