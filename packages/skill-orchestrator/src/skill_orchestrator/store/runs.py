"""Rows of workflow runs. A run is worked on in stints; whoever holds the lease on the latest one may go on."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Row, bindparam, func, or_, select

from skill_orchestrator.store import approvals
from skill_orchestrator.store.schema import approvals as requests
from skill_orchestrator.store.schema import keys, runs
from skill_orchestrator.store.transaction import Transaction

Run = Row[Any]

FINAL = "done", "failed", "cancelled"
# How long a finished run's result is kept for a caller who was told to wait, and may repeat the call.
OWED_SECONDS = 600
# What `owed` starts with until the call that began the run has returned. If its process dies, that stays.
AWAITED = "awaited:"

_FIND = select(runs).where(runs.c.id == bindparam("run"))
_CHANGE = runs.update().where(runs.c.id == bindparam("run"), runs.c.stint == bindparam("of"))
_WISH = select(runs.c.wish).where(runs.c.id == bindparam("run"), runs.c.stint == bindparam("of"))


def key_prefix(id: str) -> str:
    """What the idempotency keys of a run's steps start with. An id holds no colon."""
    return f"run:{id}:"


def find(transaction: Transaction, id: str) -> Run | None:
    return transaction.execute(_FIND, {"run": id}).first()


def find_owed(transaction: Transaction, caller: str, fingerprint: str) -> Run | None:
    """The run that the same call started, if its caller has not been told how it ended and no longer waits."""
    open_or_recent = or_(runs.c.status.not_in(FINAL), runs.c.updated > transaction.now - OWED_SECONDS)
    elsewhere = or_(runs.c.stint > 1, runs.c.owner != transaction.owner)
    same = or_(runs.c.owed == fingerprint, (runs.c.owed == AWAITED + fingerprint) & elsewhere)
    query = select(runs).filter_by(caller=caller).where(same, open_or_recent, runs.c.status != "cancelled")
    for run in transaction.execute(query).all():
        if run.owed == fingerprint or run.stint > 1 or not transaction.is_alive(run.owner):
            return run
    return None


def find_keyed(transaction: Transaction, caller: str, mark: str, ttl: float | None) -> Run | None:
    """The run that a call with the same idempotency key started, unless it ended longer ago than a key is kept."""
    query = select(runs).filter_by(owed=mark, caller=caller).order_by(runs.c.at.desc())
    run = transaction.execute(query.limit(1)).first()
    return None if run and ttl and run.status in FINAL and run.updated <= transaction.now - ttl else run


def add(transaction: Transaction, row: Mapping[str, Any]) -> Run:
    times = dict.fromkeys(["at", "updated", "lease"], transaction.now)
    return transaction.execute(runs.insert().returning(runs), {**row, **times, "status": "queued", "stint": 0}).one()


def change(transaction: Transaction, run: Run, **values: Any) -> Run | None:
    """None if a later stint has begun."""
    values |= {"run": run.id, "of": run.stint, "updated": transaction.now}
    return transaction.execute(_CHANGE.returning(runs), values).first()


def is_held(transaction: Transaction, run: Any) -> bool:
    """Whether a live process is working on it."""
    return bool(run.status == "running" and run.lease > transaction.now and transaction.is_alive(run.owner))


def take(transaction: Transaction, run: Run, lease: float) -> Run:
    """Begin the next stint."""
    holder = {"owner": transaction.owner, "lease": transaction.now + lease, "stint": run.stint + 1}
    return change(transaction, run, status="running", approval=None, **holder) or run


def take_due(transaction: Transaction, limit: int, lease: float) -> list[Run]:
    """Take the runs that are queued, whose lease has lapsed, or whose approval has been decided."""
    live = or_(requests.c.expires.is_(None), requests.c.expires > transaction.now)
    undecided = select(requests.c.id).where(requests.c.id == runs.c.approval, requests.c.state == "pending", live)
    free = runs.c.status.in_(["queued", "running"]) & (runs.c.lease <= transaction.now)
    due = select(runs).where(free | ((runs.c.status == "waiting") & ~undecided.exists()))
    return [take(transaction, run, lease) for run in transaction.execute(due.order_by(runs.c.lease).limit(limit)).all()]


def renew(transaction: Transaction, run: Run, lease: float, steps: Mapping[str, str]) -> str | None:
    """Extend the lease, and say what is wished of the stint: pause, cancel, or release if it has lost the run."""
    mine = {"run": run.id, "of": run.stint}
    news = {"lease": transaction.now + lease, "updated": transaction.now, "steps": json.dumps(steps)}
    transaction.execute(_CHANGE, mine | news)
    found = transaction.execute(_WISH, mine).first()
    return found.wish if found else "release"


def withdraw_requests(transaction: Transaction, ids: Collection[str], by: str) -> None:
    for id in ids:
        approvals.answer(transaction, id, False, by)


def claimed(transaction: Transaction, run: Run) -> set[str]:
    """The steps that earlier stints began, by their keys and by the runs of nested workflows."""
    labels = set()
    for column, prefix in (keys.c.key, key_prefix(run.id)), (runs.c.id, f"{run.id}/"):
        query = select(column).where(column.table.c.caller == run.caller, func.substr(column, 1, len(prefix)) == prefix)
        labels |= {name.removeprefix(prefix) for name in transaction.execute(query).scalars()}
    return labels


def nested(transaction: Transaction, run: Run) -> list[Run]:
    """The runs within this one that have not ended."""
    within = func.substr(runs.c.id, 1, len(run.id) + 1) == f"{run.id}/"
    going = runs.c.status.in_(["queued", "running", "waiting", "paused", "unknown"])
    return list(transaction.execute(select(runs).where(going, within)))


def set_nested_aside(transaction: Transaction, run: Run) -> None:
    """Free the ids of the runs within one that begins again."""
    within = func.substr(runs.c.id, 1, len(run.id) + 1) == f"{run.id}/"
    transaction.execute(runs.update().where(within).values(id=runs.c.id + f"~{run.stint}"))


def latest(transaction: Transaction, limit: int, **equal: str | None) -> list[Run]:
    columns = [column for column in runs.columns if column.name != "origin"]
    query = select(*columns).filter_by(**{name: value for name, value in equal.items() if value})
    return list(transaction.execute(query.order_by(runs.c.at.desc()).limit(limit)))


def ended_before(transaction: Transaction, moment: float) -> list[Run]:
    """Without the nested runs that an unfinished one may still ask for."""
    rows = transaction.execute(select(runs.c.id, runs.c.uid, runs.c.stint, runs.c.status, runs.c.updated)).all()
    old = {row.id for row in rows if row.status in FINAL and row.updated < moment}
    kept = {row.id for row in rows} - old
    return [row for row in rows if row.id in old and row.id.partition("/")[0] not in kept]


def remove(transaction: Transaction, ids: Collection[str]) -> None:
    """The runs and their keys."""
    drop_key = keys.delete().where(keys.c.caller == bindparam("of"), keys.c.key == bindparam("named"))
    for row in transaction.execute(select(keys.c.caller, keys.c.key).where(keys.c.key.startswith("run:"))).all():
        if row.key.split(":")[1] in ids:
            transaction.defer(drop_key, {"of": row.caller, "named": row.key})
    drop_run = runs.delete().where(runs.c.id == bindparam("run"))
    for id in ids:
        transaction.defer(drop_run, {"run": id})


def set_owed(transaction: Transaction, id: str, fingerprint: str | None) -> None:
    transaction.execute(runs.update().filter_by(id=id).values(owed=fingerprint))
