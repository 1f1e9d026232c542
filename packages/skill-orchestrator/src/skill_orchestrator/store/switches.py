"""Which skills the operator has switched off. Every process reads this, so reading imports no SQLAlchemy."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skill_orchestrator.store.location import Location, connect_postgres, private

if TYPE_CHECKING:
    from skill_orchestrator.store.transaction import Transaction

FORMAT = 1


def _copy_beside(file: Path) -> Path:
    return Path(f"{file}-disabled.json")


def turn(transaction: "Transaction", location: Location, pattern: str, on: bool, by: str) -> frozenset[str]:
    """Move one switch, and return all the patterns that are off."""
    from skill_orchestrator.store import audit, schema

    if on:
        moved = transaction.execute(schema.switches.delete().filter_by(pattern=pattern))
    else:
        moved = transaction.execute(schema.insert_or(schema.switches), {"pattern": pattern})
    if moved:
        audit.record(transaction, "enable" if on else "disable", caller=by, skill=pattern, outcome="ok")
    patterns = frozenset(row.pattern for row in transaction.rows(schema.switches.select()))
    if location.file:
        copy = _copy_beside(location.file)
        with open(f"{copy}.new", "w", encoding="utf-8", opener=private) as draft:
            json.dump({"format": FORMAT, "disabled": sorted(patterns)}, draft)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(copy)
    return patterns


def read_copy(file: Path) -> frozenset[str]:
    """The switches of a SQLite store, from the small file that `turn` keeps beside it."""
    try:
        text = _copy_beside(file).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()
    with suppress(ValueError, KeyError, TypeError):
        if (document := json.loads(text))["format"] == FORMAT:
            return frozenset(document["disabled"])
    raise ValueError(f"{_copy_beside(file)} is damaged or from a later release. `skills disable NAME` writes it anew.")


class Follower:
    """Reads the switches of a PostgreSQL store, on a connection of its own."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._session: Any = None

    def read(self) -> frozenset[str]:
        import psycopg

        if self._session is None or self._session.closed:
            self._session = connect_postgres(self._url)
        try:
            return frozenset(pattern for (pattern,) in self._session.execute("SELECT pattern FROM skills_switches"))
        except psycopg.errors.UndefinedTable:
            return frozenset()

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
