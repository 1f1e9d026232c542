"""A private SQLite file with a versioned schema, which several processes may share."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from skill_crm.errors import Unavailable

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

BUSY_SECONDS = 10.0
# A read that needs longer leaves the event loop.
INLINE_SECONDS = 0.001
_BATCH = 256


class Database:
    """Short reads run in place and long ones on a thread. Writes queue for one thread and share its commits.

    `migrations[n]` holds the statements that take the file from version n to n + 1.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self._path = path
        self._migrations = migrations
        self._thread = ThreadPoolExecutor(1, "skill-crm")
        self._queue: deque[tuple[Work[Any], Future[Any]]] = deque()
        self._writer: sqlite3.Connection | None = None
        self._reader: sqlite3.Connection | None = None
        self._inline_until = 0.0

    async def read(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        if not self._reader:
            self._reader = await asyncio.wrap_future(self._thread.submit(self._open_reader))
        self._inline_until = time.monotonic() + INLINE_SECONDS
        try:
            return self._reader.execute(query, parameters).fetchall()
        except sqlite3.Error:
            # Too long, or locked. Any real fault comes up again there.
            return await asyncio.to_thread(self._read_slowly, query, parameters)

    def write(self, work: Work[T]) -> "asyncio.Future[T]":
        """Run `work` atomically; the result comes once it is on disk."""
        outcome: Future[T] = Future()
        self._queue.append((work, outcome))
        self._thread.submit(self._drain)
        return asyncio.wrap_future(outcome)

    async def aclose(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._close))
        self._thread.shutdown()

    def _close(self) -> None:
        for connection in (self._reader, self._writer):
            if connection:
                connection.close()

    def _connect(self, patience: float) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=patience, isolation_level=None, check_same_thread=False)

    def _open_reader(self) -> sqlite3.Connection:
        if not self._reader:
            with self._reporting():
                self._open_writer()
                self._reader = self._connect(0)
                self._reader.set_progress_handler(lambda: time.monotonic() > self._inline_until, 2000)
        return self._reader

    def _open_writer(self) -> sqlite3.Connection:
        if not self._writer:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Closing any descriptor of a file drops this process's locks on it, so only a new file is opened here.
            if not self._path.exists():
                self._path.touch(0o600)
            connection = self._connect(BUSY_SECONDS)
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._writer = connection
        return self._writer

    def _prepare(self, db: sqlite3.Connection) -> None:
        db.execute("PRAGMA synchronous = FULL")
        if self._version(db) == len(self._migrations):
            return
        # SQLite does not wait for the lock that a change of journal mode needs.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if not _busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
        db.execute("BEGIN IMMEDIATE")
        for migration in self._migrations[self._version(db) :]:
            for statement in migration:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(self._migrations)}")
        db.commit()

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise Unavailable(f"A newer skill-crm wrote {self._path.name}. Upgrade to open it.", transient=False)
        return version

    def _read_slowly(self, query: str, parameters: Sequence[object]) -> list[Any]:
        with self._reporting(), closing(self._connect(BUSY_SECONDS)) as db:
            return db.execute(query, parameters).fetchall()

    def _drain(self) -> None:
        taken = [self._queue.popleft() for _ in range(min(len(self._queue), _BATCH))]
        if not (jobs := [job for job in taken if job[1].set_running_or_notify_cancel()]):
            return
        try:
            with self._reporting(), self._open_writer() as db:
                db.execute("BEGIN IMMEDIATE")
                answers = [_attempt(db, *job) for job in jobs]
        except Exception as error:
            answers = [partial(outcome.set_exception, error) for _, outcome in jobs]
        for answer in answers:
            answer()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            message = f"Cannot use {self._path.name} in SKILLS_HOME: {reason}."
            raise Unavailable(message, transient=_busy(error)) from error


def _attempt(db: sqlite3.Connection, work: Work[T], outcome: Future[T]) -> Callable[[], None]:
    """Run one job of a batch, and return the way to answer its caller after the commit."""
    db.execute("SAVEPOINT job")
    try:
        answer = partial(outcome.set_result, work(db))
    except sqlite3.Error:
        raise
    except Exception as error:
        db.execute("ROLLBACK TO job")
        answer = partial(outcome.set_exception, error)
    db.execute("RELEASE job")
    return answer


def _busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
