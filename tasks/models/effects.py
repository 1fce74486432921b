"""The ledger of side effects, and the actions that undo them."""

from django.db import models
from django.db.models import Q

from tasks.models.agents import Agent
from tasks.models.log import UNCHECKED, TaskRow


class LedgerRow(models.Model):
    """A `rules.effects.Entry`. It is derived with the checks, so that the fleet's ledger can be filtered by index."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    reference = models.TextField()
    at = models.BigIntegerField()
    kind = models.TextField()
    key = models.TextField(null=True)
    description = models.TextField(null=True)
    compensates = models.TextField(null=True)
    role = models.TextField()
    moment = models.TextField()
    repeated = models.BooleanField()
    standing = models.TextField()
    undone_by = models.BigIntegerField(null=True)
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)

    class Meta:
        db_table = "ledger"
        constraints = [models.UniqueConstraint(fields=["task", "reference"], name="ledger_identity")]
        indexes = [
            models.Index(fields=["at", "id"], name="ledger_by_time"),
            models.Index(fields=["task", "standing", "at"], name="ledger_by_task"),
            models.Index(fields=["agent", "at"], name="ledger_by_agent"),
            models.Index(fields=["kind", "at"], name="ledger_by_kind"),
            models.Index(fields=["moment", "at"], name="ledger_by_moment"),
            models.Index(fields=["standing", "at"], name="ledger_by_standing"),
            models.Index(fields=["at"], name="ledger_repeated", condition=Q(repeated=True)),
            models.Index(fields=["at"], name="ledger_keyless", condition=Q(key__isnull=True)),
            models.Index(fields=["at"], name="ledger_retries", condition=Q(role="retry")),
            models.Index(fields=["at"], name="ledger_undos", condition=Q(role="undo")),
        ]


class CompensatingAction(models.Model):
    """The message that undoes one kind of effect."""

    kind = models.TextField()
    of_agent = models.TextField(default="")  # whose effects; "" is those of any agent that has no action of its own
    to = models.ForeignKey(Agent, related_name="+", on_delete=models.CASCADE)
    text = models.TextField()
    by = models.TextField()
    at = models.BigIntegerField()

    class Meta:
        db_table = "compensating_action"
        constraints = [models.UniqueConstraint(fields=["kind", "of_agent"], name="action_identity")]
