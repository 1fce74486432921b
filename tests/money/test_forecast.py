"""What an agent's past cancels say about the next one."""

import pytest

from tasks.derived.derive import catch_up
from tasks.queries.spending import forecast
from tasks.rules.stopping import Cost, times
from tasks.rules.units import SECOND, UNIT
from tasks.services import agents, people
from tests.money.story import asked
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def past(*events):
    send(*events)
    catch_up()
    return forecast("worker")


@pytest.mark.parametrize(
    ("took", "unstopped", "expected"),
    [
        ({}, 0, (0, None, None)),
        ({2: 1, 4: 1}, 0, (2, 3, 4)),
        ({1: 1}, 1, (2, None, None)),
        ({1: 1, 5: 1}, 1, (3, 5, None)),
        (dict.fromkeys(range(1, 20), 1), 1, (20, 10, 19)),
        (dict.fromkeys(range(1, 19), 1), 2, (20, 10, None)),
    ],
)
def test_those_that_did_not_stop_rank_slowest(took, unstopped, expected):
    assert times(took, unstopped) == expected


def test_a_task_that_completed_at_once_is_not_a_quick_stop():
    found = past(*asked("a", took=9), *asked("b", took=0.1, ends="completed"), *asked("c", ends=None))
    assert (found.times.sample, found.times.median) == (3, None)
    assert (found.honored, found.not_honored, found.pending) == (1, 1, 1)


def test_time_and_cost_count_from_the_last_request():
    spends = [ev.spend("t", "5", at=20), ev.spend("t", "1", at=101), ev.spend("t", "2", at=110)]
    across = ev.spend("t", "4", since=ev.stamp(50), at=102)
    found = past(*asked("t", ev.cancel_request("t", at=100), *spends, across, took=93))
    assert found.times.median == 3 * SECOND
    assert found.costs == [Cost("USD", 1, 3 * UNIT, 7 * UNIT, 3 * UNIT)]


def test_silence_is_not_a_cost_of_nothing():
    found = past(*asked("a", ev.spend("a", "1", at=11)), *asked("b", ev.spend("b", "9", at=1)), *asked("c"))
    assert (found.costs, found.unreported) == ([Cost("USD", 1, UNIT, UNIT, UNIT)], 2)


@pytest.mark.parametrize(
    "other",
    [asked("b", ends=None), asked("b", ev.spend("b", model="unheard-of", tokens={"input": 5, "output": 5}, at=11))],
)
def test_a_pending_or_unpriced_cancel_leaves_the_cost_open(other):
    [cost] = past(*asked("a", ev.spend("a", "1", at=11)), *other).costs
    assert (cost.sample, cost.most) == (2, None)


def test_only_this_agents_requests_that_came_in_time_count():
    send(*asked("theirs"), agent="other")
    late = [ev.status("late", "completed", at=1), ev.cancel_request("late", at=2)]
    assert past(*late, ev.status("unasked", "canceled", at=1)).times.sample == 0


def test_the_confirmation_words_it_and_leaves_out_the_task_itself(client):
    agents.save("worker", url="http://127.0.0.1:9/")
    client.force_login(people.add("operator", "operator").user)
    send(*asked("now", ends=None))
    assert "None on record" in text_of(client.get("/cancel?agent=worker&task=now"))
    send(*asked("a", ev.spend("a", "0.25", at=11)), *asked("b", took=4), *asked("c", ends="failed"))
    text = text_of(client.get("/cancel?agent=worker&task=now"))
    for words in ("4 s (median of 3)", "$0.25 (median of 1)", "1 not honored", "leaves out 2", "Too few"):
        assert words in text
