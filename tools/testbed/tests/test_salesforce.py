"""The fake Salesforce, driven by simple-salesforce, so that it does not merely agree with skill-crm."""

from datetime import date

import pytest
import requests
import simple_salesforce as simple
from simple_salesforce import format_soql

from testbed.crm import Salesforce
from testbed.crm.account import CLIENT_ID, CLIENT_SECRET


@pytest.fixture
def fake():
    with Salesforce() as server:
        yield server


@pytest.fixture
def connect(fake):
    class ToLoopback(requests.Session):
        """The client always builds https addresses."""

        def request(self, method, url, **options):
            return super().request(method, f"{fake.url}/{url.split('/', 3)[3]}", **options)

    with ToLoopback() as session:
        yield lambda secret: simple.Salesforce(
            consumer_key=CLIENT_ID, consumer_secret=secret, domain="org.my", session=session
        )


@pytest.fixture
def org(connect):
    return connect(CLIENT_SECRET)


def test_the_client_writes_reads_and_describes(org):
    id = org.Contact.create({"LastName": "Lovelace", "AccountId": org.Account.create({"Name": "Engines"})["id"]})["id"]
    assert org.Contact.update(id, {"FirstName": "Ada", "score__c": 2}) == 204
    assert org.Contact.get(id[:15])["FirstName"] == "Ada"
    assert "Email" in [each["name"] for each in org.Contact.describe()["fields"]]
    with pytest.raises(simple.SalesforceResourceNotFound):
        org.Account.get(id)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ({"LastName": None}, "REQUIRED_FIELD_MISSING"),
        ({"Nope": 1}, "INVALID_FIELD"),
        ({"Name": "x"}, "INVALID_FIELD_FOR_INSERT_UPDATE"),
        ({"LastName": "x" * 81}, "STRING_TOO_LONG"),
        ({"renews_on__c": "soon"}, "JSON_PARSER_ERROR"),
        ({"order_id__c": "A"}, "DUPLICATE_VALUE"),
        ({"LastName": "Byron"}, "DUPLICATES_DETECTED"),
    ],
)
def test_a_refused_write_has_its_code(fake, org, values, code):
    fake.add("Contact", LastName="Byron", order_id__c="A")
    fake.duplicate_rule = ("LastName",)
    with pytest.raises(simple.SalesforceMalformedRequest) as refused:
        org.Contact.create({"LastName": "Lovelace"} | values)
    assert refused.value.content[0]["errorCode"] == code


def test_queries_read_the_clients_own_escaping_and_come_in_batches(fake, org):
    odd = 'O\'Neil \\ "100%_"\n\t'
    ids = [
        fake.add("Opportunity", Name=name, Amount=n, StageName="Prospecting", CloseDate="2027-01-05")
        for n, name in enumerate([odd, "100 b", "c"])
    ]
    fake.batch_size = 1

    def found(where, *values):
        return [
            each["Id"]
            for each in org.query_all(format_soql(f"SELECT Id FROM Opportunity WHERE {where}", *values))["records"]
        ]

    assert found("Name = {}", odd) == found("Name LIKE '%{:like}%'", "100%_") == ids[:1]
    assert found("(Amount > {} OR Name IN {}) AND vip__c = {}", 1, ["100 B"], False) == ids[1:]
    assert found("CloseDate = {} AND score__c = {} ORDER BY Amount DESC LIMIT 2", date(2027, 1, 5), None) == ids[:0:-1]


@pytest.mark.parametrize(
    "rest",
    ["WHERE Name = 'a", "WHERE Name = 'a\\%'", "WHERE Nope = 1", "WHERE Description = 'a'", "WHERE", "LIMIT 201", "x"],
)
def test_a_wrong_query_is_malformed(org, rest):
    with pytest.raises(simple.SalesforceMalformedRequest):
        org.query(f"SELECT FIELDS(ALL) FROM Account {rest}")


def test_sessions_lapse_and_limits_hold(fake, org, connect):
    with pytest.raises(simple.SalesforceAuthenticationFailed):
        connect("wrong")
    fake.tokens.clear()
    assert org.query("SELECT Id FROM Case")["done"]
    assert fake.grants == 2
    with pytest.raises(simple.SalesforceGeneralError, match="414"):
        org.query(f"SELECT Id FROM Case WHERE Subject = '{'x' * 17_000}'")
    fake.daily_left = 0
    with pytest.raises(simple.SalesforceRefusedRequest, match="REQUEST_LIMIT_EXCEEDED"):
        org.query("SELECT Id FROM Case")
