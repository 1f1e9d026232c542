import asyncio
import contextlib


@contextlib.asynccontextmanager
async def proxy(port, alter):
    """Pass traffic on to a local server through `alter`, which hangs up by returning nothing."""
    tasks = []

    async def pump(reader, writer, from_server):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := alter(await reader.read(65536), from_server=from_server):
                writer.write(data)

    async def serve(client_reader, client_writer):
        tasks.append(asyncio.current_task())
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pump(client_reader, server_writer, False), pump(server_reader, client_writer, True))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as listening:
        yield listening.sockets[0].getsockname()[1]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
