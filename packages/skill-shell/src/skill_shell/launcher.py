"""The first process of every call: a bash that waits for its orders, obeys them, and runs the command.

It starts with an empty environment, so nothing that the caller chose (`LD_PRELOAD`, `BASH_ENV`) acts before the
limits are in place. Orders come down a pipe, which keeps the values of variables out of every process list.
"""

import os
import resource
import shlex
import shutil
from functools import cache

from skill_core import NotConfigured
from skill_shell.job import Job
from skill_shell.sandboxes.running import Running

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@cache
def system_program(name: str) -> str:
    """The path of a program that a sandbox can see."""
    if found := shutil.which(name, path=PATH):
        return found
    raise NotConfigured(f"Install {name}: it is in none of {PATH}.")


def arguments(job: Job, orders_fd: int) -> list[str]:
    """The launcher's command line. It prints one byte first, which tells a started command from a failed sandbox."""
    prepare = f'IFS= read -r -d "" -u {orders_fd} && eval "unset REPLY; $REPLY" && printf . || exit'
    script = f'{prepare}; _command=$1; shift; eval -- "$_command"'
    return [system_program("bash"), "--norc", "-c", script, "bash", job.command, *job.args]


def orders(job: Job, running: Running) -> bytes:
    settings = job.settings
    variables = {
        "PATH": PATH,
        "LANG": "C.UTF-8",
        "HOME": running.scratch,
        "TMPDIR": running.scratch,
        "READ_ONLY": os.pathsep.join(map(str, settings.read_only)),
        # Git stops at a configuration file that it can find and cannot read.
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        **job.env,
    }
    steps = [
        ["cd", "--", str(job.workspace or running.scratch)],
        ["unset", "OLDPWD"],
        ["export", *(f"{name}={value}" for name, value in variables.items())],
    ]
    if running.process_ceiling is not None:
        steps.insert(0, ["ulimit", *_limits(job, running.process_ceiling)])
    return os.fsencode(" && ".join(map(shlex.join, steps))) + b"\0"


def _limits(job: Job, processes: int) -> list[str]:
    settings = job.settings
    words = []
    for flag, kind, wanted, unit in (
        ("-c", resource.RLIMIT_CORE, 0, 1024),
        # Not the address space: Node, Java and Go reserve far more of that than they use.
        ("-d", resource.RLIMIT_DATA, settings.max_memory, 1024),
        ("-f", resource.RLIMIT_FSIZE, settings.max_file_size, 1024),
        ("-t", resource.RLIMIT_CPU, settings.max_cpu_seconds, 1),
        ("-u", resource.RLIMIT_NPROC, processes, 1),
    ):
        inherited = resource.getrlimit(kind)[1]
        words += [flag, str((wanted if inherited == resource.RLIM_INFINITY else min(wanted, inherited)) // unit)]
    return words
