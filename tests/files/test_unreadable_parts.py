"""A bad part costs only itself, and its artifact does not pass for sound."""

import pytest

from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure, people
from tasks.services.rebuild import rebuild
from tests.files.importing import document, ingest, lines
from tests.pages.reading import text_of
from tests.support import events as ev

pytestmark = pytest.mark.django_db

TEXT = {"text": "A pier."}
BAD = {"kind": "file", "file": {"bytes": "data:image/png;base64,iVBORw0KGgo="}}


def snapshot(state, *parts, at=5, **more):
    artifacts = [{"artifactId": "sound", "parts": [TEXT]}, {"artifactId": "a", "parts": parts}]
    return ev.event("task", {"id": "t", "status": {"state": state}, "artifacts": artifacts, **more}, at)


def artifacts():
    return {a["artifactId"]: (a["bytes"], a["unverified"]) for a in document("t")["artifacts"]}


@pytest.mark.parametrize(
    "bad", [BAD, {"raw": "a"}, {"raw": [1]}, {"file": {}}, {"url": 5}, {"video": "x"}, "text", None]
)
def test_the_end_and_the_other_parts_survive(bad):
    result = ingest(lines(snapshot("canceled", bad, TEXT)))
    assert (result.added, result.incomplete, document("t")["state"]) == (1, 1, "canceled")
    assert artifacts() == {"sound": (7, False), "a": (7, True)}


@pytest.mark.parametrize("bad", [{"artifacts": [7, {"parts": []}]}, {"artifacts": {"a": 1}}, {"history": "none"}])
def test_the_end_survives_a_bad_list(bad):
    assert ingest(lines(snapshot("failed", **bad))).incomplete == 1
    assert document("t")["state"] == "failed"


def test_a_bad_chunk_leaves_its_artifact_unverified_until_a_sound_copy_comes(client):
    client.force_login(people.add("reader", "viewer").user)
    bad = ev.event(
        "artifactUpdate", {"taskId": "t", "append": True, "artifact": {"artifactId": "a", "parts": [BAD]}}, 2
    )
    ends = [ev.chunk("t", "a", append=True, last=True, at=3), ev.status("t", "completed", at=4)]
    ingest(lines(ev.chunk("t", "a", at=1), bad, *ends))
    assert artifacts() == {"a": (8, True)}
    assert "Part unreadable" in text_of(client.get("/tasks/worker/t"))
    assert client.get("/api/v1/safety?agent=worker&taskId=t").json()["safe"] is None
    ingest(lines(snapshot("completed", TEXT, TEXT)))
    assert artifacts()["a"] == (14, False)


def test_a_bad_copy_takes_nothing_from_what_was_streamed():
    ingest(lines(ev.chunk("t", "a", "All that came", at=1), ev.chunk("t", "sound", "A", last=True, at=2)))
    ingest(lines(snapshot("completed", BAD)))
    assert artifacts() == {"a": (13, True), "sound": (1, False)}
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked")
    rebuild()
    assert artifacts() == {"a": (13, True), "sound": (1, False)}
