"""What a piece of work sees of the store."""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, CursorResult, Executable

from skill_orchestrator.store.databases import Database

# For clocks that differ, and for a call to wind up after its deadline.
GRACE_SECONDS = 2.0


class Transaction:
    """Shared by all the work of one commit. No other transaction, in any process, overlaps it."""

    def __init__(self, database: Database, connection: Connection, owner: int, key: bytes) -> None:
        self._database, self._connection = database, connection
        self._deferred: dict[Executable, list[Mapping[str, Any]]] = {}
        self.owner, self.key = owner, key
        database.begin(connection)
        self.now = time.time()

    def execute(self, statement: Executable, values: Mapping[str, Any] | None = None) -> CursorResult[Any]:
        self.flush()
        return self._connection.execute(statement, values)

    def execute_now(self, statement: Executable, values: Mapping[str, Any]) -> CursorResult[Any]:
        """Ahead of the deferred changes, which leaves them to be sent together."""
        return self._connection.execute(statement, values)

    def defer(self, statement: Executable, values: Mapping[str, Any]) -> None:
        """A change whose result is not needed. Those with the same statement are sent as one."""
        self._deferred.setdefault(statement, []).append(values)

    def flush(self) -> None:
        for statement, rows in self._deferred.items():
            self._connection.execute(statement, rows)
        self._deferred.clear()

    def is_alive(self, owner: int) -> bool:
        """Whether the process that wrote this `owner` into a row still has the store open."""
        return owner == self.owner or self._database.is_alive(self._connection, owner)

    def may_be_running(self, owner: int, until: float) -> bool:
        """Whether a call with this deadline may still be at work. A process that is only cut off goes on until then."""
        return (self._database.is_remote and self.now < until + GRACE_SECONDS) or self.is_alive(owner)
