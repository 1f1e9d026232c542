"""Follow a query's names through the catalog, into views and function bodies, and refuse what is not a plain read."""

import time
from collections.abc import Collection, Iterable

from skill_postgres import rules
from skill_postgres.connection import Connection
from skill_postgres.errors import InvalidSql, Refused
from skill_postgres.lexer import EDGE, Token, tokenize
from skill_postgres.objects import UNNAMED, Entry, look_up
from skill_postgres.references import Kind, Reference, references

_FRESH_SECONDS = 1.0
_STATEMENT_STARTS = {"", ";", "begin", "then", "else", "loop"}
# No command goes on with one of these, so the word before it is a column or a variable.
_AFTER_VALUE = {":=", "::", "<operator>", "<=", ">=", "<>", "end", "else", "when", "from", "is", *"=<>+-*/%,.[)"}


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
        if wanted <= passed and UNNAMED in passed:
            return
        seen: set[Reference] = set()
        pending = dict.fromkeys((wanted | {UNNAMED}) - passed, "")  # each with the name in the query that led to it
        while pending:
            seen.update(pending)
            entries = await look_up(connection, {reference.name for reference in pending})
            following = {
                inner: origin or entry.name
                for reference, origin in pending.items()
                for entry in entries.get(reference.name, ())
                if entry.answers(reference)
                for inner in self._open(entry, origin, any_path=reference.any_path)
            }
            pending = {
                inner: origin for inner, origin in following.items() if inner not in seen and inner not in passed
            }
        passed |= seen

    def _open(self, entry: Entry, origin: str, *, any_path: bool) -> Iterable[Reference]:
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
        any_path = any_path or any(token.name == "search_path" for token in tokens[:1])
        use: Kind = "value" if entry.kind in {"relation", "value"} else "type"
        found = [*references(tokens), *(Reference(use, schema, name) for schema, name in entry.types)]
        return [inner._replace(any_path=any_path) for inner in found]


def _objection(entry: Entry, tokens: list[Token]) -> str | None:
    if entry.nature == "file":
        return "reads a file or runs a program on the server"
    if entry.nature == "system" and rules.SECRET_RELATIONS.match(entry.name):
        return "can show passwords or the server's files"
    if entry.nature == "volatile" and not rules.HARMLESS_VOLATILE.match(entry.name):
        return "can have effects, or reach data, beyond a plain read"
    if entry.nature == "stable" and rules.HARMFUL_STABLE.match(entry.name):
        return "can have effects, or reach data, that cannot be checked"
    return _harmful_command(tokens) if entry.kind == "function" else None


def _harmful_command(tokens: list[Token]) -> str | None:
    declaring = False
    for before, token, after in zip([EDGE, *tokens], tokens, [*tokens[1:], EDGE], strict=False):
        # Unlike a function's own SET clause, this lasts, and so changes what the query's other functions refer to.
        if before.kind in {"set", "local", "session"} and token.name in {"search_path", "schema"}:
            return "changes the search path"
        if before.kind in {".", "as"} or after.kind in _AFTER_VALUE:
            continue
        declaring = token.kind == "declare" or (declaring and token.kind not in {"begin", "cursor"})
        if token.kind == "execute":
            return "runs SQL that it builds as text"
        if before.kind in _STATEMENT_STARTS and not declaring and rules.HARMFUL_COMMANDS.match(token.kind):
            return f"runs {token.kind.upper()}"
    return None
