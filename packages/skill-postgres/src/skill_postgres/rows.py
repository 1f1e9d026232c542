"""Collect a statement's rows as JSON, within the limits on rows and bytes."""

from typing import Any

from msgspec import Raw, json
from psycopg.abc import Transformer
from psycopg.pq import Format
from psycopg.pq.abc import PGresult

from skill_postgres.columns import Columns


class Collector:
    """Writes each chunk of rows while the server makes the next, and keeps only the text."""

    def __init__(self, columns: Columns, max_rows: int, max_bytes: int, transformer: Transformer) -> None:
        self.columns = columns
        self._max_rows, self._max_bytes, self._transformer = max_rows, max_bytes, transformer
        self._chunks: list[bytes] = []  # rows and their commas, without the outer brackets
        self._count = 0
        self._cut: list[list[int]] = []
        self._room = max_bytes
        self._more_rows = False

    @property
    def full(self) -> bool:
        return self._room < 0

    def receive(self, result: PGresult) -> None:
        count = min(result.ntuples, self._max_rows - self._count)
        self._more_rows |= count < result.ntuples
        if not count or self.full:
            return
        self._transformer.set_pgresult(result, set_loaders=False)
        self._transformer.set_loader_types(self.columns.loaders, Format.TEXT)
        rows, cut = self.columns.converted(self._transformer.load_rows(0, count, tuple))
        text = json.encode(rows)
        room, self._room = self._room - 1, self._room - len(text)
        if self.full:
            rows = [row for row in rows if (room := room - len(json.encode(row)) - 1) >= 0]
            text = json.encode(rows)
        if rows:
            self._chunks.append(text[1:-1])
        if cut:
            self._cut += sorted([self._count + index, column] for index, column in cut if index < len(rows))
        self._count += len(rows)

    def json(self, **more: Any) -> bytes:
        """Return the JSON of `Rows`, with `more` fields."""
        advice = []
        if self.full:
            advice.append(
                f"The result passed {self._max_bytes} bytes after {self._count} rows. "
                "Select fewer columns, aggregate, or page with ORDER BY and OFFSET."
            )
        elif self._more_rows:
            advice.append(
                f"Only the first {self._count} rows are shown. "
                "Filter, aggregate, raise max_rows, or page with ORDER BY and OFFSET."
            )
        if self._cut:
            advice.append(
                f"The values in cut_cells were cut at {self.columns.cell_chars} characters of their text form. "
                "Read further parts with substring()."
            )
        fields = {
            "columns": self.columns.described,
            "rows": list(map(Raw, self._chunks)),
            "truncated": bool(advice),
            "cut_cells": self._cut,
            "advice": " ".join(advice) or None,
        }
        return json.encode(fields | more)
