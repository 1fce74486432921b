"""Reading and importing files, in process."""

import json

from tasks.queries import report, tasks
from tasks.rules.access import COMMAND_LINE
from tasks.services.imports import import_file
from tasks.wire.errors import BadEvent
from tasks.wire.events import event_of
from tasks.wire.files.entries import Entries
from tasks.wire.limits import Limits

LIMITS = Limits()


def lines(*events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()


def read(data, block=None, limits=LIMITS):
    """The events, and (line, error) for what is not one. `data` is bytes, or blocks of them."""
    if isinstance(data, bytes):
        data = [data[at : at + block] for at in range(0, len(data), block)] if block else [data]
    events, errors = [], []
    for entry in Entries(data, limits):
        try:
            if entry.error:
                raise entry.error
            events.append(event_of(entry.value, entry.raw, "file", "worker", limits, False, []))
        except BadEvent as error:
            errors.append((entry.line, str(error)))
    return events, errors


def events_of(data, block=None):
    events, errors = read(data, block)
    assert errors == []
    for event in events:
        event.raw = b""
    return events


def ingest(data, trusted=True):
    return import_file(COMMAND_LINE, "test", [data], "worker", lambda line, text: None, trusted)


def document(task_id, agent="worker"):
    return report.documents([tasks.get_task(agent, task_id, None)], None)[0]
