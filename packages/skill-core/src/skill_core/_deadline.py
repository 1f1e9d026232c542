"""Interrupt a coroutine at its deadline, with one timer for all the calls on a loop.

`asyncio.timeout` sets and cancels a timer for each call, which costs as much as the rest of a small call.
"""

import asyncio
import contextvars
import types
from collections.abc import Coroutine, Generator
from math import inf
from time import monotonic
from typing import Any

# Each ring looks at every waiting call, so rings are spaced out.
_GAP = 0.005


class Expired(Exception):
    pass


class Alarm:
    def __init__(self) -> None:
        self._waiting: dict[object, tuple[float, asyncio.Task[Any]]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._rings_at = inf

    @types.coroutine
    def finish(self, running: Coroutine[Any, Any, Any], pending: Any, deadline: float) -> Generator[Any, None, Any]:
        """Await a coroutine that has run up to its first wait, for `pending`. Raises Expired."""
        task = asyncio.current_task()
        assert task is not None
        cancelling = task.cancelling()
        self._waiting[running] = deadline, task
        if deadline < self._rings_at:
            self._set(deadline)
        try:
            while True:
                try:
                    yield pending
                except BaseException as thrown:
                    try:
                        pending = running.throw(thrown)
                    except StopIteration as finished:
                        return finished.value
                else:
                    return (yield from running)
        except (Exception, asyncio.CancelledError):
            # The caller may have cancelled as well, and that wins.
            if running not in self._waiting and task.cancelling() <= cancelling + 1:
                raise Expired from None
            raise
        finally:
            if self._waiting.pop(running, None) is None:
                task.uncancel()

    def _set(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._rings_at = when
        self._timer = asyncio.get_running_loop().call_later(
            when - monotonic(), self._ring, context=contextvars.Context()
        )

    def _ring(self) -> None:
        now, self._rings_at, self._timer = monotonic(), inf, None
        for running, (deadline, task) in list(self._waiting.items()):
            if deadline <= now:
                del self._waiting[running]
                task.cancel()
        if self._waiting:
            self._set(max(now + _GAP, min(deadline for deadline, _ in self._waiting.values())))


_latest: tuple[asyncio.AbstractEventLoop | None, Alarm] = None, Alarm()


def alarm() -> Alarm:
    """The running loop's alarm. Loops on several threads displace each other's, which costs only a timer."""
    global _latest
    loop, found = _latest
    if loop is not (running := asyncio.get_running_loop()):
        found = Alarm()
        _latest = running, found
    return found
