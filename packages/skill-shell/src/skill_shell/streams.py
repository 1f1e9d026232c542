"""The pipes between the host and one command."""

import os
import select
from contextlib import ExitStack, suppress
from io import FileIO

from skill_shell.job import Job
from skill_shell.output import HeadAndTail

CHUNK = 1 << 16
LARGEST_PIPE = 1 << 20


def pipe(stack: ExitStack) -> tuple[FileIO, FileIO]:
    """The reading and the writing end of a new pipe, which close with `stack` at the latest."""
    reading, writing = os.pipe()
    return stack.enter_context(FileIO(reading, "r")), stack.enter_context(FileIO(writing, "w"))


class Streams:
    """The pipes of one command, moved a chunk at a time so that none of them holds up another."""

    def __init__(self, job: Job, stack: ExitStack) -> None:
        self.poll = select.poll()
        self.started = False
        self.stdout, self.stderr = (HeadAndTail(job.settings.max_output, job.secrets) for _ in range(2))
        (their_in, self._stdin), (out, their_out), (err, their_err) = pipe(stack), pipe(stack), pipe(stack)
        self.theirs = their_in, their_out, their_err
        self._unsent: dict[int, memoryview] = {}
        self._kept = {out.fileno(): self.stdout, err.fileno(): self.stderr}
        self.send(self._stdin, job.stdin)
        self._stdin_fd = self._stdin.fileno()
        for fd in self._kept:
            os.set_blocking(fd, False)
            self.poll.register(fd, select.POLLIN)

    def send(self, end: FileIO, data: bytes) -> None:
        os.set_blocking(end.fileno(), False)
        self._unsent[end.fileno()] = memoryview(data)
        self.poll.register(end, select.POLLOUT)

    def move(self, fd: int) -> None:
        # A command can reopen its own pipes, so one that was ready a moment ago may no longer be.
        with suppress(BlockingIOError):
            if not (self._read(fd) if fd in self._kept else self._write(fd)):
                self.poll.unregister(fd)
                if fd == self._stdin_fd:
                    self._stdin.close()

    def drain(self) -> None:
        """Take what the pipes still hold, and wait for no writer."""
        for fd in self._kept:
            with suppress(BlockingIOError):
                self._read(fd, LARGEST_PIPE)

    def _read(self, fd: int, size: int = CHUNK) -> bool:
        chunk = os.read(fd, size)
        launchers_byte = bool(chunk) and not self.started and self._kept[fd] is self.stdout
        self.started |= launchers_byte
        self._kept[fd].add(chunk[launchers_byte:])
        return bool(chunk)

    def _write(self, fd: int) -> bool:
        try:
            self._unsent[fd] = self._unsent[fd][os.write(fd, self._unsent[fd]) :]
        except BrokenPipeError:
            return False
        return bool(self._unsent[fd])
