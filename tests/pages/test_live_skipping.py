"""A page that is redrawn in quick succession skips some reads, and still shows what a fresh one would."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.live.kept import Kept
from dashboard.views.overview import OVERVIEW
from dashboard.views.task import LIVE
from tasks.derived import freshness
from tasks.rules.access import Principal
from tasks.rules.units import SECOND, to_time
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

ADMIN = Principal("", "admin", None)


def draw(kept, live=LIVE["summary"], query="agent=worker&task=t"):
    freshness.for_command()
    with kept.in_use(), CaptureQueriesContext(connection) as queries:
        return live.render(query, ADMIN).regions, len(queries)


@pytest.fixture
def kept(monkeypatch):
    monkeypatch.setattr("tasks.clock.now", lambda: to_time(ev.START) + 100 * SECOND)  # A timeline reaches to now.
    send(ev.task("source", at=0), ev.task("t", references=["source"], at=1))
    kept = Kept()
    draw(kept)
    return kept


def test_chunks_and_charges_cost_fewer_reads_and_show_the_same(kept):
    for event in (ev.spend("t", "1", at=2), ev.chunk("t", "a", at=3), ev.chunk("t", "a", append=True, at=4)):
        send(event)
        (shown, queries), (fresh, all_queries) = draw(kept), draw(Kept())
        assert shown == fresh
    assert kept.skipped and queries <= all_queries - 7


@pytest.mark.parametrize(
    "event",
    [
        ev.cancel_request("t", at=3),
        ev.status("t", "completed", at=3),
        ev.effect("t", "email", key="k", at=3),
        ev.delegated("t", "other", at=3),
        ev.status("source", "canceled", at=3),
        ev.task("reader", references=["t"], at=3),
    ],
)
def test_any_other_change_among_them_has_all_read(kept, event):
    send(ev.spend("t", "1", at=2), event)
    assert draw(kept)[0] == draw(Kept())[0]
    assert not kept.skipped


def test_a_change_to_another_task_has_all_read(kept):
    before = draw(kept)[0]
    send(ev.task("reader", references=["t"], at=3))
    assert draw(kept)[0]["task/lineage.html"] != before["task/lineage.html"]


def test_the_overview_ranks_again_for_a_cancel_but_not_for_each_charge():
    kept = Kept()
    send(ev.task("t"), ev.spend("t", "1"))
    draw(kept, OVERVIEW, "")
    send(ev.spend("t", "1"))
    assert "$2.00" in draw(kept, OVERVIEW, "")[0]["overview/list.html"] and kept.skipped
    send(ev.cancel_request("t"))
    send(ev.spend("t", "1"))
    assert "Spending after a cancel" in draw(kept, OVERVIEW, "")[0]["overview/attention.html"]
