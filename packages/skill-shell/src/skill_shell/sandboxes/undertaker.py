"""Clear up after a command whose host has been killed, which without a namespace the kernel does not do."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from skill_shell.launcher import PATH, system_program
from skill_shell.streams import pipe

# Each line names the command's process groups. The input ends only when the host dies.
SCRIPT = """
while read -r line; do groups=$line; done
kill -KILL -- $groups
for _ in 1 2 3; do chmod -R u+rwX "$1"; rm -rf "$1" && break; sleep 1; done
"""


@contextmanager
def undertaker(folder: Path) -> Iterator[Callable[[set[int]], None]]:
    """Give a function that says which groups to kill, should the host die inside the block. `folder` goes too."""
    with ExitStack() as stack:
        theirs, ours = pipe(stack)
        with theirs:
            process = subprocess.Popen(
                [system_program("bash"), "--norc", "-c", SCRIPT, "skill-shell-undertaker", folder],
                stdin=theirs,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": PATH},
                cwd="/",
                start_new_session=True,
            )
        stack.enter_context(process)
        stack.callback(process.kill)

        def announce(groups: set[int]) -> None:
            with suppress(BrokenPipeError):  # Its loss must not keep the host from ending the command.
                ours.write(" ".join(f"-{group}" for group in groups).encode() + b"\n")

        yield announce
