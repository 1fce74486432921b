"""Any bytes give events or a named error. Seeded; TASKWAKE_FUZZ_ROUNDS runs it for longer."""

import gzip
import json
import os
import random
from pathlib import Path

import msgspec

from tasks.rules import fold
from tasks.rules.task import Task
from tasks.rules.trail import Trail
from tasks.wire.batches import read_batch
from tasks.wire.errors import BadBatch
from tasks.wire.events import read_event
from tasks.wire.files.keys import Keys
from tests.files.importing import LIMITS, lines, read
from tests.support import events as ev

ROUNDS = int(os.environ.get("TASKWAKE_FUZZ_ROUNDS", "1500"))
TESTS = Path(__file__).parent.parent
FILES = [*TESTS.glob("captures/recorded/*/*cancel-window-*"), *TESTS.glob("usage/cases/*.jsonl")]
OURS = {"spend": {"amount": 1, "counter": "c"}, "resumes": {"taskId": "u"}, "gap": {"events": 2}}
SAMPLES = [
    *(json.loads(event.raw) for path in sorted(FILES) for event in read(path.read_bytes())[0][:4]),
    *[
        ev.spend("t", "1", at=1, id="e", since=ev.stamp(0), model="m", tokens={"input": 1}),
        ev.status("t", "working", metadata={"taskwake": OURS}),
        ev.consumed("t", "u", "a"),
        ev.delegated("t", "u"),
        ev.effect("t", "mail", key="k"),
        ev.cancel_request("t", by="operator"),
        {"message": ev.message("t", references="u")["message"] | {"metadata": {"taskwake": OURS}}},
        {
            "taskId": "t",
            "artifact": {"artifactId": "a", "parts": [{"raw": "aGk"}, {"file": {"uri": "u"}}, {"data": 1}]},
        },
    ]
    * 10,
]
ODD = [
    None,
    True,
    0,
    -1,
    0.5,
    0.1234567890123456789,
    1e300,
    10**30,
    10**400,
    float("nan"),
    "",
    "\0",
    "\ud800",
    "é" * 600,
]
ODD += ["1e9999", "1e-9999", "1/2/3 4:5 +99", "99999999999 10:00", "0001-01-01T00:00:00+23:00", [], [[]], [{}], {}]
ODD += [{"seconds": []}, {"nanos": 1}, {"taskId": {}}, {"result": {}}]
NOISE = [*(bytes([byte]) for byte in b'{}[]",:\\\n\r\0\xff'), b"\ndata:", b"\\ud800", b"\xef\xbb\xbf", b"[" * 1200]


def with_odd_values(value, dice):
    if dice.random() < 0.06:
        return dice.choice(ODD)
    if isinstance(value, dict):
        return {key: with_odd_values(item, dice) for key, item in value.items() if dice.random() > 0.02}
    return [with_odd_values(item, dice) for item in value] if isinstance(value, list) else value


def with_noise(data, dice):
    for _ in range(dice.randrange(4)):
        at = dice.randrange(len(data) + 1)
        data = data[:at] + dice.choice([*NOISE, dice.randbytes(3)]) + data[at + dice.choice([0, 1, 30]) :]
    return data


def check(events, errors):
    for _, error in errors:
        assert error.isprintable()
    for event in events:
        assert "\0" not in event.raw.decode()
        again = read_event(event.raw, source=event.source, agent=event.agent, limits=LIMITS)
        assert again == event
        assert b"\\u0000" not in msgspec.json.encode((event.agent, event.task_id, event.id, event.body, event.carried))
        Keys({}).give(event)
        event.at = 1
        fold.apply(Task(agent=event.agent, id="t"), event, Trail())
    return len(events), len(errors)


def test_any_values():
    dice, counts = random.Random(1), []
    for _ in range(ROUNDS):
        sent = json.dumps({"events": [with_odd_values(dice.choice(SAMPLES), dice), ev.stream_closed("last")]})
        incoming = read_batch(sent, agent="worker", limits=LIMITS)
        assert incoming.events.pop().task_id == "last"
        counts.append(check(incoming.events, incoming.rejected))
    assert set(counts) == {(1, 0), (0, 1)}


def test_any_bytes_as_a_batch():
    dice, outcomes = random.Random(2), set()
    for _ in range(ROUNDS):
        sent = dice.choice(
            [{"batch": 1, "sentAt": ev.stamp(0), "events": dice.sample(SAMPLES, 2)}, dice.choice(SAMPLES)]
        )
        try:
            incoming = read_batch(with_noise(lines(sent), dice), agent="worker", limits=LIMITS)
        except BadBatch as error:
            outcomes.add(check([], [(0, str(error))]))
        else:
            outcomes.add(check(incoming.events, incoming.rejected))
    assert {(2, 0), (1, 1), (0, 1)} <= outcomes


def test_any_bytes_as_a_file():
    dice, outcomes = random.Random(3), set()
    for _ in range(ROUNDS // 3):
        events = dice.sample(SAMPLES, 3)
        data = dice.choice([lines(*events), lines({"tasks": events}), json.dumps(events, indent=1).encode()])
        data = dice.choice([data, data, data, gzip.compress(data, mtime=0), data.decode().encode("utf-16")])
        limits = dice.choice([LIMITS, type(LIMITS)(bytes=300)])
        outcomes.add(check(*read(with_noise(data, dice), dice.choice([None, 50]), limits)))
    assert {(3, 0), (2, 1), (0, 1)} <= outcomes
