"""Operators' prices, and the spans that usage may yet be found through."""

from django.db import models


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

    scope = models.TextField()  # who sent it: one sender's spans never join another's
    trace_id = models.TextField()
    span_id = models.TextField()
    span = models.BinaryField()  # wire.otlp.Span
    waiting = models.BooleanField()  # it has usage that no task has been charged with
    received_at = models.BigIntegerField()

    class Meta:
        db_table = "span"
        constraints = [models.UniqueConstraint(fields=["trace_id", "span_id", "scope"], name="span_identity")]
        indexes = [
            models.Index(fields=["scope", "received_at"], name="span_by_age"),
            models.Index(fields=["scope", "trace_id"], name="span_waiting", condition=models.Q(waiting=True)),
        ]
