"""An agent's page says what has been heard, and what is missing."""

import asyncio
import html
import json
import re

import pytest

from dashboard.reporter_wheel import wheel_name
from tasks import clock
from tasks.agents.discovery import CANNOT_LIST
from tasks.eventlog import health
from tasks.ingest.intake import submit
from tasks.ingest.offset import SenderClock
from tasks.models.health import GreetingRow
from tasks.models.outbox import Watch
from tasks.rules.access import Principal
from tasks.services import agents
from tests.support import events as ev
from tests.support import recording

pytestmark = pytest.mark.django_db(transaction=True)

SEES_ALL = {"version": "0.2.0", "automatic": True, "sees": ["tasks", "cancels", "delegations", "calls"], "blind": []}
URL = "http://127.0.0.1:9"


@pytest.fixture
def admin(signed_in):
    agents.save("worker")
    return signed_in("admin")


def greet(greeting, *events, **frame):
    async def send():
        batch = json.dumps({"batch": 0, "events": events, "reporter": greeting} | frame)
        principal = Principal("worker", "ingest", frozenset({"worker"}))
        return await (await submit(batch, principal, clock.now(), SenderClock(0))).answer()

    answer = asyncio.run(send())
    health.flush()
    return answer


def steps(client):
    """The words of each step, beginning with its status."""
    page = client.get("/agents/show?agent=worker").text.partition('id="checklist"')[2].partition("</section>")[0]
    found = (part.partition('">') for part in page.split('<li id="step-')[1:])
    return {key: html.unescape(" ".join(re.sub(r"<[^>]*>", " ", text).split())) for key, _, text in found}


def having(client, *statuses):
    return {key for key, text in steps(client).items() if text.startswith(statuses)}


def test_nothing_is_ticked_until_it_is_observed(admin):
    assert having(admin, "Heard", "Works") == set()
    greet(SEES_ALL | {"found": {"a2a-sdk": "1.4.1"}})
    assert having(admin, "Heard", "Works") == {"reporter"}
    [described] = admin.get("/api/v1/agents").json()["agents"]
    assert described["health"]["reporter"]["found"] == {"a2a-sdk": "1.4.1"}
    assert "It found a2a-sdk 1.4.1." in steps(admin)["reporter"]

    assert "#i-completed" in admin.get("/agents/show?agent=worker").text.partition('id="checklist"')[2]

    recording.send(ev.task("t1"), {"callsSeen": {"taskId": "t1"}})
    assert having(admin, "Heard", "Works") == {"reporter", "tasks"}
    assert having(admin, "None yet") == {"model-calls", "usage-and-prices", "cancel-requests", "delegations"}
    assert having(admin, "Missing") == {"sending-a-cancel"}

    recording.send(
        ev.spend("t1", "0.20"),
        {"cancelRequest": {"taskId": "t1"}},
        {"delegated": {"taskId": "t1", "to": {"taskId": "x"}}},
    )
    assert having(admin, "Heard") == {"reporter", "tasks", "usage-and-prices", "cancel-requests", "delegations"}
    recording.send({"call": {"taskId": "t1", "callId": "c1", "state": "inFlight"}})
    assert steps(admin)["model-calls"] == "Heard Model calls On its only task."


def test_a_gap_that_was_observed_comes_with_its_fix(admin):
    tokens = {"spend": {"taskId": "t1", "model": "home-made", "tokens": {"input": 5}}}
    recording.send(ev.task("t1"), tokens, ev.status("t1", "canceled"), source="push")
    found = steps(admin)
    assert found["usage-and-prices"].startswith("In part") and "Open Prices" in found["usage-and-prices"]
    assert found["cancel-requests"].startswith("Missing") and "taskwake-run" in found["cancel-requests"]
    assert found["model-calls"].startswith("Not seen")


def test_a_greeting_is_limited_and_stays_text(admin):
    greet({"version": "<b>\0", "found": {f"p{n}": n for n in range(99)}, "blind": ["<script>" * 99, 7, *"x" * 99]})
    row = GreetingRow.objects.get()
    assert (row.version, len(row.found), len(row.blind), len(row.blind[0])) == ("<b>\ufffd", 20, 19, 401)
    assert steps(admin)["reporter"].startswith("In part") and "<script><script>" in steps(admin)["reporter"]
    assert steps(admin)["tasks"].startswith("Missing")


@pytest.mark.parametrize(
    ("greeting", "frame"),
    [("hello", {}), ({"blind": ["x" * 70_000]}, {}), ({"agent": "other"}, {}), (SEES_ALL, {"source": "client"})],
)
def test_a_greeting_that_cannot_be_used_costs_no_events(admin, greeting, frame):
    agents.save("other")
    assert greet(greeting, ev.task("t1"), **frame)["accepted"] == 1
    assert not GreetingRow.objects.exists()


def test_an_answer_at_another_address_proves_nothing(admin):
    health.called(agents.save("worker", url=URL))
    health.flush()
    assert steps(admin)["sending-a-cancel"].startswith("Works")
    agents.save("worker", url=f"{URL}/moved")
    assert steps(admin)["sending-a-cancel"].startswith("Not known")


def test_an_agent_whose_reporter_works_is_not_failing(admin):
    agent = agents.save("worker", url=URL, watch=True)
    Watch.objects.create(agent=agent, checked_at=clock.now(), problem=f"No list. {CANNOT_LIST}", tasks=0, streams=0)

    def pages():
        return "".join(admin.get(f"/agents{page}?agent=worker").text for page in ("", "/show", "/setup"))

    assert pages().count("Watch failing") == 3
    greet(SEES_ALL)
    assert "failing" not in pages().lower() and CANNOT_LIST not in pages()
    assert pages().count("Tasks not listed") == 1 and "only those that run without the reporter" in pages()

    health.called(agent, "Connection refused.")
    health.flush()
    assert pages().count("Cannot be called") == 3 and "a cancel cannot be sent" in pages()


def test_the_lines_give_the_public_address(admin, settings):
    settings.PUBLIC_URL = "https://wake.example"
    page = admin.get("/agents/setup?agent=worker").text
    assert (
        f"pip install https://wake.example/reporter/{wheel_name()}\nexport TASKWAKE_URL=https://wake.example\n" in page
    )
