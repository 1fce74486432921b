import base64
import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard import preview
from tasks.eventlog.record import decide
from tasks.rules.content import Part
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.services import people
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support import recording

ASKED = "?agent=worker&task=t&artifact=a"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def deliver(*parts, name="out"):
    artifact = {"artifactId": "a", "name": name, "parts": list(parts)}
    recording.send(ev.event("artifactUpdate", {"taskId": "t", "artifact": artifact}))


def raw(data, media_type):
    return {"raw": base64.b64encode(data).decode(), "mediaType": media_type}


def test_a_download_is_the_reported_bytes_and_cannot_run(operator):
    deliver({"text": "<script>alert(1)</script>", "mediaType": "text/html"}, name='../a"\r\nX: 1.html')
    response = operator.get("/artifact/download" + ASKED)
    assert hashlib.sha256(response.getvalue()).hexdigest() == recording.task("t")["artifacts"][0]["sha256"]
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == r'attachment; filename=".._a\"__X: 1.html"'
    assert response["Content-Security-Policy"].startswith("sandbox")


def test_a_picture_is_told_by_its_bytes_and_joined_from_its_chunks(operator):
    deliver(raw(PNG[:20], "text/html"), raw(PNG[20:], "text/html"))
    assert operator.get("/artifact" + ASKED).content.count(b"<img") == 1
    response = operator.get("/artifact/image" + ASKED)
    assert (response["Content-Type"], response.getvalue()) == ("image/png", PNG)


def test_svg_and_urls_are_only_text(operator):
    deliver(raw(b"<svg onload='alert(1)'/>", "image/svg+xml"), {"url": "javascript:alert(1)"}, {"data": {"a": [1]}})
    response = operator.get("/artifact" + ASKED)
    assert "<svg onload='alert(1)'/>" in text_of(response) and '{ "a": [ 1 ] }' in text_of(response)
    assert b'="javascript:' not in response.content and b"<svg onload" not in response.content
    assert operator.get("/artifact/image" + ASKED).status_code == 404


def test_discarded_output_is_marked_wherever_it_is_offered(operator):
    deliver({"text": "draft"})
    recording.send(ev.status("t", "canceled"))
    decide("worker", "t", Decision(TASK_POLICY, value="discard"))
    assert "Discarded: do not use" in text_of(operator.get("/tasks/worker/t"))
    assert "Discarded: do not use" in text_of(operator.get("/artifact" + ASKED))
    assert "DISCARDED-out" in operator.get("/artifact/download" + ASKED)["Content-Disposition"]


@pytest.mark.parametrize("path", ["/artifact", "/artifact/image", "/artifact/download"])
def test_content_stays_within_the_scope(client, db, path):
    deliver(raw(PNG, "image/png"))
    recording.send(ev.task("own"), agent="other")
    client.force_login(people.add("limited", "viewer", ["other"]).user)
    assert client.get(path + ASKED).status_code == 404


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.text("aé€😀", max_size=3), st.integers(1, 30_000)), max_size=5))
def test_the_pieces_of_a_large_text_add_up_to_it(chunks):
    parts = [Part("text", (text * times).encode()) for text, times in chunks]
    shown, offset = "", 0
    while offset is not None:
        blocks, offset = preview.blocks(parts, offset)
        piece = "".join(block.text for block in blocks)
        assert len(piece.encode()) <= preview.PIECE
        shown += piece
    assert shown == "".join(text * times for text, times in chunks)
