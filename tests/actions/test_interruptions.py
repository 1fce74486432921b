"""Long work commits in steps. What it did before an interruption is in the audit log."""

import json

import pytest

from tasks.models.access import AuditEntry
from tasks.models.log import EventRow, TaskRow
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure
from tasks.services.imports import import_file
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db(transaction=True)


def test_an_import_whose_file_fails_half_way():
    def chunks():
        for number in range(3):
            yield json.dumps(ev.chunk("t", f"a{number}") | {"padding": "x" * 900_000}).encode() + b"\n"
        yield b"\n" * 2**21
        raise OSError("Input/output error")

    with pytest.raises(OSError, match="Input/output"):
        import_file(COMMAND_LINE, "events.jsonl", chunks(), "worker", lambda line, text: None)
    assert EventRow.objects.count() == 3
    assert AuditEntry.objects.get(action="file.import").detail.startswith("3 added")


def test_retention_that_is_stopped(monkeypatch):
    def first_step_only(days, expire=erasure.expire):
        yield next(expire(days))
        raise KeyboardInterrupt

    send(ev.task("t", "completed"))
    monkeypatch.setattr(erasure, "expire", first_step_only)
    with pytest.raises(KeyboardInterrupt):
        erasure.retain(COMMAND_LINE, 0)
    assert TaskRow.objects.get().erased_at
    assert AuditEntry.objects.get(action="retention").detail == "1 tasks older than 0 days"
