"""Group commit."""

import json

import pytest
from django.conf import settings

from tasks.db import hints
from tasks.db.sql import postgres, select
from tasks.eventlog.record import Batch
from tasks.eventlog.writer import Writer
from tasks.wire.events import read_event
from tests.support import events as ev
from tests.support.recording import report, send, usd


def batch(event):
    return Batch([read_event(json.dumps(event).encode(), source="reporter", agent="worker", limits=settings.LIMITS)])


@pytest.mark.django_db(transaction=True)
def test_a_batch_that_cannot_be_stored_fails_alone():
    batches = [batch(ev.spend("t", "1", id=f"e{n}")) for n in range(20)]
    batches[10].events[0].raw = b"\xff"
    writer = Writer()
    futures = [writer.submit(one) for one in batches]
    writer.close()
    assert [n for n, future in enumerate(futures) if future.exception()] == [10]
    assert usd("t")["total"] == "19"


@pytest.mark.django_db
def test_sums_have_no_upper_bound():
    send(*[ev.spend("t", "999999999.999999999")] * 100)
    assert usd("t")["total"] == "99999999999.9999999"


@pytest.mark.django_db
def test_a_message_with_no_task_is_kept_once_and_makes_no_task():
    message = {"id": "e1", "message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}}
    assert (send(message).accepted, send(message).duplicates, report()) == (1, 1, {})


@pytest.mark.django_db(transaction=True)
def test_the_writer_keeps_temporary_data_in_memory_on_each_new_connection():
    query, expected = ("SELECT 1", 1) if postgres() else ("PRAGMA temp_store", 2)  # 2 is MEMORY
    seen, writer = [], Writer()
    stop = hints.listen(lambda _: seen.extend(select(query)))
    try:
        for _ in range(2):
            writer.submit(batch(ev.spend("t", "1"))).result()
            writer.submit(batch(ev.spend("t", "1"))).result()
            writer.close()
    finally:
        stop()
    assert seen == [(expected,)] * 4
