"""Budgets, and what they did. None of it is derived from the log, so a rebuild leaves it alone."""

from typing import Any

from django.db import models

from tasks.clock import now
from tasks.models.log import UNCHECKED, TaskRow
from tasks.rules.budgets import Terms


class Budget(models.Model):
    """A limit on each workflow that it applies to. At least one of `amount` and `duration` is set.

    Change one with `save()` and remove one with `delete()`. The job notices within a second, in any process, and
    then looks at all running workflows again.
    """

    name = models.TextField(unique=True)
    amount = models.BigIntegerField(null=True)  # billionths of `currency`
    currency = models.TextField(default="USD")
    duration = models.BigIntegerField(null=True)  # microseconds, from the workflow's first start
    agent = models.TextField(default="")  # a name, since it may not have reported yet; "" is any. A rename updates it.
    type = models.TextField(default="")  # "" is any
    enforced = models.BooleanField(default=False)  # else it observes
    by = models.TextField(default="")  # who changed it last
    changed_at = models.BigIntegerField(default=0)  # set by `save`
    swept_at = models.BigIntegerField(default=0)  # the job's own: the last `changed_at` that it has dealt with

    class Meta:
        db_table = "budget"

    def save(self, *args: Any, **options: Any) -> None:
        self.changed_at = now()
        if options.get("update_fields"):
            options["update_fields"] = {*options["update_fields"], "changed_at"}
        super().save(*args, **options)

    @property
    def terms(self) -> Terms:
        return Terms(self.amount, self.currency, self.duration, self.agent, self.type)


class Breach(models.Model):
    """One workflow passed one budget. Only the job writes these; `queries.budgets.outcomes` adds the overshoot.

    It keeps the budget's name and limits as they were, and outlives the budget. An observed breach becomes an
    enforced one if the budget is enforced while the workflow still runs. An observed breach is deleted if its task
    turns out to be a delegate; an enforced one stays, since its cancels were sent.
    """

    budget = models.ForeignKey(Budget, models.SET_NULL, null=True, related_name="breaches")  # None: it was removed
    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)  # the workflow's first task
    name = models.TextField()
    amount = models.BigIntegerField(null=True)
    currency = models.TextField()
    duration = models.BigIntegerField(null=True)
    limit = models.TextField()  # rules.budgets.SPEND or TIME: the one that was passed first
    passed_at = models.BigIntegerField()
    spent = models.BigIntegerField()  # by `passed_at`, in `currency`
    enforced_at = models.BigIntegerField(null=True)  # None: it was only observed

    class Meta:
        db_table = "budget_breach"
        constraints = [models.UniqueConstraint(fields=["task", "budget"], name="breach_identity")]

    @property
    def terms(self) -> Terms:
        return Terms(self.amount, self.currency, self.duration)


class Handled(models.TextChoices):
    OBSERVED = "observed", "Would have been canceled"
    REQUESTED = "requested", "Cancel requested"
    ALREADY = "already", "A cancel was already requested"  # by another budget, or by a person and still being sent
    NO_URL = "no_url", "Could not be stopped: its agent has no URL"  # requested once it has one


class BreachTask(models.Model):
    """A task that was running when its workflow passed the budget, or that joined afterwards."""

    breach = models.ForeignKey(Breach, models.CASCADE, related_name="tasks", db_index=False)
    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    handled = models.TextField()  # Handled
    at = models.BigIntegerField()

    class Meta:
        db_table = "budget_breach_task"
        constraints = [models.UniqueConstraint(fields=["breach", "task"], name="breach_task_identity")]
        indexes = [models.Index(fields=["task"], name="breach_task_by_task")]
