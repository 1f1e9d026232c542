"""Writes that touch the same thing run one at a time, across processes."""

import hashlib
import re
import string
from functools import partial
from typing import Any

from skill_core import Result, TimedOut
from skill_core.hosting import Call, Handler
from skill_orchestrator.policy.ticket import ancestors, ticket_of
from skill_orchestrator.policy.waiting import Lines, pause
from skill_orchestrator.store import locks
from skill_orchestrator.store.store import Store

_BUSY = "Another call is changing the same thing, and this one was not made. Try again."


def locking(store: Store, lines: Lines, template: str, inner: Handler) -> Handler:
    async def handler(call: Call) -> Result:
        ticket = ticket_of(call)
        # The name may hold anything that the arguments do, so it is kept as a fingerprint is.
        thing = _Template().format(template, call.arguments).encode(errors="replace")
        name = hashlib.blake2b(thing, key=store.key, digest_size=16).hexdigest()
        # Under an ancestor that holds the lock, only that one's other nested calls are in the way.
        holder = next((above for above in ancestors(call) if name in ticket_of(above).held), None)
        if not await lines.enter(line := ("lock", name, holder), call):
            return call.fail(TimedOut(_BUSY))

        def release() -> None:
            if holder is None:
                store.post(partial(locks.release, name=name, call=ticket.id))
            lines.leave(line)

        try:
            looks = 0
            while holder is None and not await store.run(
                partial(locks.take, name=name, call=ticket.id), call.remaining
            ):
                if not await pause(call, looks := looks + 1):
                    return call.fail(TimedOut(_BUSY))
            ticket.held += (name,)
            return await inner(call)
        finally:
            call.when_ended(release)

    return handler


class _Template(string.Formatter):
    """Fills `{a.b}` and `{a[0]}` from JSON data. What is absent reads as null."""

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[Any, str]:
        value = args[0]
        for step in re.findall(r"[^.\[\]]+", field_name):
            if isinstance(value, list):
                value = {str(index): item for index, item in enumerate(value)}
            value = value.get(step) if isinstance(value, dict) else None
        return value, field_name
