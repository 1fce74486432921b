"""The event log, from which all else can be rebuilt, and its tasks."""

from typing import Any

from django.db import models
from django.db.models import Q

from tasks.models.agents import Agent
from tasks.models.snapshots import RawField

# Foreign keys with no index or constraint, for tables that every event writes to. They have their own indexes.
UNCHECKED: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}


class TaskRow(models.Model):
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    a2a_id = models.TextField()
    arrivals = models.BinaryField()  # rules.arrival.Arrivals
    folded = models.BinaryField()  # rules.task.Task
    folded_until = models.BigIntegerField(null=True)  # an event timed before this is out of order
    last_at = models.BigIntegerField(null=True)
    erased_at = models.BigIntegerField(null=True)

    # Copied from `folded`, to filter, sort and walk the graph by.
    caller = models.TextField(null=True)
    context_id = models.TextField(null=True)
    type = models.TextField()
    state = models.TextField()  # or BARE_MESSAGE: no task, and then `ended_at` is the time of the answer
    outcome = models.TextField(null=True)
    started_at = models.BigIntegerField()
    requested_at = models.BigIntegerField(null=True)
    ended_at = models.BigIntegerField(null=True)
    reach_at = models.BigIntegerField(null=True)
    quiet_since = models.BigIntegerField(null=True)  # rules.liveness; most events move it, so it has no index
    checked = models.BooleanField()  # rules.checks.may_fail
    under_cancel = models.BooleanField(null=True)  # true once it has been a delegate of a task with a cancel

    class Meta:
        db_table = "task"
        constraints = [models.UniqueConstraint(fields=["a2a_id", "agent"], name="task_identity")]
        indexes = [
            models.Index(fields=["started_at", "a2a_id", "id"], name="task_by_start"),
            models.Index(fields=["state", "started_at"], name="task_by_state"),
            models.Index(fields=["agent", "started_at"], name="task_by_agent"),
            models.Index(fields=["type", "started_at"], name="task_by_type"),
            models.Index(fields=["context_id"], name="task_by_context"),
            models.Index(fields=["caller", "started_at"], name="task_by_caller", condition=Q(caller__isnull=False)),
            models.Index(fields=["outcome", "started_at"], name="task_by_outcome", condition=Q(outcome__isnull=False)),
            models.Index(fields=["agent"], name="task_erased", condition=Q(erased_at__isnull=False)),
        ]


class EventRow(models.Model):
    """Within one task, ids rise in order of arrival."""

    task = models.ForeignKey(TaskRow, null=True, related_name="events", **UNCHECKED)
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    key = models.TextField(null=True)  # rules.arrival.key_of
    at = models.BigIntegerField()
    received_at = models.BigIntegerField()
    source = models.TextField()
    imported = models.BooleanField(null=True)  # it came in a file, whatever `source` it has; null if not known
    kind = models.TextField()  # the class of its body
    raw = RawField()
    terms = models.TextField(null=True)  # rules.events.Terms

    class Meta:
        db_table = "event"
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="event_identity")]
        indexes = [models.Index(fields=["task", "at"], name="event_by_time")]
