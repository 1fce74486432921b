"""A file reads like the clean one, however it was saved and wherever its blocks are cut."""

import gzip
import json

import pytest

from tests.files.importing import events_of, lines
from tests.support import events as ev

EVENTS = [
    ev.task("t", at=0, id="e1"),
    ev.chunk("t", "a", 'Grüße 😀 \u2028 "}]\\\ndata: {'),
    ev.spend("t", "0.20"),
    ev.status("t", "canceled"),
]
CLEAN = lines(*EVENTS)
TEXT = CLEAN.decode()
PRETTY = [json.dumps(event, indent=2) for event in EVENTS]


def stream(texts, end="\n"):
    return "".join("".join(f"data: {line}{end}" for line in text.split("\n")) + end for text in texts).encode()


FORMS = {
    "no final newline": CLEAN.rstrip(),
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\t\n\n"),
    "comments and fences": b"# saved\n```json\n" + CLEAN + b"```\n// end",
    "bom": TEXT.encode("utf-8-sig"),
    "concatenated with boms": b"".join(b"\xef\xbb\xbf" + lines(event) for event in EVENTS),
    **{name: TEXT.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")},
    "array": json.dumps(EVENTS).encode(),
    "pretty array": json.dumps(EVENTS, indent=4).encode(),
    "unindented array": json.dumps(EVENTS, indent=0).encode(),
    "an array a line": lines(EVENTS[:2], EVENTS[2:]),
    "pretty objects": "\n".join(PRETTY).encode(),
    "objects with no break": "".join(map(json.dumps, EVENTS)).encode(),
    "json sequence": b"".join(b"\x1e" + lines(event) for event in EVENTS),
    "saved batches": lines({"batch": 1, "events": EVENTS[:1]}, {"events": EVENTS[1:], "batch": 2}),
    "sse": b": ping\n\nevent: message\nid: 4\nretry: 10\n" + stream(map(json.dumps, EVENTS)) + b"data: [DONE]\n\n",
    "sse of many lines": stream(PRETTY, "\r\n"),
    "sse with bom": b"\xef\xbb\xbf" + stream(PRETTY),
    "sse in utf-16": stream(PRETTY).decode().encode("utf-16"),
    "gzip": gzip.compress(CLEAN),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
    "gzip members": b"".join(gzip.compress(lines(event)) for event in EVENTS),
}


@pytest.mark.parametrize("block", [None, 1, 7])
@pytest.mark.parametrize("form", FORMS)
def test_it_reads_like_the_clean_file(form, block):
    assert len(events_of(CLEAN)) == len(EVENTS)
    assert events_of(FORMS[form], block) == events_of(CLEAN)


def test_the_head_of_a_saved_response_is_skipped():
    head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
    assert events_of(head + stream(PRETTY)) == events_of(CLEAN)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [lambda page: page, lambda page: {"id": 1, "result": page, "jsonrpc": "2.0"}])
def test_list_answers_give_their_tasks(wrap, indent):
    tasks = [ev.task(name)["task"] for name in "abc"]
    pages = [{"tasks": tasks[:2], "nextPageToken": "x"}, {"pageSize": 2, "tasks": tasks[2:]}, {"pageSize": 2}]
    data = "\n".join(json.dumps(wrap(page), indent=indent) for page in pages).encode()

    assert [(event.task_id, event.id) for event in events_of(data)] == [("a", None), ("b", None), ("c", None)]


def test_long_and_deep_events_are_read_across_blocks():
    deep = ev.status("t", "working", metadata=json.loads('{"a":[' * 40 + "]}" * 40))
    events = [ev.chunk("t", "a", '\\"]' * 100_000), deep, *EVENTS]

    assert events_of(json.dumps(events).encode(), 4099) == events_of(lines(*events))
    assert len(events_of(lines(*events))) == 6
