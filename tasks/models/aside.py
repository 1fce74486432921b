"""Tasks on which some work has failed."""

from django.db import models

from tasks.models.log import UNCHECKED, TaskRow


class Stage(models.TextChoices):
    FOLD = "fold", "Its events are stored, but could not all be applied"
    DERIVE = "derive", "Its warnings, checks or costs could not be worked out"
    INDEX = "index", "Its text could not be indexed"
    COMPARE = "compare", "Its text could not be compared"
    SHOW = "show", "It could not be shown in full"


class AsideRow(models.Model):
    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    stage = models.TextField()
    error = models.TextField()  # only its class: the message may quote content, or name another agent's task
    since = models.BigIntegerField()
    tries = models.IntegerField(default=0)
    due = models.BigIntegerField()  # for the next try

    class Meta:
        db_table = "set_aside"
        constraints = [models.UniqueConstraint(fields=["task", "stage"], name="aside_identity")]
