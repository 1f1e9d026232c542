"""Know every process of a command without a namespace.

A process can leave its group only by asking the supervisor, so the groups recorded here hold all of them. Signalling
a group is atomic, which leaves a forking process no way to stay ahead.
"""

import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import Popen

from skill_shell.watchdog import is_alive

PROC = Path("/proc")


class Family:
    """`announce` hears of every change to the groups, and of a new one before it has a member."""

    def __init__(self, first: Popen[bytes], announce: Callable[[set[int]], None]) -> None:
        self._first = first
        self._announce = announce
        self._record({first.pid})

    def adopt_group(self, leader: int) -> None:
        self._record(self._groups | {leader})

    def has_group(self, group: int) -> bool:
        return group in self._groups

    def has(self, process: int) -> bool:
        try:
            return os.getpgid(process) in self._groups
        except OSError:
            return False

    def processes(self) -> list[Path]:
        # The number of a group that has died out may be given to a stranger.
        self._record({group for group in self._groups if self.has(group) or _signal(group, 0)})
        return [entry for entry in PROC.iterdir() if entry.name.isdigit() and self.has(int(entry.name))]

    def _record(self, groups: set[int]) -> None:
        self._groups = groups
        self._announce(groups)

    def end(self, listener: int) -> None:
        """Kill them all and wait. The filter's `listener` hangs up when the last one is gone."""
        self._first.kill()
        gone = select.poll()
        gone.register(listener, select.POLLHUP)
        alive = True
        while alive:
            for group in self._groups:
                _signal(group, signal.SIGKILL)
            # Before Linux 6.11, a zombie that nobody reaps keeps the listener from hanging up.
            alive = not gone.poll(5) and any(map(is_alive, self.processes()))
        self._first.wait()
        for group in self._groups:
            with suppress(ChildProcessError):  # Orphans fall to the host if that is a container's first process.
                while True:
                    os.waitpid(-group, 0)


def _signal(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True
