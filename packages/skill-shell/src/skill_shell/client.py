"""Choose a sandbox that works on this machine, and run jobs in it without blocking the event loop."""

import asyncio
import dataclasses
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module

from skill_core import NotConfigured, resource
from skill_shell.errors import SandboxFailed
from skill_shell.job import Job
from skill_shell.models import Command, Outcome
from skill_shell.runner import run
from skill_shell.settings import ShellSettings
from skill_shell.streams import pipe

SANDBOXES = ("bubblewrap", "landlock")
REMEDY = (
    "Use Linux 6.2 or later with Landlock, or install bubblewrap 0.8 or later and allow it user namespaces. "
    "SKILL_SHELL_SANDBOX=none lets shell.exec, but not shell.run, work without a sandbox."
)


class Shell:
    """Runs commands under one set of settings."""

    def __init__(self, settings: ShellSettings) -> None:
        self._settings = settings
        self._chosen: str | None = None
        self._choosing = asyncio.Lock()
        self._slots = asyncio.Semaphore(settings.concurrency)

    async def run(self, command: Command) -> Outcome:
        """Run with no workspace and no network, always in a sandbox."""
        async with self._slots:
            return await _run_in(await self.sandbox(), self._job(command))

    async def exec(self, command: Command) -> Outcome:
        """Run with the workspace, the network and the variables that the settings grant."""
        settings = self._settings
        if not settings.workspace:
            raise NotConfigured("Set SKILL_SHELL_WORKSPACE to the folder that shell.exec may change.")
        env = settings.variables | command.env
        secrets = [value.get_secret_value() for value in settings.secrets.values()]
        job = dataclasses.replace(
            self._job(command), env=env, workspace=settings.workspace, network=settings.network, secrets=secrets
        )
        async with self._slots:
            return await _run_in(await self._sandbox_for_exec(), job)

    async def sandbox(self) -> str:
        """The name of the sandbox in use: the first that proved able to run a command."""
        async with self._choosing:
            self._chosen = self._chosen or await self._choose()
        return self._chosen

    async def check(self) -> None:
        """Raise unless a command can be run now."""
        await _run_in(await self._sandbox_for_exec(), self._trial())

    async def _sandbox_for_exec(self) -> str:
        return "unconfined" if self._settings.sandbox == "none" else await self.sandbox()

    async def _choose(self) -> str:
        if sys.platform != "linux":
            raise NotConfigured(f"There is no sandbox for this system. {REMEDY}")
        reasons = []
        for name in [self._settings.sandbox] if self._settings.sandbox in SANDBOXES else SANDBOXES:
            try:
                await _run_in(name, self._trial())
            except SandboxFailed as failure:
                reasons.append(f"{name}: {failure.message.rstrip('.')}.")
            else:
                return name
        raise NotConfigured(f"No sandbox works here. {REMEDY} {' '.join(reasons)}")

    def _trial(self) -> Job:
        return self._job(Command(command=":"))

    def _job(self, command: Command) -> Job:
        return Job(command.command, self._settings, command.args, command.stdin.encode(), command.env)


async def _run_in(sandbox: str, job: Job) -> Outcome:
    # Late, because the sandboxes' libraries exist on Linux alone.
    start = import_module(f"skill_shell.sandboxes.{sandbox}").start
    cancelled, cancel = pipe(ExitStack())

    def work() -> Outcome:
        with cancelled:
            return run(start, job, cancelled.fileno())

    # A thread of its own, since a sandbox changes the thread that starts it.
    pool = ThreadPoolExecutor(1, "skill-shell")
    outcome = asyncio.wrap_future(pool.submit(work))
    pool.shutdown(wait=False)
    # A call cancelled early fails to start, and asyncio would log that nobody looked at the failure.
    outcome.add_done_callback(asyncio.Future.exception)
    try:
        return await asyncio.shield(outcome)
    finally:
        cancel.close()
        if not outcome.done():
            # The caller hears of a timeout or a cancellation only once the processes are gone.
            await asyncio.wait([outcome], timeout=2)


@resource
def shell(settings: ShellSettings) -> Shell:
    return Shell(settings)


@shell.health_check
async def _runs_a_command(value: Shell) -> None:
    await value.check()
