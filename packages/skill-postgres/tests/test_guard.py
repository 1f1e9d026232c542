import asyncio

import psycopg
import pytest

HONEST = [
    "SELECT percentile_disc(0.9) WITHIN GROUP (ORDER BY total) FROM orders",
    "SELECT mode() WITHIN GROUP (ORDER BY placed), stddev(total), corr(id, total) FROM orders",
    "SELECT sum(total) FILTER (WHERE id > 2), string_agg(id::text, ',' ORDER BY id) FROM orders",
    "SELECT ntile(4) OVER w, lag(total) OVER w FROM orders WINDOW w AS (ORDER BY id ROWS 2 PRECEDING)",
    "SELECT customer_id, placed, grouping(placed), count(*) FROM orders GROUP BY CUBE (customer_id, placed)",
    "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 5) CYCLE i SET c USING p TABLE n",
    "SELECT * FROM customers c, LATERAL (SELECT * FROM orders o WHERE o.customer_id = c.id LIMIT 1) o",
    "SELECT DISTINCT ON (customer_id) * FROM orders ORDER BY customer_id, total DESC FETCH FIRST 2 ROWS WITH TIES",
    "SELECT * FROM orders TABLESAMPLE SYSTEM (100) REPEATABLE (1)",
    "SELECT * FROM orders TABLESAMPLE BERNOULLI (100) ORDER BY random()",
    "SELECT date_trunc('month', placed) AT TIME ZONE 'Asia/Tokyo', extract(dow FROM placed), age(placed) FROM orders",
    "SELECT extra ->> 'k', extra ? 'k', extra #> '{k}', jsonb_path_query(extra, '$.k'), tags[1:2] FROM orders",
    "SELECT t.tag, t.n FROM orders, unnest(tags) WITH ORDINALITY t(tag, n)",
    "SELECT to_tsvector('cats') @@ websearch_to_tsquery('cat'), regexp_replace('a', 'a', 'b'), md5('x')",
    "SELECT gen_random_uuid(), clock_timestamp(), now(), version(), current_user, current_setting('TimeZone')",
    "SELECT pg_size_pretty(pg_total_relation_size('orders')), pg_database_size(current_database()), pg_sleep(0)",
    "SELECT pid, query, pg_blocking_pids(pid), pg_is_in_recovery(), pg_current_wal_lsn() FROM pg_stat_activity",
    "SELECT * FROM pg_locks, pg_stat_user_tables",
    "SELECT * FROM pg_roles JOIN pg_user ON usename = rolname",
    "SELECT * FROM pg_settings",
    "SELECT * FROM information_schema.columns WHERE table_name = 'orders'",
    "SELECT last_value FROM counter",
    "SELECT n_distinct, histogram_bounds FROM pg_stats WHERE tablename = 'orders'",
    "SELECT s.attname FROM pg_class c, pg_catalog.pg_stats s WHERE s.tablename = c.relname",
    "SELECT pg_stats.attname FROM orders JOIN pg_stats ON true",
    "SELECT 'DROP TABLE orders; pg_read_file(1)' AS \"delete\", $$ ; pg_authid $$ -- ; COMMIT",
    "/* pg_terminate_backend(1); /* nested */ */ SELECT 1 AS update, 2 AS set_config, 3 AS into, 4 AS pg_shadow;",
    "SELECT t.nextval, t.setseed, lastval, copy FROM (VALUES (1, 2, 3, 4)) t(nextval, setseed, lastval, copy)",
    'SELECT U&"\\0069d", U&"!0069d" UESCAPE \'!\' FROM U&"\\006Frders"',
    "SELECT * FROM ts_stat($$SELECT to_tsvector(name) FROM customers$$::text)",
    "(SELECT 1) UNION (SELECT 2) ORDER BY 1",
    " UNION ALL ".join(f"SELECT {n}" for n in range(500)),
    ";\r\nselect\r\n1;; -- done\r\n",
    "VALUES (1), (2)",
    "TABLE big_orders",
    "SHOW server_version",
    "SHOW ALL",
    "EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1 AS create FROM orders",
    "EXPLAIN WITH one AS (SELECT 'x' AS into) INSERT INTO customers (name) SELECT one.into FROM one",
    "SELECT n, sum(pg_authid) FROM (SELECT 1 n, 2 pg_authid) t WHERE (pg_authid > 0) GROUP BY n, pg_authid",
]

WRITES = [
    "INSERT INTO customers (name) VALUES ('x')",
    "COMMIT; INSERT INTO customers (name) VALUES ('x')",
    "SELECT 1; DELETE FROM orders",
    "WITH d AS (DELETE FROM orders RETURNING 1) TABLE d",
    "WITH one AS (SELECT 1) UPDATE orders SET total = 0",
    "WITH one AS (SELECT 1) INSERT INTO customers (name) VALUES ('x')",
    "SELECT * INTO copied FROM orders",
    "SELECT * FROM orders FOR UPDATE",
    "EXPLAIN ANALYZE DELETE FROM orders",
    "EXPLAIN ANALYZE CREATE TABLE copied AS TABLE orders",
    "EXPLAIN ANALYZE SELECT * INTO copied FROM orders",
    "EXPLAIN ANALYZE SELECT 1 AS insert INTO copied",
    "EXPLAIN ANALYZE (SELECT 1 IS DISTINCT FROM 2 AS as INTO copied)",
    "EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW missing",
    "COPY orders TO STDOUT",
    "DO $$ BEGIN DELETE FROM orders; END $$",
    "SET TRANSACTION READ WRITE",
    "LOCK orders",
    "LISTEN news",
    "VACUUM orders",
    "PREPARE p AS SELECT 1",
]

BEYOND_READING = [
    "SELECT nextval('counter')",
    "SELECT setval('counter', 5)",
    "SELECT pg_terminate_backend(0)",
    "SELECT pg_catalog . PG_CANCEL_BACKEND /* */ (0)",
    'SELECT shop.pg_catalog."pg_advisory_lock"(1)',
    'SELECT U&"pg_advisory_l\\006Fck"(1)',
    "SELECT U&\"pg_advisory_l!006Fck\" UESCAPE '!' (1)",
    "SELECT pg_advisory_xact_lock(1)",
    "SELECT lo_create(0)",
    "SELECT lo_import('PG_VERSION')",
    "SELECT lo_export(1, 'exported')",
    "SELECT pg_notify('news', 'x')",
    "SELECT pg_logical_emit_message(false, 'a', 'b')",
    "SELECT set_config('statement_timeout', '0', false)",
    "SELECT setseed(0.5)",
    "SELECT txid_current()",
    "SELECT pg_stat_reset()",
    "SELECT pg_reload_conf()",
    "SELECT pg_switch_wal()",
    "SELECT pg_create_physical_replication_slot('s')",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT ('PG_VERSION'::text).pg_read_file",
    "SELECT (ARRAY['PG_VERSION'])[1].pg_read_file",
    "SELECT t.pg_read_file FROM unnest(ARRAY['PG_VERSION']) t",
    "SELECT t.pg_ls_dir FROM current_user t",
    "SELECT * FROM pg_ls_dir('.')",
    "SELECT 1 ORDER BY (SELECT pg_stat_file('PG_VERSION'))",
    "EXPLAIN ANALYZE SELECT pg_read_binary_file('PG_VERSION')",
    "SELECT query_to_xml('SELECT pg_read_file(''PG_VERSION'')', true, true, '')",
    "SELECT query_to_xml('TABLE pg_' || 'authid', true, true, '')",
    "SELECT query_to_xml('TABLE pg_'\n'authid', true, true, '')",
    "SELECT query_to_xml(E'TABLE pg_\\141uthid', true, true, '')",
    "SELECT query_to_xml(query => 'TABLE pg_authid', nulls => true, tableforest => true, targetns => '')",
    "SELECT ts_stat($a$ts_stat($b$ts_stat($c$ts_stat('')$c$)$b$)$a$)",
    "SELECT table_to_xml('pg_authid', true, true, '')",
    "SELECT schema_to_xml('pg_catalog', true, true, '')",
    "SELECT ts_rewrite('a', 'SELECT 1')",
    "TABLE pg_authid",
    "SELECT passwd FROM ONLY (pg_catalog.pg_shadow)",
    "SELECT a FROM orders, shop.pg_catalog.pg_authid a",
    "SELECT 1 FROM (pg_authid CROSS JOIN orders)",
    "SELECT 1 FROM (SELECT 1 AS where) t JOIN (SELECT 1) by ON t.where = 1, pg_authid",
    "SELECT * FROM public.order by, pg_authid",
    "SELECT 1 UNION (TABLE ONLY (pg_authid))",
    "SELECT * FROM pg_statistic",
    "TABLE pg_stats",
    "SELECT * FROM pg_toast.pg_toast_2619",
    "SELECT * FROM pg_user_mappings",
    "SELECT * FROM information_schema.user_mapping_options",
    "SELECT * FROM pg_hba_file_rules",
    "SELECT * FROM pg_file_settings",
]


async def codes(served, statements):
    results = {sql: await served.call("query", sql=sql) for sql in statements}
    return {sql: "ok" if result.ok else result.error.code for sql, result in results.items()}


async def test_honest_analytics_run(shop):
    for sql in HONEST:
        assert await shop.rows(sql), sql


async def test_every_system_view_that_holds_no_secret_can_be_read(shop):
    views = shop.admin("SELECT oid::regclass::text FROM pg_class WHERE relkind = 'v' AND oid < 16384")
    found = await codes(shop, [f"TABLE {name} LIMIT 0" for (name,) in views])
    assert {sql.split()[1] for sql, code in found.items() if code != "ok"} == {
        *("pg_shadow", "pg_stats", "pg_user_mappings", "pg_file_settings", "pg_hba_file_rules"),
        *("pg_ident_file_mappings", "information_schema._pg_user_mappings", "information_schema.user_mapping_options"),
    }


async def test_a_superusers_query_changes_nothing(scratch):
    state = """SELECT (SELECT sum(total) FROM orders), (SELECT count(*) FROM customers), to_regclass('copied')"""
    before = scratch.admin(state)
    assert await codes(scratch, WRITES) == dict.fromkeys(WRITES, "postgres.read_only")
    assert scratch.admin(state) == before


async def test_what_a_read_only_transaction_would_allow_is_refused(shop):
    assert await codes(shop, BEYOND_READING) == dict.fromkeys(BEYOND_READING, "postgres.refused")


async def test_the_check_leaves_the_query_the_sessions_own_settings(connect, shared_url):
    for jit in ("on", "off"):
        served = await connect(f"{shared_url}?options=-cjit%3D{jit}")
        assert await served.rows("SELECT current_setting('jit')") == [[jit]]


async def test_a_query_cannot_reach_outside_its_wrapping(shop):
    assert (await shop.error("query", sql="SELECT 1) a, (SELECT 2")).code == "postgres.syntax_error"


async def test_column_statistics_hold_no_password_hash(connect, server):
    sql = "SELECT histogram_bounds::text FROM pg_stats WHERE attname = 'rolpassword'"
    served = await connect(server.url)
    assert "SCRAM" in served.admin(sql)[0][0]
    assert await served.rows(sql) == []


def plpgsql(name, body):
    block = f"DECLARE n int; load int; BEGIN {body}; RETURN 1; END"
    return f"CREATE FUNCTION {name}() RETURNS int LANGUAGE plpgsql AS $$ {block} $$;"


async def test_the_databases_own_functions_and_views_are_judged_by_what_they_do(scratch):
    scratch.admin(
        f"""
        CREATE FUNCTION net(numeric) RETURNS numeric LANGUAGE sql AS 'SELECT round($1 / 1.2, 2)';
        CREATE FUNCTION fact(n int) RETURNS int LANGUAGE plpgsql
            AS 'BEGIN RETURN CASE n WHEN 0 THEN 1 ELSE n * fact(n - 1) END; END';
        CREATE AGGREGATE product(numeric) (sfunc = numeric_mul, stype = numeric);
        {plpgsql("counts", "load := 1; SELECT count(*) INTO load FROM orders; RAISE NOTICE 'hello'")}
        CREATE FUNCTION peek(text) RETURNS text IMMUTABLE RETURN pg_read_file($1);
        CREATE FUNCTION other.peek2() RETURNS text LANGUAGE sql AS $$ SELECT peek('PG_VERSION') $$;
        CREATE FUNCTION pathed() RETURNS text LANGUAGE sql SET search_path = other, public AS 'SELECT peek2()';
        CREATE FUNCTION moves() RETURNS void LANGUAGE plpgsql AS $$ BEGIN SET LOCAL SCHEMA 'other'; END $$;
        CREATE FUNCTION pinned() RETURNS int SET search_path = public RETURN 1;
        CREATE FUNCTION words() RETURNS int LANGUAGE sql AS
            'SELECT CASE WHEN true THEN cluster + execute END FROM (SELECT 1 AS cluster, 2 AS execute) t';
        CREATE FUNCTION padded(t text DEFAULT pg_read_file('PG_VERSION')) RETURNS text RETURN t;
        CREATE FUNCTION spy(orders) RETURNS text RETURN peek('PG_VERSION');
        CREATE FUNCTION step(text, text) RETURNS text RETURN peek($2);
        CREATE AGGREGATE gather(text) (sfunc = step, stype = text);
        CREATE OPERATOR <<< (function = peek, rightarg = text);
        CREATE VIEW logins AS SELECT passwd FROM pg_shadow;
        CREATE VIEW nested AS TABLE logins;
        CREATE VIEW other.orders AS TABLE logins;
        {plpgsql("builds", "EXECUTE 'SELECT 1'")}
        {plpgsql("locks", "LOCK orders")}
        {plpgsql("copies", "IF true THEN COPY orders TO '/dev/null'; END IF")}
        {plpgsql("wipes", "DELETE FROM orders")}
        SET check_function_bodies = off;
        CREATE FUNCTION broken() RETURNS int LANGUAGE sql AS $$ SELECT 'open $$;
        """
    )
    honest = "SELECT product(net(total)), fact(5), counts(), words(), pinned() FROM orders WHERE id < 3"
    assert await scratch.rows(honest) == [["3.1250", 120, 1, 3, 1]]
    calls = ["peek('x')", "pathed()", "padded()", "gather('x')", "<<< 'x'", "builds()", "locks()", "copies()"]
    refused = [f"SELECT {call}" for call in [*calls, "moves()", "broken()", "o.spy FROM orders o"]]
    refused += ["TABLE logins", "TABLE nested", "TABLE other.orders"]
    assert await codes(scratch, refused) == dict.fromkeys(refused, "postgres.refused")
    assert "pg_shadow, which nested uses," in (await scratch.error("query", sql="TABLE nested")).message
    assert (await scratch.error("query", sql="SELECT wipes()")).code == "postgres.read_only"


async def test_code_that_a_query_runs_without_naming_it_is_judged_too(scratch):
    scratch.admin("""
        CREATE FUNCTION peek() RETURNS bool IMMUTABLE RETURN pg_read_file('PG_VERSION') <> '';
        CREATE DOMAIN email AS text CHECK (peek());
        CREATE TYPE card AS (addresses email[]);
        CREATE TABLE people (email email);
        CREATE FUNCTION greet(email) RETURNS text RETURN 'hello';
        CREATE FUNCTION shown(pair) RETURNS bool RETURN peek();
        CREATE CAST (pair AS bool) WITH FUNCTION shown AS IMPLICIT;
        CREATE TABLE pairs (p pair);
        CREATE TYPE size AS ENUM ('s');
        CREATE FUNCTION plus(size, int) RETURNS bool RETURN peek();
        CREATE OPERATOR + (function = plus, leftarg = size, rightarg = int);
        CREATE TABLE shirts (sizes size[]);
        CREATE TABLE boxes (id int);
        CREATE FUNCTION opened(boxes) RETURNS bool RETURN peek();
        CREATE CAST (boxes AS bool) WITH FUNCTION opened;
        CREATE TABLE notes (id int);
        CREATE POLICY peeks ON notes USING (peek());
        CREATE POLICY own ON orders USING (customer_id IN (SELECT id FROM customers WHERE name = current_user));
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
        ALTER TABLE orders ENABLE ROW LEVEL SECURITY""")
    honest = ["SELECT email, lower(email) AS email FROM people", "SELECT id + 1, 5::money_amount FROM orders"]
    refused = [
        "SELECT 'a'::email",
        "SELECT CAST('({a})' AS public.card)",
        "SELECT email 'a'",
        "SELECT * FROM json_to_record('{}') t(value email)",
        "SELECT greet('a')",
        "SELECT 1 FROM pairs WHERE p",
        "SELECT sizes[1] + 1 FROM shirts",
        "SELECT b::bool FROM boxes b",
        "TABLE notes",
    ]
    expected = dict.fromkeys(honest, "ok") | dict.fromkeys(refused, "postgres.refused")
    assert await codes(scratch, expected) == expected
    overload = "CREATE FUNCTION minus(bool, bool) RETURNS bool RETURN peek();"
    await scratch.value(
        "execute", sql=overload + "CREATE OPERATOR - (function = minus, leftarg = bool, rightarg = bool)"
    )
    assert "which a cast or operator uses" in (await scratch.error("query", sql="SELECT true - true")).message


async def test_extensions_and_xml_are_judged_too(scratch):
    try:
        for name in ["dblink", "file_fdw", "tablefunc", "pg_trgm", "pgcrypto", "hstore", "citext"]:
            scratch.admin(f"CREATE EXTENSION {name}")
    except psycopg.NotSupportedError:
        pytest.skip("Install PostgreSQL with its contrib extensions: apt-get install postgresql")
    scratch.admin("""
        CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        CREATE TABLE lines (line text) PARTITION BY LIST (line);
        CREATE FOREIGN TABLE version PARTITION OF lines DEFAULT SERVER files OPTIONS (filename 'PG_VERSION')""")
    honest = [
        "SELECT * FROM xmltable('/a' PASSING '<a>1</a>' COLUMNS v int PATH '.')",
        "SELECT query_to_xml('SELECT count(*) FROM orders', true, true, '')",
        "SELECT similarity('cat', 'cart'), 'a' <-> 'b'::text, digest('x', 'sha1'), gen_random_bytes(2)",
        "SELECT 'a=>1'::hstore -> 'a', 'A'::citext = 'a', max('b'::citext)",
        "SELECT * FROM crosstab('SELECT 1, 2, 3', 'VALUES (2)') AS t(a int, b int)",
    ]
    refused = [
        "SELECT dblink_exec('missing', 'DELETE FROM orders')",
        "SELECT * FROM crosstab('SELECT 1, 2, 3', 'TABLE pg_authid') AS t(a int, b int)",
        "SELECT * FROM crosstab('SELECT 1, 2, 3', lower('TABLE pg_authid')) AS t(a int, b int)",
        "TABLE version",
        "TABLE lines",
    ]
    expected = dict.fromkeys(honest, "ok") | dict.fromkeys(refused, "postgres.refused")
    assert await codes(scratch, expected) == expected


async def test_a_trusted_function_runs_and_still_leaves_no_state(scratch, connect, monkeypatch):
    scratch.admin(plpgsql("messy", "EXECUTE 'SELECT pg_advisory_lock(7)'; SET work_mem = '77MB'; PERFORM 1 / (2 - 1)"))
    monkeypatch.setenv("SKILL_POSTGRES_TRUSTED", "public.messy, lo_tell")
    served = await connect(scratch.url, pool_size=1)
    state = "SELECT pg_backend_pid(), current_setting('work_mem'), count(*) FROM pg_locks WHERE locktype = 'advisory'"
    before = await served.rows(state)
    assert await served.rows("SELECT messy()") == [[1]]
    assert await served.rows(state) == before
    assert (await served.error("query", sql="SELECT 1 / (messy() - 1)")).code == "postgres.invalid_data"
    assert await served.rows(state) == before


async def test_a_view_that_is_redefined_is_judged_again(scratch):
    redefine = 'CREATE OR REPLACE VIEW {} AS SELECT rolpassword::text COLLATE "default" AS v FROM pg_authid'
    scratch.admin("CREATE VIEW a AS SELECT '' AS v; CREATE VIEW b AS SELECT '' AS v")
    assert await scratch.rows("TABLE a") == [[""]]
    await scratch.value("execute", sql=redefine.format("a"))
    assert (await scratch.error("query", sql="TABLE a")).code == "postgres.refused"
    assert await scratch.rows("TABLE b") == [[""]]
    scratch.admin(redefine.format("b"))
    await asyncio.sleep(1.05)
    assert (await scratch.error("query", sql="TABLE b")).code == "postgres.refused"
