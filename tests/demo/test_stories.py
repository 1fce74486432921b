"""What the demo shows, from really running its agents."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.demo.running import Demo


@pytest.fixture(scope="module")
def demo(module_install):
    installation = module_install(TASKWAKE_DEMO_PACE=2)
    with Demo(installation.folder, **installation.env) as demo:
        yield demo


def builds_on(task):
    return lambda other: {"agent": task["agent"], "taskId": task["taskId"]} in other["references"]


def test_canceling_a_translation_cuts_a_document_and_warns_what_was_built_on_it(demo):
    demo.find("translator", lambda task: task["state"] == "canceled")  # The opening history is over.
    demo.find("translator", lambda task: task["state"] == "completed")
    running = demo.find("translator", lambda task: task["state"] == "working")
    summary = demo.find("summarizer", builds_on(running))
    demo.find("publisher", builds_on(summary))

    demo.cancel(running)
    task = demo.find("translator", lambda task: task["taskId"] == running["taskId"] and task["state"] == "canceled")
    *earlier, last = [artifact["status"] for artifact in task["artifacts"]]
    assert (set(earlier), last) == ({"whole"}, "cut")
    assert Decimal(task["spend"][0]["window"]) > 0
    [direct] = demo.find("summarizer", builds_on(running))["warnings"]
    [inherited] = demo.find("publisher", builds_on(summary))["warnings"]
    assert (direct["level"], direct["partial"], inherited["level"]) == ("confirmed", True, "inherited")
    assert demo.find("translator", lambda task: task["state"] == "working")["taskId"] != running["taskId"]


@pytest.mark.parametrize(
    ("agent", "check"),
    [
        ("indexer", "cancel_not_honored"),
        ("researcher", "active_after_cancel"),
        ("booking", "effect_uncompensated"),
    ],
)
def test_it_opens_with_stories_to_explore(demo, agent, check):
    assert demo.find(agent, lambda task: check in task["checks"])["cancel"]["requestedAt"]


def test_a_pasted_draft_is_found_by_its_text_alone(demo):
    draft = demo.find("copywriter", lambda task: task["state"] == "canceled")
    [warning] = demo.find("proofreader", lambda task: task["state"] == "completed" and task["warnings"])["warnings"]
    assert warning["source"] == {"agent": "copywriter", "taskId": draft["taskId"]}
    assert (warning["level"], warning["evidence"], warning["partial"]) == ("confirmed", "passage", True)


def test_the_canceled_draft_aborted_a_call_that_is_estimated(demo):
    draft = demo.find("copywriter", lambda task: task["state"] == "canceled")
    assert (draft["calls"], draft["atLeast"]) == ({"finished": 2, "inFlight": 0, "aborted": 1}, True)
    assert Decimal(draft["estimate"][0]["aborted"]) > Decimal(draft["spend"][0]["total"]) > 0


def test_the_orchestrators_delegates_outlive_it(demo):
    def has_time_left(task):  # The indexer that it starts takes 50 s.
        young = datetime.now(UTC) - datetime.fromisoformat(task["startedAt"]) < timedelta(seconds=35)
        return young and task["state"] == "working" and len(task["references"]) == 2

    running = demo.find("orchestrator", has_time_left)
    demo.cancel(running)
    task = demo.find("orchestrator", lambda task: task["taskId"] == running["taskId"] and task["state"] == "canceled")
    assert "delegate_still_running" in task["checks"]


def test_a_budget_stops_every_task_of_the_runaway(demo):
    runaway = demo.find("investigator", lambda task: task["state"] == "canceled")
    assert len(runaway["references"]) > 1
    for scout in runaway["references"]:
        demo.find("scout", lambda task, scout=scout: (task["taskId"], task["state"]) == (scout["taskId"], "canceled"))
    [breach] = [b for b in demo.get("/api/v1/budgets/breaches").json()["breaches"] if b["taskId"] == runaway["taskId"]]
    assert breach["enforcedAt"] and Decimal(breach["overshoot"]) > 0


def test_the_printed_link_signs_in_and_the_page_says_that_costs_are_simulated(demo):
    assert "simulated" in demo.http.get(demo.link, follow_redirects=True).text
