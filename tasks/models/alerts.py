"""Alerts, where they go, and the limits that raise them."""

from django.db import models
from django.db.models import Q

from tasks.models.agents import Agent


class Kind(models.TextChoices):
    OVERDUE = "cancel_overdue", "Overdue cancel"
    ACTIVE = "active_after_cancel", "Active after cancel"
    WARNING = "warning", "New warning"
    SPEND = "spend", "Spend over the limit"
    BURN = "burn_rate", "Burn rate over the limit"
    BUDGET = "budget", "Budget enforced"
    SILENT = "silent_agent", "Silent agent"


TEST = "test"


class Destination(models.Model):
    name = models.TextField(unique=True)
    webhook = models.BooleanField()  # else an Apprise URL
    secrets = models.TextField()  # encrypted: the URL, and a webhook's signing key
    kinds = models.JSONField()
    base_url = models.TextField()  # for links, unless TASKWAKE_PUBLIC_URL is set

    class Meta:
        db_table = "alert_destination"


class Limit(models.Model):
    """With no agent, the limits for all. Each figure that an agent's own limits leave null comes from those."""

    agent = models.OneToOneField(Agent, models.CASCADE, null=True, related_name="+")
    currency = models.TextField(default="USD")
    spend = models.BigIntegerField(null=True)  # of one task
    burn = models.BigIntegerField(null=True)  # of one task in a minute
    silence = models.IntegerField(null=True)  # seconds

    class Meta:
        db_table = "alert_limit"


class Alert(models.Model):
    incident = models.TextField(unique=True)
    kind = models.TextField()
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")
    a2a_id = models.TextField(null=True)
    title = models.TextField()
    text = models.TextField()
    # For a reader who is limited to some agents, without what quotes of others add. Empty: it is not shown to them.
    limited_text = models.TextField(null=True)
    at = models.BigIntegerField()

    class Meta:
        db_table = "alert"


class Delivery(models.Model):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="deliveries")
    destination = models.ForeignKey(Destination, models.SET_NULL, null=True, related_name="deliveries")
    removed_name = models.TextField(default="")  # the destination's, once that is removed
    due_at = models.BigIntegerField(null=True)  # None once it is sent or given up
    tries = models.IntegerField(default=0)
    sent_at = models.BigIntegerField(null=True)
    problem = models.TextField(default="")

    class Meta:
        db_table = "alert_delivery"
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="delivery_due")]

    @property
    def to(self) -> str:
        return self.destination.name if self.destination else self.removed_name
