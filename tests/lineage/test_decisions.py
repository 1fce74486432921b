"""What operators have decided shows in both pictures."""

import json
import re

import pytest
from django.conf import settings

from tasks.derived import derive
from tasks.eventlog.record import Batch, decide, record
from tasks.rules.events import Decision
from tasks.rules.policy import TASK_POLICY
from tasks.rules.review import REVIEW, about
from tasks.services import people
from tasks.wire.events import read_event
from tests.lineage.story import reader, source
from tests.support import events as ev


@pytest.fixture
def pictures(client, db):
    client.force_login(people.add("viewer", "viewer").user)
    events = [*source("up"), *reader("down", "up"), ev.consumed("down", "up", "a", at=20)]
    options = {"source": "reporter", "agent": "worker", "limits": settings.LIMITS}
    record(Batch([read_event(json.dumps(event).encode(), **options) for event in events]))

    def draw():
        derive.catch_up()
        page = client.get("/tasks/worker/up").content.decode()
        timeline, lineage = re.findall(r'<figure class="(?:timeline|lineage-compact).*?</figure>', page, re.DOTALL)
        return timeline + lineage

    return draw


def test_discarded_output_stands_out(pictures):
    assert "discarded" not in pictures()
    decide("worker", "up", Decision(kind=TASK_POLICY, value="discard"))
    html = pictures()
    assert 'class="node warned discarded"' in html
    assert "Used discarded output" in html
    assert "mark-discarded" in html


def test_a_reviewed_warning_is_quiet(pictures):
    assert 'class="node warned"' in pictures()
    review = Decision(kind=REVIEW, subject=about("worker", "up"), value="safe", detail={"weight": "9.9.9.9"})
    decide("worker", "down", review)
    html = pictures()
    assert 'class="node warned"' not in html
    assert "marked settled" in html
