"""An agent's health counts what was lost, and not what was merely assumed."""

import asyncio
import json

import pytest

from tasks import clock
from tasks.eventlog import health
from tasks.ingest.intake import submit
from tasks.ingest.offset import SenderClock
from tasks.models.agents import Agent
from tasks.queries.agents import health_of
from tasks.rules.access import Principal
from tests.support import events as ev


@pytest.mark.django_db(transaction=True)
def test_only_a_warning_that_lost_something_counts_as_refused():
    no_zone = ev.status("t", "working") | {"agent": "assumed", "time": "2026-03-02T10:00:00"}
    bad_part = ev.status("t", "working", metadata={"taskwake": 1}) | {"agent": "incomplete"}
    both = Principal("fleet", "ingest", frozenset({"assumed", "incomplete"}))

    async def send():
        taken = await submit(json.dumps({"events": [no_zone, bad_part]}), both, clock.now(), SenderClock(0))
        return await taken.answer()

    answer = asyncio.run(send())
    health.flush()

    assert (answer["accepted"], len(answer["warnings"])) == (2, 2)
    found = health_of(agents := Agent.objects.all())
    assert {agent.name: found[agent.pk].refused for agent in agents} == {"assumed": 0, "incomplete": 1}
