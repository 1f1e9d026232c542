"""No sandbox: the command has all the rights of the host's user."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from skill_shell.grant import Grant
from skill_shell.sandboxes.running import Running, Spawn
from skill_shell.sandboxes.scratch import scratch_folder
from skill_shell.streams import pipe


@contextmanager
def start(grant: Grant, spawn: Spawn) -> Iterator[Running]:
    with ExitStack() as stack, scratch_folder() as scratch, spawn([], [], True) as process:
        exited, exit_signal = pipe(stack)

        def wait() -> None:
            process.wait()
            exit_signal.close()

        threading.Thread(target=wait, name="skill-shell-wait", daemon=True).start()
        try:
            yield Running(process, exited.fileno(), scratch)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
