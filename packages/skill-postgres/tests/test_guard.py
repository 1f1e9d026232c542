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


async def test_honest_analytics_run(shop):
    for sql in HONEST:
        assert await shop.rows(sql), sql


async def test_every_system_view_that_holds_no_secret_can_be_read(shop):
    views = shop.admin("SELECT oid::regclass::text FROM pg_class WHERE relkind = 'v' AND oid < 16384")
    found = await shop.codes([f"TABLE {name} LIMIT 0" for (name,) in views])
    assert {sql.split()[1] for sql, code in found.items() if code != "ok"} == {
        *("pg_shadow", "pg_stats", "pg_user_mappings", "pg_file_settings", "pg_hba_file_rules"),
        *("pg_ident_file_mappings", "information_schema._pg_user_mappings", "information_schema.user_mapping_options"),
    }


async def test_a_superusers_query_changes_nothing(scratch):
    state = """SELECT (SELECT sum(total) FROM orders), (SELECT count(*) FROM customers), to_regclass('copied')"""
    before = scratch.admin(state)
    assert await scratch.codes(WRITES) == dict.fromkeys(WRITES, "postgres.read_only")
    assert scratch.admin(state) == before


async def test_what_a_read_only_transaction_would_allow_is_refused(shop):
    assert await shop.codes(BEYOND_READING) == dict.fromkeys(BEYOND_READING, "postgres.refused")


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
