"""The alerts that were raised, their destinations, and the limits."""

from collections.abc import Mapping

from django.db.models import F

from tasks.models.alerts import TEST, Alert, Destination, Kind, Limit
from tasks.queries import paging
from tasks.queries.filters import Choice, FilterForm, Text
from tasks.queries.visibility import can_see, visible_to
from tasks.rules.access import Scope
from tasks.rules.refusals import NOT_FOUND, Refused
from tasks.rules.units import rfc3339


class AlertFilters(FilterForm):
    agent = Text()
    kind = Choice([*Kind.values, TEST])

    def page(self, scope: Scope, cursor: str | None, limit: int) -> paging.Page[Alert]:
        """Newest first. Someone who is limited to some agents gets each alert's `limited_text`."""
        alerts = visible_to(scope, Alert.objects).filter(**self.lookups({"agent": "agent__name", "kind": "kind"}))
        alerts = alerts.select_related("agent").prefetch_related("deliveries__destination")
        found, older = paging.page(
            alerts if scope is None else alerts.exclude(limited_text=""), cursor, limit, paging.BY_ID
        )
        for alert in found if scope is not None else ():
            alert.text = alert.limited_text or alert.text
        return found, older


def summary(alert: Alert) -> dict[str, object]:
    """An alert from `AlertFilters.page`, as downloads and the API give it."""
    deliveries = alert.deliveries.all()
    return {
        "time": rfc3339(alert.at),
        "kind": alert.kind,
        "agent": alert.agent.name if alert.agent else None,
        "taskId": alert.a2a_id,
        "title": alert.title,
        "text": alert.text,
        "sentTo": [each.to for each in deliveries if each.sent_at],
        "notSentTo": [each.to for each in deliveries if not each.sent_at],
    }


def destinations() -> list[Destination]:
    return list(Destination.objects.order_by("name"))


def destination(pk: int) -> Destination:
    if found := Destination.objects.filter(pk=pk).first():
        return found
    raise Refused("There is no such destination.", NOT_FOUND)


def limits(scope: Scope) -> list[Limit]:
    """The limits for all agents come first."""
    every = Limit.objects.select_related("agent").order_by(F("agent__name").asc(nulls_first=True))
    return [limit for limit in every if can_see(scope, limit.agent.name if limit.agent else None)]


def in_force(by_agent: Mapping[int | None, Limit], agent: int | None, figure: str) -> Limit | None:
    """The limits that give an agent this figure: its own if they set it, else those for all agents."""
    candidates = (by_agent.get(agent), by_agent.get(None))
    return next((limit for limit in candidates if limit and getattr(limit, figure) is not None), None)
