"""Where SQL repeats a rule for speed, the two agree."""

from itertools import product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasks.db.sql import select
from tasks.models.agents import Agent
from tasks.models.derived import ChargeRow
from tasks.models.log import TaskRow
from tasks.models.outbox import MAY_HAVE_ARRIVED, Attempt, Result
from tasks.queries.detail import window_ledgers
from tasks.queries.warnings import is_source_sql
from tasks.rules.events import STATES
from tasks.rules.lineage import is_source
from tasks.rules.spend import part_of
from tasks.rules.task import Window
from tasks.rules.units import MOST_MONEY

pytestmark = pytest.mark.django_db


def test_is_source():
    agent, outcomes = Agent.objects.create(name="a"), (None, "pending", "honored", "not_honored", "too_late")
    rows = TaskRow.objects.bulk_create(
        TaskRow(agent=agent, a2a_id=n, state=state, outcome=outcome, started_at=0, checked=False)
        for n, (state, outcome) in enumerate(product(STATES, outcomes))
    )
    found = select(f"SELECT id FROM task WHERE {is_source_sql('task')} ORDER BY id")
    assert found == [(row.pk,) for row in rows if is_source(row)] != []


def test_delivered():
    fixed = {"agent_id": 1, "task_id": 1, "open": False, "requested_at": 0, "expires_at": 0}
    cases = product(["", *Result.values], [None, 0, 5], [False, True], ["", "someone"])
    rows = Attempt.objects.bulk_create(
        Attempt(request_id=n, result=result, sent_at=sent_at, in_doubt=in_doubt, owner=owner, **fixed)
        for n, (result, sent_at, in_doubt, owner) in enumerate(cases)
    )
    found = select(f"SELECT id FROM outbox WHERE {MAY_HAVE_ARRIVED} ORDER BY id")
    assert found == [(row.pk,) for row in rows if row.delivered is not False] != []


spans = st.lists(st.integers(0, 6), min_size=2, max_size=2).map(sorted)
charges = st.lists(st.tuples(spans, st.sampled_from([None, 0, 1, MOST_MONEY]), st.integers(0, 9)), max_size=8)


@settings(max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
@given(charges, spans, st.booleans())
def test_part_of(charged, span, ended):
    window = Window(span[0], span[1] if ended else None)
    ChargeRow.objects.all().delete()
    ChargeRow.objects.bulk_create(
        ChargeRow(task_id=1, step=0, start=start, at=at, currency="USD", amount=amount, input=0, output=0, unpriced=n)
        for (start, at), amount, n in charged
    )
    ledgers, tokens = window_ledgers(ChargeRow.objects.all(), *window)
    for part in ("window", "uncertain"):
        inside = [(amount or 0, n) for (start, at), amount, n in charged if part_of(start, at, window) == part]
        assert getattr(ledgers.get("USD"), part, 0) == sum(amount for amount, _ in inside)
        assert getattr(tokens, part) == sum(n for _, n in inside)
