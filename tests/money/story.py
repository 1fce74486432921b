"""Tasks that are asked to cancel, and ways to read what they came to."""

import csv
import io
import json

from tests.support import events as ev

MARCH = "from=2026-03-01&to=2026-03-31"


def asked(task_id, *more, took=2, ends="canceled", start=0, type=None):
    """Asked 10 s after its start. With no `ends` it is pending."""
    end = [ev.status(task_id, ends, at=start + 10 + took)] if ends else []
    return [ev.task(task_id, type=type, at=start), ev.cancel_request(task_id, at=start + 10), *end, *more]


def aborted(task_id, *more, model="house", **options):
    """A call with 1,000 tokens of input, and 100 of output before the request and 100 after it."""
    start = options.get("start", 0)
    call = {"since": start + 8, "model": model}
    return [
        *asked(task_id, *more, took=0.25, **options),
        ev.call(task_id, "c", "inFlight", size={"input": 4200, "output": 420}, at=start + 10, **call),
        ev.call(task_id, "c", "aborted", size={"input": 4200, "output": 840}, at=start + 10.2, **call),
    ]


def statement(client, query=MARCH):
    return json.loads(b"".join(client.get(f"/api/v1/statement?{query}")))


def sheet(client, of, query=MARCH):
    text = b"".join(client.get(f"/api/v1/statement.csv?{query}&of={of}")).decode()
    return list(csv.DictReader(io.StringIO(text)))
