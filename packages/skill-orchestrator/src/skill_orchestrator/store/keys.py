"""Rows of idempotency keys."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from skill_orchestrator.store import audit
from skill_orchestrator.store.schema import insert_or, keys
from skill_orchestrator.store.transaction import GRACE_SECONDS, Transaction

_THIS = (keys.c.caller == bindparam("of"), keys.c.key == bindparam("named"))
_MINE = (*_THIS, keys.c.call == bindparam("by"))
_CLAIMED = {"state": "running", "applied": "unknown", "result": None, "expires": None}
_ADD = insert_or(keys)
_REPLACE = insert_or(keys, *keys.columns.keys()[2:])
_FIND = select(keys).where(*_THIS)
_FINISH = keys.update().where(*_MINE)
_FREE = keys.delete().where(*_MINE)


class Claim(NamedTuple):
    caller: str
    key: str
    skill: str
    version: str
    fingerprint: str
    call: str
    ttl: float | None
    # Whether making the same call again is safe, whatever became of the first.
    repeatable: bool
    until: float

    @property
    def mine(self) -> Mapping[str, Any]:
        return {"of": self.caller, "named": self.key, "by": self.call}


class Earlier(NamedTuple):
    """What a key was used for. `state` is conflict, running, abandoned, done or failed."""

    state: str
    applied: str = "unknown"
    result: bytes = b""


def find(transaction: Transaction, claim: Claim) -> Earlier | None:
    """None if this call may run."""
    row = transaction.first(_FIND, {"of": claim.caller, "named": claim.key})
    if row is None or (row.expires is not None and row.expires <= transaction.now):
        return None
    if row.fingerprint != claim.fingerprint:
        return Earlier("conflict")
    if row.state == "running":
        if transaction.is_alive(row.owner):
            return Earlier("running")
        return None if claim.repeatable else Earlier("abandoned")
    return None if row.state == "open" else Earlier(row.state, row.applied, bytes(row.result))


def take(transaction: Transaction, claim: Claim) -> Earlier | None:
    """Claim the key, unless `find` has an answer."""
    row = claim._asdict() | _CLAIMED | {"owner": transaction.owner, "at": transaction.now}
    # No deferred change adds a key, so none could make this fail.
    if transaction.execute_now(_ADD, row):
        return None
    if (earlier := find(transaction, claim)) is None:
        transaction.execute(_REPLACE, row)
    return earlier


def finish(transaction: Transaction, claim: Claim, state: str, applied: str, result: bytes | None) -> None:
    """An unknown outcome does not expire: it stays until it is settled."""
    lasting = claim.ttl is None or (state == "failed" and applied == "unknown")
    expires = None if lasting else transaction.now + (claim.ttl or 0)
    transaction.defer(_FINISH, {**claim.mine, "state": state, "applied": applied, "result": result, "expires": expires})


def free(transaction: Transaction, claim: Claim) -> None:
    transaction.defer(_FREE, claim.mine)


def unsettled(transaction: Transaction, key: str | None = None, caller: str | None = None) -> list[dict[str, Any]]:
    """The keys whose outcome nobody knows, oldest first."""
    query = select(keys).where(keys.c.applied == "unknown", keys.c.state != "open").order_by(keys.c.at)
    query = query.filter_by(**{name: value for name, value in {"key": key, "caller": caller}.items() if value})
    return [
        {"key": row.key, "caller": row.caller, "skill": row.skill, "version": row.version}
        | {"fingerprint": row.fingerprint, "at": audit.moment(row.at), "call": row.call}
        for row in transaction.rows(query)
        if row.state == "failed" or not transaction.is_alive(row.owner)
    ]


def _row_of(transaction: Transaction, found: Mapping[str, Any]) -> Any:
    return transaction.first(_FIND, {"of": found["caller"], "named": found["key"]})


def seconds_left(transaction: Transaction, found: Mapping[str, Any]) -> float:
    """How long the call of an `unsettled` key may go on, if its process is only cut off from the store."""
    row = _row_of(transaction, found)
    going = row is not None and row.state == "running" and transaction.may_be_running(row.owner, row.until)
    return max(1.0, row.until + GRACE_SECONDS - transaction.now) if going else 0


def settle(transaction: Transaction, found: Mapping[str, Any], state: str | None, result: bytes, by: str) -> bool:
    """Give one of the `unsettled` keys its result or, without a state, free it. False if it is no longer so."""
    if found not in unsettled(transaction, found["key"], found["caller"]):
        return False
    row = _row_of(transaction, found)
    claim = Claim(row.caller, row.key, row.skill, row.version, row.fingerprint, row.call, row.ttl, False, row.until)
    finish(transaction, claim, state, "yes", result) if state else free(transaction, claim)
    what = {"skill": claim.skill, "version": claim.version, "fingerprint": claim.fingerprint}
    note = f"the call {claim.call} of {claim.caller}"
    audit.record(transaction, "settle", caller=by, outcome="ok", applied="yes" if state else "no", note=note, **what)
    return True


def forget(transaction: Transaction, prefix: str, caller: str | None) -> int:
    statement = keys.delete().where(keys.c.key.startswith(prefix, autoescape=True))
    return transaction.execute(statement if caller is None else statement.filter_by(caller=caller))
