"""The spend page, and the sums that it reads."""

import random
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.drawing import bars
from tasks.derived import cancels
from tasks.derived.derive import catch_up
from tasks.models.cancels import CancelRow, TallyRow
from tasks.rules.access import COMMAND_LINE
from tasks.services.policies import set_policy
from tasks.services.rebuild import rebuild
from tests.money.story import asked
from tests.pages.reading import link, text_of
from tests.support import events as ev
from tests.support.recording import send

ALL = "/spend?range=all"


def stored():
    catch_up()
    rows = TallyRow.objects.values_list("length", "start", "agent_id", "type", "tally")
    return {row[:4]: cancels.decode_tally(row[4]) for row in rows}


def test_uncertain_spend_is_a_range_and_currencies_stay_apart(viewer):
    across = ev.spend("t", "4", since=ev.stamp(5), at=11)
    send(*asked("t", ev.spend("t", "50", at=1), ev.spend("t", "1", at=11), ev.spend("t", "2", at=20), across))
    send(*asked("u", ev.spend("u", "9", currency="EUR", at=11)))
    text = text_of(viewer.get(f"{ALL}&currency=USD"))
    assert "in USD at least $3.00 to $7.00" in text
    assert "In the window $1.00 After the end $2.00 Uncertain $4.00" in text
    assert "in EUR at least 9.00 EUR" in text_of(viewer.get(f"{ALL}&currency=EUR"))


def test_no_charge_is_not_shown_as_zero(viewer):
    send(*asked("t", ev.spend("t", "5", at=1)))
    text = text_of(viewer.get(ALL))
    assert "Reported after a request none reported" in text and "1 task reported no charge in the window" in text


def test_spend_that_is_reported_later_is_taken_in(viewer):
    send(*asked("t", ends=None))
    catch_up()
    send(ev.spend("t", "1", at=11))
    assert "after a request $1.00" in text_of(viewer.get(ALL))
    send(ev.status("t", "canceled", at=12))
    catch_up()
    send(ev.spend("t", "2", since=ev.stamp(11), at=13))
    assert "after a request at least $1.00 to $3.00" in text_of(viewer.get(ALL))


def test_spend_since_the_last_surviving_artifact_is_thrown_away(viewer):
    made = [ev.chunk("t", "whole", last=True, at=2), ev.chunk("t", "cut", at=4)]
    send(*asked("t", ev.spend("t", "1", at=1), *made, ev.spend("t", "2", at=3)))
    send(*asked("done", ev.spend("done", "40", at=1), ends="completed"))
    assert "Thrown away at least $2.00 by 1 task" in text_of(viewer.get(ALL))
    set_policy(COMMAND_LINE, "worker", "discard")
    assert "Thrown away at least $3.00 by 1 task" in text_of(viewer.get(ALL))


def test_spend_of_a_task_that_ran_on_is_not_called_unreported(viewer):
    send(*asked("done", ev.spend("done", "40", at=11), ends="completed"))
    assert "Thrown away none canceled" in text_of(viewer.get(ALL))


def test_the_scorecard_and_the_tasks_behind_it(viewer):
    send(*asked("a", took=1), *asked("b", ev.chunk("b", "x", append=True, at=1), took=2))
    send(*asked("c", ev.spend("c", "1", at=60), took=3), *asked("d", took=4))
    send(*asked("e", took=0.1, ends="completed"), *asked("f", ends=None))
    page = viewer.get(ALL)
    assert "worker 6 66% 3.5 s not known 1 1 1 1" in text_of(page)
    [score] = page.context["scores"]
    for only, expected in {"active": "c", "cut": "b", "not_honored": "e", "pending": "f", "honored": "abcd"}.items():
        assert f'{score["url"]}&only={only}"'.replace("&", "&amp;").encode() in page.content
        lines = viewer.get(f"{score['url']}&only={only}").context["lines"]
        assert "".join(sorted(each["line"].task.id for each in lines)) == expected


def test_a_column_leads_to_its_tasks(viewer):
    send(*asked("monday"), *asked("tuesday", start=86_400))
    text = text_of(viewer.get(link(viewer.get(ALL), "Mar 3, 2026")))
    assert "worker tuesday" in text and "worker monday" not in text


@pytest.mark.parametrize("span", ["24h", "7d", "30d", "13w"])
def test_a_range_holds_only_its_own_cancels(viewer, span):
    send(*asked("old", start=-86_400 * 400), ev.cancel_request("new"), ev.spend("new", "2"), ev.spend("other", "3"))
    text = text_of(viewer.get(f"/spend?range={span}"))
    assert "over 1 cancel " in text and "$5.00 / min $2.00 by tasks with a cancel" in text


def test_cancels_that_are_centuries_apart_fit_one_chart(viewer):
    send(*(ev.cancel_request(str(year), at=datetime(year, 1, 1, 1, tzinfo=UTC)) for year in (1970, 8999)))
    page = viewer.get(ALL)
    assert "over 2 cancels" in text_of(page) and len(page.context["pictures"][0]["columns"]) <= 60


def test_the_sums_follow_events_in_any_order_and_a_rebuild_mends_them(db):
    chance, events = random.Random(4), []
    for n in range(25):
        id, start = f"t{n}", chance.randrange(20 * 86_400)
        events += asked(id, start=start, type=chance.choice("xy"), ends=chance.choice(["canceled", "failed", None]))
        events += [ev.spend(id, "0.1", at=start + chance.uniform(0, 30)) for _ in range(3)]
    chance.shuffle(events)
    for index in range(0, len(events), 5):
        send(*events[index : index + 5])
        catch_up()
    kept = stored()
    assert sum(tally.count("tasks") for tally in kept.values()) == 3 * 25
    TallyRow.objects.update(tally='{"counts": {"tasks": 99}}')
    CancelRow.objects.filter(type="x").delete()
    rebuild()
    assert stored() == kept


def test_an_earlier_end_takes_the_cancel_away(db):
    send(ev.status("t", "canceled", at=5))
    assert stored()
    send(ev.status("t", "completed", at=1))
    assert not stored() and not CancelRow.objects.exists()


def test_more_cancels_mean_no_more_queries_or_sums(viewer):
    seen = []
    for ids in (range(3), range(3, 60)):
        send(*(event for n in ids for event in asked(f"t{n}", ev.spend(f"t{n}", "1", at=11))))
        sums = len(stored())
        viewer.get(ALL)
        with CaptureQueriesContext(connection) as queries:
            assert f"over {ids.stop} cancels" in text_of(viewer.get(ALL))
        seen.append((len(queries), sums))
        assert not any('FROM "cancel"' in query["sql"] for query in queries)
    assert seen[0] == seen[1]


@pytest.mark.parametrize("address", ["/spend?range=1y", *(f"/spend/tasks?{x}=no" for x in ("only", "since", "cursor"))])
def test_a_bad_filter_is_refused(viewer, address):
    assert viewer.get(address).status_code == 400


@pytest.mark.parametrize("largest", [0, 1, 4, 5, 39, 40, 41, 999, 1001, 10**30 + 1])
def test_a_scale_covers_its_largest_value(largest):
    ticks = bars.scale(largest)
    assert ticks[0] == 0 and ticks[-1] >= max(largest, 1) and len(ticks) <= 5


def test_a_tiny_cost_is_visible_and_the_bar_still_fits():
    large, tiny = bars.stack({"large": 10**9, "none": 0, "tiny": 1}, 10**9 + 1)
    assert tiny.length > 0.9 and tiny.start == large.length and tiny.top >= 0
