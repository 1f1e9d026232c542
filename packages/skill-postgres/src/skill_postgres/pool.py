"""Lend connections, each inside a transaction.

psycopg's pool connects in the background, so a caller learns neither that the password is wrong nor, until a
back-off has passed, that the server is up again. Here the caller connects.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from skill_core import SkillError
from skill_postgres.connection import Connection, Outdated


class Pool:
    def __init__(self, url: str, size: int, *, writable: bool) -> None:
        self._url, self._writable = url, writable
        self._slots = asyncio.Semaphore(size)
        self._idle: list[Connection] = []
        self._closing: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def transaction(self, seconds: float) -> AsyncIterator[Connection]:
        """Lend a connection whose statements stop after `seconds`. What is not committed is rolled back."""
        deadline = time.monotonic() + seconds
        async with self._slots:
            while self._idle and not self._idle[-1].quiet:
                self._discard(self._idle.pop())
            fresh = not self._idle
            connection = await Connection.open(self._url) if fresh else self._idle.pop()
            try:
                if fresh:
                    await connection.read_settings(writable=self._writable)
                connection.begin(deadline - time.monotonic())
                yield connection
            except (SkillError, Outdated):
                await self._take_back(connection)
                raise
            except BaseException:
                self._discard(connection)
                raise
            await self._take_back(connection)

    async def close(self) -> None:
        while self._idle:
            self._discard(self._idle.pop())
        await asyncio.gather(*self._closing)

    async def _take_back(self, connection: Connection) -> None:
        try:
            if not connection.busy and not connection.clean:
                with contextlib.suppress(SkillError):
                    await connection.finish()
        finally:
            if connection.clean and not connection.busy:
                self._idle.append(connection)
            else:
                self._discard(connection)

    def _discard(self, connection: Connection) -> None:
        task = asyncio.create_task(connection.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
