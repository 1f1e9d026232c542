"""Find the functions, operators, relations and types that SQL may refer to. In doubt, a name counts."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from skill_postgres.lexer import EDGE, Token, clauses, string_value, tokenize

# A `value` of a type can meet its casts and operators. Making one, which takes the `type`, also runs a domain's checks.
# A `row` is a table's whole row used as a value.
Kind = Literal["function", "field", "operator", "relation", "type", "value", "row", "coercion"]

_DEEPEST_QUOTING = 3
_BEFORE_RELATION = {"from", "join", "only", "table", "(", ","}
AFTER_TABLE = {"", ")", ",", "where", "group", "order", "limit", "offset", "fetch", "having", "window", "union"}
AFTER_TABLE |= {"intersect", "except", "join", "inner", "left", "right", "full", "cross", "natural", "on", "using"}
_COERCING = {"array", "begin", "insert", "merge", "update"}
_UNIFYING = {"case", "coalesce", "except", "greatest", "in", "intersect", "least", "nullif", "union", "values"}
_AFTER_SQL_ARGUMENT = {  # functions that run the SQL they are given, and what may follow that argument
    "crosstab": {")"},
    "crosstab2": {")"},
    "crosstab3": {")"},
    "crosstab4": {")"},
    "query_to_xml": {")", ","},
    "ts_stat": {")", ","},
}


class Reference(Struct, frozen=True):
    kind: Kind
    schema: str | None
    name: str
    any_path: bool = False  # it is used under a search path other than the connection's


# The SQL can give one value the type of another, and so can make a value of any type that it handles.
COERCION = Reference("coercion", None, "")
# The SQL finds a common type for several values. For a domain and a literal that is the base type, so only rows count.
UNIFICATION = Reference("coercion", "*", "")


def references(tokens: list[Token], depth: int = 0) -> Iterator[Reference]:
    padded = [EDGE, EDGE, *tokens, EDGE]
    # `x.f` means `f(x)` or `x::f`. Mostly x is a table's row, which few of them take; otherwise it may be any value.
    scalars = _may_select_from_function(tokens)
    values = _used_as_values(tokens)
    for index, (token, clause) in enumerate(zip(tokens, clauses(tokens), strict=True), 2):
        if token.kind == "<operator>":
            yield Reference("operator", "*", token.text)
        elif token.kind in _COERCING:
            yield COERCION
        elif token.kind in _UNIFYING:
            yield UNIFICATION
        if not token.name:
            continue
        first = index
        while padded[first - 1].kind == ".":
            first -= 2
            if index - first > 4:  # no name has more parts, and a longer chain must not cost its square
                break
        schema = padded[index - 2].name if first < index else None
        if padded[index + 1].kind == "(":
            if depth == _DEEPEST_QUOTING or (inner := _literal_sql(padded, index)) is None:
                yield Reference("function", schema, token.name)
            else:
                for sql in inner:
                    yield from references(tokenize(sql), depth + 1)
        elif schema is not None and (scalars or not padded[first].name):
            yield from (Reference("function", "*", token.name), Reference("type", "*", token.name))
        elif schema is not None:
            yield Reference("field", "*", token.name)
        if clause != "expressions" and padded[first - 1].kind in _BEFORE_RELATION:
            yield Reference("relation", schema, token.name)
            if token.name in values or _alias(padded, index) in values:
                yield Reference("row", schema, token.name)
        if _may_be_type(padded[first - 2], padded[first - 1], padded[index + 1]):
            yield Reference("type", schema, token.name)


def _used_as_values(tokens: list[Token]) -> set[str]:
    """Return the names that may stand for a whole row, as `p` and `p.*` do in `coalesce(p, p.*)`."""
    kinds = ["", *[token.kind for token in tokens], "", "", ""]
    found = set()
    for token, before, after, field, then in zip(tokens, kinds, kinds[2:], kinds[3:], kinds[4:], strict=False):
        if after == ".":
            used = field == "*" and not (before == "select" and then in {"from", ","})
        elif before == "from":
            used = after in {"in", "not"}  # as in `x IS DISTINCT FROM p IN (…)`
        else:
            used = before not in {"<name>", "as", "join", "table"}
        if used and token.name:
            found.add(token.name)
    return found


def _alias(tokens: list[Token], index: int) -> str:
    index += 1
    while tokens[index].kind in {")", "*", "as"}:
        index += 1
    return "" if tokens[index].kind in AFTER_TABLE else tokens[index].name


def _may_be_type(earlier: Token, before: Token, after: Token) -> bool:
    if before.kind in {"::", "returning"} or after.kind in {"(", "<string>"}:
        return True
    if before.kind == "as":
        return after.kind in {")", "[", "array"}
    declared = earlier.kind in {"(", ",", ";", "declare", "columns"} and before.kind not in {"select", "distinct"}
    return declared and bool(before.name)


def _may_select_from_function(tokens: list[Token]) -> bool:
    seen = False
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], EDGE], strict=False):
        seen = seen or before.kind == "from"
        bare = token.kind.startswith(("current_", "localtime")) or token.kind.endswith("user")
        called = bare or (token.name and after.kind == "(")
        if (
            seen
            and called
            and token.kind not in {"select", "values"}
            and before.kind in {"from", "join", "lateral", "(", ",", "."}
        ):
            return True
    return False


def _literal_sql(tokens: list[Token], index: int) -> list[str] | None:
    """Return the SQL that a call such as `crosstab('…', '…')` will run, if it is all written out."""
    if (enders := _AFTER_SQL_ARGUMENT.get(tokens[index].name)) is None:
        return None
    found = []
    index += 2
    while tokens[index].kind == "<string>":
        found.append(string_value(tokens[index]))
        cast = [token.text for token in tokens[index + 1 : index + 3]] == ["::", "text"]
        index += 3 if cast else 1
        if tokens[index].kind in enders:
            return found
        if tokens[index].kind != ",":
            break
        index += 1
    return None
