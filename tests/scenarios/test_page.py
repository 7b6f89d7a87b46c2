"""The feed's page, in headless Chromium. It leaves screenshots in build/screenshots."""

import datetime

import pytest
from harness.api import Server, client
from harness.events import START_MS, event, generated, payment
from harness.feed import Feed
from harness.program import CHECKOUT, until
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>&amp;'
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def bank():
    with Feed() as feed, sync_playwright() as playwright:
        feed.init().load(generated(4000, 3, "--years", 1, "--organizations", 6))
        feed.running()
        feed.server = Server(feed)
        feed.browser = playwright.chromium.launch(
            executable_path="/usr/bin/chromium", args=[LOOPBACK_ONLY]
        )
        yield feed
        feed.server.daemon.stop()


@pytest.fixture
def page(bank):
    """The test fails if a script does, or if the page breaks its own security policy."""
    with bank.browser.new_context(timezone_id="UTC", base_url=bank.server.url) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        yield page
        assert faults == []


def visit(page, organization):
    page.goto(f"/?org={organization}")
    expect(page.locator("#live")).to_have_text("Live")


def shows(page, documents):
    """Exactly these rows, in this order."""
    assert documents
    expect(page.locator("#rows")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".row")).to_have_count(len(documents))
    expect(page.locator(".row").last).to_have_attribute("value", documents[-1]["operation_id"])
    ids = page.locator(".row").evaluate_all("rows => rows.map(row => row.value)")
    assert ids == [each["operation_id"] for each in documents]


def photograph(page, name):
    page.screenshot(path=CHECKOUT / f"build/screenshots/{name}.png", animations="disabled")


def test_search_as_you_type_presets_and_dates(bank, page):
    visit(page, "org-2")
    shows(page, bank.search("org-2", "--limit", 40))
    expect(page.locator(".column")).to_have_count(7)
    photograph(page, "feed")

    page.keyboard.type("/salar")
    shows(page, bank.search("org-2", "--limit", 40, "salar"))
    page.fill("#q", "slaaries")
    expect(page.locator("#remark")).to_contain_text("No exact match")
    page.fill("#q", "zebra")
    expect(page.locator("#ending")).to_contain_text("Nothing found since")
    page.get_by_text("Clear filters").click()

    page.get_by_role("button", name="Incoming", exact=True).click()
    chosen = bank.search("org-2", "--preset=incoming", "--status=posted")[0]["created_at"][:7]
    page.locator(f'.column[value="{chosen}"]').click()
    expect(page.locator("#from")).to_have_value(f"{chosen}-01")
    found = bank.search(
        "org-2", "--preset=incoming", "--from", chosen, "--to", chosen, "--limit=40"
    )
    shows(page, found)
    page.reload()
    shows(page, found)


def test_scrolling_gives_each_operation_once(bank, page):
    visit(page, "org-1")
    expect(page.locator(".row")).to_have_count(40)

    def scrolled_to(ending):
        page.keyboard.press("End")
        return ending in page.locator("#ending").inner_text()

    until(lambda: scrolled_to("Nothing more since"))
    shows(page, bank.search("org-1", "--limit", 0))
    page.get_by_text("Look further back").click()
    until(lambda: scrolled_to("That is all"))
    shows(page, bank.search("org-1", "--limit", 0, "--all"))


def test_a_row_arrives_changes_and_leaves_live(bank, page):
    own = {"organization_id": "live"}
    visit(page, "live")
    bank.publish([payment("a", value="99999999999999.99", **own)])
    expect(page.locator(".row .badge")).to_have_text("Processing")
    expect(page.locator(".row .amount")).to_have_text("−99 999 999 999 999.99 RUB")
    day = datetime.datetime.fromtimestamp(START_MS / 1000, datetime.UTC)
    expect(page.locator(".day")).to_have_text(f"{day.day} {day:%B %Y}")

    page.locator(".row").focus()
    bank.publish([event("a", 1, status="posted", **own)])
    expect(page.locator(".row .badge")).to_have_text("Posted")
    expect(page.locator(".row")).to_be_focused()
    expect(page.locator("#month")).to_contain_text("99 999 999 999 999.99 RUB")

    page.fill("#q", "rent")
    expect(page.locator(".row")).to_have_count(0)
    bank.publish([payment("b", purpose="Rent", **own), payment("c", purpose="Fuel", **own)])
    expect(page.locator(".row .purpose")).to_have_text(["Rent"])
    bank.publish([event("b", 1, purpose="Fuel", **own), event("c", 1, purpose="Rent due", **own)])
    expect(page.locator(".row .purpose")).to_have_text(["Rent due"])
    bank.publish([event("c", 2, hidden=True, **own)])
    expect(page.locator(".row")).to_have_count(0)


def test_a_stream_that_opens_late_misses_nothing(bank, page):
    page.route("**/changes", lambda route: route.abort())
    page.goto("/?org=late")
    expect(page.locator("#ending")).to_contain_text("Nothing found")
    bank.publish([payment("a", organization_id="late")])
    until(lambda: bank.search("late") and not bank.server.follow("late").ids())
    page.unroute("**/changes")
    expect(page.locator(".row")).to_have_count(1)


def test_markup_stays_text(bank, page):
    texts = {"purpose": MARKUP, "counterparty": {"name": MARKUP}, "status_reason": MARKUP}
    visit(page, "markup")
    bank.publish([payment(MARKUP, organization_id="markup", attributes={"x": MARKUP}, **texts)])
    expect(page.locator(".row .purpose")).to_have_text(MARKUP)
    expect(page.locator(".row .name")).to_have_text(MARKUP)
    page.locator(".row").click()
    expect(page.locator(".why .value").filter(has_text=MARKUP)).to_have_count(4)
    expect(page.locator("main img, main script, dialog img, dialog script")).to_have_count(0)
    assert page.title() == "Operations"


def test_the_keyboard_reaches_an_explanation(bank, page):
    own = {"organization_id": "why", "counterparty": {"name": "Foxglove Wholesale Ltd"}}
    booked = payment("a", 5, "2657.27", "USD", status="posted", purpose="Invoice INV-9732", **own)
    visit(page, "why")
    bank.publish([booked, payment("a", 9, "2650", "USD", source="gateway", **own)])
    expect(page.locator(".row .badge")).to_have_text("Posted")
    for key in ["/", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".because")).to_contain_text(["lower tier", "has settled"])
    photograph(page, "explanation")
    page.keyboard.press("Escape")
    expect(page.locator(".row")).to_be_focused()


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 760})
    page.emulate_media(color_scheme="dark")
    visit(page, "org-1")
    expect(page.locator(".row").first).to_be_in_viewport()
    expect(page.locator(".column")).to_have_count(7)
    photograph(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_asks_for_a_token(bank, page):
    server = Server(bank, env=client("own", "organizations=org-2"))
    page.goto(f"{server.url}/?org=org-2")
    for typed, key in [("ключ", "Escape"), ("own", "Enter")]:
        page.get_by_label("Token", exact=True).fill(typed)
        with page.expect_request("**/organizations/**"):
            page.keyboard.press(key)
    expect(page.locator("#live")).to_have_text("Live")
    page.locator(".row").first.click()
    expect(page.locator(".why")).to_contain_text("no right to explanations")
    page.goto(f"{server.url}/?org=org-1")
    expect(page.locator("#ending")).to_contain_text("not for that organization")
    page.get_by_text("Use another token").click()
    expect(page.locator("#token")).to_be_focused()
    server.daemon.stop()
