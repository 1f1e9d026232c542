"""A record of every write, approval and refusal. It holds fingerprints, never arguments or results."""

import time
from contextlib import suppress
from functools import partial
from typing import Any

from skill_core import ApprovalRequired, Result, Skill
from skill_core.hosting import Call, Handler, get_logger, scrub_data
from skill_orchestrator.policy.approval import inherited_approval
from skill_orchestrator.policy.rules import Policy, is_workflow
from skill_orchestrator.policy.ticket import FINISH_SECONDS, ancestors, ticket_of
from skill_orchestrator.store import approvals, audit
from skill_orchestrator.store.location import StoreDown
from skill_orchestrator.store.store import Store
from skill_orchestrator.store.transaction import Transaction


def recording(store: Store, skill: Skill, policy: Policy, inner: Handler) -> Handler:
    """Spend the approval and store the call's row, at once, before the call runs."""
    guard = 0 if skill.effect.repeatable or is_workflow(skill) else policy.repeat_guard

    async def handler(call: Call) -> Result:
        ticket, row = ticket_of(call), _row(call)
        guarded, admit = guard and not _is_deliberate(call), ticket.admit
        # Until the call ends, its duration is the longest it may take, which is when a doubt would begin.
        opening = {"outcome": audit.RUNNING, "applied": _applied(call, "unknown"), "duration_ms": call.remaining * 1000}

        def begin(transaction: Transaction) -> bool:
            if admit and not admit(transaction):
                return False
            if ticket.approval and not approvals.spend(transaction, ticket.approval, ticket.id):
                return False
            if guarded and audit.in_doubt(transaction, call.caller.id, ticket.fingerprint, guard):
                return False
            audit.save(transaction, row | opening)
            return True

        try:
            ticket.turned_back = not await store.run(begin, call.remaining)
            if ticket.turned_back:
                return call.fail(ApprovalRequired())
            result = await inner(call)
        except BaseException:
            if approval := ticket.approval:
                store.post(partial(approvals.conclude, id=approval, call=ticket.id, used=call.applied != "no"))
            raise
        ending = row | _outcome(call, result, (time.monotonic() - call.started) * 1000)
        # A call that only got as far as asking for a nested call's approval keeps its own for the repeat.
        used = call.applied != "no" or (call.attempts > 0 and result.code != "approval_required")

        def end(transaction: Transaction) -> None:
            audit.save(transaction, ending)
            if ticket.approval:
                approvals.conclude(transaction, ticket.approval, ticket.id, used)

        ticket.recorded = True
        if call.applied == "unknown" or (ticket.approval and not used):
            # The repeat, which may go to another process, has to find this.
            with suppress(StoreDown):
                await store.run(end, FINISH_SECONDS, owed=True)
        else:
            store.post(end)
        return result

    return handler


def record_exit(store: Store, call: Call, result: Result | None) -> None:
    """The row of a call that did not run to its end: refused, replayed or cancelled."""
    if not ticket_of(call).id:
        try:
            store.require_room()
        except StoreDown:
            get_logger().error("store backlog full, refusal not recorded")
            return
    row = _row(call) | _outcome(call, result, call.duration * 1000)

    def save(transaction: Transaction) -> None:
        fingerprint = row["fingerprint"] or (None if call.args is None else call.fingerprint(transaction.key))
        audit.save(transaction, row | {"fingerprint": fingerprint})

    store.post(save)


def _is_deliberate(call: Call) -> bool:
    """A key or an approval shows that a repeat is meant. A workflow's are not its steps'."""
    calls = call, *(above for above in ancestors(call) if not is_workflow(above.skill))
    return any(one.idempotency_key is not None or ticket_of(one).approval for one in calls)


def _row(call: Call) -> dict[str, Any]:
    ticket = ticket_of(call)
    return {
        "id": ticket.id or audit.new_id(),
        "at": time.time() - (time.monotonic() - call.started),
        "event": "call",
        "caller": call.caller.id,
        "skill": call.skill.name if call.resolved else ascii(scrub_data(str(call.target)[:128]))[1:-1],
        "version": call.skill.version if call.resolved else None,
        "fingerprint": ticket.fingerprint,
        "request_id": call.request_id,
        "approval_id": ticket.approval or (call.parent and inherited_approval(call)),
    }


def _outcome(call: Call, result: Result | None, duration: float) -> dict[str, Any]:
    outcome = {
        "outcome": "cancelled" if result is None else result.code,
        "applied": _applied(call, call.applied),
        "duration_ms": round(duration, 3),
        "note": next((note for note in ("replayed", "cached") if note in call.notes), None),
    }
    if result is not None and not result.ok and isinstance(asked := result.error.details.get("approval_id"), str):
        outcome["approval_id"] = asked
    return outcome


def _applied(call: Call, applied: str) -> str | None:
    return applied if call.resolved and call.skill.writes else None
