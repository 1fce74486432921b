"""Keys, themes, time zones, filters and previews, in a browser."""

import re

from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.support import events as ev
from tests.support.browser import signed_in


def test_a_task_is_found_and_opened_without_a_mouse(page, server):
    server.send(ev.task("keys", text="Polish the keyboard"), ev.task("other"))
    open_live(page, "/")
    page.keyboard.type("gt")
    expect(page).to_have_url(re.compile("/tasks$"))
    page.wait_for_selector('#live[data-state="live"]')
    page.keyboard.type("/keyb\n")
    expect(page).to_have_url(re.compile(r"/tasks\?q=keyb#"))
    page.wait_for_selector('#live[data-state="live"]')
    page.keyboard.type("j\n")
    expect(page.locator("h1")).to_have_text("Polish the keyboard")


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    def ground():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.goto("/")
    light = ground()
    page.emulate_media(color_scheme="dark")
    assert ground() != light
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert ground() == light


def test_times_are_in_the_viewers_zone_and_urls_in_utc(browser, server):
    server.send(ev.task("zoned", at=0))
    page = signed_in(browser, server, timezone_id="Asia/Kolkata", locale="en-GB")
    open_live(page, "/tasks/worker/zoned")
    first_seen = page.locator("#details time").first
    expect(first_seen).to_contain_text("15:30:00")
    expect(first_seen).to_have_attribute("title", "2026-03-02 10:00:00.000 UTC")
    open_live(page, "/tasks")
    page.get_by_role("button", name="More").click()
    page.get_by_label("Started before").fill("2026-03-02T15:31")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(re.compile(r"\?until=2026-03-02T10%3A01%3A00.000Z#"))
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label("State", exact=True).select_option("failed")
    expect(page).to_have_url(re.compile(r"\?state=failed&until=2026-03-02T10%3A01"))
    expect(page.get_by_text("No task matches")).to_be_visible()
    page.context.close()


def test_a_large_preview_comes_in_pieces(page, server):
    server.send(ev.chunk("large", "big.txt", "word " * 15_000 + "THE END"))
    open_live(page, "/tasks/worker/large")
    page.locator("#artifacts").get_by_role("link", name="big.txt", exact=True).click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("word word")
    expect(dialog).not_to_contain_text("THE END")
    dialog.get_by_text("Show more").click()
    expect(dialog).to_contain_text("THE END")


def test_a_cancel_that_gets_no_answer_says_so_and_keeps_the_reason(page, server):
    server.add_agent("cut-off", "--url", server.url)
    server.send(ev.task("t"), agent="cut-off")
    open_live(page, "/tasks/cut-off/t")
    page.keyboard.press("c")
    page.get_by_label("Reason").fill("Too slow")
    page.route("**/cancel?*", lambda route: route.abort())
    page.get_by_role("button", name="Request cancel").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("did not answer")
    expect(page.get_by_label("Reason")).to_have_value("Too slow")
    page.get_by_role("link", name="Keep running").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert server.task("cut-off", "t")["cancel"] is None


def test_filters_and_results_by_keyboard(page, server):
    server.send(ev.task("sought", text="Find the quokka"), ev.task("above"), ev.cancel_request("above"))
    open_live(page, "/?q=quokka#tasks")
    page.keyboard.press("j")
    expect(page.locator("#tasks tbody a").first).to_be_focused()
    state = page.get_by_label("State", exact=True)
    state.focus()
    for key in ("ArrowDown", "Escape"):
        page.keyboard.press(key)
    expect(state).to_have_value("")
    state.focus()
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    chosen = state.locator("option").nth(2).get_attribute("value")
    with page.expect_navigation(url=re.compile(f"state={chosen}")):
        page.keyboard.press("Enter")
    expect(state).to_be_focused()
    page.keyboard.press("ArrowUp")
    with page.expect_navigation():
        page.keyboard.press("Tab")
    expect(page.locator("[name=state] + *")).to_be_focused()
