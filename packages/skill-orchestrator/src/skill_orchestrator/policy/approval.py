"""A person agrees to a call before it runs."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any

from pydantic import BaseModel

from skill_core import ApprovalRequired, Forbidden, RateLimited, Result, Skill, SkillError
from skill_core.hosting import Call, Handler, call_back, get_logger
from skill_orchestrator.policy.rules import Policy, is_workflow, needs_approval
from skill_orchestrator.policy.ticket import ancestors, ticket_of
from skill_orchestrator.store import approvals, audit
from skill_orchestrator.store.approvals import ApprovalRequest
from skill_orchestrator.store.store import Store
from skill_orchestrator.store.transaction import Transaction

# True approves, False declines, and None leaves the request for an operator.
Approver = Callable[[ApprovalRequest], bool | Awaitable[bool | None] | None]

THINKING_SECONDS = 300.0

_IN_DOUBT = "The same call lately ended with an unknown outcome, so this could do it twice."


def approving(store: Store, skill: Skill, policy: Policy, approver: Approver | None, inner: Handler) -> Handler:
    """Find or ask for an approval. The audit step spends it, and turns back a call that turns out to need one."""
    always = needs_approval(skill, policy)
    reason = "The operator wants each call approved." if policy.approval else "This skill is destructive."

    async def handler(call: Call) -> Result:
        ticket = ticket_of(call)
        # Whoever approves a destructive skill approves what it is made of, unless the operator says otherwise.
        needed = always and (bool(policy.approval) or inherited_approval(call) is None)
        while True:
            if needed:
                try:
                    ticket.approval = await _obtain(store, call, policy, approver, reason if always else _IN_DOUBT)
                except SkillError as refusal:
                    return call.fail(refusal)
            ticket.turned_back = False
            result = await inner(call)
            if not ticket.turned_back:
                return result
            needed, ticket.approval = True, None

    return handler


def inherited_approval(call: Call) -> str | None:
    covering = (ticket_of(above).approval for above in ancestors(call) if not is_workflow(above.skill))
    return next(filter(None, covering), None)


async def _obtain(store: Store, call: Call, policy: Policy, approver: Approver | None, reason: str) -> str:
    approver = call.options.get("approve") or approver
    wish = {
        "caller": call.caller.id,
        "skill": call.skill.name,
        "version": call.skill.version,
        "fingerprint": ticket_of(call).fingerprint,
        "arguments": json.dumps(_in_full(call.args, call.arguments, call.skill.input.dump)),
        "ttl": call.options.get("approval_ttl", policy.approval_ttl),
    }
    guard = 0 if call.skill.effect.repeatable else policy.repeat_guard

    def ask(transaction: Transaction) -> ApprovalRequest | None:
        # An approver who is asked anyway must hear of the doubt too.
        doubted = guard and audit.in_doubt(transaction, wish["caller"], wish["fingerprint"], guard)
        return approvals.ask(transaction, wish | {"reason": _IN_DOUBT if doubted else reason})

    request = await store.run(ask, call.remaining)
    if request is None:
        raise RateLimited("Too many of your calls are waiting for approval. Wait until some are decided.")
    id, state = request.id, request.state
    if state == "pending" and approver and (verdict := await _consult(approver, request, call)) is not None:
        state, by = "approved" if verdict else "denied", call.options.get("approver", "callback")
        await store.run(lambda transaction: approvals.answer(transaction, id, verdict, by), call.remaining)
    if state == "approved":
        return id
    if state == "denied":
        raise Forbidden("The approver refused this call. Do not try again.", details={"approval_id": id})
    raise ApprovalRequired(
        f"{request.reason} A person must approve it, with `skills approvals approve {id}`. "
        "Ask for that, then repeat the call with the same arguments.",
        details={"approval_id": id},
    )


def _in_full(value: Any, shown: Any, dump: Callable[[Any], Any]) -> Any:
    """`shown`, the dump of `value`, with the fields that a model excludes from dumps. A caller sets those too."""
    if isinstance(value, BaseModel) and isinstance(shown, dict):
        shown = dict(shown)
        for name, field in type(value).model_fields.items():
            key, item = field.serialization_alias or name, vars(value).get(name)
            if key in shown or field.exclude or field.exclude_if:
                shown[key] = _in_full(item, shown[key] if key in shown else dump(item), dump)
    elif isinstance(value, dict) and isinstance(shown, dict) and len(value) == len(shown):
        return {key: _in_full(item, shown[key], dump) for key, item in zip(shown, value.values(), strict=True)}
    elif isinstance(value, list | tuple) and isinstance(shown, list) and len(value) == len(shown):
        return [_in_full(item, part, dump) for item, part in zip(value, shown, strict=True)]
    return shown


async def _consult(approver: Approver, request: ApprovalRequest, call: Call) -> bool | None:
    """A person's time is not the skill's, so the clock stops, unless the caller or a parent skill set a limit."""
    unhurried, began = all(is_workflow(one.skill) for one in ancestors(call)) and call.timeout is None, monotonic()
    try:
        async with asyncio.timeout(THINKING_SECONDS if unhurried else call.remaining):
            verdict = await call_back(approver, request)
    except TimeoutError:
        return None
    except Exception:
        get_logger().exception("approval callback failed")
        return None
    call.deadline += monotonic() - began if unhurried else 0
    # The text "no" is true as well.
    return verdict if isinstance(verdict, bool) else None
