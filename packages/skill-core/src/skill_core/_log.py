"""One structured event a call, through the standard `skills` logger, which is silent until you give it a handler."""

import logging
import traceback
from functools import cache
from typing import TYPE_CHECKING, Any

from skill_core._call import Call
from skill_core._result import Result
from skill_core._secrets import scrub_data

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger

logger = logging.getLogger("skills")
logger.addHandler(logging.NullHandler())


@cache
def _processors() -> list[Any]:
    import structlog

    render = structlog.processors.JSONRenderer()

    def finish(_: object, level: str, event: dict[str, Any]) -> Any:
        fields = scrub_data(event, str(event.pop("_credential", "")))
        return (render(None, level, fields),), {"extra": {"fields": fields}}

    return [
        structlog.stdlib.filter_by_level,
        structlog.stdlib.PositionalArgumentsFormatter(),
        structlog.processors.format_exc_info,
        finish,
    ]


def get_logger(**fields: Any) -> "BoundLogger":
    """A structlog logger whose events are scrubbed. Each is a JSON message, with its data in `record.fields`."""
    from structlog.stdlib import BoundLogger

    return BoundLogger(logger, _processors(), fields)


def logger_for(call: Call) -> "BoundLogger":
    skill, version = (call.skill.name, call.skill.version) if call.resolved else (str(call.target)[:128], None)
    credential = _Hidden(call.caller.credential or "")
    return get_logger(skill=skill, version=version, request_id=call.request_id, _credential=credential)


class _Hidden(str):
    # A bound logger's repr shows its fields.
    def __repr__(self) -> str:
        return "***"


def log_call(call: Call, result: Result | None) -> None:
    """`result` is None when the call was cancelled."""
    error = None if result is None or result.ok else result.error
    fault = error is not None and error.code in ("internal", "invalid_output")
    level = logging.ERROR if fault else logging.INFO
    if not logger.isEnabledFor(level):
        return
    fields = {
        "code": "cancelled" if result is None else result.code,
        "caller": call.caller.id,
        "attempts": call.attempts,
        "duration_ms": round(call.duration * 1000, 3),
        "input_hash": _input_hash(call),
    }
    if call.resolved and call.skill.writes:
        fields["applied"] = call.applied
    if fault and error is not None:
        fields["exception"] = "".join(traceback.format_exception(error.__cause__ or error))
    logger_for(call).log(level, "call", **fields)


def _input_hash(call: Call) -> str | None:
    try:
        return None if call.args is None else call.fingerprint()
    except Exception:
        # The function has had the arguments, and may have left them in any state.
        return None
