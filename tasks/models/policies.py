"""Partial-result policies."""

from django.db import models


class Policy(models.Model):
    """One setting of a task type's policy. The latest applies; the others are its history."""

    task_type = models.TextField(db_index=True)
    policy = models.TextField()
    by = models.TextField()
    reason = models.TextField(default="")
    at = models.BigIntegerField()
