"""Run one command to its end on the calling thread: feed it, read it, watch it, and leave nothing of it running."""

import select
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from io import FileIO

from skill_shell import launcher
from skill_shell.errors import SandboxFailed
from skill_shell.grant import Grant
from skill_shell.models import Command, Limit, Outcome
from skill_shell.sandboxes.running import Running, Sandbox
from skill_shell.streams import Streams, pipe
from skill_shell.watchdog import TICK_MS, Watchdog

KILLED = 137


@dataclass
class Handover:
    """The first byte on `bell` hands over `command`, if there is one by then. Any other byte ends the sandbox."""

    bell: FileIO
    command: Command | None = None
    delivered: bool = False
    """Set once the sandbox has proved to work, and before it learns the command."""


def run(sandbox: Sandbox, grant: Grant, handover: Handover) -> Outcome:
    """Start a sandbox, and run the command that is handed over until it exits, passes a limit or is ended.

    A sandbox may take privileges from the calling thread, so that thread must serve nothing else afterwards.
    """
    with ExitStack() as stack:
        their_orders, orders = pipe(stack)
        streams = Streams(grant, stack)

        def spawn(prefix: Sequence[str], descriptors: Sequence[int], new_session: bool) -> subprocess.Popen[bytes]:
            stdin, stdout, stderr = streams.theirs
            with stdin, stdout, stderr:
                return subprocess.Popen(
                    [*prefix, *command_line],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    env={},
                    cwd="/",
                    pass_fds=(their_orders.fileno(), *descriptors),
                    start_new_session=new_session,
                )

        command_line = launcher.arguments(their_orders.fileno())
        try:
            with sandbox(grant, spawn) as running:
                # A command need not read its input. Blocked any sooner, the signal would be blocked for it too.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
                endings = handover.bell.fileno(), running.exited
                for fd in (*endings, *running.questions):
                    streams.poll.register(fd, select.POLLIN)
                attend = partial(_attend, running, streams, endings)
                limit = attend()
                if command := handover.command:
                    handover.bell.read(1)
                    attend(until=lambda: streams.ready)
                if command and streams.ready:
                    handover.delivered = True
                    streams.send(orders, launcher.orders(grant, command, running))
                    streams.send(streams.stdin, command.stdin.encode())
                    processes, folder = running.processes, running.unbounded_folder
                    limit = attend(Watchdog(grant.settings, processes, folder) if processes else None)
        except OSError as error:
            raise SandboxFailed(f"The sandbox failed: {error}", uncertain=streams.started) from error
        streams.drain()
    if not streams.started:
        raise SandboxFailed(f"The sandbox did not start: {streams.stderr.text().strip()}")
    code = running.process.returncode
    return Outcome(
        exit_code=KILLED if limit else code if code >= 0 else 128 - code,
        stdout=streams.stdout.text(),
        stderr=streams.stderr.text(),
        truncated=streams.stdout.truncated or streams.stderr.truncated,
        limit_exceeded=limit,
    )


def _attend(
    running: Running,
    streams: Streams,
    endings: Sequence[int],
    watchdog: Watchdog | None = None,
    until: Callable[[], bool] = lambda: False,
) -> Limit | None:
    while not until():
        for fd, events in streams.poll.poll(TICK_MS if watchdog else None):
            if fd in endings:
                return None
            if fd not in running.questions:
                streams.move(fd)
            elif events & select.POLLIN:
                running.questions[fd]()
            else:
                streams.poll.unregister(fd)
        if watchdog and (limit := watchdog.look()):
            return limit
    return None
