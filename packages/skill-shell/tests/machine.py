"""What the tests share: a caller for one sandbox and user, and ways to find their own processes."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import host
import pytest

from skill_shell.launcher import PATH
from skill_shell.watchdog import status

ORDINARY_USER = "nobody"


def need(*programs):
    for program in programs:
        if not shutil.which(program, path=PATH):
            pytest.skip(f"Install {program} with the system's package manager.")


def start_host(user):
    command = [sys.executable, host.__file__, user]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/")


class Box:
    """Calls the skills with a workspace, a read-only folder and a folder that they were not given."""

    def __init__(self, sandbox, folder, other_host=None):
        self.sandbox, self.other_host = sandbox, other_host
        self.workspace, self.shelf, self.outside = folder / "work space", folder / "shelf", folder / "outside"
        for path in (self.workspace, self.shelf, self.outside):
            path.mkdir()
        for path in (self.shelf, self.outside):
            (path / "file").write_text(f"in {path.name}\n")
        self.own(folder, *folder.rglob("*"))
        self.settings = {"sandbox": sandbox, "workspace": str(self.workspace), "read_only": [str(self.shelf)]}

    @property
    def user(self):
        return ORDINARY_USER if self.other_host else None

    def own(self, *paths):
        """Hand files to the calling user, so that only the sandbox stands between a command and them."""
        for path in paths if self.user else ():
            shutil.chown(path, self.user)

    async def run(self, command, *args, name="run", stdin="", env=None, timeout=None, **settings):
        arguments = {"command": command, "args": list(map(str, args)), "stdin": stdin, "env": env or {}}
        request = [name, arguments, self.settings | settings, timeout]
        if self.other_host:
            print(json.dumps(request), file=self.other_host.stdin, flush=True)
            answer = json.loads(self.other_host.stdout.readline())
        else:
            answer = await host.call(*request)
        assert "error" not in answer, answer
        return SimpleNamespace(**answer)

    async def exec(self, command, *args, **options):
        return await self.run(command, *args, name="execute", **options)

    async def python(self, code, *args, **options):
        need("python3")
        return await self.exec('python3 -S -c "$@"', code, *args, **options)


def new_mark():
    """A number of seconds to sleep that no other process has on its command line."""
    return f"20.{uuid.uuid4().int % 10**12:012}"


def sleeping(mark):
    return processes(lambda line: line == f"sleep\0{mark}\0")


def processes(fits):
    """Those whose command line fits."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if fits(os.fsdecode((entry / "cmdline").read_bytes())):
                found.append(int(entry.name))
    return found


def children():
    return {int(entry.name) for entry in Path("/proc").glob("[0-9]*") if status(entry)[1:2] == [b"%d" % os.getpid()]}


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
