"""Paging through rows that have a time `at`, newest first."""

import re

from django.db.models import Q

from tasks.rules.units import Time


def of(at: Time, pk: int) -> str:
    return f"{at}_{pk}"


def past(cursor: str | None) -> Q:
    """The rows that follow the one that a cursor was made of. With no cursor, all."""
    if not cursor:
        return Q()
    if not (position := re.fullmatch(r"(-?\d{1,18})_(\d{1,18})", cursor, re.ASCII)):
        raise ValueError(f"cursor: {cursor[:80]!r} was not given by this server")
    at, pk = map(int, position.groups())
    return Q(Q(at__lt=at) | Q(pk__lt=pk), at__lte=at)
