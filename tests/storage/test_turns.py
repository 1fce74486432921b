"""Rebuild and retention take short turns at the database, with room between them."""

from types import SimpleNamespace

import pytest
from django.db import connection

from tasks.eventlog import folding, turns
from tasks.models.log import TaskRow
from tasks.services import erasure
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import report, send

LENGTHS = {"a": 10, "b": 10, "c": 10, "long": 100, "d": 10}


@pytest.fixture
def folded_together(monkeypatch):
    """The tasks of each transaction that folds some anew."""
    for name, length in LENGTHS.items():
        chunks = (ev.chunk(name, "x", append=n > 0, at=1) for n in range(length - 1))
        send(*chunks, ev.status(name, "completed", at=2), received=3)
    names, groups = dict(TaskRow.objects.values_list("pk", "a2a_id")), []

    def refold(pks, refold=folding.refold):
        groups.append(sorted(names[pk] for pk in pks))
        return refold(pks)

    monkeypatch.setattr(turns, "EVENTS_A_TURN", 35)
    monkeypatch.setattr(folding, "refold", refold)
    return groups


@pytest.mark.django_db
def test_a_rebuild_takes_a_bounded_number_of_events_at_a_time(folded_together):
    before, steps = report(), []
    assert rebuild(steps.append) == 5
    assert (folded_together, steps) == ([["a", "b"], ["c"], ["long"], ["d"]], [2, 1, 1, 1])
    assert report() == before


@pytest.mark.django_db
def test_so_does_retention_and_it_spares_a_task_that_was_heard_from_meanwhile(folded_together):
    steps = erasure.expire(30)
    assert next(steps) == 2
    send(ev.spend("c", "1"))
    assert list(steps) == [0, 1, 1]
    assert [group for group in folded_together if group] == [["a", "b"], ["long"], ["d"]]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("held", "next_try"), [(0.008, 0.005), (0.06, 0.025), (0.13, 0.05), (0.23, 0.1), (9, 0.1)])
def test_on_sqlite_the_lock_stays_free_until_a_waiting_writer_has_tried_again(monkeypatch, held, next_try):
    """`next_try` is from SQLite's own table of delays."""
    clock, rests = SimpleNamespace(now=100.0), []
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=rests.append))
    job = turns.Turns()
    for _ in range(2):
        with job.take():
            clock.now += held
    assert rests[0] == 0 < next_try < rests[1] if connection.vendor == "sqlite" else not rests
