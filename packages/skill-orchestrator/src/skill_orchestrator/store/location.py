"""Where the store is. Its libraries are imported only to connect."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_core import NotConfigured, add_secret, skills_home
from skill_core.hosting import protect

_SQLITE = "sqlite:///"
# A server that has gone away is noticed within seconds, where the system's default is hours.
_POSTGRES_OPTIONS = {"connect_timeout": 3, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}


class StoreDown(NotConfigured):
    """The store cannot be used now."""

    transient = True


@dataclass(frozen=True)
class Location:
    """A SQLite `file`, or else a PostgreSQL `url`."""

    file: Path | None = None
    url: str = field(default="", repr=False)


def locate(url: str | None, folder: Path = Path()) -> Location:
    """What a `store` setting means. A relative path starts at `folder`. Raises ValueError."""
    if url is None:
        return Location(skills_home() / "store.db")
    scheme, separator, rest = url.partition("://")
    if separator and scheme in ("postgresql", "postgres", "postgresql+psycopg"):
        add_secret(url := f"postgresql://{rest}")
        return Location(url=url)
    if not url.startswith(_SQLITE) or (path := url.removeprefix(_SQLITE)) in ("", ":memory:"):
        raise ValueError("write the store as postgresql://USER@HOST/DATABASE or sqlite:///FILE")
    # Processes that reach one file by different links must agree on the files beside it.
    file = Path(os.path.realpath(folder / Path(path).expanduser()))
    protect(file)
    return Location(file)


def connect_postgres(url: str) -> Any:
    import psycopg

    options: Any = _POSTGRES_OPTIONS | psycopg.conninfo.conninfo_to_dict(url)
    return psycopg.connect(autocommit=True, **options)


def private(path: str, flags: int) -> int:
    """An `opener` for files that only this user may read."""
    return os.open(path, flags, 0o600)
