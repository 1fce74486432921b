from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.support import events as ev


def test_the_page_follows_a_workflow_and_cancels_what_outlived_its_first_task(server, page):
    server.add_agent("worker", "--url", server.url)
    server.send(ev.task("boss", text="Plan"), ev.delegated("boss", "part"), ev.spend("boss", "1"))
    open_live(page, "/tasks/worker/boss")
    page.click("#workflow")
    expect(page.locator("#waterfall")).to_contain_text("never heard of")

    server.send(ev.task("part", text="Research"), ev.spend("part", "2"))
    expect(page.locator("#workflow-total")).to_have_text("$3.00")
    server.send(ev.cancel_request("boss"), ev.status("boss", "canceled"))
    expect(page.locator("#waterfall .flag")).to_have_text("Cancel requested")
    server.send(ev.spend("part", "0.40"))
    expect(page.locator("#workflow-since")).to_have_text("at least $0.40")
    expect(page.locator("#waterfall .who > a")).to_have_text(["Plan", "Research"])

    page.click("#cancel-workflow")
    page.get_by_label("Reason").fill("Nobody needs it now")
    page.get_by_role("button", name="Request cancel").click()
    page.wait_for_url("**/cancels/*")
    assert server.task("worker", "part")["cancel"]["outcome"] == "pending"
