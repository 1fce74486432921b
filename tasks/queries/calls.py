"""A task's model calls, one by one."""

import msgspec
from django.db.models import Exists, OuterRef, QuerySet

from tasks.models.derived import CallRow
from tasks.rules.task import REPEAT, ModelCall, Task

_decode = msgspec.json.Decoder(ModelCall).decode


def of_task(pk: int, task: Task, most: int = 500) -> list[ModelCall]:
    """The calls in flight and the latest others, in the order in which they began."""
    if task.calls is None:
        return []
    ended = current().filter(task=pk).exclude(state__in=("inFlight", REPEAT)).order_by("-step", "-pk")
    found = {call.id: call for call in map(_decode, ended.values_list("call", flat=True)[:most])} | task.calls.open
    return sorted(found.values(), key=lambda call: (call.since, call.at, call.id))


def current() -> QuerySet[CallRow]:
    """Each call's last row."""
    later = CallRow.objects.filter(task=OuterRef("task"), call_id=OuterRef("call_id"), pk__gt=OuterRef("pk"))
    return CallRow.objects.filter(~Exists(later))
