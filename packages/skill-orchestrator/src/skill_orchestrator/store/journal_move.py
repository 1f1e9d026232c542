"""To format 2. Format 1 left a run's journal to DBOS: a stream for each stint, in a file or a schema of its own."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from skill_orchestrator.store import schema
from skill_orchestrator.store.location import Location, StoreDown
from skill_orchestrator.store.transaction import Transaction

# Whoever could use the runs can use their journals, though another role made the table.
_SAME_RIGHTS = """
    SELECT format('ALTER TABLE skills_journals OWNER TO %s', relowner::regrole)
    FROM pg_class WHERE oid = 'skills_runs'::regclass
    UNION ALL
    SELECT format('GRANT %s ON skills_journals TO %s', privilege_type,
        coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
    FROM pg_class, aclexplode(relacl) WHERE oid = 'skills_runs'::regclass
"""
# Stores in other schemas of this database kept theirs in the same tables.
_OURS = "EXISTS (SELECT FROM skills_runs WHERE journal = split_part(workflow_uuid, '-', 1))"
_COPY = f"""
    INSERT INTO skills_journals (journal, stint, place, entries)
    SELECT split_part(workflow_uuid, '-', 1), split_part(workflow_uuid, '-', 2)::integer,
        "offset", value::json #>> '{{}}'
    FROM skills_checkpoints.streams WHERE {_OURS}
"""


def move_journals(transaction: Transaction, location: Location) -> list[Path]:
    execute = transaction.cursor.execute
    for id, owner, lease in execute("SELECT id, owner, lease FROM skills_runs WHERE status = 'running'").fetchall():
        # It would go on to make writes from results that it had saved to the old journal.
        if lease > transaction.now and transaction.is_alive(owner):
            raise StoreDown(f"a process of an earlier release is working on the run {id}")
    # One may also be idle, frozen or cut off. These two take its runs from it, and keep it from reading another.
    execute("UPDATE skills_runs SET stint = stint + 1 WHERE status = 'running'")
    execute("ALTER TABLE skills_runs RENAME COLUMN uid TO journal")
    transaction.create(schema.journals)
    if location.file:
        return _from_file(transaction, Path(f"{location.file}-runs"))
    execute('ALTER TABLE skills_keys ALTER COLUMN key TYPE text COLLATE "C"')
    execute('ALTER TABLE skills_runs ALTER COLUMN id TYPE text COLLATE "C"')
    for (statement,) in execute(_SAME_RIGHTS).fetchall():
        execute(statement)
    if transaction.database.has_table(transaction.cursor, "skills_checkpoints.streams"):
        # No index leads from a stint to its run, so such a plan would be quadratic.
        execute("SET LOCAL enable_nestloop = off")
        execute(_COPY)
        stints = "skills_checkpoints.workflow_status"
        is_shared = execute(f"SELECT 1 FROM {stints} WHERE NOT {_OURS} LIMIT 1").fetchall()
        execute(f"DELETE FROM {stints} WHERE {_OURS}" if is_shared else "DROP SCHEMA skills_checkpoints CASCADE")
    return []


def _from_file(transaction: Transaction, file: Path) -> list[Path]:
    if file.exists():
        try:
            with closing(sqlite3.connect(file)) as old:
                if transaction.database.has_table(old, "streams"):
                    streams = old.execute('SELECT workflow_uuid, "offset", value FROM streams')
                    transaction.cursor.executemany(
                        "INSERT INTO skills_journals (journal, stint, place, entries) VALUES (?, ?, ?, ?)",
                        ((*stream.split("-"), place, json.loads(value)) for stream, place, value in streams),
                    )
        except (sqlite3.Error, ValueError) as error:
            raise StoreDown(
                f"the results of steps cannot be copied from {file.name} ({error}). "
                "If that file is damaged, restore it, or else move it away: unfinished runs then make their reads again"
            ) from None
    return [Path(f"{file}{suffix}") for suffix in ("", "-wal", "-shm")]
