"""What must hold for any events at all."""

from contextlib import contextmanager
from decimal import Decimal
from random import Random

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasks.derived import warnings
from tasks.derived.derive import catch_up
from tasks.eventlog import charge_sums, folding, shelves
from tasks.models.derived import ChargeRow, CheckRow, EdgeRow, PieceRow, WarningRow
from tasks.models.log import TaskRow
from tasks.queries import content
from tasks.queries.tasks import get_task
from tasks.rules.spend import part_of, parts
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import report, send

pytestmark = pytest.mark.django_db
seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)

ids = st.sampled_from("abcd")
artifact_ids = st.sampled_from("xy")
states = st.sampled_from(["working", "input-required", "canceled", "canceled", "completed", "failed"])
amounts = st.sampled_from(["0", "0.000000001", "0.1", "3", "7.25"])


def snapshot(task_id, state, references, text):
    event = ev.task(task_id, state, references=references)
    event["task"]["artifacts"] = [{"artifactId": "x", "parts": [{"text": text}]}] if text else []
    return event


def spends(task_ids):
    since = st.none() | st.integers(0, 6).map(ev.stamp)
    return st.builds(ev.spend, task_ids, amounts, counter=st.sampled_from([None, "c"]), since=since)


bodies = st.one_of(
    st.builds(snapshot, ids, states, st.lists(ids, max_size=3), st.sampled_from(["", "p", "pq"])),
    st.builds(ev.status, ids, states),
    st.builds(ev.chunk, ids, artifact_ids, st.sampled_from("pq"), append=st.booleans(), last=st.booleans()),
    st.builds(ev.cancel_request, ids),
    spends(ids),
    st.builds(ev.consumed, ids, ids, artifact_ids, resumes=st.booleans()),
    st.builds(ev.delegated, ids, ids),
    st.builds(ev.message, ids, references=st.lists(ids, max_size=2)),
    st.builds(ev.effect, ids, key=st.sampled_from([None, "k"]), compensates=st.sampled_from([None, None, "k"])),
    st.builds(ev.stream_closed, ids),
)


@st.composite
def histories(draw):
    events = draw(
        st.lists(st.tuples(st.sampled_from(["east", "east", "east", "west"]), bodies), min_size=12, max_size=40)
    )
    return [{**body, "agent": agent, "id": f"e{n}", "time": ev.stamp(n)} for n, (agent, body) in enumerate(events)]


@contextmanager
def empty_database():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def send_in_batches(events, size):
    for start in range(0, len(events), size):
        send(*events[start : start + size])
        catch_up()


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    """So that these few events take the ways meant for long tasks and wide graphs."""
    monkeypatch.setattr(folding, "_CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(folding, "_EVENTS_AN_INSERT", 0)
    monkeypatch.setattr(charge_sums, "STRETCH", 2)
    monkeypatch.setattr(shelves, "MOST_INSIDE", 0)
    monkeypatch.setattr(warnings, "_QUICK", 2)


@seeded
@given(histories(), st.integers().map(Random), st.integers(1, 4))
def test_order_and_repetition_do_not_matter(events, random, size):
    with empty_database():
        send(*events)
        in_order = report()
    jumbled = events + random.choices(events, k=5)
    random.shuffle(jumbled)
    with empty_database():
        send_in_batches(jumbled, size)
        assert report() == in_order


@seeded
@given(histories(), st.data())
def test_rebuilt_equals_live(events, data):
    tied = [event | {"time": ev.stamp(data.draw(st.integers(0, 8)))} for event in events]
    with empty_database():
        send_in_batches(tied, 2)
        live = report()
        for derived in (ChargeRow, CheckRow, EdgeRow, PieceRow, WarningRow):
            derived.objects.all().delete()
        TaskRow.objects.update(folded=b"spoilt", state="unknown", ended_at=None)
        rebuild()
        assert report() == live


only = st.just("a")
money_events = st.one_of(
    spends(only), spends(only), st.builds(ev.cancel_request, only), st.builds(ev.status, only, states)
)


@settings(seeded, max_examples=120)
@given(st.lists(st.tuples(st.integers(0, 6), money_events), min_size=4, max_size=14))
def test_each_charge_is_in_one_part_and_the_parts_add_up(timed):
    with empty_database():
        send(ev.spend("a", "1", at=0), *(event | {"time": ev.stamp(at)} for at, event in timed))
        view = get_task("worker", "a", None)
        window, charges = view.task.window, content.charges(view.pk)
        found = parts(view.task.ledgers["USD"], window)
        assert found.total == sum(charge.amount for charge in charges)
        if window is not None:
            for name in ("before", "window", "after", "uncertain"):
                expected = sum(c.amount for c in charges if part_of(c.start, c.at, window) == name)
                assert (getattr(found, name) or 0) == expected
            [shown] = report()["worker", "a"]["spend"]
            assert sum(Decimal(shown[n] or 0) for n in ("before", "window", "after", "uncertain")) == Decimal(
                shown["total"]
            )
