"""One alert for each incident."""

from datetime import UTC, datetime, timedelta

import pytest

from tasks.alerts import incidents
from tasks.clock import now
from tasks.derived.derive import catch_up
from tasks.models.agents import Agent
from tasks.models.alerts import Alert
from tasks.models.health import Heard
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import SECOND, UNIT
from tasks.services import alert_settings
from tasks.services.rebuild import rebuild
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def raised():
    catch_up()
    incidents.scan()
    incidents.scan()
    return sorted(Alert.objects.values_list("kind", "a2a_id"))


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
