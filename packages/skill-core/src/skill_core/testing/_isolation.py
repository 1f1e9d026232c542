"""Keep generated calls away from the developer's state, credentials and services."""

import ipaddress
import os
import re
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pytest

# libpq connects without Python's sockets, and a proxy on loopback would carry a request further.
_PERSONAL = re.compile(r"SKILLS?_.*|PG[A-Z]+|(HTTPS?|ALL)_PROXY", re.IGNORECASE)


def isolate(patch: pytest.MonkeyPatch, inherited: Mapping[str, str], home: Path) -> list[str]:
    """Drop what the shell had set, keeping what fixtures set. Returns a list that collects each host refused."""
    for name, value in inherited.items():
        if _PERSONAL.fullmatch(name) and os.environ.get(name) == value:
            patch.delenv(name)
    patch.setenv("SKILLS_HOME", os.environ.get("SKILLS_HOME") or str(home))
    refused: list[str] = []

    def guarded(real: Callable[..., Any], host_of: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            host = host_of(*args, **kwargs)
            if not _is_local(host := host.decode() if isinstance(host, bytes) else host):
                refused.append(host)
                raise ConnectionRefusedError(f"Contract tests may not reach {host}.")
            return real(*args, **kwargs)

        return call

    patch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda host, *_, **__: host))
    for method in "connect", "connect_ex", "sendto":
        patch.setattr(socket.socket, method, guarded(getattr(socket.socket, method), _peer))
    return refused


def _peer(*args: Any) -> Any:
    address = args[-1]
    return address[0] if isinstance(address, tuple) else None  # else the path of a Unix socket


def _is_local(host: str | None) -> bool:
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(str(host)).is_loopback
    except ValueError:
        return False
