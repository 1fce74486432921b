"""All spend, rolled up by the hour so that reports need not read every charge."""

from django.db import models

from tasks.models.agents import Agent
from tasks.models.log import UNCHECKED, TaskRow


class HourRow(models.Model):
    """What one task spent in one hour, on one model and in one currency."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    start = models.BigIntegerField()
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    type = models.TextField()
    model = models.TextField()
    currency = models.TextField()  # empty on a row that has no amount
    size = models.FloatField()  # the amount, only to rank by: floats cannot overflow
    tally = models.TextField()  # rules.tally.Tally; JSON, since its integers have no bound

    class Meta:
        db_table = "spend_hour"
        indexes = [
            models.Index(fields=["task"], name="spend_hour_by_task"),
            models.Index(fields=["start"], name="spend_hour_by_time"),
        ]


class SpendSum(models.Model):
    """The sum of those rows for one agent, type and model in one hour, day or week."""

    length = models.BigIntegerField()
    start = models.BigIntegerField()
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    type = models.TextField()
    model = models.TextField()
    # PostgreSQL cannot index the longest type and model together.
    key = models.TextField(primary_key=True)  # a digest of the fields above
    tally = models.TextField()

    class Meta:
        db_table = "spend_sum"
        indexes = [models.Index(fields=["length", "start"], name="spend_sum_by_time")]
