"""One connection to the store, used from one thread."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from skill_orchestrator.store import locks, schema
from skill_orchestrator.store.databases import Database, Postgres, Sqlite
from skill_orchestrator.store.location import Location, StoreDown
from skill_orchestrator.store.migrations import migrate
from skill_orchestrator.store.transaction import Transaction

Work = Callable[[Transaction], Any]

SWEEP_SECONDS = 60


def store_down(error: Exception) -> StoreDown:
    # PostgreSQL's full text may quote the row.
    reason = getattr(getattr(error, "diag", None), "message_primary", None) or str(error)
    message = f"The store cannot be used: {' '.join(reason.split()).rstrip('.')}."
    return StoreDown(" ".join([message, *getattr(error, "__notes__", ())]))


class Session:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._owner = owner = secrets.randbits(63)
        self._database: Database = Sqlite(location.file, owner) if location.file else Postgres(location.url, owner)
        self._cursor: Any = None
        self._key = b""
        self._next_sweep = 0.0
        self.is_migrating = False

    def commit(self, works: Sequence[Work]) -> list[Any]:
        """Do all of it in one transaction. Raises StoreDown, or whatever a faulty piece raised."""
        transaction = self._begin()
        connection = self._cursor.connection
        try:
            results = [work(transaction) for work in works]
            transaction.flush()
            self._sweep(transaction)
            connection.commit()
        except Exception as error:
            if self._database.is_outage(connection, error):
                self._disconnect()
                raise store_down(error) from None
            connection.rollback()
            raise
        return results

    def _begin(self) -> Transaction:
        while True:
            reused = self._cursor
            try:
                return Transaction(self._database, reused or self._connect(), self._owner, self._key)
            except Exception as error:
                # A connection that broke while idle says nothing about the server now.
                stale = reused is not None and self._database.is_remote and reused.connection.closed
                self._disconnect()
                if not stale:
                    raise store_down(error) from None

    def _connect(self) -> Any:
        cursor = self._cursor = self._database.connect().cursor()
        transaction = Transaction(self._database, cursor, self._owner, b"")
        self.is_migrating = True
        try:
            self._key = migrate(transaction, self._location)
        finally:
            self.is_migrating = False
        return cursor

    def _sweep(self, transaction: Transaction) -> None:
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            for table in (schema.keys, schema.approvals):
                transaction.execute(table.delete().where(table.c.expires <= transaction.now))
            locks.sweep(transaction)

    def _disconnect(self) -> None:
        if cursor := self._cursor:
            self._cursor = None
            with suppress(Exception):
                cursor.connection.close()

    def close(self) -> None:
        self._disconnect()
        self._database.close()
