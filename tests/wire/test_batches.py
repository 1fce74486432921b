"""A bad event never costs its neighbours."""

import json

import pytest

from tasks.wire.batches import read_batch
from tasks.wire.errors import BadBatch
from tasks.wire.limits import Limits
from tests.support import events as ev

GOOD = json.dumps(ev.chunk("t", "a", '"]},\\')).encode()


def read(data, **limits):
    return read_batch(data, agent="worker", limits=Limits(**limits))


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (b"[" * 100_000 + b"]" * 100_000, "nested deeper than the nesting limit of 100 levels"),
        (b'{"spend": {"amount": NaN}}', "spend.amount: NaN is not a JSON number"),
        (b'{"spend": {"amount": -Infinity}}', "spend.amount: the number is infinite or too large"),
        (b'{"spend": {"amount": 1e999}}', "spend.amount: the number is infinite or too large"),
        (b'{"spend": {"amount": %s}}' % (b"9" * 5000), "spend.amount: the number is infinite or too large"),
        (b'{"a": "\xff"}', "not UTF-8 text (byte 0xff at offset 7): encode it as UTF-8"),
        (b'{"a": "\0"}', 'not valid JSON: invalid control character at "\\u0000\\"}"'),
        (b'{"a": "]\n}"}', 'not valid JSON: invalid control character at "\\n}\\"}"'),
        (b"null", "an event must be a JSON object, not null"),
    ],
    ids=range(9),
)
def test_a_bad_event_is_refused_by_index(bad, error):
    incoming = read(b'{"events": [%s, %s, %s], "batch": 7, "sentAt": "1970-01-01T00:00:01Z"}' % (GOOD, bad, GOOD))

    assert (incoming.number, incoming.sent_at) == (7, 1_000_000)
    assert (incoming.positions, incoming.rejected) == ([0, 2], [(1, error)])
    assert [event.raw for event in incoming.events] == [GOOD, GOOD]


@pytest.mark.parametrize(
    ("sent", "source"),
    [
        (ev.task("t"), "push"),
        (ev.task("t")["task"], "push"),
        (ev.task("t", id="e1"), "reporter"),
        ({"events": [ev.task("t")]}, "reporter"),
        ({"events": [ev.task("t")], "source": "client"}, "client"),
    ],
)
def test_the_source(sent, source):
    assert [event.source for event in read(json.dumps(sent)).events] == [source]


def test_what_was_left_out_is_a_warning():
    incoming = read(json.dumps(ev.status("t", "canceled", metadata={"taskwake": 1})))
    assert (incoming.positions, incoming.rejected, [index for index, _ in incoming.warnings]) == ([0], [], [0])


@pytest.mark.parametrize(
    ("data", "error", "number", "too_large"),
    [
        (b"", "the message is empty", None, False),
        (b"hello", "not a JSON object", None, False),
        (b"\x1f\x8b\x08", "gzip, not JSON: over HTTP, say so with 'Content-Encoding: gzip'", None, False),
        (b'{"batch": 3}', "events: is missing", 3, False),
        (b'{"batch": 3, "events": {}}', "events: must be a list", 3, False),
        (b'{"batch": 3, "events": [{', "not valid JSON: it is cut off", 3, False),
        (b'{"batch": [], "events": []}', "batch: must be a whole number", None, False),
        (b'{"events": [], "source": "otlp"}', 'source: must be "reporter" or "client", not "otlp"', None, False),
        (b'{"batch": 3, "events": [0,0,0]}', "events: more than the batch limit of 2 events", 3, True),
        (b" " * 101, "the message is larger than the size limit of 100 bytes", None, True),
    ],
)
def test_a_batch_that_cannot_be_read(data, error, number, too_large):
    with pytest.raises(BadBatch) as caught:
        read(data, batch=2, bytes=100)
    assert (str(caught.value), caught.value.number, caught.value.too_large) == (error, number, too_large)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_a_body_is_read_in_every_encoding_that_a_file_is(encoding):
    event = json.dumps(ev.chunk("t", "a", "Grüße 😀"), ensure_ascii=False)
    incoming = read(f'{{"events": [{event}]}}'.encode(encoding))
    assert [event.raw for event in incoming.events] == [event.encode()]


def test_json_lines_are_told_how_to_come():
    with pytest.raises(BadBatch, match="send several events as"):
        read(GOOD + b"\r\n" + GOOD)


def test_a_bare_event_with_a_key_named_events_is_not_an_empty_batch():
    incoming = read_batch(json.dumps(ev.spend("t", "1") | {"events": []}), agent="worker", limits=Limits())
    assert [event.task_id for event in incoming.events] == ["t"]
