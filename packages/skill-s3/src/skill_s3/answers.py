"""What the service's answers mean: XML documents, errors and object headers."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, ParseError, fromstring

from skill_core import SkillError
from skill_s3.errors import (
    AccessDenied,
    AlreadyExists,
    BadRange,
    Changed,
    NoSuchBucket,
    NotFound,
    ObjectTooLarge,
    Rejected,
    Unavailable,
)
from skill_s3.models import Location, Stat

if TYPE_CHECKING:
    from aiohttp import ClientResponse

ARCHIVED = "InvalidObjectState"
_BY_CODE: dict[str, type[SkillError]] = {
    "EntityTooLarge": ObjectTooLarge,
    "InvalidRange": BadRange,
    "NoSuchBucket": NoSuchBucket,
    "NoSuchKey": NotFound,
}
_DENIED = {"AccessDenied", "ExpiredToken", "InvalidToken", "TokenRefreshRequired"}
_NOT_STARTED = {"BadDigest", "ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "SlowDown"}
_BROKEN = {"InternalError", "ServiceUnavailable"}
_DESCRIBING = (
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-type",
    "expires",
)
_METADATA = "x-amz-meta-"
_MAX_DOCUMENT = 16 << 20


async def chunks(response: "ClientResponse", most: int) -> AsyncIterator[bytes]:
    """A body as it arrives, or its first `most` bytes."""
    while most > 0 and (chunk := await response.content.readany()):
        yield chunk[:most]
        most -= len(chunk)


async def body(response: "ClientResponse") -> bytes:
    """The body of an answer that is not an object's content."""
    return b"".join([chunk async for chunk in chunks(response, _MAX_DOCUMENT)])


def parse(document: bytes) -> Element:
    """The root of an XML answer with its namespace taken off; an empty element for anything else."""
    try:
        root = fromstring(document.lstrip())
    except ParseError:
        return Element("")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def lost(cause: str, *, changes: bool) -> Unavailable:
    """The error for a request that was sent and got no usable answer."""
    message = f"The service did not complete the request ({cause})."
    return Unavailable(message, transient=not changes, uncertain=changes)


def failure(
    status: int, answer: Element, headers: Mapping[str, str], sent: Mapping[str, str], *, changes: bool
) -> SkillError:
    """The error for a refusal. Only its code and message are passed on: the rest can echo credentials."""
    code = answer.findtext("Code", "")[:100] or f"HTTP {status}"
    said = f"{code}: {answer.findtext('Message', '')[:300]}".rstrip(":. ")
    details = {"status": status, "service_code": code}
    if code in _BY_CODE:
        return _BY_CODE[code]()
    if status == 412 or code == "PreconditionFailed":
        return AlreadyExists() if "If-None-Match" in sent and "x-amz-copy-source-if-match" not in sent else Changed()
    if code in _NOT_STARTED or status == 429:
        wait = headers.get("Retry-After", "")
        return Unavailable(
            f"The service asks to try again ({said}).", retry_after=int(wait) if wait.isdecimal() else None
        )
    if code in _BROKEN or (status >= 500 and status != 501):
        return lost(said, changes=changes)
    if code in _DENIED or (status in (401, 403) and code != ARCHIVED):
        return AccessDenied(f"The service denied access ({said}). Trying again will not help.", details=details)
    return Rejected(f"The service rejected the request ({said}).", details=details)


def etag(value: str | None) -> str:
    """An etag without its quotes."""
    return (value or "").strip('"')


def description(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that were stored with an object, by their lower-case names."""
    return {
        lower: _text(value)
        for name, value in headers.items()
        if (lower := name.lower()) in _DESCRIBING or lower.startswith(_METADATA)
    }


def properties(at: Location, headers: Mapping[str, str]) -> Stat:
    """An object's properties, from the headers of a HEAD or a GET of any range."""
    size = headers.get("Content-Range", "").rpartition("/")[2] or headers.get("Content-Length", "")
    if not size.isdecimal() or "ETag" not in headers:
        raise Rejected("The answer lacks the object's size or etag. Check that the endpoint is an S3 service.")
    stored = description(headers)
    return Stat(
        bucket=at.bucket,
        key=at.key,
        size=int(size),
        etag=etag(headers["ETag"]),
        content_type=stored.get("content-type", "application/octet-stream"),
        content_encoding=stored.get("content-encoding") or None,
        last_modified=_date(headers.get("Last-Modified", "")),
        metadata={name.removeprefix(_METADATA): value for name, value in stored.items() if name.startswith(_METADATA)},
    )


def _date(header: str) -> datetime | None:
    try:
        return parsedate_to_datetime(header)
    except ValueError:
        return None


def _text(header: str) -> str:
    """aiohttp keeps a header's stray bytes as surrogates, which JSON cannot carry."""
    return header.encode(errors="surrogateescape").decode(errors="replace")
