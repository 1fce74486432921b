"""Nothing that arrives later brings an erased task's text back."""

import pytest

from tasks.eventlog.record import decide
from tasks.models.log import EventRow
from tasks.queries.search import Filters, find
from tasks.rules.access import COMMAND_LINE
from tasks.rules.events import Decision
from tasks.rules.policy import ERASED
from tasks.services import erasure, exports, people
from tasks.services.rebuild import rebuild
from tests.files.importing import ingest
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import report, send, task

pytestmark = pytest.mark.django_db


@pytest.fixture
def admin(client):
    client.force_login(people.add("root", "admin", None).user)
    return client


def running():
    send(ev.task("t", text="Zanzibar plans"), ev.chunk("t", "x", "Zanzibar draft"), ev.spend("t", "2"))


def final_snapshot():
    snapshot = ev.task("t", "canceled", text="Zanzibar plans")
    file = {"raw": "WmFuemliYXI=", "filename": "Zanzibar.txt"}
    snapshot["task"]["artifacts"] = [
        {"artifactId": "x", "parts": [{"text": "Zanzibar draft, and more"}]},
        {"artifactId": "y", "parts": [file]},
    ]
    snapshot["task"]["history"].append({"messageId": "m2", "role": "ROLE_USER", "parts": [file]})
    snapshot["task"]["metadata"] = {"note": "Zanzibar", "taskwake": {"spend": {"amount": "3", "counter": "c"}}}
    return snapshot


def assert_gone(client):
    assert b"Zanzibar" not in b"".join(exports.lines())
    assert find(Filters(q="Zanzibar"), None).tasks == []
    for tab in ("summary", "artifacts", "messages", "events"):
        assert "Zanzibar" not in client.get(f"/tasks/worker/t?tab={tab}").content.decode()
    assert client.get("/artifact/download?agent=worker&task=t&artifact=x").status_code == 410


@pytest.mark.parametrize("source", ["reply", "poll", "file", "push", "reporter"])
def test_later_events_count_without_their_content(admin, source):
    running()
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    send(ev.said("t", "On Zanzibar"), ev.chunk("t", "z", "Zanzibar", last=True), source=source)
    assert send(final_snapshot(), source=source).accepted == 1
    assert send(final_snapshot(), source=source).duplicates == 1
    found = task("t")
    assert (found["state"], found["spend"][0]["total"]) == ("canceled", "5")
    assert [(a["bytes"], a["erased"]) for a in found["artifacts"]] == [(24, True), (8, True), (8, True)]
    assert_gone(admin)
    rebuild()
    assert task("t") == found
    assert "stored even so" not in text_of(admin.get("/tasks/worker/t"))


def test_an_export_from_before_the_erasure_adds_nothing(admin):
    running()
    export = b"".join(exports.lines())
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    before = report()
    assert ingest(export).added == 0
    assert report() == before
    assert_gone(admin)


def test_the_banner_admits_content_that_is_still_stored(admin):
    running()
    decide("worker", "t", Decision(ERASED, "", "erased", "someone", "Elsewhere"))
    assert "Some content is stored even so" in text_of(admin.get("/tasks/worker/t"))
    assert not erasure.erase(COMMAND_LINE, "worker", "t", "Again").repeat
    assert "stored even so" not in text_of(admin.get("/tasks/worker/t"))
    assert not EventRow.objects.filter(raw__contains="Zanzibar").exists()
