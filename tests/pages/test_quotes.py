"""A quote is an edge like any other, whose evidence can be read and dismissed."""

import html
import json

import pytest
from django.core.management import call_command

from tasks.models.access import AuditEntry
from tasks.models.agents import Agent
from tasks.queries.tasks import get_task
from tasks.rules.access import COMMAND_LINE
from tasks.services import agents, erasure, exports, people
from tasks.wire.files.exports import AgentSettings
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import levels, report, send

pytestmark = pytest.mark.django_db

DRAFT = "The supplier shall deliver all goods in < 30 days of the order, and shall bear the cost & risk of any delay"
PAGE = "/tasks/summarizer/summary"
DISMISSAL = {"agent": "summarizer", "taskId": "summary", "source": {"agent": "worker", "taskId": "up"}, "note": "Stock"}


def paste(rest=" unless the"):
    send(ev.task("up", at=0), ev.chunk("up", "a", f"Clause 4. {DRAFT}{rest}", name="contract.txt", append=True, at=1))
    send(ev.task("summary", text=f"Sum up: {DRAFT.upper()}. Be brief.", at=2), agent="summarizer")
    send(ev.status("summary", "completed", at=3), ev.task("letter", references=["summary"], at=4), agent="summarizer")
    report()


def cancel():
    send(ev.cancel_request("up", at=5), ev.status("up", "canceled", at=6))
    report()


def edge_panel(client):
    edge = f"{get_task('worker', 'up', None).pk}_{get_task('summarizer', 'summary', None).pk}"
    return client.get(f"/lineage?agent=worker&task=up&edge={edge}")


def post(client, body):
    return client.post("/api/v1/dismissals", body, content_type="application/json")


def test_a_warning_shows_both_texts_with_the_passage_marked_and_the_cut(operator):
    paste(), cancel()
    page = operator.get(PAGE)
    escaped = html.escape(DRAFT)
    assert f"Clause 4. <mark>{escaped}</mark> unless the<span" in page.text
    assert "Sum up: <mark>THE SUPPLIER SHALL" in page.text and "DELAY</mark>. Be brief." in page.text
    text = text_of(page)
    assert "Its input holds a passage of that task's output." in text
    assert "unless the Cut here, at 128 bytes" in text and "Quoted contract.txt Cut" in text


def test_a_cut_far_from_the_passage_is_shown_too(operator):
    paste(rest=" and so on" * 100 + " until the very la"), cancel()
    assert "until the very la Cut here" in text_of(operator.get(PAGE))


def test_long_texts_are_compared_only_when_asked(operator, monkeypatch):
    monkeypatch.setattr("dashboard.views.quotes.LONGEST_LIVE", 200)
    paste(), cancel()
    page = operator.get(PAGE)
    assert "<mark>" not in page.text and "cannot be shown" not in page.text
    assert "<mark>The supplier" in operator.get(link(page, "Compare the texts")).text


def test_a_replaced_version_is_not_said_to_be_cut(operator):
    paste()
    send(ev.chunk("up", "a", "Another text", at=4))
    cancel()
    text = text_of(operator.get(PAGE))
    assert "Replaced since" in text and "Cut here" not in text


def test_erased_text_is_not_shown(operator):
    paste(), cancel()
    erasure.erase(COMMAND_LINE, "worker", "up", "Asked to")
    text = text_of(operator.get(PAGE))
    assert "Used interim output" in text and "The passage cannot be shown" in text and "Clause 4" not in text


def test_a_quote_with_no_warning_is_in_the_graph_the_timeline_and_the_confirmation(operator):
    agents.save("worker", url="http://127.0.0.1:9")
    paste()
    panel = edge_panel(operator)
    assert 'class="edge quoted' in panel.text and "<mark>The supplier" in panel.text
    assert "21 words match" in text_of(operator.get(link(panel, "Compare the texts")))
    links = operator.get("/lineage/export?agent=worker&task=up").json()["links"]
    assert [row["kinds"] for row in links] == [["quoted"], ["referenced"]]
    assert "Quoted by summarizer / summary" in text_of(operator.get("/tasks/worker/up"))
    assert "Dependents put at risk 2" in text_of(operator.get("/cancel?agent=worker&task=up"))


def test_an_operator_dismisses_a_match_and_restores_it(operator):
    paste(), cancel()
    address = link(operator.get(PAGE), "Dismiss this match")
    assert operator.post(address, {"reason": " "}).status_code == 400
    assert operator.post(address, {"reason": "A stock clause"}).status_code == 302
    assert (levels("summary", "summarizer"), levels("letter", "summarizer")) == ({}, {})
    assert "dismissed this match already" in operator.post(address, {"reason": "Again"}).text

    page = operator.get(PAGE)
    assert "Not counted as quoting worker up" in text_of(page)
    assert "Dismissed by operator" in text_of(operator.get(link(page, "Compare")))
    assert "Match of text worker/up: dismissed" in text_of(operator.get(f"{PAGE}?tab=decisions"))
    assert "will again count" in text_of(operator.get(link(page, "Restore")))
    assert operator.post(link(page, "Restore"), {"reason": "It was pasted"}).status_code == 302
    assert (levels("summary", "summarizer"), levels("letter", "summarizer")) == (
        {"up": "confirmed"},
        {"up": "inherited"},
    )
    assert list(AuditEntry.objects.filter(action="decision.dismiss-quote").order_by("pk").values_list("detail")) == [
        ("the match with worker/up: dismissed. A stock clause",),
        ("the match with worker/up: taken back. It was pasted",),
    ]


def test_the_api_dismisses_and_restores(operator):
    paste(), cancel()
    assert post(operator, DISMISSAL | {"dismissed": False}).status_code == 409
    assert post(operator, DISMISSAL | {"taskId": "letter"}).json() == {
        "error": "The task is not known to quote that one."
    }
    assert post(operator, DISMISSAL | {"note": " "}).json()["error"].startswith("note:")
    assert post(operator, DISMISSAL).json() == DISMISSAL | {"dismissed": True, "repeat": False}
    assert levels("summary", "summarizer") == {}
    assert post(operator, DISMISSAL | {"dismissed": False}).status_code == 200
    assert levels("summary", "summarizer") == {"up": "confirmed"}


def test_an_administrator_turns_matching_off_and_on(client):
    paste(), cancel()
    client.force_login(people.add("admin", "admin").user)
    client.post("/agents/edit?agent=worker", {"skip_text": "on"})
    assert levels("summary", "summarizer") == {}
    assert '"match_text": false' in AuditEntry.objects.filter(action="agent.change").get().detail
    assert client.get("/agents/edit?agent=worker").context["form"]["skip_text"].value() is True
    lines = [json.loads(line) for line in exports.lines()]
    assert [line.get("matchText") for line in lines if line["taskwakeExport"] == "agent"] == [None, False]

    call_command("agent", "add", "worker", "--match-text")
    assert levels("summary", "summarizer") == {"up": "confirmed"}
    exports.restore_agent(AgentSettings("worker", 60, False, match_text=False))
    assert not Agent.objects.get(name="worker").match_text
    assert levels("summary", "summarizer") == {}
