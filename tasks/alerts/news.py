"""Tells news from history, which wakes nobody."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef

from tasks.clock import now
from tasks.models.log import EventRow, TaskRow
from tasks.rules.events import FILE
from tasks.rules.units import SECOND, Time

_NEWS = 24 * 3600 * SECOND


def since() -> Time:
    return now() - _NEWS


def heard_live(pks: Collection[int], **conditions: Time) -> set[int]:
    """Those with a recent event that came in no file. A file's times prove nothing: one with none is timed now."""
    recent = EventRow.objects.filter(task=OuterRef("pk"), at__gt=since())
    live = recent.exclude(source=FILE).exclude(imported=True).exclude(kind="Decision")
    return set(TaskRow.objects.filter(Exists(live), pk__among=pks, **conditions).values_list("pk", flat=True))
