"""All that differs between SQLite and PostgreSQL: connecting, taking turns, and telling who is still alive.

Each open store has a number, its `owner`, and holds a lock on it that the system drops when the process dies.
"""

import fcntl
import os
import sqlite3
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Dialect, make_url

from skill_orchestrator.store.location import connect_postgres, private

BUSY_SECONDS = 10


class Database(Protocol):
    # Whether an owner's lock ends with its connection too, so that a living process can seem dead.
    is_remote: bool
    # Starts a transaction that no other overlaps, so that reading and then writing is safe.
    begin: str
    dialect: Dialect

    def connect(self) -> Any:
        """A connection of the driver, which starts no transaction by itself."""

    def is_outage(self, connection: Any, error: Exception) -> bool:
        """Whether the database is at fault, and not the statement."""

    def has_table(self, cursor: Any, name: str) -> bool: ...

    def is_alive(self, cursor: Any, owner: int) -> bool: ...

    def close(self) -> None: ...


@cache
def _dialect(name: str, paramstyle: str) -> Dialect:
    return make_url(f"{name}://").get_dialect()(paramstyle=paramstyle)  # type: ignore[call-arg]


class Sqlite:
    is_remote = False
    begin = "BEGIN IMMEDIATE"

    def __init__(self, file: Path, owner: int) -> None:
        self._file, self._owner = file, owner
        self._owners = Path(f"{file}-owners")
        self._presence: ExitStack | None = None
        self.dialect = _dialect("sqlite", "named")

    def connect(self) -> sqlite3.Connection:
        self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._owners.mkdir(0o700, exist_ok=True)
        with ExitStack() as stack:
            # SQLite does not wait for another process that is switching a new file to WAL.
            stack.callback(os.close, turn := os.open(self._owners, os.O_RDONLY))
            fcntl.flock(turn, fcntl.LOCK_EX)
            self._announce()
            if not self._file.exists():
                self._file.touch(0o600)
            connection = sqlite3.connect(self._file, timeout=BUSY_SECONDS, isolation_level=None)
            try:
                # Anything less than FULL can lose a claim at a power cut.
                connection.executescript(
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA case_sensitive_like=ON"
                )
            except sqlite3.Error:
                connection.close()
                raise
            return connection

    def _announce(self) -> None:
        if self._presence is None:
            for file in self._owners.iterdir():
                if not _is_held(file):
                    file.unlink(missing_ok=True)
            mine = self._owners / str(self._owner)
            descriptor = private(str(mine), os.O_CREAT | os.O_WRONLY)
            self._presence = ExitStack()
            self._presence.callback(os.close, descriptor)
            self._presence.callback(mine.unlink, missing_ok=True)
            fcntl.flock(descriptor, fcntl.LOCK_EX)

    def is_outage(self, connection: Any, error: Exception) -> bool:
        return isinstance(error, sqlite3.OperationalError | sqlite3.InterfaceError | sqlite3.InternalError)

    def has_table(self, cursor: Any, name: str) -> bool:
        return bool(cursor.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())

    def is_alive(self, cursor: Any, owner: int) -> bool:
        return _is_held(self._owners / str(owner))

    def close(self) -> None:
        if self._presence:
            self._presence.close()


def _is_held(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


class Postgres:
    is_remote = True

    # The two-number form of an advisory lock never meets the one-number form, which owners use.
    begin = "BEGIN; SELECT pg_advisory_xact_lock(1936419180, 1)"
    # A replica that freezes or vanishes must not keep the turn, or seem alive for long.
    _SESSION = f"""
        SET lock_timeout = '{BUSY_SECONDS}s'; SET idle_in_transaction_session_timeout = '{BUSY_SECONDS}s';
        SET default_transaction_isolation = 'read committed';
        SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
    """

    def __init__(self, url: str, owner: int) -> None:
        self._url, self._owner = url, owner
        self.dialect = _dialect("postgresql+psycopg", "pyformat")

    def connect(self) -> Any:
        connection = connect_postgres(self._url)
        try:
            connection.execute(f"{self._SESSION}; SELECT pg_advisory_lock_shared({self._owner})")
        except BaseException:
            connection.close()
            raise
        return connection

    def is_outage(self, connection: Any, error: Exception) -> bool:
        import psycopg

        # The last is what a server says that has become a standby.
        outages = psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError
        return isinstance(error, outages) or connection.closed

    def has_table(self, cursor: Any, name: str) -> bool:
        return cursor.execute("SELECT to_regclass(%s)", [name]).fetchone()[0] is not None

    def is_alive(self, cursor: Any, owner: int) -> bool:
        return not cursor.execute("SELECT pg_try_advisory_xact_lock(%s::bigint)", [owner]).fetchone()[0]

    def close(self) -> None:
        """The lock has ended with the session."""
