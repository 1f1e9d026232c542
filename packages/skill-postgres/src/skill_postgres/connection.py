"""One connection in libpq's pipeline mode: commands queue up, and travel together when an answer is needed."""

import asyncio
import contextlib
import select
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self

import psycopg
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from skill_core import NotConfigured
from skill_postgres.errors import LoginFailed, Unavailable
from skill_postgres.params import array_literal
from skill_postgres.sqlstate import server_error

Receiver = Callable[[PGresult], None]

_DEFAULTS = {"connect_timeout": "10", "fallback_application_name": "skill-postgres"}
# libpq gives no SQLSTATE for a failed login, only the server's words.
_LOGIN_FAULTS = ("authentication failed", "does not exist", "pg_hba.conf", "no password", "not permitted", "denied for")
# The scanner and the server must agree on where a string ends, dates must be unambiguous, and floats keep every digit.
_SETTINGS = """
SELECT pg_backend_pid(), (SELECT setting::int FROM pg_catalog.pg_settings WHERE name = 'statement_timeout'), ARRAY(
    SELECT name || ' = ' || wanted
    FROM (VALUES ('standard_conforming_strings', 'on'), ('DateStyle', 'ISO'), ('extra_float_digits', '1'),
                 ('bytea_output', 'hex')) _(name, wanted)
    WHERE NOT starts_with(current_setting(name), wanted))
"""
_LONGEST_REPORT = 2**20  # libpq keeps the memory that a longer error took, so its connection is given up
_FAILED, _SYNCED = int(ExecStatus.FATAL_ERROR), int(ExecStatus.PIPELINE_SYNC)


class Outdated(Exception):
    """Something that the call assumed no longer holds, so it must start again."""


class Connection:
    def __init__(self, connection: psycopg.AsyncConnection[Any]) -> None:
        self._connection = connection
        self._pq = connection.pgconn
        self._pq.enter_pipeline_mode()
        self._socket = self._pq.socket
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._unsent: list[tuple[Callable[..., None], tuple[Any, ...]]] = []
        self._queued: deque[tuple[Receiver | None, int | None, int]] = deque()
        self._writable = False
        self.clean = False  # no transaction or session state is left
        self.busy = False  # the server may still be working
        self._longest_ms = 2**31 - 1
        self._overrides: list[bytes] = []
        self._prepared: dict[str, bytes] | None = None  # this package's own queries, if the session can keep them
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[None] | None = None
        self._watching = False
        self.transformer = Transformer()

    @classmethod
    async def open(cls, url: str) -> Self:
        try:
            options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url.strip()) | {"client_encoding": "UTF8"}
            # A bare @ or / in a password shifts the rest of it into the host or port, which errors then quote.
            stray = "@" in options.get("host", "")[1:] or options.get("port", "").strip("0123456789,")
            if stray or ("@" in options.get("dbname", "") and "%40" not in url):
                raise psycopg.ProgrammingError
            return cls(await psycopg.AsyncConnection.connect(autocommit=True, **options))
        except psycopg.ProgrammingError:  # its text quotes the URL
            raise NotConfigured(
                "The database URL is malformed. Write postgresql://user:password@host:5432/name, "
                "with no +driver, and with special characters in the password percent-encoded."
            ) from None
        except psycopg.OperationalError as error:
            text = " ".join(str(error).split())
            kind = LoginFailed if any(fault in text for fault in _LOGIN_FAULTS) else Unavailable
            raise kind(f"{kind.__doc__} ({text})") from None

    @property
    def quiet(self) -> bool:
        """An idle connection has nothing to read, unless the server has closed it."""
        return not self._poll.poll(0)

    @property
    def speaks_utf8(self) -> bool:
        return self._pq.parameter_status(b"client_encoding") == b"UTF8"

    async def read_settings(self, *, writable: bool) -> None:
        """Learn the role's own time limit, and which of its settings each transaction must override."""
        [(process, own_limit, overrides)] = await self.fetch(_SETTINGS)
        self._writable = writable
        # A pooler makes up a process id, and may hand the next transaction to another session.
        if process == self._pq.backend_pid and not writable:
            self._prepared = {}
        self._longest_ms = own_limit or self._longest_ms
        self._overrides = [f"SET LOCAL {override}".encode() for override in overrides]

    def begin(self, seconds: float) -> None:
        """Start a transaction. Settings last only as long as it does: behind a pooler, others share the session."""
        self.clean = False
        self.queue(b"BEGIN" if self._writable else b"BEGIN READ ONLY")
        self.queue(b"SET LOCAL statement_timeout = %d" % max(1, min(seconds * 1000, self._longest_ms)))
        for override in self._overrides:
            self.queue(override)

    async def finish(self) -> None:
        """Run what is queued, roll back whatever is not committed, and leave the session as it was found."""
        if self._unsent or self._pq.transaction_status != TransactionStatus.IDLE:
            self.queue(b"ROLLBACK")
            if self._writable:
                await self.exchange()  # DISCARD must travel alone
        self._queue_own("DISCARD ALL" if self._writable else "SELECT pg_catalog.pg_advisory_unlock_all()")
        await self.exchange()
        self.clean = True

    def queue(
        self,
        sql: bytes,
        params: Sequence[bytes | None] | None = None,
        *,
        types: Sequence[int] | None = None,
        receiver: Receiver | None = None,
        offset: int | None = None,
        chunk: int = 0,
    ) -> None:
        """Queue one statement. `receiver` gets its rows, `chunk` at a time; `offset` places its errors."""
        self._unsent.append((self._pq.send_query_params, (sql, params, types)))
        self._queued.append((receiver, offset, chunk))

    def queue_describe(self, sql: bytes, types: Sequence[int], receiver: Receiver, offset: int | None) -> None:
        """Queue a request for a statement's parameters and columns. The statement is not run."""
        self._unsent += [(self._pq.send_prepare, (b"", sql, types)), (self._pq.send_describe_prepared, (b"",))]
        self._queued += [(None, offset, 0), (receiver, offset, 0)]

    async def fetch(self, sql: str, *params: str | list[str] | None) -> list[tuple[Any, ...]]:
        """Run one of this package's own queries."""
        results: list[PGresult] = []
        texts = [array_literal(param) if isinstance(param, list) else param for param in params]
        self._queue_own(sql, [None if text is None else text.encode() for text in texts], results.append)
        await self.exchange()
        self.transformer.set_pgresult(results[0])
        return self.transformer.load_rows(0, results[0].ntuples, tuple)

    async def exchange(self) -> None:
        """Send what is queued, hand out the results, and raise the first error among them."""
        pq, queued = self._pq, self._queued
        error: Exception | None = None
        self.busy = True
        try:
            for send, arguments in self._unsent:
                send(*arguments)
            self._unsent.clear()
            pq.pipeline_sync()
            while pq.flush():
                await self._ready(writable=True)
            pq.consume_input()  # a server on this machine may have answered already
            while True:
                receiver, offset, chunk = queued.popleft() if queued else (None, None, 0)
                if chunk and not error:  # libpq refuses it for a statement that is skipped
                    pq.set_chunked_rows_mode(chunk)
                while True:
                    while pq.is_busy():
                        await self._ready()
                    if (result := pq.get_result()) is None:
                        break
                    if (status := result.status) == _SYNCED:
                        self.busy = False
                        if error:
                            raise error
                        return
                    if status == _FAILED:
                        error = error or server_error(result.error_field, offset)
                        if isinstance(error, Unavailable) or len(result.error_message) > _LONGEST_REPORT:
                            raise error
                    elif receiver and not error:
                        receiver(result)
        except psycopg.OperationalError:
            raise Unavailable("The connection to the database was lost. Try again.") from None
        finally:
            if self.busy:
                self._unwatch()  # libpq may have closed the socket, and its number may be given out again

    async def close(self) -> None:
        """Close the connection. That alone would leave a running statement running."""
        self._unwatch()
        try:
            if self.busy:
                with contextlib.suppress(psycopg.Error):
                    await self._connection.cancel_safe(timeout=3)
        finally:
            await self._connection.close()

    def _queue_own(self, sql: str, params: Sequence[bytes | None] = (), receiver: Receiver | None = None) -> None:
        if (prepared := self._prepared) is None:
            self.queue(sql.encode(), params, receiver=receiver)
            return
        if (name := prepared.get(sql)) is None:
            name = b"skill_postgres_%x" % zlib.crc32(sql.encode())
            self._unsent.append((self._pq.send_prepare, (name, sql.encode())))
            self._queued.append((lambda _: prepared.update({sql: name}), None, 0))
        self._unsent.append((self._pq.send_query_prepared, (name, params)))
        self._queued.append((receiver, None, 0))

    async def _ready(self, *, writable: bool = False) -> None:
        self._waiter = self._loop.create_future()
        if not self._watching:  # it stays on between calls, which saves two system calls a wait
            self._loop.add_reader(self._socket, self._wake)
            self._watching = True
        if writable:
            self._loop.add_writer(self._socket, self._wake)
        try:
            await self._waiter
        finally:
            self._waiter = None
            if writable:
                self._loop.remove_writer(self._socket)

    def _wake(self) -> None:
        if self._waiter is None or self._waiter.done():
            self._unwatch()
            return
        try:
            self._pq.consume_input()  # here and now, or the loop would find the socket readable once more
        except psycopg.OperationalError as error:
            self._unwatch()
            self._waiter.set_exception(error)
        else:
            self._waiter.set_result(None)

    def _unwatch(self) -> None:
        if self._watching:
            self._loop.remove_reader(self._socket)
            self._watching = False
