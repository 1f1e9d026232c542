"""One request to the service, before it is addressed and signed."""

import base64
import hashlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

IF_ABSENT = {"If-None-Match": "*"}


def if_match(etag: str | None) -> dict[str, str]:
    """The header that ties a request to one version."""
    return {"If-Match": f'"{etag}"'} if etag else {}


def checksum(blocks: Iterable[bytes]) -> dict[str, str]:
    """The header by which the service refuses a damaged body."""
    digest = hashlib.md5(usedforsecurity=False)
    for block in blocks:
        digest.update(block)
    return {"Content-MD5": base64.b64encode(digest.digest()).decode()}


@dataclass(slots=True)
class Request:
    """`changes` says that the request may create, replace or delete an object.

    A body that is streamed brings its length and checksum in `headers`.
    """

    method: str
    bucket: str
    key: str = ""
    query: Mapping[str, str | int] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | Callable[[], AsyncIterator[bytes]] | None = None
    changes: bool = False

    @property
    def reach(self) -> str:
        """The key, or what a listing's keys start with. A prefix may end in `.`, as the start of `.env` does."""
        prefix = str(self.query.get("prefix", ""))
        return self.key or (prefix[:-1] if prefix.rpartition("/")[2] == "." else prefix)

    def url(self, bucket_url: str) -> str:
        path = f"/{quote(self.key)}" if self.key or bucket_url.count("/") == 2 else ""
        return bucket_url + path + (f"?{urlencode(self.query, quote_via=quote)}" if self.query else "")
