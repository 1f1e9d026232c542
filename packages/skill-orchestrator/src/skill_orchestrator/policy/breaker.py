"""Stop calling a service that keeps failing, and try it again later."""

from time import monotonic

from skill_core import CircuitOpen, Result
from skill_core.hosting import Call, Handler
from skill_orchestrator.policy.rules import Breaker


def breaking(breaker: Breaker, timeout: float, inner: Handler) -> Handler:
    failures, reopens, probing = 0, 0.0, False

    async def handler(call: Call) -> Result:
        nonlocal failures, reopens, probing
        if is_probe := failures >= breaker.failures:
            if probing or monotonic() < reopens:
                return call.fail(CircuitOpen(retry_after=max(reopens - monotonic(), min(1.0, breaker.reset))))
            probing = True
        # One caller's impatience, or a long wait in a queue, must not shut out the others.
        hurried = call.remaining < timeout / 2
        try:
            result = await inner(call)
        finally:
            probing = probing and not is_probe
        if result.ok:
            failures = 0
        elif call.attempts and _is_outage(result.error.details.get("cause", result.code), result, hurried):
            failures, reopens = failures + 1, monotonic() + breaker.reset
        return result

    return handler


def _is_outage(cause: object, result: Result, hurried: bool) -> bool:
    if result.ok or cause == "rate_limited" or (cause == "timeout" and hurried):
        return False
    return result.error.transient or result.error.uncertain or result.code == "partly_done"
