"""Cancels that were requested together. Not derived from the log, so a rebuild leaves them alone."""

from django.db import models

from tasks.models.log import UNCHECKED, TaskRow


class BulkCancel(models.Model):
    key = models.TextField(unique=True)  # of the form or call that asked; also the nonce of its attempts
    by = models.TextField()
    reason = models.TextField()
    chosen = models.TextField()  # how the tasks were chosen, in words
    requested_at = models.BigIntegerField()

    class Meta:
        db_table = "bulk_cancel"


class Target(models.Model):
    """All of a bulk cancel's targets are stored with it, and none is ever added."""

    bulk = models.ForeignKey(BulkCancel, related_name="targets", **UNCHECKED)
    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    role = models.TextField()  # rules.targets.Role
    handled = models.TextField(default="")  # rules.targets.Handled

    class Meta:
        db_table = "bulk_target"
        constraints = [models.UniqueConstraint(fields=["bulk", "task"], name="bulk_target_identity")]
        indexes = [models.Index(fields=["task"], name="bulk_target_by_task")]
