"""Answer a read from memory, and merge identical reads in flight. Nothing crosses callers."""

import asyncio
from collections.abc import Hashable, Mapping

from cachetools import TTLCache

from skill_core import Result, Skill, Success, TimedOut
from skill_core.hosting import Call, Handler, fingerprint

MAX_BYTES = 32 << 20
_ENTRY_BYTES = 500


def caching(skill: Skill, seconds: float, writes: Mapping[str, int], inner: Handler) -> Handler:
    """`writes` counts this process's writes by namespace. Each one outdates the answers that came before it."""
    answers = TTLCache[Hashable, bytes](MAX_BYTES, seconds, getsizeof=lambda text: len(text) + _ENTRY_BYTES)
    flying: dict[Hashable, asyncio.Future[Result | None]] = {}

    def hit(call: Call, text: bytes) -> Result:
        call.note(cached=True)
        # Each caller gets a value of its own to change.
        return Success(call, skill.output.revive(text), text)

    async def handler(call: Call) -> Result:
        caller = call.caller
        # A digest, since these may be long, and may hold secrets that all print alike.
        context = caller.credential, caller.claims, call.metadata
        seen = fingerprint(call.runtime.key, "", context) if any(context) else ""
        key = caller.id, caller.scopes, seen, call.fingerprint(), writes.get(skill.namespace)
        if (text := answers.get(key)) is not None:
            return hit(call, text)
        while leader := flying.get(key):
            if not (await asyncio.wait([leader], timeout=call.remaining))[0]:
                return call.fail(TimedOut())
            # The leader's cancellation or deadline is not this call's.
            if (shared := leader.result()) is not None and shared.code != "timeout":
                return hit(call, shared.text) if shared.ok else call.fail(shared.error)
        flying[key] = asyncio.get_running_loop().create_future()
        result = None
        try:
            result = await inner(call)
        finally:
            flying.pop(key).set_result(result)
        if result.ok and len(result.text) + _ENTRY_BYTES <= MAX_BYTES:
            answers[key] = result.text
        return result

    return handler
