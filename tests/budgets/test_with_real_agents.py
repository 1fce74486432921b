"""A budget stops a workflow of ordinary ADK agents, which pass no cancel down themselves."""

import re
from decimal import Decimal
from urllib.parse import urlencode

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.peers.launched import launch
from tests.peers.model_server import prompt

pytestmark = pytest.mark.timeout(900)  # The first run installs the frameworks.

WORDS = 20_000  # of the prompt, so that each call costs enough to show


def cost(call):
    """By Google's list for gemini-2.5-flash."""
    return (call.input_tokens * Decimal("0.30") + call.output_tokens * Decimal("2.50")) / 10**6


def test_every_task_stops_and_the_page_has_the_true_total(server, models, page):
    with launch(server, models, {"manager": "on_adk.py", "analyst": "on_adk.py"}) as agents:
        manager, analyst = agents["manager"], agents["analyst"]
        for agent in agents.values():
            server.add_agent(agent.name, "--url", agent.url)

        def start(name, hold):
            script = {"tool": "transfer_to_agent,look_up", "agent_name": "analyst", "words": 400, "hold": hold}
            return manager.send(prompt(WORDS, name=name, **script))

        # A first run shows what the calls cost. The budget is then set between the first call and the second.
        trial = start("trial", hold=1000)
        first, second, _ = map(cost, models.wait("trial", "finished", "finished", "finished"))
        manager.seen(trial, lambda task: task["state"] == "completed")
        amount = round(first + second / 2, 6)
        server.run("budget", "set", "cap", "--amount", str(amount), "--agent", "manager", "--enforce")

        task_id = start("runaway", hold=200)  # Its third call goes on until the caller hangs up.
        manager.seen(task_id)
        page.goto(f"{reverse('workflow')}?{urlencode({'agent': 'manager', 'task': task_id})}")
        expect(page.locator("#workflow-tasks")).to_have_text("2", timeout=30_000)
        expect(page.locator("#workflow-running")).to_have_text("All ended", timeout=30_000)

        root = manager.seen(task_id, lambda task: task["state"] == "canceled")
        [reference] = root["references"]
        delegate = analyst.seen(reference["taskId"], lambda t: t["state"] == "canceled" and not t["calls"]["inFlight"])
        assert root["cancel"]["outcome"] == delegate["cancel"]["outcome"] == "honored"
        finished = [call for call in models.calls("runaway") if call.state == "finished"]
        assert len(finished) == root["calls"]["finished"] + delegate["calls"]["finished"] == 2
        true_total = sum(map(cost, finished))
        assert true_total == sum(Decimal(task["spend"][0]["total"]) for task in (root, delegate)) > amount

        shown = Decimal(re.search(r"\d+\.\d+", page.locator("#workflow-total").inner_text())[0])
        assert shown == pytest.approx(true_total, abs=Decimal(1).scaleb(shown.as_tuple().exponent))
        assert len(shown.as_tuple().digits) >= 2
