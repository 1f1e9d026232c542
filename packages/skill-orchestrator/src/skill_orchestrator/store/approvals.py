"""Rows of approvals."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, func, or_, select

from skill_orchestrator.store import audit
from skill_orchestrator.store.schema import approvals
from skill_orchestrator.store.transaction import Transaction

MAX_PENDING = 1000


@dataclass(frozen=True)
class ApprovalRequest:
    """One caller's wish to make one call. In `arguments`, only secret fields are masked. Times are ISO 8601."""

    id: str
    caller: str
    skill: str
    version: str
    arguments: Any
    reason: str
    state: str
    at: str | None
    expires: str | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _request(row: Row[Any]) -> ApprovalRequest:
    times = audit.moment(row.at), audit.moment(row.expires)
    arguments = json.loads(row.arguments)
    return ApprovalRequest(row.id, row.caller, row.skill, row.version, arguments, row.reason, row.state, *times)


def _live(transaction: Transaction) -> ColumnElement[bool]:
    return or_(approvals.c.expires.is_(None), approvals.c.expires > transaction.now) & (approvals.c.state != "spent")


def _find(transaction: Transaction, **equal: str) -> list[Row[Any]]:
    query = select(approvals).filter_by(**equal).where(_live(transaction)).order_by(approvals.c.at)
    return list(transaction.execute(query))


def find(transaction: Transaction, **equal: str) -> list[ApprovalRequest]:
    """The requests with these values that are neither spent nor expired, oldest first."""
    return [_request(row) for row in _find(transaction, **equal)]


def ask(transaction: Transaction, wish: Mapping[str, Any]) -> ApprovalRequest | None:
    """The request for this call, which is made if there is none. None if the caller has too many waiting."""
    # Another version may fill in other defaults than the approver saw.
    if known := find(transaction, caller=wish["caller"], fingerprint=wish["fingerprint"], version=wish["version"]):
        return known[0]
    waiting = select(func.count()).select_from(approvals).filter_by(caller=wish["caller"], state="pending")
    if transaction.execute(waiting.where(_live(transaction))).scalar_one() >= MAX_PENDING:
        return None
    row = {**wish, "id": secrets.token_hex(6), "state": "pending", "at": transaction.now}
    transaction.execute(approvals.insert(), row | {"expires": _expiry(transaction, wish["ttl"])})
    return find(transaction, id=row["id"])[0]


def _expiry(transaction: Transaction, ttl: float | None) -> float | None:
    return None if ttl is None else transaction.now + ttl


def decide(transaction: Transaction, id: str, state: str, by: str) -> ApprovalRequest | None:
    """Approve or deny, which starts the request's time anew. None if there is no such request."""
    for row in _find(transaction, id=id):
        expires = _expiry(transaction, row.ttl)
        transaction.execute(approvals.update().filter_by(id=id).values(state=state, expires=expires))
        what = {"skill": row.skill, "version": row.version, "fingerprint": row.fingerprint, "approval_id": id}
        audit.record(transaction, "approval", caller=by, outcome=state, note=f"asked by {row.caller}", **what)
        return find(transaction, id=id)[0]
    return None


def answer(transaction: Transaction, id: str, approved: bool, by: str) -> None:
    """A decision made on the spot. It never overrides an operator's, and a refusal is for that one time."""
    if _find(transaction, id=id, state="pending"):
        decide(transaction, id, "approved" if approved else "denied", by)
        if not approved:
            transaction.execute(approvals.delete().filter_by(id=id))


def spend(transaction: Transaction, id: str, call: str) -> bool:
    """False if it has expired, was withdrawn, or went to another call."""
    statement = approvals.update().filter_by(id=id, state="approved").where(_live(transaction))
    return bool(transaction.execute(statement.values(state="spent", spent_by=call)).rowcount)


def conclude(transaction: Transaction, id: str, call: str, used: bool) -> None:
    """Drop an approval that this call spent, with its arguments; or give it back, if it was not used after all."""
    statement = approvals.delete() if used else approvals.update().values(state="approved", spent_by=None)
    transaction.execute(statement.filter_by(id=id, spent_by=call))
