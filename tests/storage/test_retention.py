"""Old content goes, and the figures stay."""

from pathlib import Path

import pytest
from django.core.management import call_command

from tasks.models.log import EventRow
from tasks.queries.search import Filters, find
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import report, send, task

pytestmark = pytest.mark.django_db
CASES = sorted(map(str, (Path(__file__).parents[1] / "cases" / "core").glob("*.jsonl")))


def figures():
    tasks = report()
    for found in tasks.values():
        for artifact in found["artifacts"]:
            del artifact["erased"]
    return tasks


def story(task_id, state, *references):
    return [
        ev.task(task_id, text="Confidential", references=references, at=0, id="e1"),
        ev.chunk(task_id, "x", "Confidential", last=True, at=1, id="e2"),
        ev.status(task_id, state, at=2, id="e3"),
    ]


def with_content():
    return set(EventRow.objects.filter(raw__contains="Confidential").values_list("task__a2a_id", flat=True))


def test_erasing_every_task_changes_no_figure_even_after_a_rebuild_and_a_new_import():
    call_command("ingest", *CASES)
    before = figures()
    for view in find(Filters(), None, limit=1000).tasks:
        erasure.erase(COMMAND_LINE, view.task.agent, view.task.id, "Asked for")
    rebuild()
    call_command("ingest", *CASES)
    assert len(before) > 40
    assert figures() == before
    assert not EventRow.objects.filter(raw__contains="Please do the job").exists()


def test_nothing_unsettled_or_recent_is_dropped():
    old = [*story("done", "completed"), *story("running", "working"), *story("undecided", "canceled")]
    send(*old, *story("failed", "failed"), *story("warned", "completed", "failed"), received=3)
    send(*story("imported-today", "completed"))
    assert sum(erasure.expire(30)) == 1
    assert with_content() == {"running", "undecided", "failed", "warned", "imported-today"}
    assert sum(erasure.expire(30)) == 0


def test_old_content_that_arrives_after_retention_is_not_stored():
    send(*story("t", "completed"), received=3)
    assert sum(erasure.expire(30)) == 1
    send(ev.message("t", "Confidential too", at=1))
    assert (sum(erasure.expire(30)), with_content()) == (0, set())


def test_retention_is_off_by_default(settings):
    assert settings.RETENTION_DAYS == 0


def test_an_erased_task_is_not_found_by_its_text_and_has_no_hash_once_it_grows():
    send(*story("t", "working"))
    assert len(find(Filters(q="Confidential"), None).tasks) == 1
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    assert find(Filters(q="Confidential"), None).tasks == []
    send(ev.chunk("t", "x", "more", append=True, at=5))
    assert [(a["bytes"], a["sha256"], a["erased"]) for a in task("t")["artifacts"]] == [(16, None, True)]
