"""Run a caller's SQL on one database."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from psycopg.pq.abc import PGresult

from skill_core import InvalidInput, NotConfigured, SkillError
from skill_postgres import params, statements
from skill_postgres.connection import Connection
from skill_postgres.datatypes import DataTypes
from skill_postgres.errors import ReadOnly, TooManyRows, Unavailable
from skill_postgres.guard import Guard
from skill_postgres.models import Execute, Executed, Sql
from skill_postgres.pool import Pool
from skill_postgres.rows import Collector, Limits
from skill_postgres.settings import DatabaseUrls, PostgresSettings
from skill_postgres.statements import Statement
from skill_postgres.values import TEXT

# Unlike a command's own count, these counters see cascades, triggers, DO blocks and changes inside WITH.
_CHANGED = """
SELECT oid, changed FROM pg_catalog.pg_class, LATERAL (SELECT pg_catalog.pg_stat_get_xact_tuples_inserted(oid)
    + pg_catalog.pg_stat_get_xact_tuples_updated(oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)) _(changed)
WHERE relkind = 'r' AND oid >= 16384 AND changed > 0
"""
_COUNTED = (b"INSERT", b"UPDATE", b"DELETE", b"MERGE")


class _Prepared(NamedTuple):
    params: list[bytes | None]
    types: list[int]
    collector: Collector
    has_columns: bool


class _Enough(Exception):
    """No more rows fit."""


class Database:
    def __init__(self, urls: DatabaseUrls, settings: PostgresSettings) -> None:
        self._settings = settings
        self._guard = Guard(frozenset(settings.trusted))
        self._types = DataTypes()
        self._reader = Pool(urls.url.get_secret_value(), settings.pool_size, writable=False)
        write_url = urls.write_url and urls.write_url.get_secret_value()
        self._writer = Pool(write_url, settings.pool_size, writable=True) if write_url else None
        self._pools = [pool for pool in (self._reader, self._writer) if pool]

    async def read(self, args: Sql, seconds: float, *, max_rows: int, prefix: str = "") -> dict[str, Any]:
        """Run one guarded, read-only statement, and return the fields of `Rows`."""
        statement = statements.reading(args.sql, prefix=prefix)
        statements.check_params([statement], len(args.params))
        with contextlib.suppress(_Enough):  # leaving by an exception stops the query on the server
            async with self._reader.transaction(seconds) as connection:
                await self._guard.check(connection, statement.references)
                values, types, collector, _ = await self._prepare(connection, statement, args.params, max_rows)

                def receive(result: PGresult) -> None:
                    collector.receive(result)
                    if collector.full:
                        raise _Enough

                sql = collector.bounded(statement.sql) if statement.kind == "select" else statement.sql
                connection.queue(sql.encode(), values, types=types, receiver=receive, chunk=collector.chunk)
                try:
                    await connection.finish()
                except SkillError as error:
                    # It parsed by itself, so this is the server refusing a change inside a subquery.
                    if statement.mentions_change and error.details.get("sqlstate") in {"42601", "0A000"}:
                        raise ReadOnly from None
                    raise
        return collector.fields()

    async def write(self, args: Execute, seconds: float) -> Executed:
        """Run statements in one transaction, and commit it."""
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
            shown = Collector([], [], self._limits(args.max_rows))
            tags = []
            for statement in script:
                prepared = await self._prepare(connection, statement, args.params, args.max_rows)
                tags.append(await _run(connection, statement, prepared))
                shown = prepared.collector if prepared.has_columns else shown
            connection.queue(b"SET CONSTRAINTS ALL IMMEDIATE")  # deferred triggers change rows too
            counted = sum(max(0, count - before.get(oid, 0)) for oid, count in await connection.fetch(_CHANGED))
            affected = max(counted, sum(int(tag.split()[-1]) for tag in tags if tag.startswith(_COUNTED)))
            if args.max_affected is not None and affected > args.max_affected:
                raise TooManyRows(
                    f"{affected} rows would have changed. {TooManyRows.__doc__}",
                    details={"rows_affected": affected, "max_affected": args.max_affected},
                )
            executed = Executed(**shown.fields(), commands=[tag.decode() for tag in tags], rows_affected=affected)
            connection.queue(b"COMMIT")
            try:
                await connection.exchange()
            except Unavailable:
                message = "The connection was lost at COMMIT. Check with postgres.query whether the change is there."
                raise Unavailable(message, transient=False, uncertain=True) from None
            finally:
                self._guard.forget()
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

    def _limits(self, max_rows: int) -> Limits:
        return Limits(max_rows, self._settings.max_cell_chars, self._settings.max_bytes)

    async def _prepare(
        self, connection: Connection, statement: Statement, given: list[Any], max_rows: int
    ) -> _Prepared:
        """Ask the server for the statement's types. The locks that this takes keep them true until it has run."""
        numbers = range(1, max(statement.params, default=0) + 1)
        hints = [0 if number in statement.params else TEXT for number in numbers]
        shape = await connection.describe(statement.sql.encode(), hints, statement.offset)
        oids = [shape.param_type(number - 1) for number in numbers]
        columns = range(shape.nfields)
        types = await self._types.resolve(connection, oids + [shape.ftype(column) for column in columns])
        values = [
            params.encode(given[number - 1], kind.oid, array=kind.array) if number in statement.params else None
            for number, kind in zip(numbers, types, strict=False)
        ]
        names = [(shape.fname(column) or b"").decode() for column in columns]
        return _Prepared(values, oids, Collector(names, types[len(oids) :], self._limits(max_rows)), bool(names))


async def _run(connection: Connection, statement: Statement, prepared: _Prepared) -> bytes:
    """Run one statement to its end, whatever is kept of its rows, and return its command tag."""
    tag = b""

    def receive(result: PGresult) -> None:
        nonlocal tag
        tag = result.command_status or tag
        prepared.collector.receive(result)

    connection.queue(
        statement.sql.encode(),
        prepared.params,
        types=prepared.types,
        receiver=receive,
        offset=statement.offset,
        chunk=prepared.collector.chunk,
    )
    await connection.exchange()
    return tag
