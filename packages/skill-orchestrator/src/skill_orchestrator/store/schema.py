"""The tables. Times are seconds since 1970."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TextClause,
    text,
)

tables = MetaData()

# Ordered by its bytes, so that all that begins with a prefix is one stretch of an index.
_BYTEWISE = Text().with_variant(Text(collation="C"), "postgresql")

about = Table(
    "skills_store",
    tables,
    Column("version", Integer, nullable=False),
    Column("fingerprint_key", LargeBinary, nullable=False),
)

keys = Table(
    "skills_keys",
    tables,
    Column("caller", Text, primary_key=True),
    Column("key", _BYTEWISE, primary_key=True),
    Column("skill", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    # running, done, failed, or open: it may have happened, but the same call is safe to make again.
    Column("state", Text, nullable=False),
    Column("applied", Text, nullable=False),
    Column("result", LargeBinary),
    Column("call", Text, nullable=False),
    Column("owner", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
    # The call's deadline, here and in the locks.
    Column("until", Double, nullable=False),
    Column("ttl", Double),
    Column("expires", Double, index=True),
)

approvals = Table(
    "skills_approvals",
    tables,
    Column("id", Text, primary_key=True),
    Column("caller", Text, nullable=False),
    Column("skill", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("arguments", Text, nullable=False),
    Column("reason", Text, nullable=False),
    # pending, approved, denied or spent.
    Column("state", Text, nullable=False),
    Column("spent_by", Text),
    Column("at", Double, nullable=False),
    Column("ttl", Double),
    Column("expires", Double, index=True),
    Index("skills_approvals_by_call", "caller", "fingerprint"),
)

_UNKNOWN = text("applied = 'unknown'")
audit = Table(
    "skills_audit",
    tables,
    # Ids begin with the time, so they give the order.
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("skill", Text, nullable=False),
    Column("version", Text),
    Column("fingerprint", Text),
    Column("outcome", Text, nullable=False),
    Column("applied", Text),
    Column("request_id", Text),
    Column("approval_id", Text),
    Column("duration_ms", Double),
    Column("note", Text),
    Column("owner", BigInteger),
    Index("skills_audit_in_doubt", "fingerprint", sqlite_where=_UNKNOWN, postgresql_where=_UNKNOWN),
)

locks = Table(
    "skills_locks",
    tables,
    Column("name", Text, primary_key=True),
    Column("call", Text, nullable=False),
    Column("owner", BigInteger, nullable=False),
    Column("until", Double, nullable=False),
)

runs = Table(
    "skills_runs",
    tables,
    Column("id", _BYTEWISE, primary_key=True),
    # Not the id, which may be used again once its run is pruned.
    Column("journal", Text, nullable=False),
    Column("workflow", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    # The fingerprint again, while a caller who named no run has yet to hear how this one ends.
    Column("owed", Text, index=True),
    Column("status", Text, nullable=False, index=True),
    Column("wish", Text),
    Column("stint", Integer, nullable=False),
    # So many stints no longer count: they failed without changing anything, and the run began again.
    Column("void", Integer, nullable=False),
    Column("owner", BigInteger),
    Column("lease", Double, nullable=False),
    Column("approval", Text),
    Column("at", Double, nullable=False, index=True),
    Column("updated", Double, nullable=False),
    # These four are JSON.
    Column("steps", Text),
    Column("settled", Text),
    Column("ending", Text),
    Column("origin", Text, nullable=False),
)

journals = Table(
    "skills_journals",
    tables,
    Column("journal", Text, primary_key=True),
    Column("stint", Integer, primary_key=True),
    Column("place", Integer, primary_key=True),
    # JSON.
    Column("entries", Text, nullable=False),
)

switches = Table("skills_switches", tables, Column("pattern", Text, primary_key=True))


def insert_or(table: Table, *replaced: str) -> TextClause:
    """An insert that, where the row exists, replaces these columns or else does nothing.

    Both databases spell this alike, but SQLAlchemy builds it only for one dialect at a time.
    """
    names, identity = table.columns.keys(), table.primary_key.columns.keys()
    action = f"UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in replaced)}" if replaced else "NOTHING"
    return text(
        f"INSERT INTO {table.name} ({', '.join(names)}) VALUES (:{', :'.join(names)}) "
        f"ON CONFLICT ({', '.join(identity)}) DO {action}"
    )
