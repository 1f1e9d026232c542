"""The thread that talks to the store. Whatever arrives during one commit shares the next."""

import asyncio
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from skill_core.hosting import get_logger
from skill_orchestrator.store.location import Location, StoreDown
from skill_orchestrator.store.session import Session, Work, store_down

MAX_BATCH = 512
MAX_BACKLOG = 100_000
RETRY_SECONDS = 0.5
# How often an idle process makes sure of the PostgreSQL session by which the others know that it lives.
BEAT_SECONDS = 2.0
# How long a commit waits for the calls that the last one woke, so that they stay one group.
REGROUP_SECONDS = 0.005


class Job(NamedTuple):
    work: Work
    waiter: asyncio.Future[Any] | None
    # It records something that has happened, so it outlives its waiter and an outage.
    owed: bool


class Writer(threading.Thread):
    def __init__(self, location: Location) -> None:
        super().__init__(name="skills-store", daemon=True)
        self._session = Session(location)
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._owed: list[Job] = []
        self._stopping = False
        self._beat = BEAT_SECONDS if location.url else None

    @property
    def is_swamped(self) -> bool:
        return self._jobs.qsize() + len(self._owed) >= MAX_BACKLOG

    def submit(self, job: Job) -> None:
        self._jobs.put(job)

    def stop(self, patience: float) -> None:
        """Finish what was submitted, then close."""
        self._jobs.put(None)
        self.join(patience)
        # A migration that every process gave up at its exit would never end.
        while self.is_alive() and self._session.is_migrating:
            self.join(patience)

    def run(self) -> None:
        try:
            while not self._stopping:
                if jobs := self._gather():
                    owed: list[Job] = []
                    outcomes = self._commit(jobs, owed)
                    self._owed = owed
                    self._answer(jobs, outcomes)
                elif self._beat and not self._stopping:
                    with suppress(Exception):
                        self._session.commit([])
            if self._owed:
                get_logger().error("store down at exit, records lost", count=len(self._owed))
        finally:
            self._session.close()

    def _gather(self) -> list[Job]:
        jobs = []
        with suppress(Empty):
            job = self._jobs.get(timeout=RETRY_SECONDS if self._owed else self._beat)
            while job is not None:
                if job.owed or not (job.waiter and job.waiter.done()):
                    jobs.append(job)
                if len(jobs) >= MAX_BATCH:
                    break
                job = self._jobs.get_nowait()
            self._stopping = job is None
        return self._owed + jobs

    def _commit(self, jobs: list[Job], owed: list[Job]) -> list[Any]:
        """Each job's result, or its exception. What has to be tried again is added to `owed`."""
        try:
            return self._session.commit([job.work for job in jobs])
        except StoreDown as error:
            get_logger().error("store down", reason=str(error))
            owed += [Job(job.work, None, True) for job in jobs if job.owed]
            return [StoreDown(*error.args) for _ in jobs]
        except Exception as error:
            if len(jobs) > 1:
                # One faulty job must not fail those that shared its commit.
                return [self._commit([job], owed)[0] for job in jobs]
            failure = store_down(error)
            get_logger().error("store refused a record", reason=str(failure))
            return [failure]

    def _answer(self, jobs: list[Job], outcomes: list[Any]) -> None:
        by_loop: dict[asyncio.AbstractEventLoop, list[tuple[asyncio.Future[Any], Any]]] = {}
        for job, outcome in zip(jobs, outcomes, strict=True):
            if job.waiter:
                by_loop.setdefault(job.waiter.get_loop(), []).append((job.waiter, outcome))
        for loop, answers in by_loop.items():
            # The loop may have closed meanwhile.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(_wake, answers, woken := threading.Event())
                woken.wait(REGROUP_SECONDS)


def _wake(answers: list[tuple[asyncio.Future[Any], Any]], woken: threading.Event) -> None:
    for waiter, outcome in answers:
        if not waiter.done():
            waiter.set_exception(outcome) if isinstance(outcome, StoreDown) else waiter.set_result(outcome)
    asyncio.get_running_loop().call_soon(woken.set)
