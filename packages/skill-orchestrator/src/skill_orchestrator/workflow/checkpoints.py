"""A run's journal, kept by DBOS. Importing this is slow, so only a durable run does.

Each stint is one DBOS workflow that writes a stream. A value of it holds the calls that ended since the last, by label.
So parallel calls share a commit, and the order in which they ended cannot give one call's result to another. A DBOS
step for each would cost twice as much, since it first looks for an earlier result.
"""

import asyncio
import json
import secrets
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import Any

from dbos import DBOS, Serializer, SetWorkflowID, _dbos
from pydantic_core import from_json, to_json

from skill_core import NotConfigured
from skill_core.hosting import get_logger, in_thread, protect
from skill_orchestrator.store.location import Location
from skill_orchestrator.store.runs import Run, key_prefix
from skill_orchestrator.workflow.steps import Entry, Journal

FORMAT = "1"
STREAM = "calls"
# How long keyed entries, which nobody waits for, are collected.
GATHER_SECONDS = 0.25


class _Json(Serializer):
    """DBOS's default is pickle, with which whoever can write to the database could run code here."""

    def serialize(self, data: Any) -> str:
        return json.dumps(data, default=lambda other: type(other).__name__)

    def deserialize(self, serialized_data: str) -> Any:
        return json.loads(serialized_data)


class _Engine:
    """DBOS is one to a process, so the orchestrators on one store share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._location: Location | None = None
        self._users: set[object] = set()

    def enter(self, user: object, location: Location) -> None:
        with self._lock:
            if not self._users and _dbos._dbos_global_instance is None:
                _launch(location)
                self._location = location
            elif location != self._location:
                raise NotConfigured("This process already uses DBOS on another database. Run workflows in a worker.")
            self._users.add(user)

    def leave(self, user: object) -> None:
        with self._lock:
            if self._users == {user}:
                DBOS.destroy()
                self._location = None
            self._users.discard(user)


engine = _Engine()


def _launch(location: Location) -> None:
    url = location.url
    if location.file:
        protect(file := location.file.with_name(f"{location.file.name}-runs"))
        file.touch(0o600)
        # Another process may be making the same switch.
        with closing(sqlite3.connect(file)) as connection, suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode=WAL")
        url = f"sqlite:///{file}"
    DBOS(
        config={
            "name": "skills",
            "system_database_url": url,
            "dbos_system_schema": "skills_checkpoints",
            "application_version": FORMAT,
            # Leases decide who resumes a run, so no process may claim another's stints as its own at launch.
            "executor_id": secrets.token_hex(8),
            "serializer": _Json(),
            "sys_db_pool_size": 8,
            # A frozen worker must not keep its stint's rows from the one that takes over.
            "sys_db_idle_transaction_timeout_sec": 10,
            "use_listen_notify": False,
            # Closing waits for this long.
            "notification_listener_polling_interval_sec": 0.05,
            "log_level": "CRITICAL",
        }
    )
    try:
        DBOS.launch()
    except BaseException:
        DBOS.destroy()
        raise


def _stints(run: Run) -> list[str]:
    return [f"{run.uid}-{number}" for number in range(1, run.stint + 1)]


def forget(runs: Iterable[Run]) -> None:
    for run in runs:
        if stints := _stints(run):
            DBOS.delete_workflows(stints)


class Checkpoints(Journal):
    """`await open()`, then record, then `await close()`.

    `holds` says whether the run is still this stint's, and `flush` waits for the work that was posted to the store.
    """

    def __init__(self, run: Run, holds: Callable[[], Awaitable[bool]], flush: Callable[[], Awaitable[bool]]) -> None:
        super().__init__()
        self.run_id, self.key_prefix = run.id, key_prefix(run.id)
        *self._earlier, self._stint = _stints(run)[run.void :]
        self._holds, self._flush = holds, flush
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[tuple[dict[str, Entry], asyncio.Future[None] | None] | None] = SimpleQueue()
        self._gathered: dict[str, Entry] = {}
        # Entries are saved in order, so the latest that is not keyed stands for them all.
        self._latest: asyncio.Future[None] | None = None
        self._keyed = self._flushed = 0
        self._ended: asyncio.Future[None] = self._loop.create_future()

    async def open(self) -> None:
        if self._earlier:
            self.known = await in_thread(self._read)
        _open[self._stint] = self
        threading.Thread(target=self._keep, name="skills-checkpoints", daemon=True).start()

    def _read(self) -> dict[str, Entry]:
        # A process that lost its lease may still be alive. Cancelled, its stint can add nothing more.
        stints = DBOS.list_workflows(workflow_ids=self._earlier, load_input=False, load_output=False)
        if pending := [stint.workflow_id for stint in stints if stint.status == "PENDING"]:
            DBOS.cancel_workflows(pending)
        known: dict[str, Entry] = {}
        for stint in sorted(stints, key=lambda stint: self._earlier.index(stint.workflow_id)):
            for entries in DBOS.read_stream(stint.workflow_id, STREAM):
                known |= from_json(entries)
        return known

    def record(self, label: str, entry: Entry, *, keyed: bool) -> None:
        self._gathered[label] = entry
        self._keyed += keyed
        if not keyed:
            self._latest = self._loop.create_future()
            self._send(self._latest)
        elif len(self._gathered) == 1:
            self._loop.call_later(GATHER_SECONDS, self._send)

    async def saved(self) -> bool:
        if self._latest and not self._latest.done():
            await asyncio.wait([self._latest, self._ended], return_when=asyncio.FIRST_COMPLETED)
        return not self._ended.done()

    async def admits(self, writes: bool) -> bool:
        if writes:
            # Made again after a crash, a read might give this write other arguments, or lead the run around it.
            return await self.saved() and await self._holds()
        # A write's own claim comes after the results that were posted to the store. A read has none.
        if (keyed := self._keyed) > self._flushed:
            if not await self._flush():
                return False
            self._flushed = max(self._flushed, keyed)
        return not self._ended.done()

    def _send(self, saved: asyncio.Future[None] | None = None) -> None:
        if self._gathered:
            self._queue.put((self._gathered, saved))
            self._gathered = {}

    async def close(self) -> None:
        self._send()
        self._queue.put(None)
        await self._ended

    def _keep(self) -> None:
        try:
            with SetWorkflowID(self._stint):
                _stint(self._stint)
        except BaseException as error:
            get_logger().warning("checkpoints stopped", run_id=self.run_id, reason=type(error).__name__)
        finally:
            del _open[self._stint]
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(_wake, [self._ended])

    def write_until_closed(self) -> None:
        closed = False
        while not closed:
            items = [self._queue.get()]
            items += [self._queue.get() for _ in range(self._queue.qsize())]
            closed = None in items
            if batch := [item for item in items if item]:
                ended = {label: entry for entries, _ in batch for label, entry in entries.items()}
                DBOS.write_stream(STREAM, to_json(ended).decode())
                self._loop.call_soon_threadsafe(_wake, [saved for _, saved in batch if saved])


def _wake(waiters: list[asyncio.Future[None]]) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(None)


_open: dict[str, Checkpoints] = {}


@DBOS.workflow(name="skills.stint")
def _stint(id: str) -> None:
    _write(id)


@DBOS.step(name="skills.checkpoints")
def _write(id: str) -> None:
    _open[id].write_until_closed()
