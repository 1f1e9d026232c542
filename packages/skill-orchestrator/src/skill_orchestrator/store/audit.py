"""Rows of the audit trail."""

import os
import random
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, bindparam, literal_column, or_, select

from skill_orchestrator.store.schema import audit, insert_or
from skill_orchestrator.store.transaction import Transaction

RUNNING = "running"
# Every write waits for the transaction before it, so none looks at more rows than this.
STRETCH = 10_000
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
    found = transaction.rows(_IN_DOUBT, values)
    return any(row.outcome != RUNNING or not transaction.is_alive(row.owner) for row in found)


def _stretch(
    transaction: Transaction, after: str | None, newest_first: bool = False
) -> tuple[list[ColumnElement[bool]], str | None]:
    """The conditions for the next rows beyond the id `after`, and their last id, unless they are the last of all."""
    id = audit.c.id
    within = [] if after is None else [id < after if newest_first else id > after]
    query = select(id).where(*within).order_by(id.desc() if newest_first else id).offset(STRETCH - 1).limit(1)
    if (edge := transaction.first(query)) is None:
        return within, None
    return [*within, id >= edge.id if newest_first else id <= edge.id], edge.id


def page(
    transaction: Transaction,
    equal: Mapping[str, str | None],
    skill: str | None,
    since: float | None,
    until: float | None,
    after: str | None,
    limit: int,
    newest_first: bool,
) -> tuple[list[dict[str, Any]], str | None]:
    """Up to `limit` rows beyond the id `after`, and the id to go on from. `skill` may be a namespace or hold `*`."""
    # No row holds such text, and PostgreSQL would refuse to compare it.
    if any("\0" in (text or "") for text in (skill, *equal.values())):
        return [], None
    query = select(audit).filter_by(**{name: value for name, value in equal.items() if value is not None})
    if skill is not None:
        like = skill.replace("/", "//").replace("%", "/%").replace("_", "/_").replace("*", "%")
        query = query.where(or_(audit.c.skill.like(like, "/"), audit.c.skill.like(f"{like}.%", "/")))
    if since is not None:
        query = query.where(audit.c.at >= since)
    if until is not None:
        query = query.where(audit.c.at < until)
    within, edge = _stretch(transaction, after, newest_first)
    query = query.where(*within).order_by(audit.c.id.desc() if newest_first else audit.c.id).limit(limit)
    rows = [row._asdict() for row in transaction.rows(query)]
    for row in rows:
        row["at"], owner = moment(row["at"]), row.pop("owner")
        if row["outcome"] == RUNNING and not transaction.is_alive(owner):
            row["outcome"] = "interrupted"
    return rows, rows[-1]["id"] if len(rows) == limit else edge


def prune(
    transaction: Transaction, before: float, by: str, id: str, after: str | None, count: int
) -> tuple[int, str | None]:
    """Delete the older rows of one stretch, and keep the count in the row `id`. Returns it, and where to go on."""
    within, edge = _stretch(transaction, after)
    count += transaction.execute(audit.delete().where(*within, audit.c.at < before, audit.c.id != id))
    note = f"{count} rows before {moment(before)}"
    record(transaction, "prune", id=id, caller=by, skill="*", outcome="ok", note=note)
    return count, edge
