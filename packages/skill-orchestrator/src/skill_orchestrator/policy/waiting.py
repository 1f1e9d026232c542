"""Waiting for one's turn, within the call's deadline."""

import asyncio
import random
from collections.abc import Hashable

from skill_core.hosting import Call


class _Line:
    def __init__(self, width: int) -> None:
        self.places = asyncio.Semaphore(width)
        self.length = 0


class Lines:
    """A fair queue for each name, in this process. It exists only while somebody is in it."""

    def __init__(self) -> None:
        self._lines: dict[Hashable, _Line] = {}

    def length(self, name: Hashable) -> int:
        """Those who have entered and those who wait."""
        return line.length if (line := self._lines.get(name)) else 0

    async def enter(self, name: Hashable, call: Call, width: int = 1) -> bool:
        """False if time ran out first. After True, `leave`."""
        line = self._lines.get(name) or self._lines.setdefault(name, _Line(width))
        line.length += 1
        entered = False
        try:
            if line.places.locked():
                async with asyncio.timeout(call.remaining):
                    entered = await line.places.acquire()
            else:
                entered = await line.places.acquire()
        except TimeoutError:
            pass
        finally:
            if not entered:
                self._shorten(name)
        return entered

    def leave(self, name: Hashable) -> None:
        self._lines[name].places.release()
        self._shorten(name)

    def _shorten(self, name: Hashable) -> None:
        self._lines[name].length -= 1
        if not self._lines[name].length:
            del self._lines[name]


async def pause(call: Call, looks: int) -> bool:
    """Wait before another look at what some other process holds. False if there is no time for one."""
    seconds = min(0.002 * (looks + 1), 0.05) * random.uniform(0.5, 1)
    await asyncio.sleep(min(seconds, call.remaining))
    return call.remaining > 0.05
