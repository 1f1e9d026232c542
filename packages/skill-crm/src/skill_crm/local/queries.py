"""Build the SQL of a search. Callers' text only ever travels as parameters."""

from skill_crm.fields import Condition
from skill_crm.models import RecordType
from skill_crm.values import fold, fold_text

COLUMNS = "r.id, r.created_at, r.updated_at, r.data"
_SIGNS = {"eq": "=", "ne": "=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}


def select(
    type: RecordType, conditions: list[Condition], *, limit: int, query: str = "", after: int = 0
) -> tuple[str, list[object]]:
    """Rows come in id order straight from an index, so a page never sorts or revisits the pages before it."""
    equal = [each for each in conditions if each.op == "eq" and each.value is not None]
    lead = min(equal, key=lambda each: each.column.kind not in {"email", "domain"}, default=None)
    words = list(dict.fromkeys(fold_text(query).split()))
    parameters: list[object]
    if lead:
        source, order = "terms lead CROSS JOIN records r ON r.id = lead.record", "lead.record"
        tests = ["lead.field = ? AND lead.value = ? AND lead.record > ?"]
        parameters = [f"{type}:{lead.column.name}", fold(lead.value), after]
    elif trigrams := _trigrams(words):
        source, order = "trigrams CROSS JOIN records r ON r.id = trigrams.rowid", "trigrams.rowid"
        tests = ["trigrams MATCH ? AND trigrams.rowid > ? AND r.type = ?"]
        parameters = [trigrams, after, type]
    else:
        source, order = "records r INDEXED BY records_by_type", "r.id"
        tests = ["r.type = ? AND r.id > ?"]
        parameters = [type, after]
    for word in words:
        tests.append("instr(r.words, ?)")
        parameters.append(word)
    for column, op, value in (each for each in conditions if each is not lead):
        absent = (op == "eq") if value is None else (op == "ne")
        comparison = "" if value is None else f"AND +value {_SIGNS[op]} ?"
        tests.append(f"{'NOT' * absent} EXISTS (SELECT 1 FROM terms WHERE record = r.id AND field = ? {comparison})")
        parameters += [f"{type}:{column.name}", *([] if value is None else [fold(value)])]
    return f"SELECT {COLUMNS} FROM {source} WHERE {' AND '.join(tests)} ORDER BY {order} LIMIT ?", [*parameters, limit]


def _trigrams(words: list[str]) -> str:
    """An FTS5 query that only narrows the candidates, so it may leave out whatever FTS5 could misread."""
    runs = (word[start : start + 3] for word in words for start in range(len(word) - 2))
    return " ".join(f'"{run}"' for run in dict.fromkeys(runs) if run.isprintable() and '"' not in run)
