"""The graph in a browser."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.lineage.story import TRANSLATION, fan, reader, source, url
from tests.support import events as ev
from tests.support.waiting import wait_for


def visit(page, address):
    page.goto(address)
    expect(page.locator("#live")).to_have_attribute("data-state", "live")
    page.evaluate("window.loadedOnce = true")


def node(page, title):
    return page.locator(".node", has_text=title)


def places(page):
    return page.locator(".node .box").evaluate_all("all => all.map(box => box.getBoundingClientRect().toJSON())")


def place(page, title):
    return node(page, title).locator(".box").bounding_box()


def test_a_click_explains_a_warning_and_moves_nothing(told, page):
    visit(page, TRANSLATION)
    before = places(page)
    node(page, "Write the newsletter").click()

    panel = page.locator("#panel")
    expect(panel).to_contain_text("Built on")
    expect(panel.locator(".steps li")).to_have_text([re.compile(name) for name in ("translation", "summary", "newsl")])
    expect(page.locator(".edge.traced")).to_have_count(2)
    expect(page).to_have_url(re.compile("node="))
    assert places(page) == before
    assert page.evaluate("window.loadedOnce")

    page.reload()
    expect(panel).to_contain_text("Built on")
    panel.get_by_role("link", name="Center on it").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Lineage of Write the newsletter")


def test_back_restores_the_view(told, page):
    visit(page, TRANSLATION)
    page.get_by_role("link", name="Only the paths from canceled tasks").click()
    expect(page.locator(".node")).to_have_count(4)
    page.locator("#depth-1").click()
    expect(page.locator(".node")).to_have_count(3)
    page.go_back()
    expect(page.locator(".node")).to_have_count(4)


def test_an_edge_shows_what_had_been_delivered(told, page):
    visit(page, TRANSLATION)
    page.locator(".edge", has_text="summary rests on").click()

    delivered = page.locator(".delivered")
    expect(delivered.filter(has_text="doc4")).to_contain_text("Whole by then")
    expect(delivered.filter(has_text="doc5")).to_contain_text("Changed afterwards")
    expect(delivered.filter(has_text="doc5").locator("pre")).to_have_text("Erster Teil 5.")


def test_a_fold_opens_in_place(server, page):
    server.send(*fan("fan", 40))
    visit(page, url("fan"))
    root = page.locator(".node.root .box")
    before = root.bounding_box()
    page.locator(".more", has_text="34 more").click()

    expect(page.locator(".more")).to_contain_text("22 more")
    expect(page.locator(".node")).to_have_count(19)
    assert root.bounding_box() == pytest.approx(before, abs=1)


def test_a_live_update_keeps_the_pan_the_zoom_and_the_selection(server, page):
    server.send(*source("live", "working"), *reader("early", "live"))
    visit(page, url("live"))
    node(page, "Read for early").click()
    expect(page.locator("#panel h2")).to_have_text("Read for early")
    start = place(page, "Read for early")
    page.keyboard.press("+")
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] - 60, start["y"] - 50, steps=4)
    page.mouse.up()
    moved = place(page, "Read for early")
    assert moved["width"] == pytest.approx(start["width"] * 1.25, abs=1)
    assert moved["y"] < start["y"] - 60

    server.send(*reader("late", "live"), ev.cancel_request("live", at=200))
    expect(node(page, "Read for late")).to_contain_text("At risk")
    expect(page.locator(".node.root")).to_contain_text("Cancel requested")
    expect(page.locator("#panel")).to_contain_text("was asked to cancel")
    assert place(page, "Read for early") == pytest.approx(moved, abs=1)
    assert page.evaluate("window.loadedOnce")


def test_the_keyboard_pans_and_selects(told, page):
    visit(page, TRANSLATION)
    start = place(page, "Build the glossary")
    page.locator("#stage").press("ArrowDown")
    assert place(page, "Build the glossary")["y"] == pytest.approx(start["y"] - 80, abs=1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text("Unresolved id")


def test_two_fingers_zoom(told, page):
    visit(page, TRANSLATION)
    start, stage = place(page, "Build the glossary"), page.locator("#stage").bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 50), ("touchMove", 100)):
        points = [{"x": stage["x"] + 200 + finger * apart, "y": stage["y"] + 40, "id": finger} for finger in (0, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    wait_for(lambda: place(page, "Build the glossary")["width"] == pytest.approx(start["width"] * 2, abs=2))


@pytest.mark.parametrize(("scheme", "width"), [("light", 1360), ("dark", 390)])
def test_both_panels_are_accessible_and_fit(told, page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    visit(page, url("summary", "summarizer"))
    for link, shown in ((None, "May have used"), ("What had been delivered by then", "Changed afterwards")):
        if link:
            page.get_by_role("link", name=link).click()
        expect(page.locator("#panel")).to_contain_text(shown)
        found = Axe().run(page)
        assert not found.violations_count, found.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
