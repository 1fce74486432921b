"""An event of very many parts is stored in few rows, and reads as if each part had its own."""

import hashlib

import pytest

from tasks.models.derived import PieceRow
from tasks.queries import content, timeline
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


@pytest.mark.parametrize(
    ("parts", "tail"),
    [
        ([*SHAPES["mixed"], {"text": "The "}, {"data": 1}, {"text": " end"}], "The 1 end"),
        ([*SHAPES["spaced"], {"raw": "/w=="}], ""),
        (SHAPES["spaced"], "".join(word + " " for word in WORDS)[-240:]),
    ],
)
def test_a_timeline_shows_the_text_that_it_ended_with(parts, tail):
    view = deliver(parts)
    assert timeline.delivered(view.pk, view.task.artifacts["a"], view.task.ended_at).tail == tail


def listed(*versions):
    """Sends each list of parts in a snapshot. Returns the parts that are read back, and the bytes that are stored."""
    for at, parts in enumerate(versions):
        event = ev.task("t", at=at)
        event["task"]["artifacts"] = [{"artifactId": "a", "parts": parts}]
        recording.send(event, source="poll")
    view = get_task("worker", "t", None)
    stored = sum(len(data) for data in PieceRow.objects.values_list("data", flat=True))
    return list(content.parts(view.pk, view.task.artifacts["a"])), stored


@pytest.mark.parametrize("shape", SHAPES)
def test_of_a_snapshot_that_has_grown_only_the_new_parts_are_stored(shape):
    """Else its versions would use up the text that is compared for one task."""
    parts = [*SHAPES[shape] * 3, {"text": "end"}]
    sent = read_parts({"parts": parts}, "parts", Limits())
    versions = [parts[:end] for end in range(len(parts) - 30, len(parts) + 1)]
    assert listed(*versions) == (sent, sum(len(part.data) for part in sent))


@pytest.mark.parametrize(
    ("last", "grew"),
    [
        ([{"text": "ab"}, {"text": "cd"}, {"url": "e"}], True),
        ([{"text": "ab"}, {"text": "x"}, {"text": "d"}], False),
        ([{"text": "a"}, {"text": "bc"}, {"text": "d"}], False),
        ([{"text": "ab"}, {"url": "cd"}], False),
        ([{"text": "ab"}], False),
    ],
)
def test_a_snapshot_that_changed_its_last_parts_replaces_all(last, grew):
    first = SHAPES["spaced"] * 2
    sent = read_parts({"parts": first + last}, "parts", Limits())
    found, stored = listed([*first, {"text": "ab"}, {"text": "c"}], first + last)
    whole = b"".join(part.data for part in sent)
    assert (b"".join(part.data for part in found), stored == len(whole)) == (whole, grew)
