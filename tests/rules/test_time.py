"""Each event's time on the dashboard's clock."""

import hashlib
import json

import pytest
from django.conf import settings

from tasks.eventlog.record import Batch, record
from tasks.models.log import TaskRow
from tasks.services.rebuild import rebuild
from tasks.wire.events import read_event
from tests.support import events as ev
from tests.support.recording import send, task, time_at, usd

pytestmark = pytest.mark.django_db


def stamped(event, seconds):
    (event.get("task") or event["statusUpdate"])["status"]["timestamp"] = ev.stamp(seconds)
    return event


@pytest.mark.parametrize(("offset", "expected"), [(0.2, 10), (-0.2, 10), (300, 310), (-300, -290), (None, 10)])
def test_a_clock_is_corrected_only_when_it_is_off(offset, expected):
    send(ev.task("t", at=10), offset=offset)
    assert task("t")["startedAt"] == ev.stamp(expected)


def test_a_wavering_correction_keeps_a_senders_order():
    for n, offset in enumerate([300, 301.5, 299, 310, 280, 0]):
        send(ev.chunk("t", "x", str(n), append=n > 0, at=n / 100, id=f"e{n}"), offset=offset)
    assert task("t")["artifacts"][0]["sha256"] == hashlib.sha256(b"012345").hexdigest()


def test_a_late_event_falls_between_its_corrected_neighbours():
    send(ev.chunk("t", "x", "a", at=0), ev.chunk("t", "x", "c", append=True, at=0.2), offset=300)
    send(ev.chunk("t", "x", "b", append=True, at=0.1), offset=301)
    assert task("t")["artifacts"][0]["sha256"] == hashlib.sha256(b"abc").hexdigest()


def test_since_is_corrected_with_its_event():
    send(ev.cancel_request("t", at=300), source="operator")
    send(ev.spend("t", "1", at=5, since=ev.stamp(2)), offset=300)
    assert usd("t")["window"] == "1"


def test_a_live_event_is_timed_at_its_receipt_whatever_its_timestamp():
    send(stamped(ev.status("t", "canceled"), 1), source="push", received=50)
    assert task("t")["endedAt"] == ev.stamp(50)


@pytest.mark.parametrize(
    ("source", "timestamp", "expected"),
    [("poll", 30, 30), ("poll", 5, 20), ("poll", 0, 60), ("poll", 400, 60), ("file", 0, 20), ("file", 400, 400)],
)
def test_a_snapshot_that_was_fetched(source, timestamp, expected):
    send(stamped(ev.task("t", at=0), 0), ev.spend("t", "1", at=20))
    send(stamped(ev.task("t", "canceled"), timestamp), source=source, received=60)
    assert task("t")["endedAt"] == ev.stamp(expected)


def test_an_overtaken_push_does_not_turn_the_state_back():
    send(stamped(ev.status("t", "input-required"), 2), stamped(ev.status("t", "working"), 1), source="push")
    assert task("t")["state"] == "input-required"


def test_repeats_without_ids():
    status, snapshot, chunk = stamped(ev.status("t", "working"), 1), ev.task("t"), ev.chunk("t", "x", append=True)
    assert send(status | {"id": "e1"}, snapshot, chunk, ev.status("t", "working")).accepted == 4
    assert [send(e).duplicates for e in (status, snapshot, chunk, ev.status("t", "working"))] == [1, 1, 0, 0]


def test_an_unchanged_answer_settles_a_closed_stream():
    send(ev.task("t"), ev.stream_closed("t"), source="stream")
    assert task("t")["checks"] == ["stream_closed_unresolved"]
    send(ev.task("t"), source="poll")
    assert task("t")["checks"] == []


def test_the_window_includes_both_of_its_moments():
    send(
        ev.spend("t", "1", at=5),
        ev.cancel_request("t", at=5),
        ev.status("t", "canceled", at=9),
        ev.spend("t", "2", at=9),
    )
    assert usd("t") == {"total": "3", "before": "0", "window": "3", "after": "0", "uncertain": "0"}


def test_a_forced_cancel_under_a_timestamp_never_seen_ends_at_the_reply():
    send(stamped(ev.task("t", "submitted", at=0), 0), ev.cancel_request("t", at=20))
    send(stamped(ev.task("t", "canceled"), 1), source="reply", received=23)
    assert task("t")["cancel"]["seconds"] == 3


def answer(event, asked, source="poll", lacked=None):
    """The answer to a question, which takes a tenth of a second."""
    read = read_event(json.dumps(event).encode(), source=source, agent="worker", limits=settings.LIMITS)
    record(Batch([read], time_at(asked + 0.1), asked=time_at(asked), lacked=lacked and time_at(lacked)))


@pytest.mark.parametrize("source", ["poll", "reply"])
@pytest.mark.parametrize(
    ("clock", "seconds"), [(0, 8), (-1, 7.5), (-5, 8.4), (-30, 8.4), (-5 * 3600, 8.4), (30, 8.4), (2 * 3600, 8.4)]
)
def test_a_wrong_clock_costs_a_window_one_polling_interval_at_most(source, clock, seconds):
    working = stamped(ev.task("t"), clock)
    answer(working, 1)
    send(ev.cancel_request("t", at=20), source="operator")
    for asked in (20.5, 27.5, 24):  # Unchanged, so none is stored. The last was overtaken.
        answer(working, asked)
    answer(stamped(ev.task("t", "canceled"), 28 + clock), 28.3, source)
    rebuild()
    assert task("t")["cancel"]["seconds"] == seconds


def test_what_changes_under_an_old_status_is_timed_after_the_last_answer_that_lacked_it():
    for asked in (1, 50):
        answer(stamped(ev.task("t"), 0), asked)
    answer(stamped(ev.task("t", text="More"), 0), 60)
    assert TaskRow.objects.get().last_at == time_at(50)


def test_a_new_task_is_no_older_than_the_list_that_lacked_it():
    answer(stamped(ev.task("t"), -5 * 3600), 10, lacked=9)
    assert task("t")["startedAt"] == ev.stamp(10.1)
