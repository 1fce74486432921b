"""Every page, found from the navigation and the task page's own links, so that new ones are covered."""

from urllib.parse import urlencode

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.pages.reading import open_live
from tests.support import events as ev

LONG = "x" * 300
HOSTILE = "<img src=x id=injected>\u202e" + "W" * 200
# After the first pass, only the rules that a theme or a width can change.
PASSES = (
    ("light", 1360, {}),
    ("dark", 1360, {"runOnly": ["color-contrast", "link-in-text-block"]}),
    ("light", 390, {"runOnly": ["scrollable-region-focusable", "page-has-heading-one", "button-name", "link-name"]}),
)


@pytest.fixture(scope="module", autouse=True)
def story(server):
    server.add_agent("worker", "--url", server.url)
    server.send(
        ev.task("up", text="Translate the catalogue", at=0),
        ev.chunk("up", "a", name="whole.txt", last=True, at=1),
        ev.chunk("up", "b", name=LONG, at=2),
        ev.spend("up", "1.25", at=3),
        ev.task("mid", text=LONG, references=["up", LONG], context=LONG, type=LONG, at=4),
        ev.chunk("mid", "s", at=5),
        ev.task("down", references=["mid"], agent=LONG, at=6),
        ev.cancel_request("up", by=LONG, reason=LONG, at=7),
        ev.spend("up", "0.5", since=ev.stamp(5), at=8),
        ev.spend("up", model="unpriced", tokens={"input": 5, "output": 1}, at=9),
        ev.effect("up", at=9),
        ev.call("up", "a", "aborted", since=4, at=9, model="gpt-4o", size={"input": 9000, "output": 900}),
        ev.call("up", "b", "failed", since=4, at=5, model=HOSTILE),
        ev.call("mid", "a", "inFlight", since=4, at=6, model=HOSTILE, size={"input": 9000}),
        ev.status("up", "canceled", at=10),
        ev.spend("up", "0.1", at=30),
        ev.task("slow", at=11),
        ev.cancel_request("slow", at=12),
        ev.task(LONG + "y", state="failed", at=13),
        ev.task(HOSTILE, text=HOSTILE, type=HOSTILE, context=HOSTILE),
        ev.chunk(HOSTILE, HOSTILE, HOSTILE, name=HOSTILE),
        ev.effect(HOSTILE, HOSTILE, key=HOSTILE, description=HOSTILE),
        ev.spend(HOSTILE, model=HOSTILE, tokens={"input": 5, "output": 1}),
        ev.task("reader", text=HOSTILE, references=[HOSTILE]),
        *(ev.delegated(HOSTILE, to) for to in ("mid", HOSTILE + "unknown")),
        ev.cancel_request(HOSTILE, by=HOSTILE, reason=HOSTILE),
        ev.status(HOSTILE, "canceled"),
    )


def addresses(page, selector):
    return page.locator(selector).evaluate_all("links => links.map(link => link.href)")


def faults(page, where):
    """In both themes on a desktop, then on a phone."""
    found = []
    for theme, width, options in PASSES:
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 844})
        for violation in Axe().run(page, options={"resultTypes": ["violations"], **options}).response["violations"]:
            found.append(f"{where} ({theme}, {width}): {violation['id']} at {violation['nodes'][0]['target']}")
    if page.evaluate(
        "[document.documentElement, ...document.querySelectorAll('dialog')].some(e => e.scrollWidth > 390)"
    ):
        found.append(f"{where}: scrolls sideways at 390 px")
    if page.locator("#injected").count():
        found.append(f"{where}: an agent's text became markup")
    return found


@pytest.mark.timeout(900)
def test_every_page(page):
    page.goto("/tasks/worker/up")
    urls = addresses(page, "#navigation a, .tabs a")
    for entry in addresses(page, "#navigation li a"):
        page.goto(entry)
        urls += addresses(page, "#tabs a")
    assert len(set(urls)) > 20
    urls += ["/tasks/worker/mid", "/tasks/worker/slow", f"/tasks/worker/{LONG}y", "/tasks?q=nothing&state=failed"]
    urls += ["/cancel?agent=worker&task=mid", "/lineage?agent=worker&task=up", "/tasks/worker/unknown", "/nowhere"]
    urls += ["/budgets/edit", "/budgets/preview?name=Cap&amount=0.01&minutes=0.01"]
    about = urlencode({"agent": "worker", "task": HOSTILE})
    urls += [f"/{name}?{about}" for name in ("task", "review", "lineage", "workflow", "findings/new")] + [
        "/tasks/worker/reader"
    ]
    found = []
    for url in dict.fromkeys(urls):
        found += faults(page, url[:80]) if page.goto(url).status < 500 else [f"{url}: a server error"]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("opener", ["#cancel", "#artifacts .wide a", "[data-open='#shortcuts']"])
def test_every_dialog(page, opener):
    open_live(page, "/tasks/worker/mid")
    page.locator(opener).click()
    page.wait_for_selector("dialog[open]")
    found = faults(page, opener)
    assert not found, "\n".join(found)


def test_the_navigation_opens_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/")
    page.get_by_label("Menu").click()
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Agents").click()
    page.wait_for_url("**/agents")
    page.get_by_role("navigation", name="Agents pages").get_by_role("link", name="Import").click()
    page.wait_for_url("**/import")


def test_a_key_goes_to_a_page_that_is_only_a_tab(page):
    page.goto("/")
    page.keyboard.type("gf")
    page.wait_for_url("**/findings")
