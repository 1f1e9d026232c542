"""All that differs between SQLite and PostgreSQL: connecting, taking turns, and telling who is still alive.

Each open store has a number, its `owner`, and holds a lock on it that the system drops when the process dies.
"""

import fcntl
import os
import sqlite3
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, NullPool, create_engine, text

from skill_orchestrator.store.location import POSTGRES_OPTIONS, private

BUSY_SECONDS = 10


class Database(Protocol):
    # Whether an owner's lock ends with its connection too, so that a living process can seem dead.
    is_remote: bool

    def connect(self) -> Connection: ...

    def begin(self, connection: Connection) -> None:
        """Start a transaction that no other overlaps, so that reading and then writing is safe."""

    def is_alive(self, connection: Connection, owner: int) -> bool: ...

    def close(self) -> None: ...


class Sqlite:
    is_remote = False

    def __init__(self, file: Path, owner: int) -> None:
        self._file, self._owner = file, owner
        self._owners = Path(f"{file}-owners")
        self._presence: ExitStack | None = None

    def connect(self) -> Connection:
        return create_engine("sqlite://", creator=self._open, poolclass=NullPool).connect()

    def _open(self) -> sqlite3.Connection:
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

    def begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def is_alive(self, connection: Connection, owner: int) -> bool:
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
    _TURN = text("SELECT pg_advisory_xact_lock(1936419180, 1)")
    _IS_FREE = text("SELECT pg_try_advisory_xact_lock(:owner)")
    # A replica that freezes or vanishes must not keep the turn, or seem alive for long.
    _SESSION = f"""
        SET lock_timeout = '{BUSY_SECONDS}s'; SET idle_in_transaction_session_timeout = '{BUSY_SECONDS}s';
        SET default_transaction_isolation = 'read committed';
        SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
    """

    def __init__(self, url: str, owner: int) -> None:
        self._url, self._owner = url, owner

    def connect(self) -> Connection:
        import psycopg

        def open_session() -> object:
            options = POSTGRES_OPTIONS | psycopg.conninfo.conninfo_to_dict(self._url)
            session = psycopg.connect(psycopg.conninfo.make_conninfo(**options))  # type: ignore[arg-type]
            session.execute(f"{self._SESSION}; SELECT pg_advisory_lock_shared({self._owner})")
            session.commit()
            return session

        return create_engine("postgresql+psycopg://", creator=open_session, poolclass=NullPool).connect()

    def begin(self, connection: Connection) -> None:
        connection.execute(self._TURN)

    def is_alive(self, connection: Connection, owner: int) -> bool:
        return not connection.scalar(self._IS_FREE, {"owner": owner})

    def close(self) -> None:
        """The lock has ended with the session."""
