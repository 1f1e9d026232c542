"""Opaque cursors. One holds only a position made of letters and digits, so it cannot steer a request."""

import re
from hashlib import blake2b

from skill_crm.errors import InvalidCursor
from skill_crm.models import Search

_VERSION = "c1"


def _prefix(backend: str, search: Search) -> str:
    question = backend + search.model_dump_json(exclude={"limit", "cursor"})
    return _VERSION + blake2b(question.encode(), digest_size=6).hexdigest()


def issue(backend: str, search: Search, position: str | None) -> str | None:
    return None if position is None else _prefix(backend, search) + position


def position(backend: str, search: Search, shape: re.Pattern[str]) -> str | None:
    """Where a search resumes; None for its first page."""
    if not search.cursor:
        return None
    prefix = _prefix(backend, search)
    if not search.cursor.startswith(prefix) or not shape.fullmatch(rest := search.cursor.removeprefix(prefix)):
        raise InvalidCursor()
    return rest
