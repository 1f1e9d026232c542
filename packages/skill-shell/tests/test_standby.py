"""A sandbox that was started ahead is as good as one started for the call."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from machine import children, eventually

from skill_core import Runtime
from skill_shell import Command, Shell, ShellSettings, launch, run, standby
from skill_shell.watchdog import is_alive, status


def launchers(host):
    """The descendants of `host` that are the first bash of a sandbox."""
    parents = {int(entry.name): int(fields[1]) for entry in Path("/proc").glob("[0-9]*") if (fields := status(entry))}
    found = []
    for process in parents:
        ancestor = process
        while ancestor and ancestor != host:
            ancestor = parents.get(ancestor)
        with suppress(OSError, IndexError):
            if ancestor and Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")[3].startswith(b"printf ."):
                found.append(process)
    return found


async def soon(condition):
    return await asyncio.to_thread(eventually, condition)


@asynccontextmanager
async def with_spare(box):
    """Gives a function that runs a command, and the process that waits for it."""
    before = children()
    async with Shell(ShellSettings(**box.settings)) as shell:

        async def call(command, **more):
            return await asyncio.wait_for(shell.exec(Command(command=command, **more)), 10)

        await call(":")
        await call("touch ~/earlier")
        (spare,) = await soon(lambda: launchers(os.getpid()))
        yield call, Path(f"/proc/{spare}")
    assert children() == before


async def test_the_next_command_runs_in_the_spare_and_finds_it_unused(own_box):
    async with with_spare(own_box) as (call, spare):
        (own_box.shelf / "file").write_text("changed")
        running = asyncio.create_task(call('ls -A ~; cat - "$READ_ONLY/file"; exec sleep 0.5', stdin="in "))
        assert await soon(lambda: (spare / "comm").read_text() == "sleep\n")
        assert (await running).stdout == "in changed"
        assert not is_alive(spare)


async def test_a_single_call_starts_no_spare(sandbox):
    before = children()
    async with Runtime(settings={"shell": {"sandbox": sandbox}}) as runtime:
        assert (await runtime.call(run, {"command": ":"})).ok
        await asyncio.sleep(0.05)
        assert children() == before


async def test_run_never_gets_the_spare_of_exec(own_box):
    async with Shell(ShellSettings(**own_box.settings)) as shell:
        for _ in range(3):
            await shell.exec(Command(command=":"))
            await shell.run(Command(command='touch "$1/file"', args=[str(own_box.workspace)]))
    assert not (own_box.workspace / "file").exists()


@pytest.mark.parametrize("name", ["shelf", "workspace"])
async def test_a_folder_that_was_replaced_is_seen_as_it_is_now(own_box, folder, name):
    place = getattr(own_box, name)
    async with with_spare(own_box) as (call, _):
        place.rename(folder / "former")
        place.mkdir()
        (place / "file").write_text("new")
        assert (await call('cat "$1/file"', args=[str(place)])).stdout == "new"


async def test_a_change_to_the_host_reaches_the_next_command(own_box):
    async with with_spare(own_box) as (call, _):
        former = os.umask(0o057)
        try:
            assert (await call("umask")).stdout == "0057\n"
        finally:
            os.umask(former)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
async def test_a_fork_of_the_host_does_not_hold_up_the_next_command(own_box):
    async with with_spare(own_box) as (call, spare):
        fork = multiprocessing.get_context("fork").Process(target=time.sleep, args=[30])
        fork.start()
        try:
            assert (await call("cat", stdin="all")).stdout == "all"
            assert await soon(lambda: not is_alive(spare))
        finally:
            fork.kill()
            fork.join()


async def test_a_spare_that_has_died_is_replaced(own_box):
    async with with_spare(own_box) as (call, spare):
        started = children()
        os.kill(int(spare.name), signal.SIGKILL)
        assert await soon(lambda: len(children()) < len(started))
        await asyncio.sleep(0.1)
        assert (await call("echo ran")).stdout == "ran\n"


async def test_an_unused_spare_ends(own_box, monkeypatch):
    monkeypatch.setattr(standby, "IDLE_SECONDS", 0.5)
    async with with_spare(own_box) as (_, spare):
        assert await soon(lambda: not is_alive(spare))


def test_a_host_that_never_closes_its_shell_exits_and_leaves_nothing(sandbox, folder):
    code = """
import asyncio, sys
from skill_shell import Command, Shell, ShellSettings
async def main():
    shell = await Shell(ShellSettings(sandbox=sys.argv[1])).__aenter__()
    for _ in range(2):
        await shell.run(Command(command=":"))
    print(flush=True)
    input()
asyncio.run(main())
"""
    env, pipe = os.environ | {"TMPDIR": str(folder)}, subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code, sandbox], stdin=pipe, stdout=pipe, env=env) as host:
        host.stdout.readline()
        (spare,) = eventually(lambda: launchers(host.pid))
        host.communicate(b"\n", timeout=10)
    assert eventually(lambda: not is_alive(Path(f"/proc/{spare}")) and not list(folder.iterdir()))


def test_a_kernel_without_control_groups_has_nothing_to_say_of_them():
    assert standby._about_host("absent") == b""


async def test_a_host_that_exits_without_closing_ends_its_spare_first(sandbox):
    async with Shell(ShellSettings(sandbox=sandbox)) as shell:
        for _ in range(2):
            await shell.run(Command(command=":"))
        assert any(thread.name == "skill-shell" for thread in threading.enumerate())
        launch._end_all()
        assert not launchers(os.getpid())
        assert not any(thread.name == "skill-shell" for thread in threading.enumerate())
