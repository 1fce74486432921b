"""Importing a file again adds only what is new, though its events have no ids."""

import gzip
import json

import pytest

from tasks.db import scratch
from tests.files.importing import document, ingest, lines
from tests.support import events as ev

pytestmark = pytest.mark.django_db

HA = ev.chunk("t", "a", "ha", append=True)
STORY = [
    ev.task("t"),
    ev.chunk("t", "a", "ha"),
    HA,
    HA,
    ev.spend("t", "1"),
    ev.spend("t", "1"),
    ev.status("t", "working"),
]


def figures(task_id="t"):
    task = document(task_id)
    return task["artifacts"][0]["bytes"], task["spend"][0]["total"]


@pytest.mark.parametrize(
    "again",
    [
        lines(*STORY),
        gzip.compress(lines(*STORY).decode().replace("\n", "\r\n").encode("utf-16")),
        json.dumps(STORY, indent=2, sort_keys=True).encode(),
        lines(*STORY).replace(b"taskId", b"task_id").replace(b'"1"', b"1.0").replace(b"TASK_STATE_W", b"w"),
    ],
    ids=range(4),
)
def test_however_it_was_saved(again):
    assert ingest(lines(*STORY)).added == 7
    result = ingest(again)
    assert (result.added, result.duplicates, figures()) == (0, 7, (6, "2"))


@pytest.mark.parametrize("in_memory", [3, 1000])
def test_as_it_grows(monkeypatch, in_memory):
    monkeypatch.setattr(scratch, "_IN_MEMORY", in_memory)
    assert [ingest(lines(*STORY[:size])).added for size in range(1, 8)] == [1] * 7
    assert figures() == (6, "2")


def test_joined_to_another():
    other = lines(*STORY).replace(b'"t"', b'"u"')
    ingest(lines(*STORY))
    ingest(other)
    assert ingest(other + lines(*STORY)).added == 0


@pytest.mark.parametrize("bad", range(1, 7))
def test_with_a_line_mended(bad):
    ingest(lines(*STORY[:bad]) + b"{oops\n" + lines(*STORY[bad + 1 :]))
    ingest(lines(*STORY))
    assert figures() == (6, "2")


def test_equal_chunks_in_two_files_are_two_chunks():
    ingest(lines(*STORY))
    assert ingest(lines(HA, ev.spend("t", "1"))).added == 2
    assert figures() == (8, "3")


def test_repeated_snapshots_stay_repeats():
    polls = lines(
        ev.task("t"), ev.task("t"), ev.task("t", "input-required"), ev.task("t"), ev.task("t", "auth-required")
    )
    assert [ingest(polls).added, ingest(polls).added] == [4, 0]
    assert document("t")["state"] == "auth-required"


def test_timed_events_are_known_in_any_file():
    ingest(lines(ev.spend("t", "1", at=1), ev.spend("t", "1", at=2)))
    assert ingest(lines(ev.spend("t", "1", at=2), ev.spend("t", "1", at=3))).added == 1


def test_a_message_of_no_task_is_kept_once():
    loose = lines({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}})
    assert [ingest(loose).added, ingest(loose).added] == [1, 0]
