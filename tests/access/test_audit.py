import csv
import io

import pytest

from tasks import clock
from tasks.models.access import AuditEntry
from tasks.rules.access import COMMAND_LINE
from tasks.services import audit
from tests.support.recording import time_at

pytestmark = pytest.mark.django_db


def subjects(admin, query):
    return [entry.subject for entry in admin.get(f"/audit?{query}").context["entries"]]


def test_actions_are_logged_with_who_did_them(signed_in):
    admin = signed_in("admin")
    admin.post(
        "/agents/new", {"name": "one", "url": "http://127.0.0.1:9/?key=hidden", "kind": "bearer", "secret": "hidden"}
    )
    admin.post("/tokens/new", {"name": "script", "role": "viewer", "reach": "all"})
    admin.post("/people/new", {"name": "viewer", "role": "viewer", "reach": "all"})
    admin.post("/logout")
    entries = AuditEntry.objects.order_by("pk")
    assert [entry.action for entry in entries] == ["agent.add", "token.add", "person.add", "person.link", "session.end"]
    assert {(entry.actor, entry.actor_key) for entry in entries} == {("admin", f"person:{admin.person.pk}")}
    assert "hidden" not in str(list(entries.values()))


def test_search_by_words_action_and_day(signed_in, monkeypatch):
    admin = signed_in("admin")
    for day, (action, subject, detail) in enumerate(
        [("cancel.request", "one/t1", "Too costly"), ("cancel.request", "one/t2", "100% wrong"), ("price.set", "m", "")]
    ):
        monkeypatch.setattr(clock, "now", lambda day=day: time_at(day * 86_400))
        audit.log(COMMAND_LINE, action, subject, detail)
    assert subjects(admin, "q=COSTLY+one") == ["one/t1"]
    assert subjects(admin, "q=%25") == ["one/t2"]
    assert subjects(admin, "action=cancel.request") == ["one/t2", "one/t1"]
    assert subjects(admin, "since=2026-03-03&until=2026-03-03") == ["one/t2"]
    assert "since: Enter a valid date." in admin.get("/audit?since=soon").text


def test_pages_and_export_leave_nothing_out(signed_in):
    admin = signed_in("admin")
    AuditEntry.objects.bulk_create(AuditEntry(at=n, action="test", subject=f"={n}") for n in range(2_050))
    first = admin.get("/audit").context
    assert subjects(admin, f"before={first['older']}")[0] == "=1949"
    text = b"".join(admin.get("/audit.csv?action=test")).decode()
    assert [row["subject"] for row in csv.DictReader(io.StringIO(text))] == [f"'={n}" for n in range(2_049, -1, -1)]
    assert AuditEntry.objects.latest("pk").action == "audit.export"


def test_any_text_can_be_logged():
    audit.log(COMMAND_LINE, "test", "a\0b\ud800", {"reason": "x" * 10_000})
    entry = AuditEntry.objects.get()
    assert (entry.subject, len(entry.detail)) == ("a\ufffdb\ufffd", audit.MOST_TEXT)
