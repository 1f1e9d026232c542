"""The vendor backends beside the vendors' bare clients, on the fakes. Times are the calling thread's CPU."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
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
    title: str, runtime: Runtime, peers: dict[str, Callable[[], str]], ids: Iterator[str] | None = None, limit: int = 1
) -> None:
    """Get each of `ids` in turn, or else a page of `limit` records."""

    async def ours() -> str:
        skill: Any
        skill, arguments = (skill_crm.get, {"id": next(ids)}) if ids else (skill_crm.search, {"limit": limit})
        result = await runtime.call(skill, json.dumps({"type": "contact", **arguments}))
        return result.text.decode() if result.ok else ""

    def complete(text: str) -> bool:
        return text.count("@example.com") == limit

    await race(title, {US: ours, **peers}, complete, rounds=5, seconds=0.04, clock=time.thread_time)


async def on_hubspot(fake: HubSpot) -> None:
    ids = cycle([fake.add("contacts", email=f"p{n}@example.com", lastname=f"Name{n}", city="Oslo") for n in range(200)])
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
            "hubspot-sdk": lambda: dated.get(next(ids), properties=names).to_json(indent=None, warnings=False),
            "hubspot-api-client": lambda: json.dumps(
                basic.get_by_id(next(ids), properties=names).to_dict(), default=str
            ),
        }
        await compare("HubSpot: get by id", runtime, peers, ids)
        for limit in PAGES:
            peers = {"hubspot-sdk": partial(dated_page, limit), "hubspot-api-client": partial(legacy_page, limit)}
            await compare(f"HubSpot: a page of {limit}", runtime, peers, limit=limit)


async def on_salesforce(fake: Salesforce) -> None:
    ids = cycle(
        [fake.add("Contact", Email=f"p{n}@example.com", LastName=f"Name{n}", MailingCity="Oslo") for n in range(200)]
    )

    class ToLoopback(requests.Session):
        """The client always builds https addresses."""

        def request(self, method: Any, url: Any, *more: Any, **options: Any) -> requests.Response:
            return super().request(method, url.replace("https:", "http:", 1), *more, **options)

    org: Any = simple_salesforce.api.Salesforce(instance_url=fake.url, session_id=TOKEN, session=ToLoopback())

    def page(limit: int) -> str:
        return json.dumps(org.query(f"SELECT FIELDS(ALL) FROM Contact ORDER BY Id LIMIT {limit}"))

    async with Runtime(settings={"crm": fake.settings}) as runtime:
        peers: dict[str, Callable[[], str]] = {"simple-salesforce": lambda: json.dumps(org.Contact.get(next(ids)))}
        await compare("Salesforce: get by id", runtime, peers, ids)
        for limit in PAGES:
            peers = {"simple-salesforce": partial(page, limit)}
            await compare(f"Salesforce: a page of {limit}", runtime, peers, limit=limit)


async def vendors() -> None:
    with HubSpot() as account, Salesforce() as org:
        await on_hubspot(account)
        await on_salesforce(org)
