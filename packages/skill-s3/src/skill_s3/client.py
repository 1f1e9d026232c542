"""Operations on objects that take a request or two."""

import io
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from skill_core import resource
from skill_s3 import answers
from skill_s3.errors import AccessDenied, AlreadyExists, BadRange, Changed, NotFound, ObjectTooLarge, Rejected
from skill_s3.models import MAX_BYTES, Listing, Location, Page, Stat, Stored
from skill_s3.request import Request, if_match
from skill_s3.settings import S3Settings

if TYPE_CHECKING:
    from skill_s3.wire import Wire

Sink = Callable[[int, bytes], Awaitable[None]]


class Client:
    """One S3 service, within the allowed places."""

    def __init__(self, wire: "Wire") -> None:
        self.wire = wire

    async def get(self, at: Location, offset: int = 0, length: int | None = None) -> tuple[Stat, bytes]:
        """Return an object's properties and a range of its bytes."""
        content = io.BytesIO()

        async def keep(_: int, chunk: bytes) -> None:
            content.write(chunk)

        return await self.stream(at, offset, length, keep), content.getvalue()

    async def stream(self, at: Location, offset: int, length: int | None, sink: Sink, etag: str | None = None) -> Stat:
        """Hand a range to `sink`, chunk by chunk with its position. The limit is checked before the body is read."""
        headers = if_match(etag)
        if offset or length:
            headers["Range"] = f"bytes={offset}-{offset + length - 1 if length else ''}"
        try:
            async with self.wire.open(Request("GET", at.bucket, at.key, headers=headers)) as response:
                await self._refuse_folder(at, response.headers)
                found = answers.properties(at, response.headers)
                if etag and found.etag != etag:
                    raise Changed()
                if offset and offset >= found.size:
                    raise BadRange()
                if offset and response.status != 206:
                    raise Rejected("The service does not serve byte ranges.")
                count = min(found.size - offset, length or found.size)
                if count > MAX_BYTES:
                    raise ObjectTooLarge(
                        f"That is {count:,} bytes, and one read gives at most {MAX_BYTES:,}. "
                        "Read a part with `offset` and `length`, or use s3.download.",
                        details={"size": found.size, "limit": MAX_BYTES},
                    )
                position = offset
                async for chunk in answers.chunks(response, count):
                    await sink(position, chunk)
                    position += len(chunk)
        except BadRange:
            if offset or not length:
                raise
            return await self.stream(at, 0, None, sink, etag)  # An empty object has no first byte.
        if position != offset + count:
            raise answers.lost("the content is cut short", changes=False)
        return found

    async def head(self, at: Location, etag: str | None = None) -> Mapping[str, str]:
        """Return an object's headers. Refuse another version than `etag`, as some services ignore If-Match."""
        try:
            headers = await self.wire.send(Request("HEAD", at.bucket, at.key))
        except (AccessDenied, Rejected):
            # A refused HEAD has no body. A GET says why, or gives the same headers; its content is left unread.
            async with self.wire.open(Request("GET", at.bucket, at.key)) as response:
                headers = response.headers
            await self._refuse_folder(at, headers)
        if etag and answers.etag(headers.get("ETag")) != etag:
            raise Changed()
        return headers

    async def require_absent(self, at: Location) -> None:
        """Refuse a key in use. This spares a doomed upload, and guards on services that ignore If-None-Match."""
        try:
            await self.get(at, length=1)
        except (NotFound, AccessDenied, Rejected) as error:
            # With write-only credentials, the header decides. An archived object is there, but cannot be read.
            if error.details.get("service_code") != answers.ARCHIVED:
                return
        raise AlreadyExists()

    async def put(self, at: Location, data: bytes, headers: Mapping[str, str]) -> Stored:
        """Store an object with one request."""
        answer = await self.wire.send(Request("PUT", at.bucket, at.key, headers=headers, body=data, changes=True))
        return Stored(bucket=at.bucket, key=at.key, size=len(data), etag=answers.etag(answer.get("ETag")))

    async def delete(self, at: Location, etag: str | None) -> None:
        """Delete an object. S3 reports success for any key, so a mistyped one is looked for first."""
        with suppress(AccessDenied):
            await self.head(at, etag)
        await self.wire.send(Request("DELETE", at.bucket, at.key, headers=if_match(etag), changes=True))

    async def page(self, of: Listing) -> Page:
        """Return one page of a listing."""
        query: dict[str, str | int] = {"list-type": 2, "encoding-type": "url", "max-keys": of.limit}
        query["prefix"] = of.prefix
        if of.cursor:
            query["continuation-token"] = of.cursor
        if not of.recursive:
            query["delimiter"] = "/"
        answer = await self.wire.document(Request("GET", of.bucket, query=query), "ListBucket")
        decode = unquote_plus if answer.findtext("EncodingType") == "url" else str
        # The cursor is the caller's text, and some services would follow it out of the prefix.
        objects = [
            {
                "key": key,
                "size": entry.findtext("Size"),
                "etag": answers.etag(entry.findtext("ETag")),
                "last_modified": entry.findtext("LastModified"),
            }
            for entry in answer.findall("Contents")
            if (key := decode(entry.findtext("Key", ""))).startswith(of.prefix)
        ]
        folders = [decode(entry.findtext("Prefix", "")) for entry in answer.findall("CommonPrefixes")]
        more = answer.findtext("IsTruncated") == "true"
        cursor = answer.findtext("NextContinuationToken") if more else None
        if more and not cursor:
            raise Rejected("The service cut the listing short and gave no cursor: it lacks ListObjectsV2.")
        return Page.model_validate(
            {"objects": objects, "folders": [name for name in folders if name.startswith(of.prefix)], "cursor": cursor}
        )

    async def _refuse_folder(self, at: Location, headers: Mapping[str, str]) -> None:
        """SeaweedFS gives a folder as an empty object with an empty etag, until it is asked for a range."""
        if (headers.get("ETag"), headers.get("Content-Length")) == ('""', "0"):
            with suppress(BadRange):
                await self.wire.send(Request("GET", at.bucket, at.key, headers={"Range": "bytes=0-0"}))


@resource
async def storage(settings: S3Settings) -> AsyncIterator[Client]:
    """The connections to the S3 service."""
    from skill_s3.wire import Wire  # botocore and aiohttp are slow to import.

    async with aclosing(Wire(settings)) as wire:
        yield Client(wire)


@storage.health_check
async def _lists_every_place(client: Client) -> None:
    for place in client.wire.places:
        bucket, _, prefix = place.partition("/")
        await client.page(Listing(bucket=bucket, prefix=prefix, limit=1))
