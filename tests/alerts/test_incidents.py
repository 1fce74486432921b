"""One alert for each incident."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import F

from tasks.alerts import incidents, warnings
from tasks.alerts.sending import path_of
from tasks.clock import now
from tasks.derived.derive import catch_up
from tasks.models.agents import Agent
from tasks.models.alerts import Alert
from tasks.models.health import Heard
from tasks.queries.alerts import AlertFilters
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import SECOND, UNIT
from tasks.services import alert_settings
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import report, send

pytestmark = pytest.mark.django_db


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def raised():
    catch_up()
    incidents.scan()
    incidents.scan()
    return sorted(Alert.objects.values_list("kind", "a2a_id"), key=str)


def later(seconds):
    Alert.objects.update(at=F("at") - seconds * SECOND)


def read_and_canceled(names, **how):
    steps = ((ev.chunk(n, "a"), ev.consumed(f"{n}-reader", n, "a"), ev.status(n, "canceled")) for n in names)
    send(*(event for step in steps for event in step), **how)


def many(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def trouble(at):
    send(ev.cancel_request("slow", at=at(100)), ev.cancel_request("patient", at=at(1)))
    send(ev.chunk("u", "x", at=at(9)), ev.status("u", "canceled", at=at(5)), ev.spend("u", "1", at=at(4)))
    send(*(ev.task(f"d{n}", references=["u"], at=at(8)) for n in range(30)))


def test_checks_and_warnings_alert_once_whatever_follows():
    trouble(ago)
    expected = [("active_after_cancel", "u"), ("cancel_overdue", "slow"), ("warning", "u")]
    assert raised() == expected
    assert "30 tasks may rest on its output" in Alert.objects.get(kind="warning").text
    send(ev.spend("u", "1"), ev.cancel_request("slow"))
    rebuild()
    assert raised() == expected


def test_a_later_dependent_waits_and_then_has_an_alert():
    trouble(ago)
    raised()
    send(ev.consumed("late", "u", "x"))
    assert raised().count(("warning", "u")) == 1
    Alert.objects.update(at=now() - 301 * SECOND)
    assert raised().count(("warning", "u")) == 2
    assert "1 more task may rest" in Alert.objects.latest("pk").text


def test_imported_history_wakes_nobody():
    trouble(lambda seconds: ago(seconds + 3 * 86_400))
    assert raised() == []


def test_a_file_raises_nothing_however_recent_until_its_tasks_are_heard_live():
    alert_settings.set_limit(COMMAND_LINE, None, "USD", spend=UNIT)
    read_and_canceled(["u", "v"], source="file")
    send(ev.cancel_request("slow", at=ago(100)), ev.spend("dear", "9"), ev.task("old", at=ago(200)), source="file")
    assert raised() == []
    send(ev.consumed("live", "u", "a"), ev.cancel_request("old", at=ago(100)))
    assert raised() == [("cancel_overdue", "old"), ("warning", "u")]
    assert "1 task may rest" in Alert.objects.get(kind="warning").text


def test_a_burst_is_one_digest_and_holds_up_no_other_agent(monkeypatch, django_assert_max_num_queries):
    monkeypatch.setattr(warnings, "_SLICE", 100)
    read_and_canceled(many("t", 250))
    catch_up()
    with django_assert_max_num_queries(50):
        incidents.scan()
    [digest] = Alert.objects.all()
    assert ("250 canceled or failed tasks" in digest.text, path_of(digest)) == (True, "/review")

    send(*(ev.consumed(f"{name}-later", name, "a") for name in many("t", 250)))
    read_and_canceled(["new"])
    read_and_canceled(["other"], agent="calm")
    assert raised() == [("warning", "other"), ("warning", None)]
    later(61)
    assert raised() == [("warning", "new"), ("warning", "other"), ("warning", None)]
    later(240)
    assert raised().count(("warning", None)) == 2
    later(301)
    assert len(raised()) == 4


def test_further_warnings_do_not_wait_for_digests_to_stop():
    read_and_canceled(many("first", 6))
    raised()
    send(ev.consumed("late-reader", "first0", "a"))
    later(200)
    read_and_canceled(many("second", 6))
    raised()
    assert "about 7 canceled" in Alert.objects.latest("pk").text


def test_a_burst_that_trickles_in_is_gathered_after_the_first_few():
    for name in many("t", 12):
        read_and_canceled([name])
        raised()
    assert Alert.objects.count() == 5
    later(61)
    assert len(raised()) == 6
    assert "about 7 canceled" in Alert.objects.latest("pk").text


def test_a_digest_counts_only_what_the_reader_may_know():
    for name in many("t", 7):
        text = " ".join(f"{name}word{n}" for n in range(20))
        send(ev.chunk(name, "a", text), ev.status(name, "canceled"), agent="own")
        send(ev.task(f"spy-{name}", text=text), agent="hush")
    send(ev.consumed("reader", "t0", "a"), agent="own")
    report()
    assert raised() == [("warning", None)]
    [whole], [limited] = (AlertFilters().page(scope, None, 10)[0] for scope in (None, frozenset(["own"])))
    assert ("about 7 " in whole.text, "about 1 " in limited.text) == (True, True)


def test_many_overdue_cancels_share_a_digest():
    send(*(ev.cancel_request(name, at=ago(100)) for name in many("t", 20)))
    send(ev.cancel_request("other", at=ago(100)), agent="calm")
    assert raised() == [("cancel_overdue", "other"), ("cancel_overdue", None)]
    digest = Alert.objects.get(a2a_id=None)
    assert (digest.text[:8], path_of(digest)) == ("20 tasks", "/tasks?agent=worker&check=cancel_overdue")


def test_spend_and_burn_against_general_and_own_limits():
    send(
        ev.spend("slow", "6", at=ago(600)),
        ev.spend("fast", "3"),
        ev.spend("exact", "2"),
        ev.spend("euro", "9", currency="EUR"),
    )
    send(ev.spend("allowed", "9"), agent="rich")
    assert raised() == []
    alert_settings.set_limit(COMMAND_LINE, None, "USD", spend=5 * UNIT, burn=2 * UNIT)
    alert_settings.set_limit(COMMAND_LINE, "rich", "USD", spend=50 * UNIT, burn=10 * UNIT)
    assert raised() == [("burn_rate", "fast"), ("spend", "slow")]


def test_each_silence_is_an_incident():
    alert_settings.set_limit(COMMAND_LINE, None, "USD", silence=60)
    heard = Heard.objects.create(agent=Agent.objects.create(name="worker"), source="reporter", at=now())
    counts = []
    for quiet in (0, 200, 0, 100):
        Heard.objects.filter(pk=heard.pk).update(at=now() - quiet * SECOND)
        counts.append(len(raised()))
    assert counts == [0, 1, 1, 2]
