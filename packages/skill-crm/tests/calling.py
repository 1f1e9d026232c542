"""Call the skills as a model would: JSON in, JSON out."""

import asyncio
import json
import time
import uuid

import skill_crm


class Crm:
    def __init__(self, runtime, patience):
        self.runtime = runtime
        self.patience = patience
        # Keeps a test's records apart from the others in a live account.
        self.tag = f"t{uuid.uuid4().hex[:12]}"

    async def result(self, skill, type, **args):
        return await self.runtime.call(getattr(skill_crm, skill), json.dumps({"type": type, **args}))

    async def __call__(self, skill, type, **args):
        return (await self.result(skill, type, **args)).unwrap().model_dump(mode="json")

    async def error(self, code, skill, type, **args):
        result = await self.result(skill, type, **args)
        assert not result.ok, result.value
        assert result.error.code == code, result.error.message
        return result.error

    async def draft(self, type, **fields):
        """The least that every backend accepts, with `fields` on top."""
        name = f"{self.tag} {uuid.uuid4().hex[:8]}"
        least = {{"contact": "last_name", "ticket": "subject"}.get(type, "name"): name}
        if type == "deal":
            least |= {"stage": (await self.choices("deal", "stage") or ["New"])[0], "close_date": "2027-03-31"}
        return least | fields

    async def new(self, type, **fields):
        return (await self("create", type, fields=await self.draft(type, **fields)))["id"]

    async def choices(self, type, name):
        return next(each["choices"] for each in (await self("describe", type))["fields"] if each["name"] == name)

    async def finds(self, expected, type, *filters, query=None):
        """Search among this test's records. A live HubSpot needs some seconds to show them."""
        tests = [dict(zip(("field", "op", "value"), each, strict=True)) for each in filters]
        deadline = time.monotonic() + self.patience
        while True:
            page = await self("search", type, filters=tests, query=self.tag if query is None else query)
            found = sorted(each["id"] for each in page["records"])
            if found == sorted(expected) or time.monotonic() > deadline:
                break
            await asyncio.sleep(2)
        assert found == sorted(expected), filters
