"""Stop a runaway task and its delegates: the demo's orchestrator, which passes no cancel on."""

import re

import pytest
from playwright.sync_api import expect

from tests.demo.running import Demo
from tests.incidents.clicks import from_the_overview


def has_both_delegates(task):
    return task["state"] == "working" and {each["agent"] for each in task["references"]} == {"researcher", "indexer"}


@pytest.mark.timeout(300)
def test_stop_a_runaway_task_and_its_delegates(browser, install):
    place = install(TASKWAKE_DEMO_PACE="3")
    with Demo(place.folder, **place.env) as demo, browser.new_context(viewport={"width": 390, "height": 844}) as tab:
        page = tab.new_page()
        page.goto(demo.link)
        demo.find("orchestrator", lambda task: task["state"] == "canceled")  # The opening story is over.
        runaway = demo.find("orchestrator", has_both_delegates)

        with from_the_overview(page, demo.url):
            page.get_by_role("link", name="Prepare the quarterly market report").click()
            page.get_by_role("button", name="Cancel task").click()
            dialog = page.get_by_role("dialog")
            expect(dialog).to_contain_text(re.compile("still running 2.*Research the market.*Index the", re.DOTALL))
            dialog.get_by_label("Also cancel all 2 delegated tasks").click()
            dialog.get_by_label("Reason").click()
            page.keyboard.type("It is over budget")
            dialog.get_by_role("button", name="Request cancel of 3 tasks").click()

            def outcome(agent):
                return page.locator("#targets li").filter(has_text=f"{agent} ·").locator(".outcome")

            expect(outcome("orchestrator")).to_have_text("Canceled")
            expect(outcome("researcher")).to_have_text("Canceled")
            expect(outcome("indexer")).to_have_text("Not honored", timeout=120_000)  # It ignores cancels.
            expect(page.locator("#progress")).to_contain_text("All 3 have ended")
            expect(page.locator("#others-spend strong")).to_have_text(re.compile(r"\$0\.\d*[1-9]"))

        asked = [demo.task(task["agent"], task["taskId"]) for task in (runaway, *runaway["references"])]
        outcomes = {task["agent"]: task["cancel"]["outcome"] for task in asked}
        assert outcomes == {"orchestrator": "honored", "researcher": "honored", "indexer": "not_honored"}
