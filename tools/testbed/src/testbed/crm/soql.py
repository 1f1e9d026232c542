"""A strict reader of the SOQL that a CRM client needs. Anything else is a ValueError."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

Row = dict[str, Any]
Test = Callable[[Row], bool]

_TOKEN = re.compile(r"""\s*('(?:[^'\\\n\r]|\\[nrtbf"'\\%_])*'|FIELDS\(ALL\)|[!<>]?=|[<>(),]|[\w.:+-]+)""", re.ASCII)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMERIC = {"int", "double", "currency"}


def text_of(token: str) -> str:
    if not token.startswith("'") or any(each in "%_" for each in re.findall(r"\\(.)", token)):
        raise ValueError(f"not a string literal: {token}")
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def pattern_of(token: str) -> re.Pattern[str]:
    pieces = re.findall(r"\\.|.", token[1:-1], re.DOTALL)
    parts = ({"%": ".*", "_": "."}.get(p) or re.escape(_ESCAPES.get(p[1:], p[-1])) for p in pieces)
    return re.compile("".join(parts), re.DOTALL | re.IGNORECASE)


def comparable(type: str, value: Any) -> Any:
    if value is None or type in NUMERIC or type in {"boolean", "id", "reference"}:
        return value
    return {"date": date.fromisoformat, "datetime": datetime.fromisoformat}.get(type, str.lower)(value)


class Query:
    """`objects` has each object's fields as describe gives them. An unknown name is a KeyError."""

    def __init__(self, soql: str, objects: Mapping[str, Mapping[str, Row]]) -> None:
        self._tokens = _TOKEN.findall(soql)[::-1]
        if _TOKEN.sub("", soql).strip():
            raise ValueError("unexpected character")
        self._expect("SELECT")
        names = self._list(self._next)
        self._expect("FROM")
        self.object = self._next()
        self._fields = objects[self.object]
        self.names = list(self._fields) if names == ["FIELDS(ALL)"] else [self._fields[name]["name"] for name in names]
        self.test: Test = self._group() if self._take("WHERE") else lambda row: True
        self.order: list[tuple[str, bool]] = []
        if self._take("ORDER"):
            self._expect("BY")
            self.order = self._list(lambda: (self._fields[self._next()]["name"], self._take("DESC")))
        self.limit = int(self._next()) if self._take("LIMIT") else None
        if self._tokens:
            raise ValueError(f"unexpected token: {self._tokens[-1]}")
        if names == ["FIELDS(ALL)"] and (self.limit is None or self.limit > 200):
            raise ValueError("The SOQL FIELDS function must have a LIMIT of at most 200")

    def _next(self) -> str:
        if not self._tokens:
            raise ValueError("unexpected end of query")
        return str(self._tokens.pop())

    def _take(self, word: str) -> bool:
        return self._tokens[-1:] == [word] and bool(self._next())

    def _expect(self, word: str) -> None:
        if not self._take(word):
            raise ValueError(f"expecting {word}")

    def _list(self, item: Callable[[], Any], separator: str = ",") -> list[Any]:
        items = [item()]
        while self._take(separator):
            items.append(item())
        return items

    def _group(self) -> Test:
        # As in Salesforce, AND and OR do not mix without brackets.
        tests = [self._comparison()]
        word, join = ("OR", any) if self._tokens[-1:] == ["OR"] else ("AND", all)
        tests += self._list(self._comparison, word) if self._take(word) else []
        return lambda row: join(test(row) for test in tests)

    def _comparison(self) -> Test:
        if self._take("("):
            inner = self._group()
            self._expect(")")
            return inner
        field = self._fields[self._next()]
        name, type = field["name"], field["type"]
        if not field["filterable"]:
            raise ValueError(f"field '{name}' can not be filtered in a query call")
        if self._take("LIKE"):
            pattern = pattern_of(self._next())
            return lambda row: bool(pattern.fullmatch(row.get(name) or ""))
        if (negated := self._take("NOT")) | self._take("IN"):
            self._expect("(")
            listed = self._list(lambda: self._literal(type))
            self._expect(")")
            return lambda row: (comparable(type, row.get(name)) in listed) != negated
        sign, value = self._next(), self._literal(type)
        compare, ordered = _SIGNS[sign], sign not in {"=", "!="}
        return lambda row: not (ordered and row.get(name) is None) and compare(comparable(type, row.get(name)), value)

    def _literal(self, type: str) -> Any:
        if (token := self._next()) == "null":
            return None
        if type == "boolean":
            return bool(["false", "true"].index(token))
        if type in NUMERIC and not re.fullmatch(r"-?\d+(\.\d+)?", token):
            raise ValueError(f"not a number: {token}")
        if type in NUMERIC:
            return float(token)
        return comparable(type, token if type in {"date", "datetime"} else text_of(token))
