"""Keep the two ends of a stream, in flat memory."""

import codecs
from collections.abc import Iterable

CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
MASK = b"***"


class HeadAndTail:
    """The first and last bytes of whatever is added: `limit` of them in all, with `secrets` masked."""

    def __init__(self, limit: int, secrets: Iterable[str] = ()) -> None:
        self._secrets = sorted(map(str.encode, secrets), key=len, reverse=True)
        self._limit = limit
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    @property
    def truncated(self) -> bool:
        return self._size > self._limit

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        room = self._limit - self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[max(room, len(chunk) - self._half) :]
        del self._tail[: -self._half]

    def text(self) -> str:
        if not self.truncated:
            return self._masked(self._head + self._tail)
        # A character or a secret that the cut would split is left out whole.
        head = _before_split(self._head, self._secrets)
        head = head[: codecs.utf_8_decode(head, "replace", False)[1]]
        tail = _before_split(self._tail[::-1], [secret[::-1] for secret in self._secrets])[::-1]
        tail = tail[:3].lstrip(CONTINUATION_BYTES) + tail[3:]
        note = f"[… {self._size - len(head) - len(tail):,} bytes left out …]"
        return f"{self._masked(head)}\n{note}\n{self._masked(tail)}"

    def _masked(self, data: bytearray) -> str:
        for secret in self._secrets:
            data = data.replace(secret, MASK)
        return data.decode(errors="replace")


def _before_split(data: bytearray, secrets: list[bytes]) -> bytearray:
    """`data` without an ending that could be the start of a secret, or all of one."""
    sizes = (size for secret in secrets for size in range(1, len(secret) + 1) if data.endswith(secret[:size]))
    return data[: len(data) - max(sizes, default=0)]
