"""From a cancel to “Settled”, in a browser, against the demo's real agents."""

import pytest
from playwright.sync_api import expect

from tests.demo.running import Demo
from tests.pages.reading import open_live
from tests.support.waiting import wait_for

PATIENCE = 90_000  # milliseconds, for an agent to finish


@pytest.fixture(scope="module")
def server(module_install):
    installation = module_install(TASKWAKE_DEMO_PACE=3)
    with Demo(installation.folder, **installation.env) as demo:
        yield demo


def visit(page, server, task):
    open_live(page, server.task_url(task["agent"], task["taskId"]))


def confirm(page, button):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill("The plans have changed")
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_have_count(0)


def cancel(page):
    page.locator("#cancel").click()
    confirm(page, "Request cancel")
    expect(page.locator("#task-state")).to_have_text("Canceled", timeout=PATIENCE)


def keep_its_artifacts(page):
    page.get_by_role("link", name="Set for this task").click()
    page.get_by_label("Keep.").check()
    confirm(page, "Record decision")


def built_on(server, agent, task):
    name = {"agent": task["agent"], "taskId": task["taskId"]}
    return server.find(agent, lambda other: name in other["references"])


def test_cancel_resume_redo_settled(server, page):
    server.find("translator", lambda task: task["state"] == "canceled")  # The opening history is over.
    server.find("translator", lambda task: task["state"] == "completed")
    translation = server.find("translator", lambda task: task["state"] == "working")
    summary = built_on(server, "summarizer", translation)
    newsletter = built_on(server, "publisher", summary)
    visit(page, server, translation)
    cancel(page)
    keep_its_artifacts(page)

    page.locator("#resume").click()
    expect(page.get_by_role("dialog").get_by_role("checkbox", disabled=True)).to_have_count(1)
    confirm(page, "Start the new task")
    expect(page.locator("#sent-resume")).to_contain_text("Resume completed", timeout=PATIENCE)
    expect(page.locator("#versions li li").last).to_contain_text("Latest acceptable")
    resumed = built_on(server, "translator", translation)
    left = server.task("translator", translation["taskId"])["artifacts"]
    whole = [artifact["name"] for artifact in left if artifact["status"] == "whole"]
    made = [artifact["name"] for artifact in resumed["artifacts"]]
    assert whole and len(whole + made) == len({*whole, *made}) == 5
    assert [warning["level"] for warning in resumed["warnings"]] == ["resumed"]
    assert resumed["references"] == [{"agent": "translator", "taskId": translation["taskId"]}]  # It quotes no other.

    for dependent in (summary, newsletter):
        assert server.task("translator", translation["taskId"])["settled"] is False
        visit(page, server, dependent)
        page.locator("#redo").click()
        confirm(page, "Start the new task")
        expect(page.locator("#warnings")).to_contain_text("Redone", timeout=PATIENCE)
    assert built_on(server, "publisher", built_on(server, "summarizer", resumed))["warnings"] == []
    visit(page, server, translation)
    expect(page.locator("#settled")).to_have_text("Settled")


def test_cancel_compensate_settled(server, page, install):
    def having(kind):
        effects = server.get("/api/v1/effects", params={"agent": "booking", "kind": kind}).json()["effects"]
        return {effect["taskId"] for effect in effects}

    def booked():
        # One that has its car too may end before the page is open.
        trips = (server.task("booking", trip) for trip in having("hotel") - having("car"))
        return next((trip for trip in trips if trip["state"] == "working"), None)

    server.find("booking", lambda task: task["state"] == "canceled")  # The opening history is over.
    trip = wait_for(booked, "a booked hotel", timeout=120)
    visit(page, server, trip)
    cancel(page)
    keep_its_artifacts(page)

    for row in page.locator("#effects tbody tr").all():
        expect(page.locator("#settled")).to_have_count(0)
        row.get_by_role("link", name="Undo").click()
        confirm(page, "Send the undo")
        expect(row.locator(".badge")).to_have_text("Undone", timeout=PATIENCE)
        expect(row).to_contain_text("completed")
    expect(page.locator("#settled")).to_have_text("Settled")

    with install() as copy:
        copy.run("ingest", "-", input=server.run("export").stdout)
        ledgers = [each.get("/api/v1/effects", params={"task": trip["taskId"]}).json() for each in (server, copy)]
    assert ledgers[0] == ledgers[1]
    assert {(effect["standing"], effect["reason"]) for effect in ledgers[1]["effects"]} == {
        ("undone", "The plans have changed")
    }
