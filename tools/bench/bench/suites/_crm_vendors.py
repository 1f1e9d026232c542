"""The vendor backends beside the vendors' bare clients, on the fakes. Times are the calling thread's CPU."""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import hubspot
import hubspot_sdk
import requests
import simple_salesforce
from hubspot.crm.contacts import PublicObjectSearchRequest

import skill_crm
from bench.race import US, race
from skill_core import Runtime
from testbed.crm import HubSpot, Salesforce
from testbed.crm.account import TOKEN

PAGES = (10, 100)


async def compare(
    title: str, runtime: Runtime, skill: str, arguments: dict[str, Any], peers: dict[str, Callable[[], str]]
) -> None:
    async def ours() -> str:
        result = await runtime.call(getattr(skill_crm, skill), json.dumps({"type": "contact", **arguments}))
        return result.text.decode() if result.ok else ""

    def complete(text: str) -> bool:
        return bool(text.count("@example.com") == arguments.get("limit", 1))

    await race(title, {US: ours, **peers}, complete, rounds=5, seconds=0.04, clock=time.thread_time)


async def on_hubspot(fake: HubSpot) -> None:
    ids = [fake.add("contacts", email=f"p{n}@example.com", lastname=f"Name{n}", city="Oslo") for n in range(200)]
    names = list(fake.properties["contacts"])
    dated = hubspot_sdk.HubSpot(access_token=TOKEN, base_url=fake.url).crm.objects.contacts
    legacy = hubspot.HubSpot(access_token=TOKEN, host=fake.url).crm.contacts
    basic, searches = legacy.basic_api, legacy.search_api

    def dated_page(limit: int) -> str:
        return str(
            dated.search(after="0", filter_groups=[], limit=limit, properties=names, sorts=[]).to_json(
                indent=None, warnings=False
            )
        )

    def legacy_page(limit: int) -> str:
        return json.dumps(
            searches.do_search(PublicObjectSearchRequest(limit=limit, properties=names)).to_dict(), default=str
        )

    async with Runtime(settings={"crm": fake.unlimited()}) as runtime:
        peers: dict[str, Callable[[], str]] = {
            "hubspot-sdk": lambda: dated.get(ids[0], properties=names).to_json(indent=None, warnings=False),
            "hubspot-api-client": lambda: json.dumps(basic.get_by_id(ids[0], properties=names).to_dict(), default=str),
        }
        await compare("HubSpot: get by id", runtime, "get", {"id": ids[0]}, peers)
        for limit in PAGES:
            peers = {"hubspot-sdk": partial(dated_page, limit), "hubspot-api-client": partial(legacy_page, limit)}
            await compare(f"HubSpot: a page of {limit}", runtime, "search", {"limit": limit}, peers)


async def on_salesforce(fake: Salesforce) -> None:
    ids = [fake.add("Contact", Email=f"p{n}@example.com", LastName=f"Name{n}", MailingCity="Oslo") for n in range(200)]

    class ToLoopback(requests.Session):
        """The client always builds https addresses."""

        def request(self, method: Any, url: Any, *more: Any, **options: Any) -> requests.Response:
            return super().request(method, url.replace("https:", "http:", 1), *more, **options)

    org: Any = simple_salesforce.api.Salesforce(instance_url=fake.url, session_id=TOKEN, session=ToLoopback())

    def page(limit: int) -> str:
        return json.dumps(org.query(f"SELECT FIELDS(ALL) FROM Contact ORDER BY Id LIMIT {limit}"))

    async with Runtime(settings={"crm": fake.settings}) as runtime:
        peers: dict[str, Callable[[], str]] = {"simple-salesforce": lambda: json.dumps(org.Contact.get(ids[0]))}
        await compare("Salesforce: get by id", runtime, "get", {"id": ids[0]}, peers)
        for limit in PAGES:
            peers = {"simple-salesforce": partial(page, limit)}
            await compare(f"Salesforce: a page of {limit}", runtime, "search", {"limit": limit}, peers)


async def vendors() -> None:
    with HubSpot() as account, Salesforce() as org:
        await on_hubspot(account)
        await on_salesforce(org)
