"""Keep requests under a vendor's rate limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skill_crm.errors import RateLimited

LONGEST_WAIT = 20.0


class Pace:
    """At most `limit` requests in any span of `seconds`.

    A token bucket would let twice that through. A place comes free `seconds` after its reply, so the limit holds on
    the vendor's clock whatever the network's delay.
    """

    def __init__(self, limit: int, seconds: float) -> None:
        self._places = asyncio.Semaphore(limit)
        self._seconds = seconds
        self._room = int(limit * LONGEST_WAIT / seconds)

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        # A write that timed out in this queue could only be reported as "may have happened".
        if self._room <= 0:
            raise RateLimited("Too many CRM calls are waiting. Send fewer at once.", retry_after=self._seconds)
        self._room -= 1
        try:
            await self._places.acquire()
        finally:
            self._room += 1
        try:
            yield
        finally:
            asyncio.get_running_loop().call_later(self._seconds, self._places.release)
