"""Run blocking functions off the event loop, and coroutines from blocking code.

The standard executor will not do: it holds the process at exit for a thread that has timed out, and a few stuck
threads starve every other call.
"""

import asyncio
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

MAX_THREADS = 256
CLEAN_UP_SECONDS = 10


class _Threads:
    def __init__(self) -> None:
        self.restart()
        os.register_at_fork(after_in_child=self.restart)

    def restart(self) -> None:
        self.jobs: SimpleQueue[Job] = SimpleQueue()
        self.lock = threading.Lock()
        self.count = self.unfinished = 0
        self.loop: asyncio.AbstractEventLoop | None = None

    def submit(self, job: "Job") -> None:
        with self.lock:
            if self.count <= self.unfinished and self.count < MAX_THREADS:
                threading.Thread(target=self.work, name="skill", daemon=True).start()
                self.count += 1
            self.unfinished += 1
        self.jobs.put(job)

    def work(self) -> None:
        while True:
            self.jobs.get().run()

    def background_loop(self) -> asyncio.AbstractEventLoop:
        with self.lock:
            if self.loop is None:
                self.loop = asyncio.new_event_loop()
                threading.Thread(target=self.loop.run_forever, name="skills-loop", daemon=True).start()
            return self.loop


_threads = _Threads()


class Job:
    """One function on a thread. `ended` completes when it really has, even if nobody waits any more."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function
        self._context = contextvars.copy_context()
        self._loop = asyncio.get_running_loop()
        self._claim = threading.Lock()
        self._waiter: asyncio.Future[tuple[Any, BaseException | None]] = self._loop.create_future()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        _threads.submit(self)

    async def result(self) -> Any:
        value, error = await self._waiter
        if error is not None:
            raise error
        return value

    def withdraw(self) -> bool:
        """Make sure that the function never starts. False if it already has."""
        return self._claim.acquire(blocking=False)

    def run(self) -> None:
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = self._context.run(self._function) if self.withdraw() else None, None
        except BaseException as error:
            outcome = None, error
        with _threads.lock:
            _threads.unfinished -= 1
        # The loop may have closed while the thread ran on.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._finish, outcome)

    def _finish(self, outcome: tuple[Any, BaseException | None]) -> None:
        self.ended.set_result(None)
        if not self._waiter.done():
            self._waiter.set_result(outcome)


async def in_thread(function: Callable[[], T]) -> T:
    """Run a function on a daemon thread."""
    value: T = await Job(function).result()
    return value


async def call_back(function: Callable[[T], Any], argument: T) -> Any:
    """What a user's function gives. A plain one runs on a thread and, like a lambda, may still return an awaitable."""
    plain = not inspect.iscoroutinefunction(function)
    answer = await in_thread(lambda: function(argument)) if plain else function(argument)
    return await answer if inspect.isawaitable(answer) else answer


def block_on(coroutine: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Wait for a coroutine on another thread's loop, so that it also works inside a notebook's running one."""
    loop = loop or _threads.background_loop()
    if asyncio._get_running_loop() is loop:
        coroutine.close()
        raise RuntimeError("A blocking call here would stall the loop that has to run it. Await the call instead.")
    started, ended = threading.Event(), threading.Event()

    async def tracked() -> T:
        started.set()
        try:
            return await coroutine
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(tracked(), loop)
    try:
        return future.result()
    finally:
        # After Ctrl-C the process may end at once, so the clean-up is waited for. A second Ctrl-C ends the wait.
        if future.cancel() and started.is_set():
            ended.wait(CLEAN_UP_SECONDS)
