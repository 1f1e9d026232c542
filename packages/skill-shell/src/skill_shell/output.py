"""Keep the two ends of a stream, in flat memory."""

import codecs

CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class HeadAndTail:
    """The first and last bytes of whatever is added: `limit` of them in all."""

    def __init__(self, limit: int) -> None:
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
            return (self._head + self._tail).decode(errors="replace")
        # A character that the cut would split is left out whole.
        head, used = codecs.utf_8_decode(self._head, "replace", False)
        tail = self._tail[:3].lstrip(CONTINUATION_BYTES) + self._tail[3:]
        return f"{head}\n[… {self._size - used - len(tail):,} bytes left out …]\n{tail.decode(errors='replace')}"
