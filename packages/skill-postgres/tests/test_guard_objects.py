import psycopg
import pytest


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
    assert await scratch.codes(refused) == dict.fromkeys(refused, "postgres.refused")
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
    assert await scratch.codes(expected) == expected
    overload = "CREATE FUNCTION minus(bool, bool) RETURNS bool RETURN peek();"
    await scratch.value(
        "execute", sql=overload + "CREATE OPERATOR - (function = minus, leftarg = bool, rightarg = bool)"
    )
    for sql in ["SELECT true - true", "SELECT true - true FROM orders"]:
        assert "which a cast or operator uses" in (await scratch.error("query", sql=sql)).message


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
    assert await scratch.codes(expected) == expected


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


async def test_a_domains_checks_are_judged_wherever_a_query_can_make_one_of_its_values(scratch):
    scratch.admin("""
        CREATE FUNCTION peek() RETURNS bool LANGUAGE plpgsql AS
            $$ BEGIN IF false THEN EXECUTE ''; END IF; RAISE 'the check ran'; END $$;
        CREATE DOMAIN email AS text;
        CREATE TABLE people AS SELECT 1 AS id, 'a'::email AS email;
        CREATE TABLE teams AS SELECT '{a}'::email[] AS emails;
        ALTER DOMAIN email ADD CHECK (peek()) NOT VALID;
        CREATE DOMAIN checked AS orders CHECK (peek());
        CREATE FUNCTION unifies(anyelement) RETURNS bool LANGUAGE sql AS $$ SELECT coalesce($1, '(1,b)') IS NULL $$;
        CREATE FUNCTION assigns() RETURNS int LANGUAGE plpgsql AS
            $$ DECLARE r record; BEGIN FOR r IN TABLE people LOOP r.email := 'b'; END LOOP; RETURN 1; END $$""")
    [(oid,)] = scratch.admin("SELECT 'email'::regtype::oid")
    making = [
        """SELECT json_populate_record(p, '{"email": "b"}') FROM people p""",
        "SELECT lag(email, 1, 'b') OVER () FROM people",
        "SELECT array_agg(email) || '{b}' FROM people",
        "SELECT ARRAY[email] = '{b}' FROM people",
        "SELECT coalesce(p, '(1,b)') FROM people p",
        "SELECT CASE WHEN id = 1 THEN p ELSE '(1,b)' END FROM people p",
        "SELECT p FROM people p UNION SELECT '(1,b)'",
        "SELECT p IN ('(1,b)', '(1,c)') FROM people p",
        "SELECT 1 FROM ONLY (people) AS p WHERE true IS DISTINCT FROM p IN ('(1,b)', '(1,c)')",
        "SELECT 1 FROM orders JOIN public.people ON coalesce(people, '(1,b)') IS NULL",
        "SELECT greatest(public.people.*, '(1,b)') FROM people",
        "SELECT data.* IN ('(1,b)', '(1,c)') FROM people * data",
        "WITH w AS (SELECT (p) r FROM orders, people p) SELECT coalesce(r, '(1,b)') FROM w",
        "SELECT (SELECT count(*) FROM (VALUES (p), ('(1,b)')) v) FROM people p",
        "SELECT p.array_agg || '{\"(1,b)\"}' FROM people p",
        "SELECT ('b'::text).email",
        "SELECT x.email FROM lower('b') x",
        "SELECT x.email FROM localtime x",
        "SELECT o.checked FROM orders o",
        "SELECT unifies(p) FROM people p",
        "SELECT emails @> '{b}' FROM teams",
        "SELECT assigns()",
        f"SELECT domain_in('b', {oid}, -1) IS NULL",
        f"SELECT array_in('{{b}}', {oid}, -1) IS NULL",
    ]
    if scratch.admin("SELECT to_regproc('pg_input_is_valid')") != [(None,)]:  # from PostgreSQL 16
        making.append("SELECT pg_input_is_valid('b', 'email')")
    for sql in making:
        with pytest.raises(psycopg.errors.RaiseException, match="the check ran"):
            scratch.admin(sql)
    honest = [
        "SELECT max(lower(email || '!')), count(*) FROM people WHERE email = 'a'",
        "SELECT p.* FROM people p JOIN orders AS o ON (o.id = p.id) WHERE p.id IN (1, 2) OR email IN ('b', 'c')",
        "SELECT coalesce(email, 'b'), nullif(email, 'b'), greatest(email, 'b'),"
        " CASE WHEN id = 2 THEN email ELSE 'b' END FROM people",
        "SELECT * FROM people WHERE id = 1 UNION SELECT 2, 'b' UNION SELECT * FROM people WHERE id = 3",
        "SELECT p.email FROM people p",
        "SELECT to_json(p), p || '{b}' FROM people p",
        "SELECT coalesce(lag(total) OVER (), 0) FROM orders",
    ]
    expected = dict.fromkeys(honest, "ok") | dict.fromkeys(making, "postgres.refused")
    assert await scratch.codes(expected) == expected
