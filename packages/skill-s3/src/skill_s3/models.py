"""Inputs and outputs of the S3 skills."""

import codecs
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from skill_core import File, Model

MAX_BYTES = 10 << 20
BUCKET = r"^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$"


def _fits(key: str) -> str:
    if len(key.encode()) > 1024:
        raise ValueError("a key has at most 1,024 bytes of UTF-8")
    return key


def _names_an_object(key: str) -> str:
    if "\0" in key:
        raise ValueError("a key cannot hold the character NUL")
    # Some services take `bucket//` for the bucket itself.
    if not key.strip("/\\"):
        raise ValueError("a key needs more than slashes")
    return key


def _known_charset(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError("unknown charset; try utf-8, utf-16 or cp1252") from None
    return codecs.lookup(name).name


Bucket = Annotated[str, Field(pattern=BUCKET, description="The bucket's name alone, without s3://.")]
Key = Annotated[
    str,
    Field(min_length=1, max_length=1024, description="The object's full key, such as reports/2027/q1.csv."),
    AfterValidator(_fits),
    AfterValidator(_names_an_object),
]
Etag = Annotated[str, Field(pattern=r'^"?[A-Za-z0-9+/=._-]{1,200}"?$'), AfterValidator(lambda tag: tag.strip('"'))]
MediaType = Annotated[str, Field(pattern=r"^[A-Za-z0-9.+_-]+/[ -~]+$", max_length=255)]
LocalPath = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4096)]


class Location(Model):
    """One object."""

    bucket: Bucket
    key: Key


class Read(Location):
    """What to read, and in which form."""

    encoding: Literal["auto", "text", "base64"] = Field(
        default="auto", description="auto gives text as text, an image as a file, and anything else as base64."
    )
    charset: Annotated[str, Field(max_length=40), AfterValidator(_known_charset)] | None = Field(
        default=None,
        description="Such as cp1252 or utf-16. By default the one in the object's content type, else UTF-8.",
    )
    offset: int = Field(default=0, ge=0, lt=1 << 53, description="The first byte to read.")
    length: int | None = Field(
        default=None, ge=1, lt=1 << 53, description="How many bytes to read. By default, to the end."
    )


class Listing(Model):
    """Which keys to list."""

    bucket: Bucket
    prefix: Annotated[str, AfterValidator(_fits)] = Field(
        default="", max_length=1024, description="Only keys that start with this."
    )
    cursor: str | None = Field(default=None, max_length=4096, description="From the previous page of the same listing.")
    limit: int = Field(default=1000, ge=1, le=1000, description="The most entries on one page.")
    recursive: bool = Field(default=True, description="If false, keys below the next slash are grouped into `folders`.")


class Presign(Location):
    """Which object to share, and for how long."""

    expires_in: int = Field(default=900, ge=1, le=7 * 86400, description="Seconds for which the link works.")


class Write(Location):
    """A new object."""

    content: str = Field(description="Up to 10 MiB. Text is stored as UTF-8.")
    encoding: Literal["text", "base64"] = Field(default="text", description="How `content` is written here.")
    content_type: MediaType | None = Field(default=None, description="By default, from the key's extension.")


class Replace(Write):
    """New content for a key."""

    content_type: MediaType | None = Field(default=None, description="By default, that of the object replaced.")
    etag: Etag | None = Field(
        default=None, description="From s3.read or s3.stat: replace only if it is still this version."
    )


class Delete(Location):
    """Which object to delete."""

    etag: Etag | None = Field(
        default=None, description="From s3.read or s3.stat: delete only if it is still this version."
    )


class Copy(Model):
    """What to copy, and where to."""

    bucket: Bucket = Field(description="The bucket to copy into.")
    key: Key = Field(description="The key of the new copy.")
    source_key: Key = Field(description="The key of the existing object.")
    source_bucket: Bucket | None = Field(default=None, description="The bucket to copy from. By default, `bucket`.")

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if (self.source_bucket or self.bucket, self.source_key) == (self.bucket, self.key):
            raise ValueError("the copy needs another key or bucket than its source")
        return self


class Upload(Location):
    """A local file, and the object to make of it."""

    path: LocalPath = Field(description="The file, relative to the configured folder.")
    content_type: MediaType | None = Field(default=None, description="By default, from the key's extension.")


class Download(Location):
    """An object, and the local file to make of it."""

    path: LocalPath | None = Field(
        default=None, description="The new file, relative to the configured folder. By default, the key's last part."
    )


class Stored(Model):
    """An object as it stands in its bucket."""

    bucket: str
    key: str
    size: int = Field(description="Of the whole object, in bytes.")
    etag: str = Field(description="Names this version of the content.")


class Stat(Stored):
    """An object's properties."""

    content_type: str
    content_encoding: str | None = Field(default=None, description="Such as gzip. Bytes are given as stored.")
    last_modified: datetime | None
    metadata: dict[str, str] = Field(description="The user-defined metadata.")


class Content(Stat):
    """An object's properties and its bytes."""

    content: str | None = Field(description="Null for an image, which is in `file`.")
    encoding: Literal["text", "base64", "file"]
    file: File | None = None
    offset: int = Field(description="The first byte given.")
    next_offset: int | None = Field(description="Where to go on reading. Null at the end of the object.")


class Entry(Model):
    """One object in a listing."""

    key: str
    size: int
    etag: str
    last_modified: datetime


class Page(Model):
    """One page of a listing."""

    objects: list[Entry]
    folders: list[str] = Field(description="Prefixes one level down, when `recursive` is false.")
    cursor: str | None = Field(description="Pass it back for the next page. Null on the last page.")


class Link(Model):
    """A link that downloads one object without credentials."""

    url: str
    expires_at: datetime = Field(description="Sooner if the host's credentials are temporary and lapse first.")


class Deleted(Model):
    """The object that is gone."""

    bucket: str
    key: str


class Downloaded(Stored):
    """An object and its local copy."""

    path: str = Field(description="Relative to the configured folder.")
