"""Changing limits and destinations loses nothing else."""

import pytest

from tasks.models.alerts import Alert, Delivery, Limit
from tasks.queries.alerts import summary
from tasks.rules.access import COMMAND_LINE
from tasks.rules.units import UNIT
from tasks.services import agents, alert_settings, alerts, audit
from tests.actions.walk import Browser
from tests.alerts.test_incidents import raised
from tests.pages.reading import text_of
from tests.support import events as ev
from tests.support.recording import send

pytestmark = pytest.mark.django_db


def stored():
    return {name: rest for name, *rest in Limit.objects.values_list("agent__name", "currency", "spend", "silence")}


def test_only_the_figures_that_were_edited_change():
    agents.save("worker")
    alert_settings.set_limit(COMMAND_LINE, None, "USD", spend=10 * UNIT)
    alert_settings.set_limit(COMMAND_LINE, "worker", "EUR", spend=1)
    admin = Browser("admin")
    admin.submit("/alerts/limits", agent="worker", silence=60)
    assert stored() == {None: ["USD", 10 * UNIT, None], "worker": ["EUR", 1, 60]}
    with pytest.raises(AssertionError, match="in EUR, not USD"):
        admin.submit("/alerts/limits", agent="worker", spend=5)
    admin.submit("/alerts/limits?agent=worker", spend="")
    assert stored()["worker"] == ["EUR", None, 60]
    assert "worker $10.00 as for all" in text_of(admin.client.get("/alerts"))
    admin.submit("/alerts/limits?agent=worker", silence="")
    assert list(stored()) == [None]


def test_a_silence_limit_leaves_the_general_spend_limit_in_force():
    send(ev.spend("dear", "11"))
    alert_settings.set_limit(COMMAND_LINE, None, "USD", spend=10 * UNIT)
    alert_settings.set_limit(COMMAND_LINE, "worker", "EUR", silence=3600)
    assert raised() == [("spend", "dear")]


def test_a_removed_destination_keeps_its_record():
    to, _ = alert_settings.add_destination(COMMAND_LINE, " Pager ", True, "http://127.0.0.1:9", ["spend"], "")
    alerts.store(Alert(incident=name, kind="spend", title=name, text="", at=2**52) for name in ("sent", "tried"))
    alerts.finish(alerts.claim(1, [])[0], "")
    [in_flight] = alerts.claim(1, [])
    alert_settings.remove_destination(COMMAND_LINE, to.pk)
    alerts.finish(in_flight, "It did not answer.")
    assert not Delivery.objects.filter(due_at__isnull=False).exists()
    told = [(each["sentTo"], each["notSentTo"]) for each in map(summary, Alert.objects.order_by("pk"))]
    assert told == [(["Pager"], []), ([], ["Pager"])]
    assert "Sent to Pager (since removed)" in text_of(Browser("admin").client.get("/alerts"))


def test_the_audit_log_gives_units_also_for_old_entries():
    audit.log(COMMAND_LINE, "alerts.limit", "old", {"currency": "EUR", "spend": UNIT // 2, "burn": 0, "silence": None})
    alert_settings.set_limit(COMMAND_LINE, None, "usd", spend=10 * UNIT, silence=60)
    agents.add(COMMAND_LINE, "worker", cancel_limit=5)
    text = text_of(Browser("admin").client.get("/audit"))
    for figure in ('"spend": "10 USD"', '"silence": "60 s"', '"spend": "0.5 EUR"', '"cancel_limit": "5 s"'):
        assert figure in text
