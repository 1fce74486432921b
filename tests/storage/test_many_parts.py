"""An event of very many parts is stored in few rows, and reads as if each part had its own."""

import hashlib

import pytest

from tasks.models.derived import PieceRow
from tasks.queries import content
from tasks.queries.tasks import get_task
from tasks.services.rebuild import rebuild
from tasks.wire import sparing, windows
from tasks.wire.limits import Limits
from tasks.wire.parts import read_parts
from tests.support import events as ev
from tests.support import recording

pytestmark = pytest.mark.django_db

WORDS = [f"word{n}" for n in range(60)]
SHAPES = {
    "spaced": [{"text": word + " "} for word in WORDS],
    "unspaced": [{"text": word} for word in WORDS],
    "mixed": [part for word in WORDS for part in ({"text": word + " "}, {"raw": "/w=="}, {"url": "http://a"}, {})],
    "files": [{"text": word + " ", "filename": f"{n // 20}.txt"} for n, word in enumerate(WORDS)],
}


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(sparing, "_MANY_VALUES", 50)
    monkeypatch.setattr(windows, "SIZE", 400)


def deliver(parts):
    update = {"taskId": "t", "artifact": {"artifactId": "a", "parts": parts}, "append": True}
    recording.send(ev.event("artifactUpdate", update, at=1), ev.status("t", "canceled", at=2))
    return get_task("worker", "t", None)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_part_is_given_back_and_its_text_is_matched(shape):
    sent = read_parts({"parts": SHAPES[shape]}, "parts", Limits())
    view = deliver(SHAPES[shape])
    recording.send(ev.task("reader", text=" ".join(WORDS[10:50]), at=5))
    for _ in range(2):
        assert PieceRow.objects.count() < len(sent) / 5
        assert list(content.parts(view.pk, view.task.artifacts["a"])) == sent
        [artifact] = recording.task("t")["artifacts"]
        assert artifact["sha256"] == hashlib.sha256(b"".join(part.data for part in sent)).hexdigest()
        assert [warning["evidence"] for warning in recording.task("reader")["warnings"]] == ["passage"]
        rebuild()


@pytest.mark.parametrize(("shape", "one_text"), [("spaced", True), ("mixed", False), ("files", False)])
def test_only_parts_that_are_all_alike_are_one_text(shape, one_text):
    view = deliver(SHAPES[shape])
    assert content.is_one_text(view.pk, view.task.artifacts["a"]) == one_text


def test_each_file_begins_where_its_first_part_does():
    starts = {f"{n}.txt": sum(len(word) + 1 for word in WORDS[: 20 * n]) for n in range(3)}
    assert deliver(SHAPES["files"]).task.artifacts["a"].files == starts
