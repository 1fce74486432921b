"""The outcomes and costs of cancels, derived from the tasks so that reports need not read them all."""

from django.db import models

from tasks.models.agents import Agent
from tasks.models.log import UNCHECKED, TaskRow


class CancelRow(models.Model):
    """A task that has a cancel outcome."""

    task = models.OneToOneField(TaskRow, primary_key=True, related_name="+", **UNCHECKED)
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    type = models.TextField()
    at = models.BigIntegerField()  # rules.tally.moment
    marks = models.TextField()  # the names of its counts, each between spaces
    tally = models.TextField()  # rules.tally.Tally; JSON, since its integers have no bound
    stop = models.TextField(null=True)  # rules.stopping.Stop

    class Meta:
        db_table = "cancel"
        indexes = [
            models.Index(fields=["at", "task"], name="cancel_by_time"),
            models.Index(fields=["agent", "at"], name="cancel_by_agent"),
        ]


class TallyRow(models.Model):
    """The sum of the cancels of one agent and type in one hour, day or week."""

    length = models.BigIntegerField()
    start = models.BigIntegerField()
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    type = models.TextField()
    tally = models.TextField()

    class Meta:
        db_table = "cancel_tally"
        constraints = [models.UniqueConstraint(fields=["length", "start", "agent", "type"], name="tally_identity")]
