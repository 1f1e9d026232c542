"""The fake HubSpot, driven by HubSpot's own two SDKs, so that it does not merely agree with skill-crm."""

from urllib.parse import urlencode

import hubspot_sdk
import pytest
from hubspot import HubSpot as LegacyClient
from hubspot.crm import contacts
from hubspot_sdk.types.auth import AccessTokenResponse

from testbed.crm import HubSpot
from testbed.crm.account import CLIENT_ID, CLIENT_SECRET, TOKEN
from testbed.crm.hubspot import REFRESH_TOKEN


@pytest.fixture
def fake():
    with HubSpot() as server:
        yield server


@pytest.fixture
def sdk(fake):
    with hubspot_sdk.HubSpot(
        access_token=TOKEN, base_url=fake.url, max_retries=0, _strict_response_validation=True
    ) as client:
        yield client


def search(objects, filters=(), after="0", limit=10, **more):
    groups = [{"filters": list(filters)}] if filters else []
    return objects.search(after=after, filter_groups=groups, limit=limit, properties=[], sorts=[], **more)


def test_the_dated_sdk_writes_and_reads_a_contact(sdk):
    people = sdk.crm.objects.contacts
    made = people.create(associations=[], properties={"email": "ada@example.com"})
    people.update("ADA@example.com", id_property="email", properties={"firstname": "Ada"})
    assert people.get(made.id, properties=["firstname"]).properties["firstname"] == "Ada"
    found = people.batch.get(inputs=[{"id": made.id}, {"id": "9"}], properties=["email"], properties_with_history=[])
    assert [each.properties["email"] for each in found.results] == ["ada@example.com"]
    with pytest.raises(hubspot_sdk.ConflictError, match=f"Existing ID: {made.id}"):
        people.create(associations=[], properties={"email": "Ada@example.com"})
    with pytest.raises(hubspot_sdk.NotFoundError):
        people.get("9")


@pytest.mark.parametrize(
    "properties",
    [{"nope": "1"}, {"amount": "x"}, {"rank": "1"}, {"tier": "Gold"}, {"dealstage": "701"}, {"order_id": "a"}],
)
def test_a_wrong_property_is_a_bad_request(fake, sdk, properties):
    fake.add("deals", order_id="A")
    with pytest.raises(hubspot_sdk.BadRequestError, match="VALIDATION_ERROR"):
        sdk.crm.objects.deals.create(associations=[], properties=properties)


def test_the_dated_sdk_searches_and_pages(fake, sdk):
    ids = [fake.add("deals", dealname=f"Deal {n}", amount=str(n), closedate=f"2027-01-0{n}") for n in range(1, 5)]
    deals, large = sdk.crm.objects.deals, {"property_name": "amount", "operator": "GT", "value": "1"}
    first = search(deals, [large], limit=2)
    rest = search(deals, [large], after=first.paging.next.after)
    assert ([each.id for each in first.results + rest.results], first.total, rest.paging) == (ids[1:], 3, None)
    day = {"property_name": "closedate", "operator": "BETWEEN", "value": "1798761600000", "high_value": "1798847999999"}
    assert (
        search(deals, [day, {"property_name": "score", "operator": "NOT_HAS_PROPERTY"}], query="deal").results[0].id
        == ids[0]
    )


def test_search_has_its_limits_and_its_lag(fake, sdk):
    people = sdk.crm.objects.contacts
    fake.indexing = False
    fake.add("contacts", firstname="Ada")
    assert search(people).total == 0
    fake.catch_up()
    assert search(people).total == 1
    for wrong in (
        {"after": "10000"},
        {"limit": 201},
        {"filters": [{"property_name": "email", "operator": "HAS_PROPERTY"}] * 7},
    ):
        with pytest.raises(hubspot_sdk.BadRequestError):
            search(people, **wrong)
    fake.limits["SECONDLY"] = 1
    with pytest.raises(hubspot_sdk.RateLimitError, match="SECONDLY"):
        [search(people) for _ in range(5)]
    fake.daily_left = 0
    with pytest.raises(hubspot_sdk.RateLimitError, match="DAILY"):
        people.get("1")


def test_the_dated_sdk_reads_metadata_and_makes_notes_and_links(fake, sdk):
    assert "dealname" in [each.name for each in sdk.crm.properties.list("deals").results]
    assert sdk.crm.pipelines.list("tickets").results[0].stages[0].label == "New"
    ada, firm = fake.add("contacts"), fake.add("companies")
    linked = sdk.crm.associations.create(
        firm, from_object_type="contacts", from_object_id=ada, to_object_type="companies"
    )
    assert linked.results[0].to.id == firm
    to = {"to": {"id": ada}, "types": [{"association_category": "HUBSPOT_DEFINED", "association_type_id": 202}]}
    note = sdk.crm.objects.notes.create(associations=[to], properties={"hs_timestamp": "2027-01-01T00:00:00Z"})
    assert note.id in fake.records["notes"]


def test_a_token_is_renewed_by_a_form_alone(fake, sdk):
    keys = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, "refresh_token": REFRESH_TOKEN}
    form = urlencode(keys | {"grant_type": "refresh_token"}).encode()
    token = sdk.post("/oauth/2026-03/token", content=form, cast_to=AccessTokenResponse).access_token
    assert sdk.with_options(access_token=token).crm.properties.list("notes").results
    # The SDK's own method sends JSON, though HubSpot's guide allows only a form.
    with pytest.raises(hubspot_sdk.BadRequestError, match="invalid_grant"):
        sdk.auth.oauth.create_token(grant_type="refresh_token", **keys)
    with pytest.raises(hubspot_sdk.AuthenticationError):
        sdk.with_options(access_token="old").crm.properties.list("notes")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_v3_client_writes_searches_and_links(fake):
    crm = LegacyClient(access_token=TOKEN, host=fake.url).crm
    draft = contacts.SimplePublicObjectInputForCreate(properties={"email": "ada@example.com"})
    ada, firm = crm.contacts.basic_api.create(draft).id, fake.add("companies")
    with pytest.raises(contacts.ApiException, match="409"):
        crm.contacts.basic_api.create(draft)
    assert crm.contacts.basic_api.get_by_id(ada, properties=["email", "city"]).properties["email"] == "ada@example.com"
    wanted = contacts.PublicObjectSearchRequest(query="ada", properties=["email", "city"])
    assert crm.contacts.search_api.do_search(wanted).results[0].properties["city"] is None
    crm.associations.v4.basic_api.create_default("contacts", ada, "companies", firm)
    assert crm.associations.v4.basic_api.get_page("companies", firm, "contacts").results[0].to_object_id == ada
