"""What is broken is named by its line, and costs only itself."""

import gzip
import json
import tracemalloc
from itertools import chain, repeat

import pytest

from tasks.wire import gunzip
from tasks.wire.limits import Limits
from tests.files.importing import lines, read
from tests.support import events as ev

A, B, C = (ev.task(name, references=["x"]) for name in "abc")


def outcome(data, **options):
    events, errors = read(data, **options)
    return "".join(event.task_id for event in events), errors


def test_a_line_cut_anywhere_costs_only_itself():
    whole = lines(B).rstrip()
    for size in range(1, len(whole)):
        for after, read_ids in ((b"", "a"), (b"\n" + lines(C), "ac"), (b"\n" + lines(C, A), "aca")):
            ids, errors = outcome(lines(A) + whole[:size] + after)
            assert (ids, errors) == (read_ids, [(2, "not valid JSON: it is cut off")]), whole[:size]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (b"[INFO] started", 'not a JSON object: "INFO] started"'),
        (b"Traceback (most recent call last):\n  File x", 'not a JSON object: "Traceback (most recent call last):"'),
        (b"\x1b[2J\x00", 'not a JSON object: "\\u001b[2J\\u0000"'),
        (b"null", 'not a JSON object: "null"'),
        (b"{'task': 1}", "not valid JSON: expecting property name enclosed in double quotes at \"'task': 1}\""),
        (b'{"spend": {"amount": NaN}}', "spend.amount: NaN is not a JSON number"),
        (b'{"a": "caf\xe9"}', "not UTF-8 text (byte 0xe9 at offset 10): encode it as UTF-8"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "nested deeper than the nesting limit of 100 levels"),
        (b"[" * 5000 + b"]" * 5000, "nested deeper than the nesting limit of 100 levels"),
        (b'{"error": {"code": -32001, "message": "Not found"}}', 'an error reply, not an event: -32001 "Not found"'),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named(line, error):
    ids, errors = outcome(lines(A) + line + b"\n" + lines(C))
    assert (ids, errors) == ("ac", [(2, error)])


@pytest.mark.parametrize("damage", [('"b",', '"b,'), ('"status": {', '"status": {{'), ('"id":', '"id"')])
@pytest.mark.parametrize("join", ["\n".join, lambda texts: "[\n" + ",\n".join(texts) + "\n]"])
def test_a_broken_pretty_object_costs_only_itself(damage, join):
    texts = [json.dumps(event, indent=2) for event in (A, B, C)]
    texts[1] = texts[1].replace(*damage, 1)
    text = join(texts)

    ids, errors = outcome(text.encode())

    assert ids == "ac"
    assert [line for line, _ in errors] == [text[: text.index(texts[1])].count("\n") + 1]


def test_a_stream_event_that_is_cut_costs_only_itself():
    data = b"".join(b"data: %s\r\n\r\n" % text for text in (lines(A).strip(), lines(B)[:40], lines(C).strip()))
    assert outcome(data) == ("ac", [(3, "not valid JSON: it is cut off")])


def test_an_array_that_is_cut_keeps_its_whole_elements():
    text = json.dumps([A, 7, B, C]).encode()
    assert outcome(text[:-20]) == ("ab", [(1, 'not a JSON object: "7"'), (1, "not valid JSON: it is cut off")])
    assert outcome(text[:-1])[1][1:] == [(1, "the file is cut off: the list that begins on line 1 never ends")]


def test_gzip_that_is_cut_keeps_what_came_before():
    ids, errors = outcome(gzip.compress(lines(A, B, C), compresslevel=0)[:-30])
    assert ids == "ab"
    assert errors == [(3, "not valid JSON: it is cut off"), (3, "the gzip data is cut off")]


@pytest.mark.parametrize("size", [5, 6, 7, 8, 300_001])
def test_zeros_left_by_log_rotation_cost_only_their_line(size):
    ids, errors = outcome(bytes(size) + lines(A, B, C))
    assert (ids, [line for line, _ in errors]) == ("bc", [1])


def test_another_archive_is_named():
    assert outcome(b"PK\x03\x04 and so on") == ("", [(1, "this is a zip file: unpack it first")])


@pytest.mark.parametrize(
    ("before", "filler", "after"),
    [
        (lines(A) + b'{"a": "', b"x", b'"}\n' + lines(C)),
        (lines(A) + b'{"a": "', b"\\\\", b"\n" + lines(C)),
        (lines(A), b"x", b"\n" + lines(C)),
        (b"[" + lines(A) + b',{"a": ["', b"}", b'"]},' + lines(C) + b"]"),
        (lines(A) + b'{"a": ', b"[", b"\n" + lines(C)),
    ],
    ids=range(5),
)
def test_an_event_past_the_limit_is_passed_over_without_being_held(before, filler, after):
    tracemalloc.start()
    found = outcome(chain([before], repeat(filler * 50_001, 100), [after]), limits=Limits(bytes=100_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert found == ("ac", [(2, "larger than the size limit of 100,000 bytes")])
    assert peak < 2_000_000


def test_a_gzip_bomb_is_given_up(monkeypatch):
    monkeypatch.setattr(gunzip, "_MAX_RATIO_APPLIES_FROM", 1_000_000)
    ids, errors = outcome(gzip.compress(lines(A) + b" " * 20_000_000 + lines(C)))
    assert (ids, errors) == ("a", [(2, "the gzip data expands past the limit of 500 times its size")])
