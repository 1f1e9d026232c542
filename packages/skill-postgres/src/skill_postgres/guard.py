"""Follow a query's names through the catalog, into views and function bodies, and refuse what is not a plain read."""

import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from skill_postgres import rules
from skill_postgres.connection import Connection
from skill_postgres.errors import InvalidSql, Refused
from skill_postgres.lexer import EDGE, Token, tokenize
from skill_postgres.references import Reference, references

_FRESH_SECONDS = 1.0
_STATEMENT_STARTS = {"", ";", "begin", "then", "else", "loop"}
_LOOKUP = """
SELECT kind, nspname, name, nspname = ANY(current_schemas(true)), takes_row, nature, source
FROM (
    SELECT 'function', pronamespace, proname,
        (SELECT typtype IN ('c', 'p', 'd') FROM pg_type WHERE oid = proargtypes[0]),
        CASE WHEN p.oid >= 16384 AND (lanname IN ('sql', 'plpgsql') OR prokind = 'a') THEN 'source'
             WHEN p.oid >= 16384 AND lanname NOT IN ('c', 'internal') OR provolatile = 'v' THEN 'volatile'
             ELSE 'stable' END,
        CASE WHEN p.oid < 16384 THEN ''
             WHEN prokind = 'a' THEN (SELECT format('%s(), %s()', aggtransfn, aggfinalfn)
                                      FROM pg_aggregate WHERE aggfnoid = p.oid)
             ELSE concat(substring(proconfig::text, 'search_path'), ';', pg_get_expr(proargdefaults, 0), ';',
                         CASE prosrc WHEN '' THEN pg_get_functiondef(p.oid) ELSE prosrc END) END
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE proname = ANY($1::name[]) AND 'internal'::regtype <> ALL(proargtypes)
    UNION ALL
    SELECT 'operator', oprnamespace, oprname, false, 'source', oprcode || '()'
    FROM pg_operator WHERE oprname = ANY($1::name[]) AND oid >= 16384
    UNION ALL
    SELECT 'relation', relnamespace, relname, false,
        CASE WHEN c.oid < 16384 OR relkind = 't' THEN 'system'
             WHEN relkind = 'f' AND EXISTS (SELECT FROM pg_foreign_table, unnest(ftoptions) o
                                            WHERE ftrelid = c.oid AND o ~ '^(filename|program)=') THEN 'file'
             ELSE 'source' END,
        CASE WHEN c.oid < 16384 THEN ''
             WHEN relkind = 'v' THEN pg_get_viewdef(c.oid)
             WHEN relhassubclass THEN (
                 SELECT string_agg('TABLE ' || k.oid::regclass, ';')
                 FROM pg_inherits JOIN pg_class k ON k.oid = inhrelid
                 WHERE inhparent = c.oid AND (k.relkind = 'f' OR k.relhassubclass)) END
    FROM pg_class c WHERE relname = ANY($1::name[])
) found(kind, namespace, name, takes_row, nature, source) JOIN pg_namespace n ON n.oid = namespace
"""


class _Entry(NamedTuple):
    """One object of the catalog."""

    kind: str
    schema: str
    name: str
    visible: bool
    takes_row: bool | None
    nature: str
    source: str | None

    def answers(self, reference: Reference) -> bool:
        if reference.kind == "field":
            return bool(self.takes_row)
        on_path = self.visible or reference.any_path
        placed = on_path if reference.schema is None else reference.schema in {"*", self.schema}
        return placed and reference.kind == self.kind


class Guard:
    """The judge for one database. What it has let pass is remembered for a second."""

    def __init__(self, trusted: Collection[str]) -> None:
        self._trusted = trusted
        self.forget()

    def forget(self) -> None:
        self._passed: set[Reference] = set()
        self._expires = time.monotonic() + _FRESH_SECONDS

    async def check(self, connection: Connection, wanted: frozenset[Reference]) -> None:
        if time.monotonic() > self._expires:
            self.forget()
        passed = self._passed
        seen: set[Reference] = set()
        pending = dict.fromkeys(wanted - passed, "")  # each with the name in the query that led to it
        while pending:
            seen.update(pending)
            entries: dict[str, list[_Entry]] = {}
            for row in await connection.fetch(_LOOKUP, list({reference.name for reference in pending})):
                entries.setdefault(row[2], []).append(_Entry(*row))
            following = {
                inner: origin or entry.name
                for reference, origin in pending.items()
                for entry in entries.get(reference.name, ())
                if entry.answers(reference)
                for inner in self._open(entry, origin, any_path=reference.any_path)
            }
            pending = {inner: origin for inner, origin in following.items() if inner not in seen}
        passed |= seen

    def _open(self, entry: _Entry, origin: str, *, any_path: bool) -> Iterable[Reference]:
        """Refuse the object, or return what it refers to in turn."""
        if entry.name in self._trusted or f"{entry.schema}.{entry.name}" in self._trusted:
            return ()
        try:
            tokens = tokenize(entry.source or "") if entry.nature == "source" else []
            reason = _objection(entry, tokens)
        except InvalidSql:
            reason = "has a body that cannot be checked"
        if reason:
            through = f", which {origin} uses," if origin else ""
            raise Refused(
                f"{entry.name}{through} {reason}, so a query may not use it. Leave it out; "
                "or, if it is safe, the user can list it in SKILL_POSTGRES_TRUSTED.",
                details={"object": f"{entry.schema}.{entry.name}"},
            )
        any_path = any_path or any(token.name == "search_path" for token in tokens)
        return [inner._replace(any_path=any_path) for inner in references(tokens)]


def _objection(entry: _Entry, tokens: list[Token]) -> str | None:
    if entry.nature == "file":
        return "reads a file or runs a program on the server"
    if entry.nature == "system" and rules.SECRET_RELATIONS.match(entry.name):
        return "can show passwords or the server's files"
    if entry.nature == "volatile" and not rules.HARMLESS_VOLATILE.match(entry.name):
        return "can have effects, or reach data, beyond a plain read"
    if entry.nature == "stable" and rules.HARMFUL_STABLE.match(entry.name):
        return "can have effects, or reach data, that cannot be checked"
    if entry.kind == "function":
        for before, token, after in zip([EDGE, *tokens], tokens, [*tokens[1:], EDGE], strict=False):
            if token.kind == "execute":
                return "runs SQL that it builds as text"
            assigned = after.kind in {":=", "=", "end", "else", "when"}
            if before.kind in _STATEMENT_STARTS and not assigned and rules.HARMFUL_COMMANDS.match(token.kind):
                return f"runs {token.kind.upper()}"
    return None
