"""Rows of the things that writes are changing now."""

from sqlalchemy import bindparam, select

from skill_orchestrator.store.schema import insert_or, locks
from skill_orchestrator.store.transaction import Transaction

_HOLDER = select(locks.c.owner, locks.c.until).where(locks.c.name == bindparam("name"))
_TAKE = insert_or(locks, "call", "owner", "until")
_RELEASE = locks.delete().where(locks.c.name == bindparam("name"), locks.c.call == bindparam("call"))


def take(transaction: Transaction, name: str, call: str, until: float) -> bool:
    """False while another call may be holding it."""
    holder = transaction.first(_HOLDER, {"name": name})
    if holder is not None and transaction.may_be_running(holder.owner, holder.until):
        return False
    transaction.defer(_TAKE, {"name": name, "call": call, "owner": transaction.owner, "until": until})
    return True


def release(transaction: Transaction, name: str, call: str) -> None:
    transaction.defer(_RELEASE, {"name": name, "call": call})


def sweep(transaction: Transaction) -> None:
    """Drop those that dead processes left."""
    for row in transaction.rows(select(locks).where(locks.c.until < transaction.now)):
        if not transaction.may_be_running(row.owner, row.until):
            transaction.execute(_RELEASE, {"name": row.name, "call": row.call})
