"""One sandbox for one command, as the event loop sees it."""

import asyncio
import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from importlib import import_module

from skill_shell import runner
from skill_shell.grant import Grant
from skill_shell.models import Command, Outcome
from skill_shell.sandboxes.running import Sandbox
from skill_shell.streams import pipe

PATIENCE_SECONDS = 2


class _Worker(threading.Thread):
    launch: "Launch"


@atexit.register
def _end_all() -> None:
    """For a host that exits with its runtime open. A bubblewrap that is cut off as it starts leaves a child behind."""
    workers = [thread for thread in threading.enumerate() if isinstance(thread, _Worker)]
    for worker in workers:
        worker.launch.end()
    for worker in workers:
        worker.join(PATIENCE_SECONDS)


class Launch:
    """The sandbox starts at once, and waits for `run` or `end`."""

    def __init__(self, sandbox: str, grant: Grant) -> None:
        # Late, because the sandboxes' libraries exist on Linux alone.
        start = import_module(f"skill_shell.sandboxes.{sandbox}").start
        ends = ExitStack()
        heard, self._bell = pipe(ends)
        self.handover = runner.Handover(heard)
        outcome: Future[Outcome] = Future()
        self.ended = asyncio.wrap_future(outcome)
        # A sandbox that is ended early fails to start, and asyncio would log that nobody looked at the failure.
        self.ended.add_done_callback(asyncio.Future.exception)
        # Both ends close together, since ringing with nobody to hear would kill a host that heeds SIGPIPE.
        self.ended.add_done_callback(lambda _: ends.close())
        # A thread of its own, since a sandbox changes the thread that starts it.
        worker = _Worker(None, self._work, "skill-shell", (start, grant, outcome), daemon=True)
        worker.launch = self
        worker.start()

    async def run(self, command: Command, meanwhile: Callable[[], object] = object) -> Outcome:
        """`meanwhile` is called once the command is on its way."""
        self.handover.command = command
        try:
            self._ring()
            meanwhile()
            return await asyncio.shield(self.ended)
        finally:
            self.end()
            if not self.ended.done():
                # The caller hears of a timeout or a cancellation only once the processes are gone.
                await asyncio.wait([self.ended], timeout=PATIENCE_SECONDS)

    def end(self) -> None:
        # Closing the pipe would go unheard while a fork of the host holds a copy of it.
        self._ring()

    def _ring(self) -> None:
        if not self.ended.done():
            self._bell.write(b".")

    def _work(self, start: Sandbox, grant: Grant, outcome: Future[Outcome]) -> None:
        try:
            result = runner.run(start, grant, self.handover)
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)
