"""Tell whether what was read from the catalog still holds: it does until any transaction commits a change."""

from skill_postgres.connection import Connection

# Every such commit alters the snapshot, except on a standby, where there is no telling.
_MOMENT = """CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN pg_catalog.concat(
    pg_catalog.pg_current_snapshot(), pg_catalog.pg_postmaster_start_time(), pg_catalog.current_schemas(true)) END"""
_ASK = f"SELECT {_MOMENT}"
# Only an error keeps the server from running the statements that are sent with this one.
_REQUIRE = f"""SELECT CASE WHEN {_MOMENT} OPERATOR(pg_catalog.=) $1 THEN 0
    ELSE pg_catalog.concat('harmless: skill-postgres saw a commit, and starts again')::int END"""


class Freshness:
    """Asking takes a round trip. After many calls with no commit between them, the answer is assumed."""

    def __init__(self) -> None:
        self._moment: str | None = None
        self._unchanged = 0
        self._patience = 50

    def assume(self, connection: Connection) -> bool:
        """Assume no change, if that is likely. If it is wrong, the connection's next exchange raises Outdated."""
        if likely := self._unchanged >= self._patience:
            connection.require(_REQUIRE, str(self._moment).encode())
        return likely

    def doubt(self) -> None:
        """Wait twice as long before the next assumption, since a wrong one leaves a line in the server's log."""
        if self._unchanged >= self._patience:
            self._unchanged, self._patience = 0, 2 * self._patience

    async def changed(self, connection: Connection) -> bool:
        """Ask whether there may have been a change since the last time of asking."""
        [(moment,)] = await connection.fetch(_ASK)
        self._unchanged = self._unchanged + 1 if moment and moment == self._moment else 0
        self._moment = moment
        return not self._unchanged
