"""A large artifact is read a slice at a time, and not at all for a list."""

import base64
import hashlib
import io
import random
import tracemalloc
import zipfile
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tasks.derived import digests
from tasks.models.derived import DigestRow, PieceRow
from tasks.queries import content, pieces
from tasks.queries.tasks import get_task
from tests.support import events as ev
from tests.support import recording

pytestmark = pytest.mark.django_db

ASKED = "?agent=worker&task=t&artifact=a"
PART = 6 * 2**20


def deliver(*parts):
    recording.send(ev.event("artifactUpdate", {"taskId": "t", "artifact": {"artifactId": "a", "parts": list(parts)}}))


def view():
    return get_task("worker", "t", None)


def test_neither_a_preview_nor_a_download_holds_a_part(operator):
    data = random.Random(1).randbytes(PART)
    deliver({"raw": base64.b64encode(data).decode(), "filename": "big.bin"}, {"text": "The end"})
    operator.get("/artifact" + ASKED)  # Loads the templates.
    received = hashlib.sha256()
    tracemalloc.start()
    try:
        assert "The end" in operator.get("/artifact" + ASKED).text
        for chunk in operator.get("/artifact/download" + ASKED).streaming_content:
            received.update(chunk)
        assert tracemalloc.get_traced_memory()[1] < PART * 0.7
    finally:
        tracemalloc.stop()
    assert received.digest() == hashlib.sha256(data + b"The end").digest()
    archive = operator.get("/artifact/download" + ASKED + "&split=1").getvalue()
    assert zipfile.ZipFile(io.BytesIO(archive)).read("big.bin") == data


@pytest.mark.parametrize("size", [2_000, 100_000])
def test_a_preview_begins_anywhere_in_a_part(operator, size):
    deliver({"text": "a" * size + "Here it is"})
    page = operator.get(f"/artifact{ASKED}&offset={size}").text
    assert "Here it is" in page and "aHere" not in page


def test_a_list_reads_no_large_artifact_and_never_gives_an_old_hash():
    recording.send(ev.chunk("t", "a", "x" * 50_000))
    assert recording.task("t")["artifacts"][0]["sha256"] == hashlib.sha256(b"x" * 50_000).hexdigest()
    views = [view()]
    with CaptureQueriesContext(connection) as queries:
        assert list(content.digests(views).values()) == [hashlib.sha256(b"x" * 50_000).hexdigest()]
    assert not any("piece" in query["sql"] for query in queries)
    recording.send(ev.chunk("t", "a", "y", append=True), ev.chunk("t", "small", "z"))
    expected = [hashlib.sha256(data).hexdigest() for data in (b"x" * 50_000 + b"y", b"z")]
    assert list(content.digests([view()]).values()) == expected
    assert [artifact["sha256"] for artifact in recording.task("t")["artifacts"]] == expected


def test_only_one_that_is_closed_or_has_rested_is_hashed(monkeypatch):
    recording.send(ev.chunk("t", "a", "x" * 50_000, last=True, at=0), ev.chunk("t", "b", "x" * 50_000, at=0))
    for seconds, hashed in ((0.5, {0}), (2, {0, 1})):
        monkeypatch.setattr(digests, "now", partial(recording.time_at, seconds))
        digests.update([view().pk], patient=True)
        assert set(DigestRow.objects.values_list("artifact", flat=True)) == hashed


def test_a_part_that_goes_while_it_is_read_is_not_taken_for_empty():
    recording.send(ev.chunk("t", "a", "x" * 50_000))
    before = view()
    [part] = content.stored_parts(before.pk, before.task.artifacts["a"])
    PieceRow.objects.all().delete()
    with pytest.raises(pieces.Changed):
        part.data[:]
    assert list(content.digests([before]).values()) == [None]
