import pytest

ADA = {"email": "ada@example.com"}


@pytest.mark.parametrize(
    "name", ["SKILL_CRM_HUBSPOT_TOKEN", "SKILL_CRM_SALESFORCE_CLIENT_ID", "SKILL_CRM_HUBSPOT_API_KEY"]
)
async def test_a_vendors_variable_with_no_backend_never_writes_to_the_embedded_crm(connect, monkeypatch, home, name):
    monkeypatch.setenv(name, "CANARY")
    error = await (await connect()).error("not_configured", "upsert", "contact", fields=ADA)
    assert name in error.message
    assert "CANARY" not in error.message
    assert not (home / "crm.sqlite3").exists()


async def test_the_embedded_crm_can_be_chosen_beside_a_vendors_token(connect):
    await (await connect(hubspot_token="token")).error("not_configured", "upsert", "contact", fields=ADA)
    crm = await connect(hubspot_token="token", backend="local")
    assert (await crm("upsert", "contact", fields=ADA))["backend"] == "local"


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"backend": "hubspot"}, "SKILL_CRM_HUBSPOT_REFRESH_TOKEN, or else SKILL_CRM_HUBSPOT_TOKEN"),
        ({"backend": "salesforce"}, "Set SKILL_CRM_SALESFORCE_URL."),
        ({"backend": "hubspto"}, "hubspot"),
        ({"hubspot_url": "http://crm.invalid"}, "https://"),
        ({"salesforce_url": "https://org.invalid/lightning/page/home"}, "no path"),
        ({"hubspot_token": "Bearer abc"}, "credential alone"),
    ],
)
async def test_a_missing_or_wrong_setting_is_named(connect, given, advice):
    assert advice in (await (await connect(given)).error("not_configured", "describe", "contact")).message


async def test_settings_pasted_with_stray_space_and_a_slash_work(connect, hubspot, monkeypatch):
    monkeypatch.setenv("SKILL_CRM_BACKEND", "hubspot")
    monkeypatch.setenv("SKILL_CRM_HUBSPOT_URL", f" {hubspot.url}/")
    monkeypatch.setenv("SKILL_CRM_HUBSPOT_TOKEN", f"{hubspot.settings['hubspot_token']}\r\n")
    assert (await (await connect())("upsert", "contact", fields=ADA))["backend"] == "hubspot"
