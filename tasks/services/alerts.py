"""Alerts are stored, with a delivery for each destination, before anything is sent."""

import base64
import secrets
import uuid
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import F, Q, QuerySet

from tasks.clock import now
from tasks.db.wakeup import Wakeup
from tasks.models.agents import Agent
from tasks.models.alerts import TEST, Alert, Delivery, Destination, Limit
from tasks.rules.access import Principal, Scope
from tasks.rules.units import SECOND
from tasks.services import audit, credentials

wakeup = Wakeup()

_CLAIM = 60 * SECOND  # longer than a try can take
_FIRST_PAUSE, _LONGEST_PAUSE, _GIVE_UP = 2 * SECOND, 600 * SECOND, 24 * 3600 * SECOND


def store(found: Iterable[Alert]) -> None:
    alerts = {alert.incident: alert for alert in found}
    for incident in Alert.objects.filter(incident__among=alerts).values_list("incident", flat=True) if alerts else ():
        del alerts[incident]
    if alerts:
        with transaction.atomic():
            stored, destinations = Alert.objects.bulk_create(alerts.values()), list(Destination.objects.all())
            Delivery.objects.bulk_create(
                Delivery(alert=alert, destination=to, due_at=now())
                for alert in stored
                for to in destinations
                if alert.kind in to.kinds
            )


def claim(limit: int, busy: Collection[int]) -> list[Delivery]:
    """The oldest due delivery of each destination that is not busy. Unfinished, it falls due again by itself."""
    due = Delivery.objects.filter(due_at__lte=now()).exclude(destination__in=busy)
    claimed = []
    for destination in due.values_list("destination", flat=True).distinct()[:limit]:
        delivery = (
            due.filter(destination=destination).select_related("alert__agent", "destination").order_by("pk").first()
        )
        if delivery and due.filter(pk=delivery.pk).update(due_at=now() + _CLAIM, tries=F("tries") + 1):
            claimed.append(delivery)
    return claimed


def finish(delivery: Delivery, problem: str) -> None:
    row = Delivery.objects.filter(pk=delivery.pk)
    if not problem:
        row.update(due_at=None, sent_at=now(), problem="")
    elif delivery.alert.kind == TEST or now() - delivery.alert.at > _GIVE_UP:
        row.update(due_at=None, problem=problem)
    else:
        row.update(due_at=now() + min(_FIRST_PAUSE << delivery.tries, _LONGEST_PAUSE), problem=problem)


def latest(scope: Scope, before: int | None, limit: int) -> list[Alert]:
    alerts = Alert.objects.select_related("agent").prefetch_related("deliveries__destination").order_by("-pk")
    if scope is not None:
        alerts = alerts.filter(agent__name__in=scope).exclude(limited_text="")
    found = list((alerts if before is None else alerts.filter(pk__lt=before))[:limit])
    for alert in found if scope is not None else ():
        alert.text = alert.limited_text or alert.text
    return found


def destinations() -> QuerySet[Destination]:
    return Destination.objects.order_by("name")


def add_destination(by: Principal, name: str, webhook: bool, url: str, kinds: list[str], base_url: str) -> str:
    """Returns a webhook's signing key, which is not shown again."""
    key = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode() if webhook else ""
    sealed = credentials.seal(f"{key} {url}")
    with transaction.atomic():
        given = {"webhook": webhook, "secrets": sealed, "kinds": kinds, "base_url": base_url}
        if not Destination.objects.get_or_create(name=name, defaults=given)[1]:
            raise ValueError("A destination has that name already.")
        audit.log(by, "alerts.destination.add", name, ", ".join(kinds))
    return key


def address(destination: Destination) -> tuple[str, str]:
    """Its URL and its signing key."""
    key, _, url = credentials.unseal(destination.secrets).partition(" ")
    return url, key


def remove_destination(by: Principal, destination: Destination) -> None:
    with transaction.atomic():
        audit.log(by, "alerts.destination.remove", destination.name)
        destination.delete()


def send_test(by: Principal, destination: Destination) -> None:
    text = f"{by.name} asked for this test. Nothing is wrong."
    with transaction.atomic():
        alert = Alert.objects.create(incident=uuid.uuid4().hex, kind=TEST, title="Test alert", text=text, at=now())
        Delivery.objects.create(alert=alert, destination=destination, due_at=now())
        audit.log(by, "alerts.test", destination.name)
        wakeup.wake_on_commit()


def limits(scope: Scope) -> QuerySet[Limit]:
    every = Limit.objects.select_related("agent").order_by(F("agent__name").asc(nulls_first=True))
    return every if scope is None else every.filter(Q(agent=None) | Q(agent__name__in=scope))


def set_limit(by: Principal, agent: Agent | None, currency: str, **figures: int | None) -> None:
    """With no figure at all, the limit is removed."""
    with transaction.atomic():
        Limit.objects.filter(agent=agent).delete()
        if any(figure is not None for figure in figures.values()):
            Limit.objects.create(agent=agent, currency=currency, **figures)
        audit.log(by, "alerts.limit", agent.name if agent else "all agents", {"currency": currency, **figures})
