import asyncio
import json
from dataclasses import dataclass

import psycopg

import skill_postgres
from skill_core import Runtime


@dataclass
class Served:
    """The skills on one database, and a separate connection to see what they really did."""

    runtime: Runtime
    url: str

    async def call(self, name, *, timeout=None, **args):
        return await self.runtime.call(getattr(skill_postgres, name), args, timeout=timeout)

    async def value(self, name, **args):
        """The value as it goes over the wire."""
        result = await self.call(name, **args)
        assert result.ok, result.error.message
        return json.loads(result.to_json())["value"]

    async def error(self, name, **args):
        result = await self.call(name, **args)
        assert not result.ok, result.value
        return result.error

    async def rows(self, sql, *params):
        return (await self.value("query", sql=sql, params=list(params)))["rows"]

    async def codes(self, statements):
        return {sql: (await self.call("query", sql=sql)).code for sql in statements}

    def admin(self, sql):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    async def until_running(self, marker, count):
        sql = f"""SELECT count(*) FROM pg_stat_activity
                  WHERE state <> 'idle' AND query LIKE '%{marker}%' AND pid <> pg_backend_pid()"""
        async with asyncio.timeout(15):
            while self.admin(sql) != [(count,)]:
                await asyncio.sleep(0.02)
