"""Alerts are stored, with a delivery for each destination, before anything is sent."""

from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import F

from tasks.clock import now
from tasks.db.wakeup import Wakeup
from tasks.models.alerts import TEST, Alert, Delivery, Destination
from tasks.rules.units import SECOND

wakeup = Wakeup()

_CLAIM = 60 * SECOND  # longer than a try can take
_FIRST_PAUSE, _LONGEST_PAUSE, _GIVE_UP = 2 * SECOND, 600 * SECOND, 24 * 3600 * SECOND


def store(found: Iterable[Alert]) -> None:
    alerts = {alert.incident: alert for alert in found}
    for incident in Alert.objects.filter(incident__among=alerts).values_list("incident", flat=True) if alerts else ():
        del alerts[incident]
    if alerts:
        with transaction.atomic():
            for alert in alerts.values():
                alert.save()  # Before SQLite 3.35, bulk_create leaves the keys unset.
            destinations = list(Destination.objects.all())
            Delivery.objects.bulk_create(
                Delivery(alert=alert, destination=to, due_at=now())
                for alert in alerts.values()
                for to in destinations
                if alert.kind in to.kinds
            )
            wakeup.wake_on_commit()


def claim(limit: int, busy: Collection[int | None]) -> list[Delivery]:
    """The oldest due delivery of each destination that is not busy. Unfinished, it falls due again by itself."""
    due = Delivery.objects.filter(due_at__lte=now(), destination__isnull=False).exclude(destination__in=busy)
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
        return
    row = row.filter(destination__isnull=False)  # It may have been removed during this try.
    if delivery.alert.kind == TEST or now() - delivery.alert.at > _GIVE_UP:
        row.update(due_at=None, problem=problem)
    else:
        row.update(due_at=now() + min(_FIRST_PAUSE << delivery.tries, _LONGEST_PAUSE), problem=problem)
