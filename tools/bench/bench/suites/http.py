"""`skills serve` beside FastAPI, each in one process on uvicorn with uvloop and httptools.

With the argument `soak`, it holds 256 connections for a minute instead.
The client shares the machine, so the clock is the servers' CPU time, whose inverse is the most that one core can serve.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import psutil

from bench.race import US, race

TOKEN = "a-token-for-the-benchmark"
SERVICE = Path(__file__).with_name("_http_servers.py")
Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@asynccontextmanager
async def server(peer: bool, skills: int, connections: int) -> AsyncIterator[tuple[psutil.Process, list[Connection]]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    uvicorn = ["uvicorn", "--factory", f"--app-dir={SERVICE.parents[2]}", f"bench.suites.{SERVICE.stem}:fastapi_app"]
    uvicorn += ["--log-level=error", "--no-access-log", "--no-proxy-headers", "--no-server-header"]
    uvicorn += ["--timeout-keep-alive=75"]
    command = [sys.executable, "-m", *(uvicorn if peer else ["skill_orchestrator", "serve"]), f"--port={port}"]
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (home / "skills.toml").write_text(f"installed = false\nload = [{json.dumps(str(SERVICE))}]")
        variables = {"SKILLS_TOKEN": TOKEN, "SKILLS_HOME": str(home / "state"), "BENCH_SKILLS": str(skills)}
        variables |= {"BENCH_PEER": "1"} if peer else {}
        process = await asyncio.create_subprocess_exec(
            *command, cwd=home, env=os.environ | variables, stderr=subprocess.DEVNULL
        )
        stack.push_async_callback(process.wait)
        stack.callback(process.terminate)
        opened: list[Connection] = []
        while len(opened) < connections and process.returncode is None:
            try:
                opened.append(await asyncio.open_connection("127.0.0.1", port))
                stack.callback(opened[-1][1].close)
            except OSError:
                await asyncio.sleep(0.1)
        await exchange(opened[0], request("shop.echo0", rows(1)))
        yield psutil.Process(process.pid), opened


def rows(count: int) -> dict[str, object]:
    return {"rows": [{"id": n, "name": f"item {n}", "price": n + 0.5, "tags": ["a", "b"]} for n in range(count)]}


def request(name: str, data: object) -> bytes:
    body = json.dumps(data).encode()
    head = f"POST /skills/{name} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\nAccept: */*\r\n"
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def exchange(connection: Connection, sent: bytes) -> bytes:
    reader, writer = connection
    writer.write(sent)
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
    if not head.startswith(b"HTTP/1.1 200"):
        raise SystemExit(f"A request failed: {head!r} {body[:300]!r}")
    return body


async def batch(connections: list[Connection], sent: bytes) -> list[bytes]:
    return await asyncio.gather(*(exchange(connection, sent) for connection in connections))


def all_echo(data: object, bodies: list[bytes]) -> bool:
    return all(answer.get("value", answer) == data for answer in map(json.loads, bodies))


def cpu(*processes: psutil.Process) -> float:
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


async def compare(skills: int, cases: list[tuple[int, int]]) -> None:
    async with server(False, skills, 16) as (ours, to_us), server(True, skills, 16) as (peer, to_peer):
        for count, width in cases:
            # The middle route is what an average request costs a router that tries them in turn.
            sent = request(f"shop.echo{skills // 2}", rows(count))
            await race(
                f"{skills:,} skills, {count:,} rows in and out ({len(sent):,} bytes): server CPU for {width} at once",
                {US: partial(batch, to_us[:width], sent), "FastAPI": partial(batch, to_peer[:width], sent)},
                partial(all_echo, rows(count)),
                rounds=5,
                seconds=0.3,
                clock=partial(cpu, ours, peer),
            )


async def soak(seconds: int) -> None:
    async with server(False, 5, 256) as (process, connections):
        end, answered, memory = time.monotonic() + seconds, 0, []

        async def converse(number: int, connection: Connection) -> None:
            nonlocal answered
            data = rows(1 + number % 8)
            sent, expected = request(f"shop.echo{number % 5}", data), json.dumps(data, separators=(",", ":")).encode()
            while time.monotonic() < end:
                if expected not in await exchange(connection, sent):
                    raise SystemExit("A connection got another's answer.")
                answered += 1

        talking = asyncio.gather(*map(converse, range(len(connections)), connections))
        for _ in range(6):
            await asyncio.wait([talking], timeout=seconds / 6)
            memory.append(process.memory_info().rss / 2**20)
        await talking
    print(f"\n256 connections for {seconds} s: {answered:,} answers, no errors")
    print(f"  resident MiB at each sixth: {', '.join(f'{size:.1f}' for size in memory)}")


async def main() -> None:
    if "soak" in sys.argv:
        return await soak(60)
    await compare(5, [(1, 16), (10, 16), (100, 16), (1000, 4), (10_000, 1)])
    return await compare(1000, [(1, 16), (1000, 4)])
