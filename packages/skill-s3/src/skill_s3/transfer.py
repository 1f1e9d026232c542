"""Uploads, downloads and copies of any size, in parts that move side by side."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from skill_core import SkillError
from skill_s3 import answers
from skill_s3.client import Client
from skill_s3.errors import Changed, ObjectTooLarge
from skill_s3.folder import OpenFile
from skill_s3.models import Location, Stat, Stored
from skill_s3.request import IF_ABSENT, Request, checksum

PART = 8 << 20
AT_ONCE = 8
MAX_PARTS = 10_000
MAX_SIZE = 5 << 40
MAX_SINGLE_COPY = 5 << 30
COPY_PART = 512 << 20
CLEAN_UP_SECONDS = 5

Progress = Callable[[int, int], object]
SendPart = Callable[[Request, int, int], Awaitable[str]]
log = logging.getLogger("skill_s3")


async def download(client: Client, at: Location, file: OpenFile, progress: Progress) -> Stat:
    """Write one version of an object into a file."""

    async def sink(position: int, chunk: bytes) -> None:
        await asyncio.to_thread(file.write, position, chunk)

    found = await client.stream(at, 0, PART, sink)

    async def fetch(offset: int, length: int) -> None:
        if offset:
            await client.stream(at, offset, length, sink, found.etag)

    await _in_parts(found.size, PART, fetch, progress)
    return found


async def upload(client: Client, file: OpenFile, to: Location, content_type: str, progress: Progress) -> Stored:
    """Store a file as a new object."""
    size, headers = file.opened.st_size, {"Content-Type": content_type}
    if size > MAX_SIZE:
        raise ObjectTooLarge(f"The file has {size:,} bytes, and an upload takes at most {MAX_SIZE:,}.")
    await client.require_absent(to)
    if size <= PART:
        stored = await client.put(to, await asyncio.to_thread(file.read, 0, size), headers | IF_ABSENT)
        progress(size, size)
        return stored

    async def send(request: Request, offset: int, length: int) -> str:
        async def body() -> AsyncIterator[bytes]:
            blocks = file.blocks(offset, length)
            while block := await asyncio.to_thread(next, blocks, b""):
                yield block

        # The checksum goes ahead of the body, so a part is read twice rather than held in memory.
        signed = await asyncio.to_thread(checksum, file.blocks(offset, length))
        request.headers, request.body = signed | {"Content-Length": str(length)}, body
        return (await client.wire.send(request)).get("ETag", "")

    return await _multipart(client, to, headers, size, PART, send, progress)


async def copy(client: Client, source: Location, to: Location, progress: Progress) -> Stored:
    """Have the service copy one version of an object, with its type and metadata, to a new key."""
    head = await client.head(source)
    size = answers.properties(source, head).size
    await client.require_absent(to)
    origin = {"x-amz-copy-source": quote(f"{source.bucket}/{source.key}"), "x-amz-copy-source-if-match": head["ETag"]}
    if size <= MAX_SINGLE_COPY:
        request = Request("PUT", to.bucket, to.key, headers=origin | IF_ABSENT, changes=True)
        try:
            return _stored(to, size, await client.wire.document(request, "CopyObject"))
        except Changed:
            await client.require_absent(to)  # The service does not say which of the two conditions failed.
            raise

    async def send(request: Request, offset: int, length: int) -> str:
        request.headers = origin | {"x-amz-copy-source-range": f"bytes={offset}-{offset + length - 1}"}
        return (await client.wire.document(request, "CopyPart")).findtext("ETag", "")

    return await _multipart(client, to, answers.description(head), size, COPY_PART, send, progress)


async def _multipart(
    client: Client, to: Location, headers: Mapping[str, str], size: int, least: int, send: SendPart, progress: Progress
) -> Stored:
    part = max(least, -(-size // MAX_PARTS))
    etags: dict[int, str] = {}

    async def begin() -> dict[str, str]:
        request = Request("POST", to.bucket, to.key, {"uploads": ""}, headers)
        return {"uploadId": (await client.wire.document(request, "InitiateMultipartUpload")).findtext("UploadId", "")}

    async def send_part(offset: int, length: int) -> None:
        number = offset // part + 1
        etags[number] = await send(Request("PUT", to.bucket, to.key, {"partNumber": number, **upload}), offset, length)

    async def abort() -> None:
        try:
            async with asyncio.timeout(CLEAN_UP_SECONDS):
                await asyncio.wait([begun])
                if not begun.exception():
                    await _insist(client, Request("DELETE", to.bucket, to.key, begun.result()))
        except (SkillError, TimeoutError):
            begun.cancel()
            log.warning("An unfinished multipart upload to %s/%s may still be open.", to.bucket, to.key)

    begun = asyncio.create_task(begin())
    try:
        upload = await asyncio.shield(begun)  # Its id is needed to abort it.
        await _in_parts(size, part, send_part, progress)
        finish = Request("POST", to.bucket, to.key, upload, IF_ABSENT, _manifest(etags), changes=True)
        return _stored(to, size, await client.wire.document(finish, "CompleteMultipartUpload"))
    except BaseException:
        await asyncio.shield(abort())
        raise


async def _insist(client: Client, abort: Request) -> None:
    """No rerun of the skill would send this request again, so it waits out a short outage itself."""
    while True:
        try:
            await client.wire.send(abort)
        except SkillError as error:
            if error.transient:
                await asyncio.sleep(0.25)
                continue
            if error.details.get("status") != 404:
                raise
        return


async def _in_parts(
    size: int, part: int, move: Callable[[int, int], Coroutine[Any, Any, None]], progress: Progress
) -> None:
    """Move every part, a few at a time. The first failure stops the rest."""
    offsets, done = iter(range(0, size, part)), 0

    async def work() -> None:
        nonlocal done
        for offset in offsets:
            length = min(part, size - offset)
            await move(offset, length)
            done += length
            progress(done, size)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(AT_ONCE):
                group.create_task(work())
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__


def _manifest(etags: Mapping[int, str]) -> bytes:
    root = Element("CompleteMultipartUpload", xmlns="http://s3.amazonaws.com/doc/2006-03-01/")
    for number, etag in sorted(etags.items()):
        part = SubElement(root, "Part")
        SubElement(part, "PartNumber").text = str(number)
        SubElement(part, "ETag").text = etag
    return tostring(root, encoding="unicode").encode()


def _stored(at: Location, size: int, answer: Element) -> Stored:
    return Stored(bucket=at.bucket, key=at.key, size=size, etag=answers.etag(answer.findtext("ETag")))
