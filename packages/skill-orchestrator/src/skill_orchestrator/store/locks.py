"""Rows of the things that writes are changing now."""

from sqlalchemy import bindparam, select

from skill_orchestrator.store.schema import insert_or, locks
from skill_orchestrator.store.transaction import Transaction

_HOLDER = select(locks.c.owner).where(locks.c.name == bindparam("name"))
_TAKE = insert_or(locks, "call", "owner")
_RELEASE = locks.delete().where(locks.c.name == bindparam("name"), locks.c.call == bindparam("call"))


def take(transaction: Transaction, name: str, call: str) -> bool:
    """False while a living process holds it."""
    holder = transaction.execute(_HOLDER, {"name": name}).scalar()
    if holder is not None and transaction.is_alive(holder):
        return False
    transaction.defer(_TAKE, {"name": name, "call": call, "owner": transaction.owner})
    return True


def release(transaction: Transaction, name: str, call: str) -> None:
    transaction.defer(_RELEASE, {"name": name, "call": call})
