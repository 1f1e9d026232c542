"""A host in a process of its own, which makes the calls that it reads from stdin as the user it is told to be."""

import asyncio
import json
import os
import pwd
import sys
from contextlib import suppress
from pathlib import Path

import skill_shell
from skill_core import Runtime


async def call(name, arguments, settings, timeout=None):
    async with Runtime(settings={"shell": settings}) as runtime:
        try:
            result = await asyncio.wait_for(runtime.call(getattr(skill_shell, name), arguments), timeout)
        except TimeoutError:
            return {"cancelled": True}
    return result.value.model_dump() if result.ok else {"error": result.error.code, "message": result.error.message}


def threads():
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            yield (thread / "status").read_bytes()


async def serve(user):
    # The interpreter may lie where the user cannot read it, so every import has to happen first.
    for sandbox in ("bubblewrap", "landlock"):
        await call("run", {"command": ":"}, {"sandbox": sandbox})
    # The C library aborts if a thread that has dropped its capabilities is still there to refuse the change of user.
    while any(b"CapEff:\t" + b"0" * 16 in status for status in threads()) and os.geteuid() == 0:
        await asyncio.sleep(0.01)
    account = pwd.getpwnam(user)
    if account.pw_uid != os.geteuid():
        os.setgroups([])
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
    for line in sys.stdin:
        print(json.dumps(await call(*json.loads(line))), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
