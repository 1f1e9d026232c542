import psycopg
import pytest

from testbed.postgres import Postgres

HARMLESS = "CREATE OR REPLACE VIEW v AS SELECT false AS done"
HARMFUL = "CREATE OR REPLACE VIEW v AS SELECT pg_reload_conf() AS done"


@pytest.mark.parametrize("calls", [1, 70])
async def test_another_clients_redefinition_is_seen_by_the_next_query(scratch, calls):
    scratch.admin(HARMLESS)
    for _ in range(calls):
        assert await scratch.rows("TABLE v") == [[False]]
    scratch.admin(HARMFUL)
    assert (await scratch.error("query", sql="TABLE v")).code == "postgres.refused"
    scratch.admin(HARMLESS)
    assert await scratch.rows("TABLE v") == [[False]]


async def test_a_redefinition_that_commits_after_a_later_transaction_is_seen(scratch):
    scratch.admin("CREATE FUNCTION f() RETURNS bool RETURN false")
    with psycopg.connect(scratch.url) as oldest, psycopg.connect(scratch.url) as slow:
        oldest.execute("SELECT pg_current_xact_id()")
        slow.execute("CREATE OR REPLACE FUNCTION f() RETURNS bool RETURN pg_reload_conf()")
        scratch.admin("SELECT pg_current_xact_id()")
        assert await scratch.rows("SELECT f()") == [[False]]
        slow.commit()
        assert (await scratch.error("query", sql="SELECT f()")).code == "postgres.refused"


async def test_a_wrong_assumption_keeps_the_connection_and_is_not_made_again_soon(connect):
    with Postgres(autovacuum="off") as server:
        served = await connect(server.url)
        answers = []
        for _ in range(3):
            answers += [await served.rows("SELECT pg_backend_pid()") for _ in range(60)]
            served.admin("SELECT pg_current_xact_id()")
        assert answers == answers[:1] * 180
        assert server.log.count("ERROR") == 1


async def test_a_changing_number_in_a_repeated_query_can_change_its_type(shop):
    found = [await shop.value("query", sql=f"SELECT 0.1::float({bits})") for bits in (10, 50)]
    assert [value["columns"][0]["type"] for value in found] == ["real", "double precision"]
