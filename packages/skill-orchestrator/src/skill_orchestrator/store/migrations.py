"""Make the tables, or bring an older store up to them."""

import secrets
from collections.abc import Callable, Iterable
from pathlib import Path

from skill_orchestrator.store import schema
from skill_orchestrator.store.journal_move import move_journals
from skill_orchestrator.store.location import Location, StoreDown
from skill_orchestrator.store.transaction import Transaction

# Step n takes a store from format n to n + 1, and names the files to delete once that is committed.
STEPS: list[Callable[[Transaction, Location], Iterable[Path]]] = [move_journals]


def migrate(transaction: Transaction, location: Location) -> bytes:
    """Commit the latest tables, and return the key that all the store's users take fingerprints with."""
    latest = len(STEPS) + 1
    if not transaction.database.has_table(transaction.cursor, schema.about.name):
        for table in schema.tables.tables.values():
            transaction.create(table)
        transaction.execute(schema.about.insert(), {"version": latest, "fingerprint_key": secrets.token_bytes(32)})
    [(version, key)] = transaction.rows(schema.about.select())
    if version > latest:
        raise StoreDown(f"its format is {version}, and this release knows {latest}. Upgrade skill-orchestrator")
    obsolete: list[Path] = []
    try:
        for number, step in enumerate(STEPS[version - 1 :], version + 1):
            obsolete += step(transaction, location)
            transaction.execute(schema.about.update(), {"version": number})
    except Exception as error:
        role = ", as a role that owns its tables and may create one" if location.url else ""
        error.add_note(
            f"It is unchanged. To upgrade it from format {version} to {latest}, "
            f"stop the earlier release's processes and run `skills runs list`{role}."
        )
        raise
    transaction.cursor.connection.commit()
    for file in obsolete:
        file.unlink(missing_ok=True)
    return bytes(key)
