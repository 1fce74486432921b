"""The main job, against the demo's real agents, with a desktop and with a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.demo.running import Demo


@pytest.mark.parametrize("width", [pytest.param(1360, marks=pytest.mark.quick), 390])
def test_cancel_a_translation_and_see_what_it_left(browser, install, width):
    place = install()
    with Demo(place.folder, **place.env) as demo, browser.new_context(viewport={"width": width, "height": 844}) as tab:

        def built_on(task):
            impact = demo.get("/api/v1/impact", params={"agent": "translator", "taskId": task["taskId"]})
            return task["state"] == "working" and not task["cancel"] and len(impact.json()["tasks"]) >= 2

        page = tab.new_page()
        page.goto(demo.link)
        expect(page.locator(".demo")).to_contain_text("costs are simulated")
        demo.find("translator", lambda task: task["state"] == "canceled")  # The opening stories are over.
        task = demo.find("translator", built_on)
        page.locator(f'tbody a[href$="{task["taskId"]}"]').click()
        page.wait_for_selector('#live[data-state="live"]')
        page.evaluate("""() => {
            window.states = new Set();
            const note = () => states.add(document.getElementById("task-state").textContent);
            new MutationObserver(note).observe(document.body, {subtree: true, childList: true, characterData: true});
        }""")

        page.get_by_role("button", name="Cancel task").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("This is a request, and it undoes nothing.")
        expect(dialog.locator("#in-flight")).to_contain_text("1 call in flight. Estimate so far:")
        expect(dialog.locator("#surviving")).to_contain_text("Whole")
        expect(dialog.locator("#at-risk")).to_contain_text(re.compile("summarizer.*publisher", re.DOTALL))
        dialog.get_by_label("Reason").fill("Wrong source documents")
        dialog.get_by_role("button", name="Request cancel").dblclick()

        expect(page.locator("#task-state")).to_have_text("Canceled")
        assert page.evaluate("[...states]")[-2:] == ["Cancel requested", "Canceled"]  # A reload would have lost these.
        ended = demo.task("translator", task["taskId"])
        assert ended["cancel"]["outcome"] == "honored" and float(ended["spend"][0]["window"]) > 0
        least, across = (float(ended["spend"][0][part]) for part in ("window", "uncertain"))
        expect(page.locator("#window-spend")).to_have_text(  # The request nearly always falls inside a call.
            f"at least ${least:.2f}, at most ${least + across:.2f}" if across else f"${least:.2f}"
        )
        expect(page.locator("#requests li")).to_have_text([re.compile("Accepted.*Wrong source documents", re.DOTALL)])
        expect(page.locator("#artifacts .badge", has_text="Whole").first).to_be_visible()
        expect(page.locator("#artifacts .badge", has_text="Cut")).to_have_count(1)

        picture = page.locator("#lineage .body")
        expect(picture).to_contain_text("Used interim output")
        picture.get_by_role("link").filter(has_text="Built on").first.click()
        expect(page).to_have_url(re.compile("/lineage"))
        page.get_by_role("link", name="Open the task").click()
        expect(page.locator("#warnings")).to_contain_text(
            re.compile("Built on.*Path.*translator.*summarizer", re.DOTALL)
        )
