"""Run one job to its end on the calling thread: feed it, read it, watch it, and leave nothing of it running."""

import select
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack

from skill_shell import launcher
from skill_shell.errors import SandboxFailed
from skill_shell.job import Job
from skill_shell.models import Limit, Outcome
from skill_shell.sandboxes.running import Running, Sandbox
from skill_shell.streams import Streams, pipe
from skill_shell.watchdog import TICK_MS, Watchdog

KILLED = 137


def run(sandbox: Sandbox, job: Job, cancelled: int) -> Outcome:
    """Run `job` until it exits, passes a limit, or the descriptor `cancelled` becomes readable.

    A sandbox may take privileges from the calling thread, so that thread must serve nothing else afterwards.
    """
    with ExitStack() as stack:
        their_orders, orders = pipe(stack)
        streams = Streams(job, stack)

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

        command_line = launcher.arguments(job, their_orders.fileno())
        try:
            with sandbox(job, spawn) as running:
                streams.send(orders, launcher.orders(job, running))
                limit = _attend(job, running, streams, cancelled)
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


def _attend(job: Job, running: Running, streams: Streams, cancelled: int) -> Limit | None:
    endings = {cancelled, running.exited}
    for fd in (*endings, *running.questions):
        streams.poll.register(fd, select.POLLIN)
    watchdog = None
    while True:
        for fd, events in streams.poll.poll(TICK_MS):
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
            watchdog = Watchdog(job.settings, running.processes, running.unbounded_folder)
