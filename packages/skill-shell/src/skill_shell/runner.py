"""Run one command to its end on the calling thread: feed it, read it, watch it, and leave nothing of it running."""

import select
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from io import FileIO

from skill_shell import launcher
from skill_shell.errors import SandboxFailed
from skill_shell.grant import Grant
from skill_shell.models import Command, Limit, Outcome
from skill_shell.sandboxes.running import Running, Sandbox
from skill_shell.streams import Streams, pipe
from skill_shell.watchdog import TICK_MS, Watchdog

KILLED = 137


def run(sandbox: Sandbox, grant: Grant, bell: FileIO, given: Callable[[], Command | None]) -> Outcome:
    """Start a sandbox. At the `bell`, run the command `given`, until it exits, passes a limit or the bell rings again.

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
                for fd in (bell.fileno(), running.exited, *running.questions):
                    streams.poll.register(fd, select.POLLIN)
                limit = _attend(grant, running, streams, bell)
                if command := given():
                    bell.read(1)
                    streams.send(orders, launcher.orders(grant, command, running))
                    streams.send(streams.stdin, command.stdin.encode())
                    limit = _attend(grant, running, streams, bell)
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


def _attend(grant: Grant, running: Running, streams: Streams, bell: FileIO) -> Limit | None:
    endings = bell.fileno(), running.exited
    watchdog = None
    while True:
        for fd, events in streams.poll.poll(TICK_MS if watchdog else None):
            if fd in endings:
                return None
            if fd not in running.questions:
                streams.move(fd)
            elif events & select.POLLIN:
                running.questions[fd]()
            else:
                streams.poll.unregister(fd)
        if watchdog:
            if limit := watchdog.look():
                return limit
        elif streams.started and running.processes:
            watchdog = Watchdog(grant.settings, running.processes, running.unbounded_folder)
