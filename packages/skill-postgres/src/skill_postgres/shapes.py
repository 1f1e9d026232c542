"""A statement's parameters and columns, as the server describes them before it runs."""

from typing import NamedTuple

from psycopg.pq.abc import PGresult

from skill_postgres.connection import Connection, Outdated, Receiver
from skill_postgres.statements import Reading, Statement
from skill_postgres.values import TEXT

_REMEMBERED = 512


class Shape(NamedTuple):
    params: tuple[int, ...]
    columns: tuple[int, ...]
    names: tuple[bytes | None, ...]
    modifiers: tuple[int, ...]  # such as a precision; -1 if there is none


async def describe(connection: Connection, statement: Statement) -> Shape:
    """Ask the server. The locks that this takes keep the answer true until the transaction ends."""
    results: list[PGresult] = []
    _queue(connection, statement, results.append)
    await connection.exchange()
    return _shape(results[0])


class Shapes:
    """Saves a familiar query a round trip: its shape is assumed, and confirmed just ahead of its rows."""

    def __init__(self) -> None:
        self._known: dict[int, Shape] = {}

    async def assume(self, connection: Connection, statement: Reading) -> Shape:
        """Return the shape. If it is wrong, the connection's next exchange raises Outdated."""
        shape = self._known.pop(statement.pattern, None)

        def confirm(result: PGresult) -> None:
            if (actual := _shape(result)) != shape:
                self._known.pop(statement.pattern, None)
                raise Outdated
            self._known[statement.pattern] = actual

        if shape is not None:
            _queue(connection, statement, confirm)
            return shape
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        self._known[statement.pattern] = shape = await describe(connection, statement)
        return shape


def _queue(connection: Connection, statement: Statement, receiver: Receiver) -> None:
    # The server cannot infer the type of a parameter that only another statement of the call uses.
    numbers = range(1, max(statement.params, default=0) + 1)
    hints = [0 if number in statement.params else TEXT for number in numbers]
    connection.queue_describe(statement.sql.encode(), hints, receiver, statement.offset)


def _shape(result: PGresult) -> Shape:
    columns = range(result.nfields)
    return Shape(
        tuple(map(result.param_type, range(result.nparams))),
        tuple(map(result.ftype, columns)),
        tuple(map(result.fname, columns)),
        tuple(map(result.fmod, columns)),
    )
