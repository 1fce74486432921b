"""A page that is refreshed in quick succession draws only the panels that changed, and shows what a fresh one would."""

import random
from pathlib import PurePath

import pytest

from dashboard.live import LiveView, Panel, view
from dashboard.live.panels import Kept
from dashboard.views.overview import OVERVIEW
from dashboard.views.task import LIVE
from tasks.derived import freshness
from tasks.eventlog.record import decide
from tasks.models.budgets import Budget
from tasks.rules.access import Principal
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.rules.units import SECOND, to_time
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db

ADMIN = Principal("", "admin", None)
ALL = "all"


class Page:
    def __init__(self, live, query="agent=worker&task=t"):
        self.live, self.query, self.kept = live, query, Kept()
        self.refresh()

    def refresh(self):
        """Returns the names of the panels that were drawn."""
        freshness.for_command()
        self.shown = self.live.render(self.query, ADMIN, self.kept).regions
        return {PurePath(name).stem for name in self.shown.keys() - self.kept.skipped} if self.kept.skipped else ALL

    def stale(self):
        fresh = self.live.render(self.query, ADMIN).regions
        return [name for name in fresh if fresh[name] != self.shown[name]]


@pytest.fixture(autouse=True)
def tasks(monkeypatch):
    monkeypatch.setattr("tasks.clock.now", lambda: to_time(ev.START) + 1000 * SECOND)  # A timeline reaches to now.
    send(ev.task("source", at=0), ev.task("t", references=["source"], at=1))


def test_a_skipped_panel_is_neither_read_nor_rendered(monkeypatch):
    monkeypatch.setattr(view, "VIEWS", {})
    state, reads = {"version": 1}, []

    def read(page):
        reads.append(page["version"])
        return {"behind": len(reads) > 1}

    panel = Panel("components/behind.html", lambda page: page["version"], read)
    page = Page(LiveView("counted", lambda params, principal: state, [panel]))
    first = page.shown[panel.template]
    assert page.refresh() == set() and reads == [1] and page.shown[panel.template] is first
    state["version"] = 2
    assert page.refresh() == ALL and reads == [1, 2] and "still being worked out" in page.shown[panel.template]


@pytest.mark.parametrize(
    ("event", "drawn"),
    [
        (ev.spend("t", "1", at=3), {"spend", "aside"}),
        (ev.chunk("t", "a", at=3), {"spend", "aside", "artifacts", "versions"}),
        (ev.message("t", at=3), {"spend", "aside", "messages"}),
        (ev.spend("source", "1", at=3), set()),
        (ev.status("t", "input-required", at=3), ALL),
        (ev.status("t", "completed", at=3), ALL),
        (ev.cancel_request("t", at=3), ALL),
        (ev.effect("t", "email", key="k", at=3), ALL),
        (ev.delegated("t", "other", at=3), ALL),
        (ev.status("source", "canceled", at=3), ALL),
        (ev.task("reader", references=["t"], at=3), ALL),
    ],
)
def test_the_panels_of_a_running_task_that_an_event_draws(event, drawn):
    page = Page(LIVE["summary"])
    send(event)
    assert (page.refresh(), page.stale()) == (drawn, [])


def test_a_decision_draws_all():
    page = Page(LIVE["summary"])
    decide("worker", "t", Decision(TASK_POLICY, value="bill", by="operator", reason="Agreed"))
    assert (page.refresh(), page.stale()) == (ALL, [])


def test_under_a_cancel_a_charge_draws_all():
    send(ev.cancel_request("t", at=2))
    page = Page(LIVE["summary"])
    send(ev.spend("t", "1", at=3))
    assert (page.refresh(), page.stale()) == (ALL, [])


def test_a_charge_moves_the_budget():
    Budget.objects.create(name="Small", amount=5 * 10**9)
    page = Page(LIVE["summary"])
    send(ev.spend("t", "1", at=3))
    assert (page.refresh(), page.stale()) == ({"spend", "aside", "panel"}, [])
    assert "$1.00" in page.shown["budgets/panel.html"]


def test_no_tab_is_ever_stale_while_a_task_and_its_neighbours_run():
    kinds = [
        lambda at: ev.spend("t", "1", at=at),
        lambda at: ev.spend("t", None, model="unpriced", tokens={"input": 5, "output": 1}, at=at),
        lambda at: ev.spend("t", "1", at=2),  # late
        lambda at: ev.chunk("t", "a", name="Report", append=True, at=at),
        lambda at: ev.chunk("t", "b", last=True, at=at),
        lambda at: ev.chunk("source", "a", name="Report", at=at),
        lambda at: ev.call("t", f"call{at}", "inFlight", at=at),
        lambda at: ev.message("t", at=at),
        lambda at: ev.said("t", {"text": f"Step {at}"}, at=at),
        lambda at: ev.effect("t", key=f"k{at}", at=at),
        lambda at: ev.task("reader", references=["t"], at=at),
        lambda at: ev.consumed("reader", "t", "a", at=at),
        lambda at: ev.delegated("t", "helper", at=at),
        lambda at: ev.spend("helper", "1", at=at),
        lambda at: ev.cancel_request("source", at=at),
    ] * 2
    random.Random(1).shuffle(kinds)
    pages = [Page(live) for live in LIVE.values()]
    for at, kind in enumerate(kinds, 10):
        send(event := kind(at))
        for page in pages:
            page.refresh()
            assert not page.stale(), event


@pytest.mark.parametrize(
    ("event", "drawn"),
    [
        (ev.chunk("t", "a", at=3), set()),
        (ev.spend("t", "1", at=3), {"list"}),
        (ev.spend("asked", "1", at=3), {"list", "attention"}),
        (ev.status("t", "completed", at=3), {"list", "counts"}),
        (ev.cancel_request("t", at=3), {"list", "counts", "attention", "urgent"}),
    ],
)
def test_the_panels_of_the_overview_that_an_event_draws(event, drawn):
    send(ev.task("asked", at=0), ev.cancel_request("asked", at=1))
    page = Page(OVERVIEW, "")
    send(event)
    assert (page.refresh(), page.stale()) == (drawn, [])
