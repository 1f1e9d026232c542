"""Make the tables, or bring an older store up to them."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Table
from sqlalchemy.schema import CreateIndex, CreateTable, ExecutableDDLElement

from skill_orchestrator.store import schema
from skill_orchestrator.store.location import Location
from skill_orchestrator.store.transaction import Transaction


class NewerStore(Exception):
    """A later release has changed the tables."""


def migrate(transaction: Transaction, location: Location) -> bytes:
    """Commit the latest tables, and return the key that all the store's users take fingerprints with."""
    latest = len(STEPS) + 1
    if not transaction.database.has_table(transaction.cursor, schema.about.name):
        for table in schema.tables.tables.values():
            _create(transaction, table)
        transaction.execute(schema.about.insert(), {"version": latest, "fingerprint_key": secrets.token_bytes(32)})
    [(version, key)] = transaction.rows(schema.about.select())
    if version > latest:
        raise NewerStore(f"its format is {version}, and this release knows {latest}. Upgrade skill-orchestrator")
    obsolete: list[Path] = []
    for number, step in enumerate(STEPS[version - 1 :], version + 1):
        obsolete += step(transaction, location)
        transaction.execute(schema.about.update(), {"version": number})
    transaction.cursor.connection.commit()
    for file in obsolete:
        file.unlink(missing_ok=True)
    return bytes(key)


def _create(transaction: Transaction, table: Table) -> None:
    definitions: list[ExecutableDDLElement] = [CreateTable(table), *map(CreateIndex, table.indexes)]
    for definition in definitions:
        transaction.cursor.execute(str(definition.compile(dialect=transaction.database.dialect)))


def _take_in_journals(transaction: Transaction, location: Location) -> list[Path]:
    """Format 1 left a run's journal to DBOS: a stream for each stint, in a file or a schema of its own."""
    execute = transaction.cursor.execute
    _create(transaction, schema.journals)
    add = schema.journals.insert()
    going = "status NOT IN ('done', 'failed', 'cancelled')"
    wanted = {name for (name,) in execute(f"SELECT uid FROM skills_runs WHERE {going}").fetchall()}
    for stream, place, value in _streams(transaction, location) if wanted else ():
        name, _, stint = stream.rpartition("-")
        if name in wanted:
            row = {"journal": name, "stint": int(stint), "place": place, "entries": json.loads(value)}
            transaction.defer(add, row)
    transaction.flush()
    # A process of that format may still be up. These two take its runs from it, and keep it from reading another.
    execute("UPDATE skills_runs SET stint = stint + 1 WHERE status = 'running'")
    execute("ALTER TABLE skills_runs RENAME COLUMN uid TO journal")
    if location.file:
        return [Path(f"{location.file}-runs{suffix}") for suffix in ("", "-wal", "-shm")]
    execute('ALTER TABLE skills_keys ALTER COLUMN key TYPE text COLLATE "C"')
    execute('ALTER TABLE skills_runs ALTER COLUMN id TYPE text COLLATE "C"')
    if transaction.database.has_table(transaction.cursor, stints := "skills_checkpoints.workflow_status"):
        # Stores in other schemas of this database kept theirs here too.
        execute(f"DELETE FROM {stints} WHERE split_part(workflow_uuid, '-', 1) IN (SELECT journal FROM skills_runs)")
        if not execute(f"SELECT 1 FROM {stints} LIMIT 1").fetchall():
            execute("DROP SCHEMA skills_checkpoints CASCADE")
    return []


def _streams(transaction: Transaction, location: Location) -> Iterator[Any]:
    query = 'SELECT workflow_uuid, "offset", value FROM {}'
    if location.url and transaction.database.has_table(transaction.cursor, "skills_checkpoints.streams"):
        yield from transaction.cursor.execute(query.format("skills_checkpoints.streams"))
    elif location.file and (file := Path(f"{location.file}-runs")).exists():
        with closing(sqlite3.connect(file)) as connection:
            if transaction.database.has_table(connection, "streams"):
                yield from connection.execute(query.format("streams"))


# Step n takes a store from format n to n + 1, and names the files to delete once that is committed.
STEPS: list[Callable[[Transaction, Location], Iterable[Path]]] = [_take_in_journals]
