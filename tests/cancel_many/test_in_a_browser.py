"""Ticks, the live page and the remedies, with an agent that nobody answers for."""

import pytest
from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.pages.test_accessibility import faults
from tests.support import events as ev
from tests.support.scratch import free_port


@pytest.fixture(scope="module", autouse=True)
def gone_agent(server):
    server.add_agent("worker", "--url", f"http://127.0.0.1:{free_port()}")


@pytest.mark.timeout(300)
def test_a_selection_is_followed_to_each_outcome(server, page):
    server.send(*(ev.task(name, text=f"Crawl {name}", at=0) for name in ("north", "south", "west")))
    server.send(ev.cancel_request("south", at=1))
    open_live(page, "/tasks?q=crawl")
    page.get_by_label("Select Crawl north").check()
    page.get_by_label("Select Crawl south").check()
    server.send(ev.task("east", text="Crawl east"))
    page.mouse.move(1, 1)
    expect(page.locator("#cancel-selection")).to_contain_text("4 matching tasks")
    page.get_by_role("button", name="Cancel selected").click()
    page.get_by_label("Reason").fill("Wrong site")
    assert faults(page, "the confirmation") == []
    page.get_by_role("button", name="Request cancel of 2 tasks").dblclick()

    north, south = (page.locator("#targets li", has_text=name) for name in ("Crawl north", "Crawl south"))
    expect(north).to_contain_text("Unreachable")
    server.send(ev.status("north", "canceled"))
    expect(north.locator(".outcome")).to_have_text("Canceled")
    south.get_by_role("button", name="Ask the agent now").click()
    expect(south).to_contain_text("Last asked")
    south.get_by_role("button", name="Stop tracking").click()
    page.get_by_label("Reason").fill("The agent is gone")
    page.get_by_role("dialog").get_by_role("button", name="Stop tracking").click()
    expect(south).to_contain_text("Tracking stopped")
    expect(page.locator("#progress")).to_contain_text("1 of 2 has not ended")
    assert faults(page, "the outcomes") == []
    assert [server.task("worker", name)["cancel"] for name in ("east", "west")] == [None, None]


def test_the_button_counts_what_is_ticked(server, page):
    parts = [f"part-{number}" for number in range(60)]
    server.send(ev.task("boss"), *(ev.task(id, text=id) for id in parts), *(ev.delegated("boss", id) for id in parts))
    open_live(page, "/tasks/worker/boss")
    page.get_by_role("button", name="Cancel task").click()
    button, first = page.locator("dialog .danger"), page.get_by_label("part-0 ·")
    expect(button).to_have_text("Request cancel")
    page.get_by_label("Also cancel all 60").check()
    expect(button).to_have_text("Request cancel of 61 tasks")
    first.uncheck()  # Those that are not listed go with "all".
    expect(button).to_have_text("Request cancel of 50 tasks")
    page.get_by_label("Reason").fill("Too many")
    button.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cancel of 50 tasks")
    assert server.task("worker", "part-0")["cancel"] is None
    open_live(page, "/tasks/worker/boss")
    found = faults(page, "a task with delegates")
    page.locator("#cancel").click()
    page.wait_for_selector("dialog[open]")
    assert found + faults(page, "its confirmation") == []


def test_a_cancel_on_a_paused_page_is_shown(server, page):
    server.send(ev.task("paused"))
    open_live(page, "/tasks/worker/paused")
    page.get_by_label("Pause live updates").click()
    page.get_by_role("button", name="Cancel task").click()
    page.get_by_label("Reason").fill("Wrong site")
    expect(page.locator("#live")).to_contain_text("Paused")
    page.get_by_role("button", name="Request cancel").click()
    expect(page.locator("#task-state")).to_contain_text("Cancel requested")
    expect(page.locator("#toast")).to_contain_text("Live updates are on again")


UNCOVERED = """element => {
    const {left, top, bottom} = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every(y => element.contains(document.elementFromPoint(left + 20, y)));
}"""


@pytest.mark.parametrize(("width", "height"), [(375, 667), (1280, 800)])
def test_an_error_in_a_long_dialog_is_in_sight(server, page, width, height):
    name, parts = f"long-{width}", [f"{width}-{number}" for number in range(6)]
    server.send(ev.task(name), *(ev.chunk(name, id) for id in parts), *(ev.effect(name, key=id) for id in parts))
    server.send(*(ev.task(id) for id in parts), *(ev.delegated(name, id) for id in parts))
    page.set_viewport_size({"width": width, "height": height})
    open_live(page, f"/tasks/worker/{name}")
    page.get_by_role("button", name="Cancel task").click()
    page.get_by_label("Reason").fill("  ")
    page.get_by_role("button", name="Request cancel").click()
    assert page.locator("dialog[open] .error").evaluate(UNCOVERED)
    page.get_by_label("Reason").fill("Wrong site")
    page.locator("[name=shown]").evaluate("input => input.value = 'out of date'")
    page.get_by_role("button", name="Request cancel").click()
    assert page.locator("dialog[open] [role=alert]").evaluate(UNCOVERED)


def test_the_dependents_of_a_dense_graph_follow_the_confirmation(server, page):
    turns = [f"turn-{number}" for number in range(143)]  # just over 10,000 links
    server.send(*(ev.task(id, text=id, references=turns[:n], at=n) for n, id in enumerate(turns)))
    server.send(ev.chunk("turn-0", "a", at=0.5))
    server.task("worker", "turn-0")
    assert "Counting" in server.get("/cancel?agent=worker&task=turn-0").text
    open_live(page, "/tasks/worker/turn-0")
    page.get_by_role("button", name="Cancel task").click()
    expect(page.locator("#at-risk .count")).to_have_text("142")
    page.get_by_label("turn-1 ·").check()
    page.get_by_label("Reason").fill("Wrong topic")
    page.get_by_role("button", name="Request cancel of 2 tasks").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cancel of 2 tasks")
