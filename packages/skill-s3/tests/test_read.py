import asyncio
import base64
import gzip
import random
from datetime import UTC, datetime, timedelta

import pytest
from s3_relay import answer, ignoring

from skill_s3 import delete, read, stat

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
TEXT = "naïve café, 10 €\r\n"


async def test_text_comes_with_its_properties(s3):
    etag = s3.put("a.txt", TEXT.encode(), ContentType="text/plain", Metadata={"Owner": "finance"})
    got, properties = await s3.value(read, "a.txt"), await s3.value(stat, "a.txt")
    assert (got.content, got.encoding, got.next_offset) == (TEXT, "text", None)
    assert (got.size, got.etag, got.content_type) == (len(TEXT.encode()), etag.strip('"'), "text/plain")
    assert got.metadata == {"owner": "finance"}
    assert abs(got.last_modified - datetime.now(UTC)) < timedelta(minutes=5)
    assert properties.model_dump().items() <= got.model_dump().items()


@pytest.mark.parametrize("length", [None, 5])
async def test_an_empty_object_is_empty_text(s3, length):
    s3.put("empty", b"")
    got = await s3.value(read, "empty", length=length)
    assert (got.content, got.size, got.next_offset) == ("", 0, None)


@pytest.mark.parametrize("skill", [read, stat])
async def test_a_missing_key_and_a_missing_bucket_are_told_apart(s3, skill):
    assert await s3.code(skill, "nothing") == "s3.not_found"
    assert await s3.code(skill, "nothing", bucket="missing") == "s3.no_such_bucket"


@pytest.mark.parametrize("skill", [read, stat, delete])
async def test_a_folder_is_not_an_empty_object(s3, skill):
    s3.put("folder/a", b"1")
    assert await s3.code(skill, "folder") == "s3.not_found"


async def test_an_empty_object_on_a_service_without_etags_is_no_folder(on_moto, relay):
    on_moto.put("empty", b"")
    relay.on("GET", answer(200, ETag='""'), times=1)
    assert (await on_moto.value(read, "empty")).content == ""


async def test_a_range_gives_its_bytes_and_where_to_go_on(s3):
    s3.put("digits", b"0123456789")
    got = await s3.value(read, "digits", offset=2, length=3)
    assert (got.content, got.size, got.offset, got.next_offset) == ("234", 10, 2, 5)
    assert (await s3.value(read, "digits", offset=7)).content == "789"
    assert (await s3.value(read, "digits", offset=7, length=1 << 40)).content == "789"
    assert await s3.code(read, "digits", offset=10) == "s3.bad_range"


async def test_paging_through_text_never_breaks_a_character(on_moto):
    chance = random.Random(1)
    text = "".join(chance.choices("aé€😀\n", k=60))
    on_moto.put("a.json", text.encode())
    pages, offset = [], 0
    while offset is not None:
        got = await on_moto.value(read, "a.json", offset=offset, length=chance.randint(4, 14))
        pages.append(got.content)
        offset = got.next_offset
    assert "".join(pages) == text


async def test_a_range_that_starts_inside_a_character_starts_at_the_next(on_moto):
    on_moto.put("a.txt", "€uro".encode())
    got = await on_moto.value(read, "a.txt", offset=1)
    assert (got.content, got.offset) == ("uro", 3)
    assert await on_moto.code(read, "a.txt", length=2) == "s3.bad_range"


@pytest.mark.parametrize(("offset", "length"), [(0, 6), (1, 3), (2, 3), (4, 1)])
async def test_a_range_of_binary_data_keeps_every_byte(on_moto, offset, length):
    data = b"\0\x80ab\xc3\xfe"
    on_moto.put("blob", data)
    got = await on_moto.value(read, "blob", offset=offset, length=length)
    assert (got.encoding, base64.b64decode(got.content)) == ("base64", data[offset : offset + length])


@pytest.mark.parametrize(
    ("data", "stored_as", "args"),
    [
        (TEXT.encode("utf-8-sig"), "text/csv", {}),
        (TEXT.encode("cp1252"), 'text/csv; charset="Windows-1252"', {}),
        (TEXT.encode("cp1252"), "text/csv", {"charset": "cp1252"}),
        (TEXT.encode("utf-16"), "binary/octet-stream", {"charset": "UTF-16"}),
        (TEXT.encode(), "image/svg+xml", {}),
    ],
)
async def test_text_reads_the_same_however_it_was_saved(on_moto, data, stored_as, args):
    on_moto.put("a", data, ContentType=stored_as)
    assert (await on_moto.value(read, "a", **args)).content == TEXT


@pytest.mark.parametrize(
    ("key", "data", "stored", "args", "advice"),
    [
        ("a.csv", TEXT.encode("cp1252"), {}, {}, "cp1252"),
        ("a.csv", "plain".encode("utf-16-le"), {}, {}, "utf-16"),
        ("a", b"\xfe\x01", {}, {"encoding": "text"}, "base64"),
        ("a", b"abc", {"ContentType": "text/plain; charset=zlib"}, {}, "not zlib text"),
        ("a.json", gzip.compress(b"{}", mtime=0), {"ContentEncoding": "gzip"}, {}, "content encoding gzip"),
    ],
)
async def test_what_should_be_text_and_is_not_names_the_cause(on_moto, key, data, stored, args, advice):
    on_moto.put(key, data, **stored)
    error = await on_moto.error(read, key, **args)
    assert error.code == "s3.not_text"
    assert advice in error.message
    assert base64.b64decode((await on_moto.value(read, key, encoding="base64")).content) == data


@pytest.mark.parametrize(
    ("data", "stored_as", "kind"),
    [
        (PNG, "image/jpeg", "image/png"),
        (PNG, "binary/octet-stream", "image/png"),
        (b"II*\0", "image/tiff", "image/tiff"),
    ],
)
async def test_an_image_is_a_file_of_its_true_type(on_moto, data, stored_as, kind):
    on_moto.put("logo", data, ContentType=stored_as)
    got = await on_moto.value(read, "logo")
    assert (got.content, got.file.data, got.file.media_type, got.file.name) == (None, data, kind, "logo")
    assert (await on_moto.value(read, "logo", length=len(data) - 1, encoding="base64")).file is None


async def test_one_byte_over_the_limit_is_refused_and_a_range_of_it_is_not(s3):
    s3.put("big", b"\x1b" * ((10 << 20) + 1))
    error = await s3.error(read, "big")
    assert (error.code, error.details) == ("s3.too_large", {"size": (10 << 20) + 1, "limit": 10 << 20})
    assert len((await s3.value(read, "big", offset=1)).content) == 10 << 20


async def test_the_limit_is_checked_before_any_content_arrives(on_moto, relay):
    async def headers_only(request, forward):
        request.transport.write(b'HTTP/1.1 200 OK\r\nETag: "e"\r\nContent-Length: 5000000000\r\n\r\n')
        await asyncio.Event().wait()

    relay.on("GET", headers_only)
    assert await on_moto.code(read, "huge") == "s3.too_large"


async def test_a_service_that_ignores_ranges_never_yields_the_wrong_bytes(on_moto, relay):
    on_moto.put("digits", b"0123456789")
    relay.on("GET", ignoring("Range"))
    assert (await on_moto.value(read, "digits", length=3)).content == "012"
    assert await on_moto.code(read, "digits", offset=3) == "s3.rejected"
    assert await on_moto.code(read, "digits", offset=30) == "s3.bad_range"


async def test_content_that_is_cut_short_is_fetched_again(on_moto, relay):
    on_moto.put("digits", b"0123456789")
    relay.on("GET", answer(206, b"2", ETag='"e"', Content_Range="bytes 2-2/10"), times=1)
    assert (await on_moto.value(read, "digits", offset=2)).content == "23456789"


async def test_a_web_page_at_the_endpoint_is_not_taken_for_an_object(on_moto, relay):
    relay.on("GET", answer(200, b"<html>Sign in</html>"))
    assert "is an S3 service" in (await on_moto.error(read, "a.txt")).message
