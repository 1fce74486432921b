"""Record events and read tasks back, in this process."""

import json

from django.conf import settings

from tasks.derived.derive import catch_up
from tasks.derived.passages import matching
from tasks.eventlog.record import Batch, record
from tasks.queries.report import documents
from tasks.queries.search import Filters, find
from tasks.rules.units import SECOND, to_time
from tasks.wire.events import read_event
from tests.support.events import START


def time_at(seconds):
    return to_time(START) + round(seconds * SECOND)


def send(*events, source="reporter", agent="worker", received=None, offset=None):
    """One batch. `received` and `offset` are in seconds."""
    read = [read_event(json.dumps(e).encode(), source=source, agent=agent, limits=settings.LIMITS) for e in events]
    batch = Batch(read, sender=source, offset=None if offset is None else round(offset * SECOND))
    if received is not None:
        batch.received = time_at(received)
    return record(batch)


def report():
    """Every task, by (agent, id)."""
    matching.catch_up()
    catch_up()
    return {(task["agent"], task["taskId"]): task for task in documents(find(Filters(), None, limit=10**6).tasks, None)}


def task(task_id, agent="worker"):
    return report()[agent, task_id]


def usd(task_id):
    [spend] = task(task_id)["spend"]
    return {part: spend[part] for part in ("total", "before", "window", "after", "uncertain")}


def levels(task_id, agent="worker"):
    return {warning["source"]["taskId"]: warning["level"] for warning in task(task_id, agent)["warnings"]}
