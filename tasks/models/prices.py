"""Operators' prices, and trace spans that are kept until their task is known."""

from django.db import models

from tasks.models.agents import Agent
from tasks.models.log import UNCHECKED


class PriceRow(models.Model):
    """What a million tokens cost, in USD."""

    model = models.TextField(unique=True)  # in lower case
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_read = models.BigIntegerField(null=True)  # as `input` unless set
    cache_write = models.BigIntegerField(null=True)
    set_at = models.BigIntegerField()

    class Meta:
        db_table = "price"


class SpanRow(models.Model):
    """Kept for a while, since a span's task is named by an ancestor, which ends and is sent after it."""

    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)  # its model calls are charged to its own tasks only
    key = models.TextField()  # rules.spans.Span.key
    span = models.BinaryField()  # rules.spans.Span
    awaits = models.TextField(null=True)  # the key of its nearest ancestor that has not come, or a task
    seeks = models.TextField(null=True)  # the missing ancestor, of any agent, that may name the delegating task
    received_at = models.BigIntegerField()

    class Meta:
        db_table = "span"
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="span_identity")]
        indexes = [
            models.Index(fields=["agent", "received_at"], name="span_by_age"),
            models.Index(fields=["agent", "awaits"], name="span_awaiting", condition=models.Q(awaits__isnull=False)),
            models.Index(fields=["key"], name="span_by_key"),
            models.Index(fields=["seeks"], name="span_seeking", condition=models.Q(seeks__isnull=False)),
        ]
