"""One connection to the store, used from one thread."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, InternalError, OperationalError, SQLAlchemyError

from skill_orchestrator.store import locks, schema
from skill_orchestrator.store.databases import Database, Postgres, Sqlite
from skill_orchestrator.store.location import Location, StoreDown
from skill_orchestrator.store.transaction import Transaction

Work = Callable[[Transaction], Any]

SWEEP_SECONDS = 60


def store_down(error: Exception) -> StoreDown:
    # SQLAlchemy's own text holds the statement's values.
    cause = error.orig if isinstance(error, DBAPIError) else error
    return StoreDown(f"The store cannot be used: {' '.join(str(cause).split()).rstrip('.')}.")


class Session:
    def __init__(self, location: Location) -> None:
        self._owner = owner = secrets.randbits(63)
        self._database: Database = Sqlite(location.file, owner) if location.file else Postgres(location.url, owner)
        self._connection: Connection | None = None
        self._key = b""
        self._next_sweep = 0.0

    def commit(self, works: Sequence[Work]) -> list[Any]:
        """Do all of it in one transaction. Raises StoreDown, or whatever a faulty piece raised."""
        connection, transaction = self._begin()
        try:
            results = [work(transaction) for work in works]
            transaction.flush()
            self._sweep(transaction)
            connection.commit()
        except Exception as error:
            # The last is what a server says that has become a standby.
            if isinstance(error, OperationalError | InterfaceError | InternalError) or connection.invalidated:
                self._disconnect()
                raise store_down(error) from None
            connection.rollback()
            raise
        return results

    def _begin(self) -> tuple[Connection, Transaction]:
        while True:
            reused = self._connection
            try:
                connection = reused or self._connect()
                return connection, Transaction(self._database, connection, self._owner, self._key)
            except Exception as error:
                # A connection that broke while idle says nothing about the server now.
                stale = reused is not None and reused.invalidated
                self._disconnect()
                if not stale:
                    raise store_down(error) from None

    def _connect(self) -> Connection:
        connection = self._connection = self._database.connect()
        self._database.begin(connection)
        self._key = schema.migrate(connection)
        connection.commit()
        return connection

    def _sweep(self, transaction: Transaction) -> None:
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            for table in (schema.keys, schema.approvals):
                transaction.execute(table.delete().where(table.c.expires <= transaction.now))
            locks.sweep(transaction)

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            with suppress(SQLAlchemyError):
                connection.close()

    def close(self) -> None:
        self._disconnect()
        self._database.close()
