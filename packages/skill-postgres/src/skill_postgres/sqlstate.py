"""Turn a server's error report into a declared error."""

from collections.abc import Callable

from psycopg.pq import DiagnosticField as Field

from skill_core import SkillError
from skill_postgres import errors

_KINDS: dict[str, type[SkillError]] = {  # a whole SQLSTATE wins over its two-character class
    "08": errors.Unavailable,
    "08P01": errors.Failed,
    "21": errors.InvalidData,
    "22": errors.InvalidData,
    "23": errors.ConstraintViolation,
    "25006": errors.ReadOnly,
    "3F000": errors.UndefinedObject,
    "40001": errors.Conflict,
    "40P01": errors.Conflict,
    "42": errors.InvalidSql,
    "42501": errors.PermissionDenied,
    "42703": errors.UndefinedObject,
    "42704": errors.UndefinedObject,
    "42883": errors.UndefinedObject,
    "42P01": errors.UndefinedObject,
    "42701": errors.Failed,
    "42710": errors.Failed,
    "42723": errors.Failed,
    "42P06": errors.Failed,
    "42P07": errors.Failed,
    "44": errors.ConstraintViolation,
    "53300": errors.Unavailable,
    "55P03": errors.Conflict,
    "57": errors.Unavailable,
    "57014": errors.Cancelled,
}
_DETAILS = {
    "detail": Field.MESSAGE_DETAIL,
    "hint": Field.MESSAGE_HINT,
    "table": Field.TABLE_NAME,
    "column": Field.COLUMN_NAME,
    "constraint": Field.CONSTRAINT_NAME,
}
_LONGEST = 1000  # the server quotes offending values whole


def server_error(field: Callable[[int], bytes | None], offset: int | None) -> SkillError:
    """Build the error. `offset` is where the failed statement starts in the caller's SQL, if it came from there."""

    def text(code: int) -> str:
        return (field(code) or b"")[:_LONGEST].decode(errors="replace")

    state = text(Field.SQLSTATE) or "08006"  # libpq's own reports, about a broken connection, have none
    kind = _KINDS.get(state) or _KINDS.get(state[:2], errors.Failed)
    details: dict[str, str | int] = {"sqlstate": state}
    details |= {name: value for name, code in _DETAILS.items() if (value := text(code))}
    message = text(Field.MESSAGE_PRIMARY) or "the connection was lost"
    if offset is not None and (position := text(Field.STATEMENT_POSITION)):
        details["position"] = offset + int(position)
        message += f" (character {details['position']})"
    parts = [f"{message}.", details.get("detail"), details.get("hint") or kind.__doc__]
    return kind(" ".join(str(part) for part in parts if part), details=details)
