"""What a piece of work sees of the store.

SQLAlchemy writes each statement once, and the driver runs it: a SQLAlchemy connection would take ten times as long
over a statement as SQLite does. So a statement that runs often is a constant, with its values in `bindparam`s.
"""

import time
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from sqlalchemy import ClauseElement, Dialect, Table
from sqlalchemy.schema import CreateIndex, CreateTable, ExecutableDDLElement

from skill_orchestrator.store.databases import Database

Values = Mapping[str, Any]
# A named tuple.
Row = Any

# For clocks that differ, and for a call to wind up after its deadline.
GRACE_SECONDS = 2.0

_NONE: Values = MappingProxyType({})


@lru_cache(256)
def _written(statement: ClauseElement, dialect: Dialect, *given: str) -> tuple[str, Values]:
    """The SQL for these values, and the values that the statement holds itself."""
    compiled: Any = statement.compile(dialect=dialect, column_keys=given)
    expanded = compiled.construct_expanded_state(dict.fromkeys(given))
    return expanded.statement, {name: value for name, value in expanded.parameters.items() if name not in given}


@lru_cache(64)
def _row_maker(*columns: str) -> Callable[[Iterable[Any]], Row]:
    return namedtuple("Row", columns, rename=True)._make  # type: ignore[attr-defined, no-any-return]


class Transaction:
    """Shared by all the work of one commit. No other transaction, in any process, overlaps it."""

    def __init__(self, database: Database, cursor: Any, owner: int, key: bytes) -> None:
        self.database, self.cursor, self.owner, self.key = database, cursor, owner, key
        self._deferred: dict[ClauseElement, list[Values]] = {}
        cursor.execute(database.begin)
        self.now = time.time()

    def execute(self, statement: ClauseElement, values: Values = _NONE) -> int:
        """The number of rows that it changed."""
        self.flush()
        return self.execute_now(statement, values)

    def execute_now(self, statement: ClauseElement, values: Values) -> int:
        """Ahead of the deferred changes, which leaves them to be sent together."""
        sql, own = _written(statement, self.database.dialect, *values)
        changed: int = self.cursor.execute(sql, {**own, **values}).rowcount
        return changed

    def rows(self, statement: ClauseElement, values: Values = _NONE) -> list[Row]:
        self.execute(statement, values)
        found = self.cursor.fetchall()
        return found and list(map(_row_maker(*[column[0] for column in self.cursor.description]), found))

    def first(self, statement: ClauseElement, values: Values = _NONE) -> Row | None:
        return next(iter(self.rows(statement, values)), None)

    def defer(self, statement: ClauseElement, values: Values) -> None:
        """A change whose result is not needed. Those with the same statement name the same values, and go as one."""
        self._deferred.setdefault(statement, []).append(values)

    def flush(self) -> None:
        for statement, rows in self._deferred.items():
            if len(rows) == 1:
                self.execute_now(statement, rows[0])
            else:
                sql, own = _written(statement, self.database.dialect, *rows[0])
                self.cursor.executemany(sql, [{**own, **row} for row in rows])
        self._deferred.clear()

    def create(self, table: Table) -> None:
        definitions: list[ExecutableDDLElement] = [CreateTable(table), *map(CreateIndex, table.indexes)]
        for definition in definitions:
            self.cursor.execute(str(definition.compile(dialect=self.database.dialect)))

    def is_alive(self, owner: int) -> bool:
        """Whether the process that wrote this `owner` into a row still has the store open."""
        return owner == self.owner or self.database.is_alive(self.cursor, owner)

    def may_be_running(self, owner: int, until: float) -> bool:
        """Whether a call with this deadline may still be at work. A process that is only cut off goes on until then."""
        return (self.database.is_remote and self.now < until + GRACE_SECONDS) or self.is_alive(owner)
