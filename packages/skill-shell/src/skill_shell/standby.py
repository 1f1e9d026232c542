"""Start the next sandbox ahead of its command, which takes most of a sandbox's cost out of the call."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skill_shell.grant import Grant
from skill_shell.launch import PATIENCE_SECONDS, Launch
from skill_shell.models import Command, Outcome
from skill_shell.sandboxes.system import ALSO_READABLE, system_paths

IDLE_SECONDS = 60
INHERITED = re.compile(rb"^(?:Umask|Uid|Gid|Groups|Cap\w+|Seccomp\w*|Cpus_allowed):.*", re.MULTILINE)

# A fork of the host holds copies of a spare's pipes, so its command would never see the end of its input.
_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)


class Spare(NamedTuple):
    launch: Launch
    surroundings: object
    expiry: asyncio.TimerHandle


class Standby:
    """Runs commands under one grant, and while it is `open` keeps a spare sandbox for the next."""

    def __init__(self, grant: Grant) -> None:
        self.grant = grant
        self.open = False
        self._spare: Spare | None = None
        self._ending: set[asyncio.Future[Outcome]] = set()

    async def run(self, sandbox: str, command: Command) -> Outcome:
        if not self.open:
            return await Launch(sandbox, self.grant).run(command)
        now = _surroundings(self.grant)

        def prepare() -> None:
            # Want of a thread or a descriptor must not fail the command that is already running.
            with suppress(OSError, RuntimeError):
                launch = Launch(sandbox, self.grant)
                self._spare = Spare(launch, now, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._discard))

        if self._spare and (self._spare.surroundings != now or self._spare.launch.ended.done()):
            self._discard()
        return await (self._take() or Launch(sandbox, self.grant)).run(command, prepare)

    async def aclose(self) -> None:
        self.open = False
        self._discard()
        if self._ending:
            await asyncio.wait(self._ending, timeout=PATIENCE_SECONDS)

    def _take(self) -> Launch | None:
        spare, self._spare = self._spare, None
        if not spare:
            return None
        spare.expiry.cancel()
        return spare.launch

    def _discard(self) -> None:
        if launch := self._take():
            launch.end()
            self._ending.add(launch.ended)
            launch.ended.add_done_callback(self._ending.discard)


def _surroundings(grant: Grant) -> object:
    """What a sandbox takes from the host as it starts. It holds its paths open, so no other file gets their inodes."""
    paths = *system_paths(grant.network, ALSO_READABLE), *grant.settings.read_only, grant.workspace or Path("/")
    status, *rest = map(_about_host, ("status", "mountinfo", "limits", "cgroup"))
    return _forks, INHERITED.findall(status), rest, list(map(_identity, paths))


def _about_host(name: str) -> bytes:
    with suppress(FileNotFoundError):  # Not every kernel is built with control groups.
        return Path(f"/proc/thread-self/{name}").read_bytes()
    return b""


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = path.stat()
        return found.st_dev, found.st_ino
    return None
