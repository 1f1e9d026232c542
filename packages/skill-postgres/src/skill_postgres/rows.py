"""Collect a statement's rows within the limits on rows, cells and bytes."""

import gc
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from psycopg.abc import Transformer
from psycopg.pq import Format
from psycopg.pq.abc import PGresult
from pydantic_core import to_json

from skill_postgres import values
from skill_postgres.datatypes import DataType
from skill_postgres.params import BYTEA

Row = tuple[Any, ...]

_CHUNK_CHARS = 2**24
_NUMERIC_CHARS = 147_457  # the longest numeric, which is never cut


class Limits(NamedTuple):
    rows: int
    cell_chars: int
    total_bytes: int


class Collector:
    """Receives rows chunk by chunk, and keeps those that fit."""

    def __init__(
        self, names: list[str], types: list[DataType], limits: Limits, transformer: Transformer, long_numbers: int = 0
    ) -> None:
        self._names, self._types, self._limits = names, types, limits
        self._rows: list[Row] = []
        self._cut: list[list[int]] = []
        self._room = limits.total_bytes
        self._more_rows = False
        readers = [values.reader(kind.oid, array=kind.array) for kind in types]
        self._loaders = [oid for oid, _ in readers]
        self._inspected = [
            (index, kind, readers[index][1])
            for index, kind in enumerate(types)
            if readers[index][1] or not kind.bounded
        ]
        self._transformer = transformer
        widest = limits.cell_chars * sum(not kind.bounded for kind in types) + _NUMERIC_CHARS * long_numbers
        self.chunk = max(1, min(500, _CHUNK_CHARS // (widest + 1)))

    @property
    def full(self) -> bool:
        return self._room < 0

    def bounded(self, select: str) -> str:
        """Wrap a SELECT so that the server sends one row, and one character a value, more than can be kept.

        As a subquery it can hold no change and no second statement, and, unlike a cursor, it can run in parallel.
        """
        limits = self._limits
        names = [f"c{index}" for index in range(len(self._types))]
        shown = [_shortened(name, kind, limits.cell_chars + 1) for name, kind in zip(names, self._types, strict=True)]
        alias = f"q({','.join(names)})" if names else "q"
        limit = f"LIMIT {limits.rows + 1}"
        if any(column.startswith("CASE") for column in shown):  # it names a value twice, which must be computed once
            select = f"SELECT * FROM ({select}) q {limit}"
        return f"SELECT {','.join(shown)} FROM ({select}) {alias} {limit}"

    def receive(self, result: PGresult) -> None:
        first = len(self._rows)
        count = min(result.ntuples, self._limits.rows - first)
        self._more_rows |= count < result.ntuples
        if self.full or not count:
            return
        self._transformer.set_pgresult(result, set_loaders=False)
        self._transformer.set_loader_types(self._loaders, Format.TEXT)
        rows, cut = self._converted(self._transformer.load_rows(0, count, tuple))
        if (size := len(to_json(rows))) > self._room:
            rows = self._fitting(rows)
        self._room -= size
        self._rows += rows
        self._cut += sorted([first + index, column] for index, column in cut if index < len(rows))

    def fields(self) -> dict[str, Any]:
        """Return the fields of `Rows`."""
        advice = []
        if self.full:
            advice.append(
                f"The result passed {self._limits.total_bytes} bytes after {len(self._rows)} rows. "
                "Select fewer columns, aggregate, or page with ORDER BY and OFFSET."
            )
        elif self._more_rows:
            advice.append(
                f"Only the first {len(self._rows)} rows are shown. "
                "Filter, aggregate, raise max_rows, or page with ORDER BY and OFFSET."
            )
        if self._cut:
            advice.append(
                f"The values in cut_cells were cut at {self._limits.cell_chars} characters of their text form. "
                "Read further parts with substring()."
            )
        return {
            "columns": [{"name": name, "type": kind.name} for name, kind in zip(self._names, self._types, strict=True)],
            "rows": _as_lists(self._rows),
            "truncated": bool(advice),
            "cut_cells": self._cut,
            "advice": " ".join(advice) or None,
        }

    def _converted(self, rows: list[Row]) -> tuple[list[Row], list[tuple[int, int]]]:
        """Convert column by column, so that a column with nothing to change costs no Python per value."""
        limit = self._limits.cell_chars
        changed: dict[int, Sequence[Any]] = {}
        cut = []
        for index, kind, convert in self._inspected:
            column = list(map(itemgetter(index), rows))
            if not kind.bounded and max(map(len, filter(None, column)), default=0) > limit:
                long = {row: text for row, text in enumerate(column) if text and len(text) > limit}
                column = [None if row in long else text for row, text in enumerate(column)]
                column = list(convert(column) if convert else column)
                for row, text in long.items():
                    is_binary = kind.oid == BYTEA and not kind.array
                    column[row] = values.binary(text[: limit // 2 * 2]) if is_binary else text[:limit]
                    cut.append((row, index))
                changed[index] = column
            elif convert and (converted := convert(column)) is not column:
                changed[index] = converted
        if changed:
            columns = [changed.get(index) or map(itemgetter(index), rows) for index in range(len(self._types))]
            rows = list(zip(*columns, strict=True))
        return rows, cut

    def _fitting(self, rows: list[Row]) -> list[Row]:
        room = self._room - 1
        return [row for row in rows if (room := room - len(to_json(row)) - 1) >= 0]


def _as_lists(rows: list[Row]) -> list[list[Any]]:
    """Make all the lists in one step. Made as rows arrive, they set off garbage collections of the whole heap."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return list(map(list, rows))
    finally:
        if collecting:
            gc.enable()


def _shortened(column: str, kind: DataType, length: int) -> str:
    if kind.bounded:
        return column
    if kind.name in {"text", "character varying"}:
        return f"pg_catalog.left({column},{length})"
    if kind.name == "bytea":
        return f"pg_catalog.substr({column},1,{length // 2})"
    # concat() gives a type's own text form, which a cast does not always do.
    return f"CASE pg_catalog.num_nulls({column}) WHEN 0 THEN pg_catalog.left(pg_catalog.concat({column}),{length}) END"
