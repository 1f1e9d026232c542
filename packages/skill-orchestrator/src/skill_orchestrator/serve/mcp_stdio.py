"""MCP on standard input and output."""

import asyncio
import os
import stat
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from typing import Any, BinaryIO

import anyio
from mcp import types
from mcp.server import CallNext, HandlerResult
from mcp.server.stdio import stdio_server
from pydantic_core import to_json

from skill_orchestrator.serve.mcp_server import MAX_MESSAGE_BYTES, Request, SkillServer
from skill_orchestrator.serve.mcp_splices import Splices

# Once the input has ended, calls in flight get this long to finish. Clients allow a server about as much.
_LAST_SECONDS = 1.5
_LOOK_SECONDS = 0.01
_TOO_LARGE = {
    "jsonrpc": "2.0",
    "id": None,
    "error": {"code": types.INVALID_REQUEST, "message": f"A message may have at most {MAX_MESSAGE_BYTES:,} bytes."},
}


async def serve_stdio(server: SkillServer, source: BinaryIO, sink: BinaryIO) -> None:
    """Serve until `source` ends. Pipes are read and written on the event loop, where the SDK would use threads."""
    async with AsyncExitStack() as stack:
        reader: Any = await _reader(source, stack) if _is_pipe(source) else anyio.wrap_file(source)
        lines: Any = _Lines(server, reader, await _writer(sink, stack) if _is_pipe(sink) else _FileWriter(sink))
        async with server.serving(), stdio_server(lines, lines) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())


class _Lines:
    """Stands in for both of the SDK's files."""

    def __init__(self, server: SkillServer, reader: asyncio.StreamReader, writer: "_Writer") -> None:
        self._reader, self._writer = reader, writer
        self._splices = server.splices = Splices()
        self._unanswered = 0
        server.middleware.append(self._counting)

    async def _counting(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        counts = ctx.method.startswith("tools/")
        self._unanswered += counts
        try:
            return await call_next(ctx)
        finally:
            self._unanswered -= counts

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            try:
                if not (line := await self._reader.readline()):
                    break
            except ValueError:
                await self.write(to_json(_TOO_LARGE).decode() + "\n")
            else:
                yield line
        # A request that was only just read is not counted yet, and an answer that was only just made is not written.
        idle_looks = 0
        for _ in range(round(_LAST_SECONDS / _LOOK_SECONDS)):
            await asyncio.sleep(_LOOK_SECONDS)
            if (idle_looks := 0 if self._unanswered else idle_looks + 1) > 2:
                break

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(self._splices.fill(text.encode()))

    async def flush(self) -> None:
        # A client that has gone closes our input too, and that ends the server.
        with suppress(ConnectionError):
            await self._writer.drain()


class _FileWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.write = file.write

    def is_closing(self) -> bool:
        return False

    async def drain(self) -> None:
        self._file.flush()


_Writer = asyncio.StreamWriter | _FileWriter


def _is_pipe(file: BinaryIO) -> bool:
    mode = os.fstat(file.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _reader(file: BinaryIO, stack: AsyncExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(MAX_MESSAGE_BYTES)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), file
    )
    stack.callback(transport.close)
    return reader


async def _writer(file: BinaryIO, stack: AsyncExitStack) -> asyncio.StreamWriter:
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), file
    )
    # `drain` then waits for every byte, so nothing is left unsent at the end.
    transport.set_write_buffer_limits(0)
    stack.callback(transport.close)
    return asyncio.StreamWriter(transport, protocol, None, loop)
