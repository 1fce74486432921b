"""What only a browser does: live figures, links in a picture, and the viewer's time zone."""

from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.support import events as ev
from tests.support.browser import signed_in


def test_a_cancel_appears_without_a_reload_and_its_column_leads_to_it(server, page):
    open_live(page, "/spend?agent=runaway")
    expect(page.get_by_role("heading", name="No cancels in this period")).to_be_visible()
    server.send(ev.cancel_request("crawl"), agent="runaway")
    server.send(ev.spend("crawl", "0.75"), agent="runaway")
    expect(page.locator("#cost")).to_contain_text("$0.75")
    page.locator("#picture-cost .plot .s-window").click()
    expect(page.locator("#lines")).to_contain_text("runaway crawl")


def test_the_viewers_zone_is_one_click_and_stays(server, browser):
    page = signed_in(browser, server, timezone_id="Asia/Tokyo")
    page.goto("/statements")
    page.get_by_role("button", name="Use Asia/Tokyo").click()
    expect(page.locator(".page-head p")).to_contain_text("Asia/Tokyo")
    page.get_by_role("link", name="Last month").click()
    expect(page.get_by_role("link", name="Last month")).to_have_attribute("aria-current", "true")
    expect(page.locator(".page-head p")).to_contain_text("Asia/Tokyo")
