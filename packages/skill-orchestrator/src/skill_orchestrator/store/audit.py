"""Rows of the audit trail."""

import os
import random
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import bindparam, literal_column, or_, select

from skill_orchestrator.store.schema import audit, insert_or
from skill_orchestrator.store.transaction import Transaction

RUNNING = "running"
COLUMNS = [column.name for column in audit.columns if column.name != "owner"]

_BLANK = dict.fromkeys(audit.columns.keys())
_SAVE = insert_or(audit, "outcome", "applied", "approval_id", "duration_ms", "note")
_IN_DOUBT = select(audit.c.outcome, audit.c.owner).where(
    # Spelt out, or the planner cannot tell that the partial index fits.
    audit.c.applied == literal_column("'unknown'"),
    audit.c.fingerprint == bindparam("fingerprint"),
    audit.c.caller == bindparam("caller"),
    audit.c.at + audit.c.duration_ms / 1000 > bindparam("since"),
)


# Not the module's own generator, which a program may seed. This one needs no system call either.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


def new_id() -> str:
    return f"{time.time_ns():016x}{_random.getrandbits(32):08x}"


def moment(seconds: float | None) -> str | None:
    """A stored time as people and other programs read it."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def save(transaction: Transaction, row: Mapping[str, Any]) -> None:
    """Add a row, or give the one with this id its outcome."""
    transaction.defer(_SAVE, {**_BLANK, "at": transaction.now, "owner": transaction.owner, **row})


def record(transaction: Transaction, event: str, **row: Any) -> None:
    """Something that an operator or an approver did."""
    save(transaction, {"id": new_id(), "event": event, **row})


def in_doubt(transaction: Transaction, caller: str, fingerprint: str, seconds: float) -> bool:
    """Whether this very call lately ended with an unknown outcome, or died with its process."""
    values = {"caller": caller, "fingerprint": fingerprint, "since": transaction.now - seconds}
    found = transaction.execute(_IN_DOUBT, values).all()
    return any(row.outcome != RUNNING or not transaction.is_alive(row.owner) for row in found)


def page(
    transaction: Transaction,
    equal: Mapping[str, str | None],
    skill: str | None,
    since: float | None,
    until: float | None,
    after: str | None,
    limit: int,
    newest_first: bool,
) -> list[dict[str, Any]]:
    """Up to `limit` rows beyond the id `after`. `skill` is a name, a namespace or a pattern with `*`."""
    # No row holds such text, and PostgreSQL would refuse to compare it.
    if any("\0" in (text or "") for text in (skill, *equal.values())):
        return []
    query = select(audit).filter_by(**{name: value for name, value in equal.items() if value is not None})
    if skill is not None:
        like = skill.replace("/", "//").replace("%", "/%").replace("_", "/_").replace("*", "%")
        query = query.where(or_(audit.c.skill.like(like, "/"), audit.c.skill.like(f"{like}.%", "/")))
    if since is not None:
        query = query.where(audit.c.at >= since)
    if until is not None:
        query = query.where(audit.c.at < until)
    if after is not None:
        query = query.where(audit.c.id < after if newest_first else audit.c.id > after)
    query = query.order_by(audit.c.id.desc() if newest_first else audit.c.id).limit(limit)
    rows = [dict(row) for row in transaction.execute(query).mappings().all()]
    for row in rows:
        row["at"], owner = moment(row["at"]), row.pop("owner")
        if row["outcome"] == RUNNING and not transaction.is_alive(owner):
            row["outcome"] = "interrupted"
    return rows


def prune(transaction: Transaction, before: float, by: str) -> int:
    count = transaction.execute(audit.delete().where(audit.c.at < before)).rowcount
    record(transaction, "prune", caller=by, skill="*", outcome="ok", note=f"{count} rows before {moment(before)}")
    return count
