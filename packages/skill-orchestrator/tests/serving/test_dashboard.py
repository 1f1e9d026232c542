import shutil

import pytest
from fastapi import FastAPI
from http_clients import bearer, running
from playwright.async_api import async_playwright, expect
from pydantic import Field
from served_skills import SHOP, Closed, done

from skill_core import Caller, Effect, skill
from skill_orchestrator import Orchestrator, SkillsApp

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# The browser may reach loopback only.
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

expect.set_options(timeout=30_000)


async def repeat(text: str = Field(description=MARKUP), fail: bool = False, extra: list[int] | None = None) -> dict:
    if fail:
        raise Closed(text)
    return {"text": text, "extra": extra}


repeat.__doc__ = MARKUP
hostile = skill("text.repeat", effect=Effect.READ, errors=Closed, tags=[MARKUP])(repeat)


@pytest.fixture
async def page():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Install Chromium: apt install chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=FLAGS)
        page, faults = await browser.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        yield page
        await browser.close()
    assert faults == []


async def enter(page, form, token):
    await page.locator(f"{form} input").fill(token)
    await page.keyboard.press("Enter")


async def run(page, **fields):
    for name, value in fields.items():
        await page.locator(f'[name="field:{name}"]').fill(value)
    await page.get_by_role("button", name="Run").click()
    return page.locator("#result")


async def go(page, place, name=None):
    await page.locator(f'a[href^="#{place}"]:visible').last.click()
    if name:
        await expect(page.locator("#skill h2").first).to_have_text(name)


async def test_an_operator_tries_approves_and_audits_and_all_text_stays_text(page, serve):
    http = await serve([*SHOP, hostile])
    opened = await page.goto(http.address)
    assert "default-src 'none'" in opened.headers["content-security-policy"]
    assert "unsafe" not in opened.headers["content-security-policy"]
    await enter(page, "#sign-in", "wrong")
    await expect(page.locator("#trouble")).to_have_text("That token is not valid.")
    await enter(page, "#sign-in", "owner")
    await expect(page.locator("#tiles")).to_contain_text("8 of 9")

    await go(page, "catalog/text.repeat", "text.repeat")
    await expect(page.locator("#skill .prose")).to_have_text(MARKUP)
    await expect(await run(page, text=MARKUP, extra="[1234567890123456789]")).to_contain_text("1234567890123456789")
    await expect(await run(page, extra="[1,")).to_contain_text("extra must be written as JSON")
    await page.locator('[name="field:fail"]').select_option("true")
    await expect(await run(page, extra="")).to_contain_text(MARKUP)
    assert await page.locator("main img, main b").count() == 0

    await page.locator("#filter").fill("cancel")
    await expect(page.locator("#skills a")).to_have_count(1)
    await go(page, "catalog/orders.cancel", "orders.cancel")
    await expect(await run(page, id=f"{MARKUP}\u202e")).to_contain_text("approval_required")
    await go(page, "approvals")
    request = page.locator(".request")
    await expect(request).to_contain_text(f"{MARKUP}\\u202e")
    await expect(request).to_contain_text("This is your own call")
    assert await request.get_by_role("button").count() == 0
    await enter(page, "#unlock", "clerk")
    await expect(page.locator("#trouble")).to_contain_text("lacks the scope")
    await enter(page, "#unlock", "boss")
    await request.get_by_role("button", name="Approve").click()
    await expect(page.locator("#requests")).to_have_text("Nothing waits for approval.")
    assert done()[1:] == []
    assert "boss" not in await page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")

    await page.locator("nav").get_by_text("Catalog").click()
    await expect(await run(page)).to_contain_text("applied: yes")
    assert done()[1:] == [f"cancelled {MARKUP}\u202e"]

    await http.post("/skills/<b>x", headers=bearer("clerk"))
    await go(page, "audit")
    await expect(page.locator("#rows")).to_contain_text("asked by owner")
    await go(page, "overview")
    await expect(page.locator("#usage tr", has_text="text.repeat")).to_contain_text("orders.closed × 1")
    assert await page.locator(".columns rect.calm").count() > 0
    assert await page.locator("main img, main b").count() == 0

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.locator("#sign-in")).to_be_visible()


async def test_under_a_prefix_the_hosts_own_session_signs_the_user_in(page, stack):
    class Shop(FastAPI):
        skills = SkillsApp(Orchestrator(SHOP), authenticate=lambda request: Caller(request.cookies["user"], "math"))
        serve, lifespan, drain = skills.serve, skills.lifespan, skills.drain

    api = Shop()
    api.mount("/team/tools", api.skills)
    address = await stack.enter_async_context(running(api))
    await page.context.add_cookies([{"name": "user", "value": "ann", "url": address}])
    await page.goto(f"{address}/team/tools#catalog/math.add")
    await expect(page.locator("#who")).to_have_text("ann")
    await expect((await run(page, b="41")).locator("pre")).to_have_text("42")


async def test_the_dashboard_can_be_switched_off(serve):
    http = await serve(config={"serve": {"dashboard": False}})
    assert (await http.get("/")).status_code == 404
