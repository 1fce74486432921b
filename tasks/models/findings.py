"""What people have learnt from cancels. It is not derived from the log, and retention leaves it alone."""

from django.db import models

from tasks.models.agents import Agent


class Verdict(models.TextChoices):
    WORKED = "worked", "Worked"
    DID_NOT_WORK = "did_not_work", "Did Not Work"
    PARTIALLY_WORKED = "partially_worked", "Partially Worked"


class Finding(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    a2a_id = models.TextField()
    check_name = models.TextField(default="")
    title = models.TextField()
    broke = models.TextField()
    steps = models.TextField()
    evidence = models.TextField()  # JSON, as the task stood when the finding was recorded
    by = models.TextField()
    at = models.BigIntegerField()
    nonce = models.TextField(unique=True)  # of the form, so that a second click records nothing

    class Meta:
        db_table = "finding"


class Reply(models.Model):
    finding = models.ForeignKey(Finding, models.CASCADE, related_name="replies")
    verdict = models.TextField(choices=Verdict)
    note = models.TextField()
    by = models.TextField()
    at = models.BigIntegerField()
    nonce = models.TextField(unique=True)

    class Meta:
        db_table = "finding_reply"
        ordering = ["id"]
