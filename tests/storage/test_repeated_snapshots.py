"""An agent that sends its whole task at each chunk costs little disk, and the log still gives back each event."""

import hashlib
import json

import pytest
from django.db.models import Sum
from django.db.models.functions import Length
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.models.derived import PieceRow
from tasks.models.log import EventRow, TaskRow
from tasks.models.snapshots import STUB, SnapshotRow
from tasks.queries import content, detail
from tasks.queries.tasks import get_task
from tasks.rules import deltas
from tasks.rules.access import COMMAND_LINE
from tasks.services import erasure, exports, imports
from tasks.services.rebuild import rebuild
from tasks.wire import erased
from tests.support import events as ev
from tests.support.recording import levels, send, task

WORDS = [f"Zanzibar{n}é " for n in range(300)]


def snapshot(parts, at, **envelope):
    event = ev.task("t", text="A long request. " * 80, at=at, **envelope)
    event["task"]["status"]["timestamp"] = event["time"]
    event["task"]["artifacts"] = [{"artifactId": "a", "parts": parts}]
    return event


def growing(count, joined=False):
    texts = (["".join(WORDS[:n])] if joined else WORDS[:n] for n in range(1, count + 1))
    return [snapshot([{"text": text} for text in some], at) for at, some in enumerate(texts)]


def stored(rows, column):
    return rows.objects.aggregate(size=Sum(Length(column)))["size"]


def exported():
    return [line for line in exports.lines() if b"Zanzibar" in line]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=40), min_size=1, max_size=5), st.data())
def test_a_delta_gives_back_the_text(bits, data):
    texts = st.lists(st.tuples(st.sampled_from(bits), st.integers(0, 40)), max_size=8)
    old, new = (b"".join(bit * times for bit, times in data.draw(texts)) for _ in range(2))
    assert deltas.apply(old, deltas.between(old, new)) == new


@pytest.mark.django_db
@pytest.mark.parametrize("joined", [False, True])
def test_what_is_stored_grows_with_the_text(joined):
    events = growing(300, joined)
    send(*events[:100], source="push")
    early = stored(EventRow, "raw") + stored(SnapshotRow, "delta") + stored(PieceRow, "data")
    send(*events[100:], source="push")
    assert stored(EventRow, "raw") + stored(SnapshotRow, "delta") + stored(PieceRow, "data") < 3.5 * early
    assert PieceRow.objects.filter(step__gt=100).count() == 200
    assert task("t")["artifacts"][0]["sha256"] == hashlib.sha256("".join(WORDS).encode()).hexdigest()


@pytest.mark.django_db
def test_each_event_comes_back_for_pages_export_and_rebuild():
    events = growing(60)
    arrived = [*events[:45], *events[46:], events[45]]
    for event in arrived:
        send(event, source="push")
    sent, pk, before = [json.dumps(event) for event in arrived], TaskRow.objects.get().pk, task("t")
    assert EventRow.objects.filter(raw__startswith=STUB).count() == 59
    assert [detail.raw_event(pk, row.pk, None) for row in EventRow.objects.order_by("pk")] == sent
    assert [row.start for row in detail.events(pk, None, None, 3).rows] == [json.dumps(e) for e in events[:-4:-1]]
    assert [json.loads(line)["raw"] for line in exported()] == sent
    rebuild()
    assert task("t") == before


@pytest.mark.django_db
def test_erasure_keeps_the_figures_and_no_difference():
    events = growing(60)
    send(*events[:50], source="push")
    [before] = task("t")["artifacts"]
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    assert task("t")["artifacts"] == [before | {"erased": True}]
    send(*events[50:], source="push")
    assert not (SnapshotRow.objects.exists() or PieceRow.objects.exists() or exported())


@pytest.mark.django_db
def test_an_export_that_an_erasure_overtakes_holds_no_stub():
    send(*growing(10), source="push")
    lines = exports.lines()
    next(line for line in lines if b"Zanzibar" in line)
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    assert [json.loads(line)["raw"].startswith(erased.PREFIX) for line in lines][:9] == [True] * 9


@pytest.mark.django_db
def test_a_damaged_difference_costs_no_later_event_and_can_be_erased():
    events = growing(4)
    send(*events[:3], source="push")
    SnapshotRow.objects.update(delta=b"\xc1")
    send(events[3], source="push")
    assert EventRow.objects.latest("pk").raw == json.dumps(events[3])
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    assert not SnapshotRow.objects.exists()


@pytest.mark.django_db
@pytest.mark.parametrize(
    "later",
    [
        [{"text": "b" * 501}],
        [{"text": "a" * 499}],
        [{"text": "a" * 501, "filename": "new.txt"}],
        [{"url": "a" * 501}],
        [{"text": "a" * 250}, {"text": "a" * 251}],
    ],
)
def test_content_that_changed_and_did_not_only_grow_is_replaced(later):
    send(snapshot([{"text": "a" * 500}], 1), snapshot(later, 2))
    view = get_task("worker", "t", None)
    parts = content.parts(view.pk, view.task.artifacts["a"])
    assert [{p.kind: p.data.decode()} | ({"filename": p.filename} if p.filename else {}) for p in parts] == later


@pytest.mark.django_db
def test_a_passage_across_additions_is_found():
    send(*growing(100), ev.status("t", "canceled", at=200), source="push")
    send(ev.task("reader", text="".join(WORDS[70:90]), at=300))
    assert levels("reader") == {"t": "confirmed"}


@pytest.mark.django_db
def test_erased_snapshots_stay_erased_through_an_export():
    events = growing(3)
    for event in events:
        event["task"]["artifacts"] += [{"artifactId": f"b{n}", "parts": [{"text": "b"}]} for n in range(30)]
    send(*events, source="push")
    erasure.erase(COMMAND_LINE, "worker", "t", "Asked for")
    lines = [line.replace(b'"worker"', b'"copy"') for line in exports.lines()]
    assert imports.import_file(COMMAND_LINE, "export", lines, None, print, trusted=True).clean
    assert not content.is_held(TaskRow.objects.get(agent__name="copy").pk)
