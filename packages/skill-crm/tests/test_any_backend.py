"""What every backend must do. `--live` runs this on a real account, so it uses no custom field."""

import asyncio

import pytest

FULL = {
    "contact": {
        "first_name": "Zoë",
        "phone": "+442079460000",
        "job_title": "Analyst",
        "city": "Tromsø",
        "country": "Norway",
    },
    "company": {"phone": "+442079460001", "city": "Oslo", "country": "Norway", "employees": 40, "description": "a\n b"},
    "deal": {"amount": 1200.55, "close_date": "2027-12-31", "description": "Two years"},
    "ticket": {"description": "No invoice <yet> & no reply", "status": "New", "priority": "High"},
}
ODD = ["O'Neil", "a\\", "x' OR Name != '", '"; DROP TABLE records; --', "100%_", "@{ref.id} {{x}} &q=1#"]


@pytest.mark.parametrize("type", FULL)
async def test_a_record_comes_back_as_it_was_written(crm, backend, type):
    fields = await crm.draft(type, **FULL[type])
    made = await crm("create", type, fields=fields)
    read = await crm("get", type, id=made["id"])
    assert made["fields"].items() >= fields.items()
    assert read["fields"].items() >= fields.items()
    assert (read["type"], read["notes"], read["links"]) == (type, None, None)
    assert backend in {read["backend"], "live"}


async def test_an_update_changes_some_fields_clears_others_and_keeps_the_rest(crm):
    id = await crm.new("contact", first_name="Ada", job_title="Analyst", city="London", phone="123")
    changed = await crm("update", "contact", id=id, fields={"city": " Oslo ", "job_title": None, "phone": ""})
    assert changed["fields"].keys() == {"first_name", "last_name", "city"}
    assert changed["fields"]["city"] == "Oslo"
    assert (await crm("get", "contact", id=id))["fields"] == changed["fields"]
    await crm.finds([id], "contact", ("city", "eq", "OSLO"), ("job_title", "eq", None))


async def test_values_typed_as_text_are_read_as_their_kind(crm):
    made = await crm("create", "deal", fields=await crm.draft("deal", amount="1200.50"))
    assert made["fields"]["amount"] == 1200.5


async def test_a_misspelt_field_is_refused_with_the_right_name(crm):
    error = await crm.error("crm.invalid_field", "create", "contact", fields=await crm.draft("contact", frist_name="A"))
    assert "Did you mean first_name?" in error.message
    await crm.error("crm.invalid_field", "search", "contact", filters=[{"field": "emial", "value": "a"}])
    await crm.error("crm.invalid_field", "upsert", "contact", fields={"email": "Ada <ada@example.com>"})
    await crm.error("crm.invalid_field", "update", "deal", id=await crm.new("deal"), fields={"name": None})
    await crm.error("crm.invalid_field", "create", "deal", fields={"amount": 1})
    await crm.finds([], "contact")


async def test_a_second_contact_with_the_same_email_names_the_first(crm):
    email = f"{crm.tag}@example.com"
    first, other = await crm.new("contact", email=email), await crm.new("contact", email=f"b{email}")
    taken = await crm.draft("contact", email=email.upper())
    for skill, more in (("create", {}), ("update", {"id": other}), ("upsert", {"match_on": "last_name"})):
        error = await crm.error("crm.duplicate", skill, "contact", fields=taken, **more)
        assert error.details["existing_id"] == first
    assert (await crm("update", "contact", id=first, fields=taken))["fields"]["email"] == email


async def test_upsert_creates_once_and_then_updates(crm):
    fields = await crm.draft("contact", email=f"o'{crm.tag}+x@example.com")
    first = await crm("upsert", "contact", fields=fields)
    again = await crm("upsert", "contact", fields=fields)
    later = await crm("upsert", "contact", fields={"email": fields["email"].upper(), "city": "Oslo"})
    assert [each["created"] for each in (first, again, later)] == [True, False, False]
    assert first["id"] == again["id"] == later["id"]
    assert later["fields"] == fields | {"city": "Oslo"}


async def test_a_company_is_matched_by_its_domain_however_it_is_spelt(crm):
    first = await crm("upsert", "company", fields={"name": crm.tag, "domain": f"{crm.tag}.example"})
    again = await crm("upsert", "company", fields={"domain": f"https://WWW.{crm.tag}.example/", "employees": 3})
    assert (again["id"], again["fields"]["domain"]) == (first["id"], f"{crm.tag}.example")
    await crm.finds([], "company", ("domain", "ne", f"{crm.tag}.example"))


async def test_upserts_at_the_same_moment_leave_one_record(crm):
    made = await asyncio.gather(*(crm("upsert", "company", fields={"name": crm.tag}) for _ in range(8)))
    assert sum(each["created"] for each in made) == 1
    await crm.finds([made[0]["id"]], "company")


async def test_upsert_will_not_choose_between_two_matches(crm):
    ids = [await crm.new("ticket", subject=crm.tag) for _ in range(2)]
    fields = {"subject": crm.tag, "priority": "High"}
    error = await crm.error("crm.ambiguous", "upsert", "ticket", fields=fields, match_on="subject")
    assert sorted(error.details["ids"]) == sorted(ids)
    await crm.finds([], "ticket", ("priority", "eq", "High"))


async def test_numbers_and_dates_are_compared_in_their_order(crm):
    small = await crm.new("deal", amount=9, close_date="2027-01-04")
    large = await crm.new("deal", amount=100.5, close_date="2027-01-05")
    blank = await crm.new("deal", close_date="2027-01-06")
    for expected, test in [
        ([large], ("amount", "gt", 9)),
        ([small], ("amount", "lte", "9")),
        ([large], ("amount", "eq", 100.5)),
        ([large, blank], ("amount", "ne", 9)),
        ([small, large], ("amount", "ne", None)),
        ([large], ("close_date", "eq", "2027-01-05")),
        ([small, blank], ("close_date", "ne", "2027-01-05")),
        ([blank], ("close_date", "gt", "2027-01-05")),
        ([large, blank], ("close_date", "gte", "2027-01-05")),
        ([small], ("close_date", "lt", "2027-01-05")),
        ([small, large], ("close_date", "lte", "2027-01-05")),
    ]:
        await crm.finds(expected, "deal", test)


async def test_a_query_finds_words_in_any_case_and_only_in_its_type(crm):
    ada = await crm.new("contact", first_name="Ada")
    await crm.new("contact", first_name="Grace")
    await crm.new("company", name=f"Ada {crm.tag}")
    await crm.finds([ada], "contact", query=f"ADA {crm.tag[:-2]}")


async def test_text_in_a_filter_stays_text(crm):
    ids = {text: await crm.new("contact", job_title=text) for text in ODD}
    for text, id in ids.items():
        await crm.finds([id], "contact", ("job_title", "eq", text))
    await crm.finds([], "contact", ("job_title", "eq", "%"))


async def test_a_cursor_walks_every_record_once_and_serves_only_its_own_search(crm):
    ids = [await crm.new("ticket") for _ in range(5)]
    await crm.finds(ids, "ticket")
    pages = [await crm("search", "ticket", query=crm.tag, limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await crm("search", "ticket", query=crm.tag, limit=2, cursor=cursor))
    assert sorted(each["id"] for page in pages for each in page["records"]) == sorted(ids)
    assert (len(pages), pages[-1]["truncated"]) == (3, False)
    cursor = pages[0]["next_cursor"]
    await crm.error("crm.invalid_cursor", "search", "ticket", query="other", cursor=cursor)
    for forged in ("//127.0.0.1:9/x", f"{cursor}/../x", f"{cursor}' OR Id != '"):
        await crm.error("crm.invalid_cursor", "search", "ticket", query=crm.tag, cursor=forged)


@pytest.mark.parametrize("type", FULL)
async def test_notes_are_plain_text_and_come_newest_first(crm, type):
    id, texts = await crm.new(type), ["First", "<b>1 < 2</b> &amp; 'so'\n\nBye 🙂"]
    added = [await crm("add_note", type, id=id, text=text) for text in texts]
    notes = (await crm("get", type, id=id, with_notes=True))["notes"]
    assert [(each["id"], each["text"]) for each in notes] == [(added[1]["id"], texts[1]), (added[0]["id"], texts[0])]


@pytest.mark.parametrize(
    ("one", "other"),
    [("contact", "company"), ("company", "deal"), ("contact", "deal"), ("ticket", "contact"), ("ticket", "company")],
)
async def test_a_link_is_made_once_and_seen_from_both_ends(crm, one, other):
    a, b = await crm.new(one), await crm.new(other)
    assert (await crm("get", one, id=a, with_links=True))["links"] == []
    await asyncio.gather(crm("link", one, id=a, to_type=other, to_id=b), crm("link", other, id=b, to_type=one, to_id=a))
    await crm("link", one, id=a, to_type=other, to_id=b)
    assert (await crm("get", one, id=a, with_links=True))["links"] == [{"type": other, "id": b}]
    assert (await crm("get", other, id=b, with_links=True))["links"] == [{"type": one, "id": a}]


async def test_types_that_do_not_link_are_refused(crm):
    error = await crm.error("invalid_input", "link", "deal", id="1", to_type="ticket", to_id="2")
    assert "contact, company" in error.message


async def test_an_id_of_another_type_or_of_no_shape_is_not_found(crm):
    company = await crm.new("company")
    for id in (company, "../companies/1", "1?archived=true", "1' OR '1"):
        await crm.error("crm.not_found", "get", "contact", id=id)
        await crm.error("crm.not_found", "update", "contact", id=id, fields={"city": "Oslo"})
        await crm.error("crm.not_found", "add_note", "contact", id=id, text="Hello")
        await crm.error("crm.not_found", "link", "company", id=company, to_type="contact", to_id=id)


async def test_describe_lists_the_same_common_fields(crm):
    described = await crm("describe", "deal")
    fields = {each["name"]: each for each in described["fields"]}
    assert fields.keys() == {"name", "amount", "stage", "close_date", "description"}
    assert (fields["amount"]["kind"], fields["close_date"]["kind"]) == ("number", "date")
    assert fields["name"]["required"]
    assert described["links_to"] == ["contact", "company"]
