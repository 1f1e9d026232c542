"""Heavy parts are extras. A missing one names itself."""

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtra(ImportError):
    """A library of an optional part is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put this around the first import of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(f"This needs {error.name}. Install skill-orchestrator[{extra}].") from error
