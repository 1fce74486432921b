"""An event of very many values is read in small steps, and gives what it would if it were read at once."""

import json
import random
import tracemalloc

import pytest

from tasks.wire import sparing, windows
from tasks.wire.batches import read_batch
from tasks.wire.decoding import decode, digest
from tasks.wire.errors import BadEvent
from tasks.wire.events import event_of, stable_facts
from tasks.wire.limits import Limits
from tasks.wire.parts import compact
from tasks.wire.sparing import decode_sparingly
from tests.support import events as ev

LIMITS = Limits(nesting=8)
SCALARS = [None, True, 7, -0.12345678901234567, 1e-9, "", 'a"],{', "\\", '\\"', "é😀", "\ud800", "\\ud800", "x" * 70]


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(sparing, "_MANY_VALUES", 0)
    monkeypatch.setattr(windows, "SIZE", 40)


def any_value(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(SCALARS)
    items = [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if rng.random() < 0.6 else {str(rng.choice(SCALARS)): item for item in items}


def outcome(read, raw):
    try:
        value = read(raw, LIMITS)
    except BadEvent as error:
        return str(error)
    return compact(value), digest(value)


def test_any_text_gives_the_same_value_or_error(small_steps):
    rng = random.Random(0)
    for _ in range(300):
        raw = json.dumps(any_value(rng, rng.randrange(10)), indent=rng.choice([None, 1, 45])).encode()
        cut = rng.randrange(len(raw))
        for text in (raw, raw[:cut] + rng.choice([b",", b"]", b'"', b"\xff", b"1e999", b" " * 50]) + raw[cut:]):
            assert outcome(decode_sparingly, text) == outcome(decode, text), text


def test_every_list_of_the_protocol_may_be_long(small_steps):
    parts = [{"metadata": {"adk_type": "function_call"}, "data": {"b": [[], 0.1] * 20, "a": 1}}] * 3
    spends = [{"amount": 0.123456789012345678, "counter": f"c{number}"} for number in range(3)]
    metadata = {"taskwake": {"spend": spends}, "other": [[]] * 30}
    references = [f"task-{number}" for number in range(9)]
    message = {"role": "agent", "parts": [*parts, {"url": "u", "filename": "f"}], "referenceTaskIds": references}
    artifact = {"artifactId": "a", "parts": parts}
    task = {"id": "t", "status": {"state": "working"}, "history": [message] * 2, "artifacts": [artifact] * 2}
    for body in ({"task": task}, {"message": message}, {"artifactUpdate": {"taskId": "t", "artifact": artifact}}):
        raw = json.dumps({kind: fields | {"metadata": metadata} for kind, fields in body.items()}).encode()
        ours, whole = (
            event_of(read(raw, Limits()), raw, "push", "a", Limits(), False, []) for read in (decode_sparingly, decode)
        )
        assert ours.carried and (ours.body, ours.carried, ours.digest) == (whole.body, whole.carried, whole.digest)


def test_bundled_parts_keep_the_digests_and_warnings_of_single_ones(small_steps):
    parts = [{"text": "a"}, {}, {"data": 1}, {"url": "u"}, {"raw": "YQ"}, {"text": "b"}] * 5 + [{"raw": "!"}, 7]
    artifact = {"artifactId": "a", "parts": parts}
    task = {"id": "t", "status": {"state": "working"}, "artifacts": [artifact]}
    for body in ({"task": task}, {"artifactUpdate": {"taskId": "t", "artifact": artifact}}):
        raw, notes = json.dumps(body).encode(), []
        ours, whole = (
            event_of(read(raw, Limits()), raw, "push", "a", Limits(), False, notes)
            for read in (decode_sparingly, decode)
        )
        assert ours.body != whole.body
        assert (ours.digest, digest(stable_facts(ours))) == (whole.digest, digest(stable_facts(whole)))
        assert notes[0] == notes[1] and "parts[30]" in notes[0].text


@pytest.mark.parametrize("item", [[], 0.12345678901234567])
def test_many_small_values_take_little_memory(item):
    event = ev.chunk("t", "a", "")
    event["artifactUpdate"]["artifact"]["parts"] = [{"data": {"rows": [item] * 60_000}}]
    raw = json.dumps({"events": [event]}).encode()
    tracemalloc.start()
    try:
        [read] = read_batch(raw, agent="a", limits=Limits()).events
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert json.loads(read.body.artifact.parts[0].data) == {"rows": [item] * 60_000}
    assert peak < 8 * len(raw)
