"""What keeps ingest cheap, counted and not timed."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tasks.budgets import looking
from tasks.db.sql import Columns
from tasks.derived import derive
from tasks.models.budgets import Breach, Budget
from tasks.models.log import TaskRow
from tasks.rules.units import SECOND, UNIT, to_time
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def copied():
    return list(TaskRow.objects.values_list("started_at", "context_id"))


def test_a_new_task_writes_each_of_its_indexes_once(monkeypatch):
    updated, update = set(), Columns.update

    def noting(columns, rows):
        if rows and columns.model is TaskRow:
            updated.update(columns.names[1:])
        update(columns, rows)

    monkeypatch.setattr(Columns, "update", noting)
    send(ev.task("t", at=1), ev.chunk("t", "a", at=2), ev.spend("t", "1", at=3))
    assert "folded" in updated
    assert not updated & {field for index in TaskRow._meta.indexes for field in index.fields}
    assert copied() == [(to_time(ev.START) + SECOND, "c1")]


def test_the_first_event_to_arrive_need_not_be_the_first():
    send(ev.task("t", context="later", at=5), ev.task("t", "submitted", context="earlier", at=1))
    assert copied() == [(to_time(ev.START) + SECOND, "earlier")]


def test_a_budget_reads_no_charge_of_workflows_within_it():
    budgets = [Budget.objects.create(name="cap", amount=5 * UNIT)]

    def look():
        derive.catch_up()
        pks = list(TaskRow.objects.values_list("pk", flat=True))
        with CaptureQueriesContext(connection) as queries:
            looking.look(budgets, pks)
        return [query["sql"] for query in queries]

    send(ev.task("root"), ev.spend("root", "2"), ev.task("a"), ev.delegated("root", "a"))
    few = look()
    send(*(ev.spend("a", "0.1") for _ in range(30)), *(ev.task(f"t{n}") for n in range(30)))
    many = look()
    assert len(many) == len(few) and not any("charge" in query for query in many)
    assert not Breach.objects.exists()
    send(ev.spend("a", "0.000000001"))
    look()
    assert Breach.objects.get().task.a2a_id == "root"
