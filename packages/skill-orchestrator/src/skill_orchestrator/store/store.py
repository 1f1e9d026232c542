"""Keys, approvals, locks, switches and the audit trail, shared by every process that opens the same location."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from skill_core.hosting import in_thread
from skill_orchestrator.store.location import Location, StoreDown
from skill_orchestrator.store.session import Work
from skill_orchestrator.store.transaction import Transaction
from skill_orchestrator.store.writer import Job, Writer

T = TypeVar("T")

PATIENCE_SECONDS = 15.0


class Store:
    """Work is a function of a Transaction, and is done in the order given. Nothing is opened before the first."""

    def __init__(self, location: Location) -> None:
        self.location = location
        # What fingerprints are taken with, once `open` has returned.
        self.key = b""
        self._writer: Writer | None = None
        self._pid = 0
        self._starting = threading.Lock()

    async def open(self, timeout: float = PATIENCE_SECONDS) -> None:
        """Connect if need be, and see that the store answers."""
        self.key = await self.run(lambda transaction: transaction.key, timeout)

    async def run(self, work: Callable[[Transaction], T], timeout: float = PATIENCE_SECONDS, owed: bool = False) -> T:
        """The work's result, once it is durable. Raises StoreDown.

        After that error or a cancellation, the work may or may not have been done; `owed` work still will be.
        """
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[T] = loop.create_future()
        self._submit(Job(work, waiter, owed))
        timer = loop.call_later(timeout, _give_up, waiter)
        try:
            return await waiter
        finally:
            timer.cancel()

    def post(self, work: Work) -> None:
        """Have the work done soon, without waiting. During an outage it is kept and tried again."""
        self._submit(Job(work, None, True))

    def require_room(self) -> None:
        """Raise StoreDown while too much is waiting. Posted work is never dropped, so ask before beginning more."""
        if (writer := self._writer) and writer.is_swamped:
            raise StoreDown("The store is too far behind.")

    def _submit(self, job: Job) -> None:
        with self._starting:
            # A forked child has its parent's writer, but not the thread.
            if self._writer is None or self._pid != os.getpid():
                self._writer, self._pid = Writer(self.location), os.getpid()
                self._writer.start()
                atexit.register(self.close)
            self._writer.submit(job)

    def close(self) -> None:
        """Wait for the posted work, and disconnect. Further work opens the store again."""
        with self._starting:
            writer, self._writer = self._writer, None
            atexit.unregister(self.close)
        if writer:
            writer.stop(PATIENCE_SECONDS)

    async def aclose(self) -> None:
        if self._writer:
            await in_thread(self.close)


def _give_up(waiter: asyncio.Future[T]) -> None:
    if not waiter.done():
        waiter.set_exception(StoreDown("The store did not answer in time."))
