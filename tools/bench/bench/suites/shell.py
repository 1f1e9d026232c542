"""What each sandbox adds to a bare subprocess, beside LangChain's shell tool, which has no sandbox."""

import asyncio
import json
import shutil
import subprocess
import warnings
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import skill_shell
from bench.race import US, race
from skill_orchestrator import Orchestrator

BARE = "bare subprocess, no sandbox"
ALLOWED_OVERHEAD = 0.010
FILES = 'made=$(mktemp -d) && cd "$made" || exit; touch $(seq 200); chmod +x *; ls | wc -l; rm -r "$made"'
CASES = [
    ("echo", "echo hello", "hello"),
    ("a pipeline over 100,000 lines", "seq 100000 | grep 7 | sort -r | wc -l", "40951"),
    ("touch and chmod 200 files", FILES, "200"),
    ("10 MB of output", "yes | head -c 10000000; echo end", "end"),
    ("100 MB of output", "yes | head -c 100000000; echo end", "end"),
]


def bare(command: str) -> str:
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout


async def ours(skills: Orchestrator, command: str) -> str:
    return str((await skills.call("shell.run", json.dumps({"command": command}))).unwrap().stdout)


def langchain() -> Any:
    warnings.simplefilter("ignore")
    from langchain_community.tools import ShellTool
    from langchain_community.tools.shell import tool

    vars(tool)["print"] = lambda *_: None  # It prints every command.
    return ShellTool()


def ends_with(last: str, text: str) -> bool:
    return text[-20:].split()[-1] == last


async def together(call: Callable[[], Awaitable[str]]) -> str:
    return "".join(await asyncio.gather(*(call() for _ in range(50))))


async def main() -> None:
    peer = langchain()
    async with AsyncExitStack() as stack:
        hosts = {}
        for sandbox in ["bubblewrap", "landlock"] if shutil.which("bwrap") else ["landlock"]:
            host = Orchestrator([skill_shell.run], settings={"shell": {"sandbox": sandbox}})
            hosts[f"{US}, {sandbox}"] = await stack.enter_async_context(host)
        for title, command, last in CASES:
            contenders: dict[str, Callable[[], Any]] = {
                name: partial(ours, host, command) for name, host in hosts.items()
            }
            contenders |= {
                BARE: partial(bare, command),
                "LangChain ShellTool, no sandbox": partial(peer.invoke, {"commands": command}),
            }
            times = await race(title, contenders, partial(ends_with, last), rounds=15 if title == "echo" else 3)
            for name in hosts if title == "echo" else ():
                added = times[name] - times[BARE]
                print(f"  {name} adds {added * 1e3:.1f} ms: {'within' if added <= ALLOWED_OVERHEAD else 'OVER'} 10 ms")
        command = "sleep 0.1; echo hello"
        calls: dict[str, Callable[[], Awaitable[str]]] = {
            name: partial(ours, host, command) for name, host in hosts.items()
        }
        calls["LangChain ShellTool, no sandbox"] = partial(peer.ainvoke, {"commands": command})
        await race(
            "50 calls at once, each waiting 0.1 s",
            {name: partial(together, call) for name, call in calls.items()},
            lambda text: text.split() == ["hello"] * 50,
            rounds=3,
        )
