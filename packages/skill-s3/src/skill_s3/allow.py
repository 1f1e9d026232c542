"""The allow-list: the one test that every request passes before it is signed."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from skill_s3.errors import NotAllowed

# To AWS these are plain characters, but other services, proxies and browsers resolve them like a path.
_DOTS = re.compile(r"(?:^|[/\\])\.\.?(?:[/\\]|\Z)")


def check(places: Sequence[str], bucket: str, key: str) -> None:
    """Raise unless the key lies in one of the places, each of which ends with a slash."""
    if not f"{bucket}/{key}".startswith(tuple(places)):
        raise NotAllowed(
            f"{bucket}/{key} is outside the allowed places. Use a bucket and a key or prefix within: "
            + ", ".join(places),
            details={"allowed": list(places)},
        )
    if _DOTS.search(unquote(key)):
        raise NotAllowed("A key may not have `.` or `..` between slashes. Give the full key, as s3.list shows it.")
