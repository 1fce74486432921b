"""Leases give a piece of work one owner among many processes, and another when that one dies."""

import uuid
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from tasks.models.outbox import Lease

TERM = timedelta(seconds=6)
RENEW_SECONDS = 2.0


def new_owner() -> str:
    return uuid.uuid4().hex


def hold(names: Collection[str], owner: str, term: timedelta = TERM) -> set[str]:
    """Take or renew those of these leases that are free, and release the owner's others. Returns those now held."""
    with transaction.atomic():
        # Rows that another process is taking are skipped, so two processes never wait on each other.
        mine_or_lapsed = Lease.objects.select_for_update(skip_locked=True).filter(Q(owner=owner) | Q(until__lt=Now()))
        free = set(mine_or_lapsed.values_list("name", flat=True))
        Lease.objects.filter(name__in=free.difference(names)).delete()
        Lease.objects.filter(name__in=free.intersection(names)).update(owner=owner, until=Now() + term)
    if others := set(names) - free:
        unheld = others.difference(Lease.objects.filter(name__in=others).values_list("name", flat=True))
        new = [Lease(name=name, owner=owner, until=Now() + term) for name in sorted(unheld)]
        Lease.objects.bulk_create(new, ignore_conflicts=True)
    return set(Lease.objects.filter(owner=owner).values_list("name", flat=True))


def release(owner: str) -> None:
    Lease.objects.filter(owner=owner).delete()


def living_owners() -> QuerySet:
    return Lease.objects.filter(until__gte=Now()).values("owner")
