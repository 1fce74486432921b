"""The ways that are taken for very many dependents give what the plain ones do."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tasks.db.sql import postgres, select
from tasks.derived import derive, spend, warnings
from tasks.models.derived import WarningRow
from tasks.models.log import TaskRow
from tasks.queries import graph
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def readers(count):
    send(ev.task("source", at=0), ev.chunk("source", "a", at=1))
    send(
        *(
            ev.task(f"t{n}", "completed", references=[f"t{n // 3 - 1}" if n > 2 else "source"], at=2)
            for n in range(count)
        )
    )
    derive.catch_up()


@pytest.mark.parametrize("levels", [0, 2, 32])
def test_a_walk_by_levels_finds_the_same_tasks(monkeypatch, levels):
    monkeypatch.setattr(graph, "_LEVELS", levels)
    send(ev.task("apart"), ev.consumed("t0", "t39", "a"))  # which makes a cycle
    readers(50)
    source = [TaskRow.objects.get(a2a_id="source").pk]
    assert graph.all_descendants(source) == graph.descendants(source)
    assert len(graph.all_descendants(source)) == 51


def test_many_warnings_are_stored_as_they_were_derived_in_few_queries(monkeypatch):
    monkeypatch.setattr(warnings, "_QUICK", 5)
    readers(400)
    send(ev.status("source", "canceled", at=11))
    with CaptureQueriesContext(connection) as queries:
        derive.catch_up()
    assert len(queries) < 150
    wanted = warnings.derive(set(TaskRow.objects.values_list("pk", flat=True)))
    assert set(WarningRow.objects.values_list(*warnings.COLUMNS)) == set(wanted.values())
    assert len(wanted) == 400


def test_a_page_wakes_the_job_for_what_it_leaves(monkeypatch, django_capture_on_commit_callbacks):
    monkeypatch.setattr(warnings, "_QUICK", 2)
    readers(10)
    woken = []
    monkeypatch.setattr(derive._left_to_the_job, "_listeners", [lambda: woken.append(True)])
    send(ev.status("source", "canceled", at=11))
    with django_capture_on_commit_callbacks(execute=True):
        assert not derive.catch_up(45)
    assert woken


def test_only_a_round_avoids_scans(monkeypatch):
    def scans():
        return select("SHOW enable_seqscan")[0][0] if postgres() else None

    during = []
    monkeypatch.setattr(spend, "update", lambda pks: during.append(scans()))
    send(ev.task("t"))
    derive.catch_up()
    assert [*during, scans()] == (["off", "on"] if postgres() else [None, None])
