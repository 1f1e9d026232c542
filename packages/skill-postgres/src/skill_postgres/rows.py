"""Collect a statement's rows within the limits on rows, cells and bytes."""

import functools
from typing import Any, NamedTuple

from psycopg.adapt import Transformer
from psycopg.pq import Format
from psycopg.pq.abc import PGresult
from pydantic_core import to_json

from skill_postgres import values
from skill_postgres.datatypes import DataType
from skill_postgres.params import BYTEA

_CHUNK_CHARS = 2**24


class Limits(NamedTuple):
    rows: int
    cell_chars: int
    total_bytes: int


class Collector:
    """Receives rows chunk by chunk, and keeps those that fit."""

    def __init__(self, names: list[str], types: list[DataType], limits: Limits) -> None:
        self._names, self._types, self._limits = names, types, limits
        self._rows: list[list[Any]] = []
        self._cut: list[list[int]] = []
        self._room = limits.total_bytes
        self._more_rows = False
        self._loaders = [kind.oid if kind.oid in values.LOADED and not kind.array else values.TEXT for kind in types]
        self._long = [index for index, kind in enumerate(types) if not kind.bounded]
        self._converters = [(index, convert) for index, kind in enumerate(types) if (convert := _converter(kind))]
        self._transformer = Transformer()
        self.chunk = max(1, min(500, _CHUNK_CHARS // (limits.cell_chars * len(self._long) + 1)))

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
        return f"SELECT {','.join(shown)} FROM (SELECT * FROM ({select}\n) q LIMIT {limits.rows + 1}) {alias}"

    def receive(self, result: PGresult) -> None:
        first = len(self._rows)
        count = min(result.ntuples, self._limits.rows - first)
        self._more_rows |= count < result.ntuples
        if self.full or not count:
            return
        self._transformer.set_pgresult(result, set_loaders=False)
        self._transformer.set_loader_types(self._loaders, Format.TEXT)
        rows = self._transformer.load_rows(0, count, list)
        prefixes = self._take_long_values(rows)
        for column, convert in self._converters:
            for row in rows:
                if (value := row[column]) is not None:
                    row[column] = convert(value)
        for (index, column), prefix in prefixes.items():
            rows[index][column] = prefix
        if (size := len(to_json(rows))) > self._room:
            rows = self._fitting(rows)
        self._room -= size
        self._rows += rows
        self._cut += sorted([first + index, column] for index, column in prefixes if index < len(rows))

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
            "rows": self._rows,
            "truncated": bool(advice),
            "cut_cells": self._cut,
            "advice": " ".join(advice) or None,
        }

    def _take_long_values(self, rows: list[list[Any]]) -> dict[tuple[int, int], Any]:
        """Take values that are too long out of the converters' way, and return their beginnings."""
        limit = self._limits.cell_chars
        prefixes: dict[tuple[int, int], Any] = {}
        for column in self._long:
            for index, row in enumerate(rows):
                if (text := row[column]) and len(text) > limit:
                    row[column] = None
                    is_binary = self._types[column][1:3] == (BYTEA, False)
                    prefixes[index, column] = values.binary(text[: limit // 2 * 2]) if is_binary else text[:limit]
        return prefixes

    def _fitting(self, rows: list[list[Any]]) -> list[list[Any]]:
        room = self._room - 1
        return [row for row in rows if (room := room - len(to_json(row)) - 1) >= 0]


def _converter(kind: DataType) -> values.Converter | None:
    if kind.array:
        return functools.partial(values.array, element=values.FROM_TEXT.get(kind.oid, str))
    return values.LOADED.get(kind.oid, values.FROM_TEXT.get(kind.oid))


def _shortened(column: str, kind: DataType, length: int) -> str:
    if kind.bounded:
        return column
    if kind.name in {"text", "character varying"}:
        return f"pg_catalog.left({column},{length})"
    if kind.name == "bytea":
        return f"pg_catalog.substr({column},1,{length // 2})"
    # concat() gives a type's own text form, which a cast does not always do.
    return f"CASE pg_catalog.num_nulls({column}) WHEN 0 THEN pg_catalog.left(pg_catalog.concat({column}),{length}) END"
