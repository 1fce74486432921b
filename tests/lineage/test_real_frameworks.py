"""Real agents that declare nothing. Each is canceled from the dashboard, and what rests on it is warned on screen."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.reading import open_live
from tests.peers import frameworks
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)  # The first run installs the frameworks.


@pytest.fixture(scope="module")
def agents(server):
    with frameworks.watched_by(server) as agents:
        yield agents


def working(server, agent):
    def find():
        tasks = server.get("/api/v1/tasks", params={"agent": agent}).json()["tasks"]
        return next((task["taskId"] for task in tasks if task["state"] == "working"), None)

    return wait_for(find, f"a task of {agent}")


def linked(server, agent, task_id):
    wait_for(lambda: (server.task(agent, task_id) or {}).get("references"), "the edge")


def cancel(page, server, agent, task_id, at_risk=None):
    open_live(page, server.task_url(agent, task_id))
    page.locator("#cancel").click()
    dialog = page.get_by_role("dialog")
    if at_risk:
        expect(dialog.locator("#at-risk")).to_contain_text(at_risk)
    dialog.get_by_label("Reason").fill("The figures are wrong")
    dialog.get_by_role("button", name="Request cancel").click()
    expect(page.locator("#task-state")).to_have_text("Canceled")


def warning_of(page, server, agent, task_id, wording):
    """Its source, level and evidence, once the completed task's page shows it."""
    wait_for(lambda: server.task(agent, task_id), "the task")
    open_live(page, server.task_url(agent, task_id))
    expect(page.locator("#task-state")).to_have_text("Completed")
    expect(page.locator("#warnings")).to_contain_text(re.compile(wording, re.IGNORECASE))
    assert server.get("/api/v1/safety", params={"agent": agent, "taskId": task_id}).json()["safe"] is False
    [warning] = server.task(agent, task_id)["warnings"]
    return warning["source"]["taskId"], warning["level"], warning["evidence"]


def test_an_adk_agent_completes_on_the_interim_words_of_its_canceled_sub_agent(page, server, agents):
    parent = agents["manager"].send("How did the north do last quarter?")
    delegate = working(server, "analyst")
    linked(server, "manager", parent)
    cancel(page, server, "analyst", delegate, at_risk="manager")
    expect(page.locator("main")).to_contain_text("sales in the northern region fell by a third")
    assert warning_of(page, server, "manager", parent, "may have used") == (delegate, "likely", "delegation")


def test_a_traced_adk_agent_goes_on_without_its_canceled_agent_tool(page, server, agents):
    parent = agents["planner"].send("Plan the next order")
    delegate = working(server, "analyst")
    cancel(page, server, "analyst", delegate)
    assert warning_of(page, server, "planner", parent, "went on without") == (delegate, "likely", "delegation")


def test_a_langgraph_pair_is_joined_only_by_pasted_text(page, server, agents):
    source = agents["drafter"].send("Draft a notice about the bridge")
    draft = wait_for(lambda: (text := agents["drafter"].written(source)).endswith("unless") and text, "the draft")
    reader = agents["editor"].send(f"Write a headline for this:\n\n> {draft}")
    linked(server, "editor", reader)
    cancel(page, server, "drafter", source, at_risk="editor")
    assert warning_of(page, server, "editor", reader, "used interim output") == (source, "confirmed", "passage")
