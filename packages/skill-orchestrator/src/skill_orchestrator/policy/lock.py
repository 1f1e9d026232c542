"""Writes that touch the same thing run one at a time, across processes."""

import hashlib
import itertools
import re
import string
import time
from functools import partial
from typing import Any

from skill_core import Result, TimedOut
from skill_core.hosting import Call, Handler
from skill_orchestrator.policy.ticket import Hold, held_above, ticket_of
from skill_orchestrator.policy.waiting import Lines, pause
from skill_orchestrator.store import locks
from skill_orchestrator.store.store import Store
from skill_orchestrator.store.transaction import Transaction

_BUSY = "Another call is changing the same thing, and this one was not made. Try again."


def locking(store: Store, lines: Lines, template: str, with_audit: bool, inner: Handler) -> Handler:
    """`with_audit` says that the audit step follows. The lock is then taken in the same commit as the row."""

    async def taking(call: Call, name: str) -> Result:
        ticket, until = ticket_of(call), time.time() + call.remaining
        claim, taken = ticket.admit, False

        def admit(transaction: Transaction) -> bool:
            nonlocal taken
            taken = locks.take(transaction, name, ticket.id, until)
            return taken and (claim is None or claim(transaction))

        for looks in itertools.count(1):
            if with_audit:
                ticket.admit = admit
                result = await inner(call)
                ticket.admit = claim
                if claim or taken or not ticket.turned_back:
                    return result
                ticket.turned_back = False
            elif await store.run(admit, call.remaining):
                return await inner(call)
            if not await pause(call, looks):
                break
        return call.fail(TimedOut(_BUSY))

    async def in_line(call: Call, name: str, above: Hold | None) -> Result:
        """Under an ancestor that holds the lock, only that one's other nested calls are in the way."""
        ticket, line = ticket_of(call), ("lock", name, above)
        # The key is claimed before any wait, since a repeat is answered without the lock.
        ticket.turned_back = bool(ticket.admit and lines.length(line))
        if ticket.turned_back or not await lines.enter(line, call):
            return call.fail(TimedOut(_BUSY))

        def release() -> None:
            if above is None:
                store.post(partial(locks.release, name=name, call=ticket.id))
            lines.leave(line)

        return await Hold(release, above).around(name, call, inner if above else partial(taking, name=name))

    async def handler(call: Call) -> Result:
        # The name may hold anything that the arguments do, so it is kept as a fingerprint is.
        thing = _Template().format(template, call.arguments).encode(errors="replace")
        name = hashlib.blake2b(thing, key=store.key, digest_size=16).hexdigest()
        if above := held_above(call, name):
            return await above.around(name, call, partial(in_line, name=name, above=above))
        return await in_line(call, name, None)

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
