"""Bytes to text, base64 or an image, and back."""

import codecs
import mimetypes
import re
from pathlib import PurePosixPath
from typing import Any

import pybase64

from skill_core import File, InvalidInput
from skill_s3.errors import BadRange, NotText, ObjectTooLarge
from skill_s3.models import MAX_BYTES, Content, Read, Stat, Write

BINARY = "application/octet-stream"
TEXT = "text/plain"

# Objects are often stored with no type or a wrong one, and model APIs refuse a mislabelled image.
_IMAGE = re.compile(rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.S)
_TEXTUAL = re.compile(r"text/|application/(?:[\w.-]+\+|x-nd|x-)?(?:json|xml|yaml)\b")
_CHARSET = re.compile(r'charset="?([\w.:-]+)"?', re.IGNORECASE)
_CONTINUATION = bytes(range(0x80, 0xC0))


def media_type(key: str, default: str = BINARY) -> str:
    """The type that a key's last extension stands for: `a.csv.gz` is not CSV."""
    return mimetypes.guess_type(f"x{PurePosixPath(key).suffix}")[0] or default


def to_bytes(args: Write) -> bytes:
    """The bytes that a write stores."""
    try:
        if args.encoding == "text":
            data = args.content.encode()
        else:
            data = pybase64.b64decode("".join(args.content.split()), validate=True)
    except ValueError as error:
        raise InvalidInput(f"content: not valid {args.encoding} ({error}).") from None
    if len(data) > MAX_BYTES:
        raise ObjectTooLarge(
            f"That is {len(data):,} bytes, and one write takes at most {MAX_BYTES:,}. Use s3.upload.",
            details={"size": len(data), "limit": MAX_BYTES},
        )
    return data


def type_to_store(args: Write, previous: str | None = None) -> str:
    """The content type of a write. Text is stored as UTF-8, so no other charset is claimed for it."""
    kind = args.content_type or previous or media_type(args.key, TEXT if args.encoding == "text" else BINARY)
    return _CHARSET.sub("charset=utf-8", kind) if args.encoding == "text" else kind


def present(args: Read, found: Stat, data: bytes) -> Content:
    """Give bytes in the form that was asked for."""
    start, end = args.offset, args.offset + len(data)

    def content(**form: Any) -> Content:
        return Content(**vars(found), **form, offset=start, next_offset=end if end < found.size else None)

    if args.encoding == "auto" and len(data) == found.size and (image := _image_type(found, data)):
        name = args.key.rpartition("/")[2]
        return content(content=None, encoding="file", file=File(data=data, media_type=image, name=name))
    if args.encoding != "base64":
        promised = args.encoding == "text" or bool(
            args.charset or _TEXTUAL.match(found.content_type) or _TEXTUAL.match(media_type(args.key))
        )
        try:
            text, start, end = _decode(args, found, data, whole_characters=promised)
            return content(content=text, encoding="text")
        except NotText:
            if promised:
                raise
    return content(content=pybase64.b64encode_as_string(data), encoding="base64")


def _image_type(found: Stat, data: bytes) -> str | None:
    if known := _IMAGE.match(data):
        return f"image/{known.lastgroup}"
    stored = found.content_type.partition(";")[0]
    return stored if stored.startswith("image/") and b"\0" in data[:1024] else None  # SVG is text.


def _decode(args: Read, found: Stat, data: bytes, *, whole_characters: bool) -> tuple[str, int, int]:
    """Return text and the offsets of its ends, which `whole_characters` moves inwards past a cut character."""
    stated = _CHARSET.search(found.content_type)
    charset = args.charset or (stated[1].lower() if stated else "utf-8")
    start, end = args.offset, args.offset + len(data)
    if whole_characters and start and charset in ("utf-8", "utf8"):
        cut = len(data[:3]) - len(data[:3].lstrip(_CONTINUATION))
        data, start = data[cut:], start + cut
    try:
        "a".encode(charset)  # Refuses codecs that are not charsets, such as zlib.
        decoder = codecs.getincrementaldecoder(charset)()
        text = decoder.decode(data, final=end == found.size or not whole_characters)
    except (LookupError, UnicodeError):
        raise _not_text(found, charset) from None
    if "\0" in text:
        raise _not_text(found, charset)
    end -= len(decoder.getstate()[0])
    if data and end == start:
        raise BadRange("The range is shorter than one character. Raise `length`.")
    return text.removeprefix("\ufeff") if start == 0 else text, start, end


def _not_text(found: Stat, charset: str) -> NotText:
    advice = "Pass its `charset` (Windows programs write cp1252 or utf-16, which is utf-16-le after offset 0)"
    if found.content_encoding:
        advice = f"It is stored with the content encoding {found.content_encoding}: use s3.download"
    return NotText(f"The object is not {charset} text. {advice}, or ask for the encoding base64.")
