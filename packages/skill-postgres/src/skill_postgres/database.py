"""Run a caller's SQL on one database."""

import contextlib
from collections.abc import Sequence
from typing import Any

from psycopg.pq.abc import PGresult

from skill_core import InvalidInput, NotConfigured, SkillError
from skill_postgres import params, statements
from skill_postgres.columns import columns_of
from skill_postgres.connection import Connection, Outdated
from skill_postgres.datatypes import DataTypes
from skill_postgres.errors import ReadOnly, Refused, TooManyRows, Unavailable
from skill_postgres.guard import Guard
from skill_postgres.models import Execute, Sql
from skill_postgres.pool import Pool
from skill_postgres.rows import Collector
from skill_postgres.settings import DatabaseUrls, PostgresSettings
from skill_postgres.shapes import Shape, Shapes, describe
from skill_postgres.statements import Reading, Statement

# Unlike a command's own count, these counters see cascades, triggers, DO blocks and changes inside WITH.
_CHANGED = """
SELECT oid, changed FROM pg_catalog.pg_class, LATERAL (SELECT pg_catalog.pg_stat_get_xact_tuples_inserted(oid)
    + pg_catalog.pg_stat_get_xact_tuples_updated(oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)) _(changed)
WHERE relkind = 'r' AND oid >= 16384 AND changed > 0
"""
_COUNTED = ("INSERT", "UPDATE", "DELETE", "MERGE")


class _Enough(Exception):
    """No more rows fit."""


class Database:
    def __init__(self, urls: DatabaseUrls, settings: PostgresSettings) -> None:
        self._settings = settings
        self._guard = Guard(frozenset(settings.trusted))
        self._types = DataTypes()
        self._shapes = Shapes()
        self._reader = Pool(urls.url.get_secret_value(), settings.pool_size, writable=False)
        write_url = urls.write_url and urls.write_url.get_secret_value()
        self._writer = Pool(write_url, settings.pool_size, writable=True) if write_url else None
        self._pools = [pool for pool in (self._reader, self._writer) if pool]

    async def read(self, args: Sql, seconds: float, *, max_rows: int, prefix: str = "") -> bytes:
        """Run one guarded, read-only statement, and return the JSON of `Rows`."""
        statement = statements.reading(args.sql, prefix=prefix)
        statements.check_params([statement], len(args.params))
        while True:
            with contextlib.suppress(Outdated):
                return await self._read(statement, args.params, seconds, max_rows)

    async def _read(self, statement: Reading, given: list[Any], seconds: float, max_rows: int) -> bytes:
        with contextlib.suppress(_Enough):  # leaving by an exception stops the query on the server
            async with self._reader.transaction(seconds) as connection:
                await self._guard.check(connection, statement.references)
                shape = await self._shapes.assume(connection, statement)
                values, collector = await self._prepare(connection, shape, given, max_rows)

                def receive(result: PGresult) -> None:
                    collector.receive(result)
                    if collector.full:
                        raise _Enough

                columns = collector.columns
                sql = columns.bounded(statement.sql, max_rows) if statement.kind == "select" else statement.sql
                connection.queue(sql.encode(), values, types=shape.params, receiver=receive, chunk=columns.chunk)
                try:
                    await connection.finish()
                except SkillError as error:
                    # It parsed by itself, so this is the server refusing a change inside a subquery.
                    if statement.mentions_change and error.details.get("sqlstate") in {"42601", "0A000"}:
                        raise ReadOnly from None
                    raise
        return collector.json()

    async def write(self, args: Execute, seconds: float) -> bytes:
        """Run statements in one transaction, commit it, and return the JSON of `Executed`."""
        if self._writer is None:
            raise NotConfigured(
                "Changes to this database are off. The user can turn them on with SKILL_POSTGRES_WRITE_URL, "
                "or with a named database's write_url."
            )
        script = statements.script(args.sql)
        statements.check_params(script, len(args.params))
        if args.max_affected is not None and any(statement.command == "truncate" for statement in script):
            raise InvalidInput("TRUNCATE does not count its rows, so max_affected cannot hold. Use DELETE.")
        async with self._writer.transaction(seconds) as connection:
            before = dict(await connection.fetch(_CHANGED))
            shown = None
            tags = []
            for statement in script:
                shape = await describe(connection, statement)
                values, collector = await self._prepare(connection, shape, args.params, args.max_rows)
                tags.append(await _run(connection, statement, shape, values, collector))
                shown = collector if shape.names else shown
            connection.queue(b"SET CONSTRAINTS ALL IMMEDIATE")  # deferred triggers change rows too
            counted = sum(max(0, count - before.get(oid, 0)) for oid, count in await connection.fetch(_CHANGED))
            affected = max(counted, sum(int(tag.split()[-1]) for tag in tags if tag.startswith(_COUNTED)))
            if args.max_affected is not None and affected > args.max_affected:
                raise TooManyRows(
                    f"{affected} rows would have changed. {TooManyRows.__doc__}",
                    details={"rows_affected": affected, "max_affected": args.max_affected},
                )
            executed = (shown or collector).json(commands=tags, rows_affected=affected)
            connection.queue(b"COMMIT")
            try:
                await connection.exchange()
            except Unavailable:
                message = "The connection was lost at COMMIT. Check with postgres.query whether the change is there."
                raise Unavailable(message, transient=False, uncertain=True) from None
        return executed

    async def fetch(self, sql: str, values: Sequence[str | None], seconds: float) -> list[tuple[Any, ...]]:
        """Run one of this package's own catalog queries."""
        async with self._reader.transaction(seconds) as connection:
            return await connection.fetch(sql, *values)

    async def ping(self) -> None:
        for pool in self._pools:
            async with pool.transaction(10) as connection:
                await connection.exchange()

    async def close(self) -> None:
        for pool in self._pools:
            await pool.close()

    async def _prepare(
        self, connection: Connection, shape: Shape, given: list[Any], max_rows: int
    ) -> tuple[list[bytes | None], Collector]:
        """Return a statement's encoded parameters, and a collector for its rows."""
        types = await self._types.resolve(connection, shape.params + shape.columns)
        count = len(shape.params)
        values = [
            params.encode(value, kind.oid, array=kind.array) for value, kind in zip(given, types[:count], strict=False)
        ]
        columns = columns_of(shape, types[count:], self._settings.max_cell_chars)
        return values, Collector(columns, max_rows, self._settings.max_bytes, connection.transformer)


async def _run(
    connection: Connection, statement: Statement, shape: Shape, values: list[bytes | None], collector: Collector
) -> str:
    """Run one statement to its end, whatever is kept of its rows, and return its command tag."""
    tag = b""

    def receive(result: PGresult) -> None:
        nonlocal tag
        tag = result.command_status or tag
        if shape.names:
            collector.receive(result)

    connection.queue(
        statement.sql.encode(),
        values,
        types=shape.params,
        receiver=receive,
        offset=statement.offset,
        chunk=collector.columns.chunk,
    )
    await connection.exchange()
    if not connection.speaks_utf8:  # later statements would store garbled text
        raise Refused("Leave out the change of client_encoding: SQL is always sent as UTF-8. Nothing was changed.")
    return tag.decode()
