"""Connecting an agent, in a browser."""

import os
import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.peers import peer as peers
from tests.support import events as ev
from tests.support.waiting import wait_for


def test_add_an_agent_paste_a_line_and_see_it_heard(page, server):
    page.goto("/agents")
    page.get_by_role("link", name="Add an agent").click()
    page.get_by_label("Name", exact=True).fill("<b>new</b> agent")
    page.get_by_role("button", name="Add the agent").click()
    expect(page.get_by_text("Waiting for its first event")).to_be_visible()
    token = page.locator("#token").text_content()

    subprocess.run(page.locator("#http").text_content(), shell=True, check=True, env={"PATH": os.environ["PATH"]})
    expect(page.get_by_text("Heard from this agent")).to_be_visible()
    assert server.task("<b>new</b> agent", "hello")["state"] == "completed"

    page.get_by_role("link", name="Go to the agent").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>new</b> agent")
    server.post("/api/v1/events", token=token, json={"batch": 1, "events": [ev.spend("hello", "-1")] * 3})
    expect(page.locator("#refusals tbody tr")).to_contain_text(["amount"])
    expect(page.locator("#refusals .count")).to_have_text("3")
    page.get_by_role("button", name="Clear this list").click()
    expect(page.get_by_text("None noted")).to_be_visible()


def test_test_a_connection_mend_it_and_follow_a_task(page, server):
    with peers.start("py1", token="s3cret") as peer:
        server.add_agent("guarded", "--url", peer.url)
        page.goto("/agents/show?agent=guarded")
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_role("dialog").get_by_text("Fails", exact=True).first).to_be_visible()

        page.goto("/agents/edit?agent=guarded")
        expect(page.get_by_label("Token, key or client secret")).to_be_hidden()
        page.get_by_label("Credentials", exact=True).select_option("bearer")
        page.get_by_label("Token, key or client secret").fill("s3cret")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_role("dialog").get_by_text("Works", exact=True).first).to_be_visible()
        expect(page.get_by_role("dialog").get_by_text("Fails", exact=True)).to_have_count(0)
        page.keyboard.press("Escape")

        task = peer.send(hold=2)
        page.get_by_label("Task id").fill(task)
        page.get_by_role("button", name="Follow", exact=True).click()
        expect(page.get_by_role("link", name=task)).to_be_visible()
        assert wait_for(lambda: server.task("guarded", task))["state"] == "working"


def test_the_api_reference_works_with_nothing_from_elsewhere(page, server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs")
    page.get_by_text("List Tasks").click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
    assert [url for url in asked if not url.startswith((server.url, "data:"))] == []


@pytest.mark.parametrize("address", ["/agents/new", "/agents/show?agent=a", "/agents/setup?agent=a", "/tokens/new"])
def test_pages_beyond_the_navigation_are_accessible_on_a_phone(page, server, address):
    server.send(ev.task("t1"), agent="a")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(address)
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_people_are_named_in_whole_words_on_a_phone(page, server):
    name = "alexandra.konstantinopoulou@operations.example.com"
    server.post("/api/v1/people", json={"name": name, "role": "operator", "agents": None}).raise_for_status()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/people")
    lines_of_each_half = """link => [link.firstChild, link.lastChild].map(text => {
        const range = document.createRange();
        range.selectNode(text);
        return range.getClientRects().length;
    })"""
    assert page.locator("td a", has_text=name).evaluate(lines_of_each_half) == [1, 1]
    assert page.get_by_role("group", name="People").evaluate("box => box.scrollWidth <= box.clientWidth")
