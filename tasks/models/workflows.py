"""Which tasks belong to which workflow. `rebuild` derives both tables again."""

from django.db import models

from tasks.models.log import UNCHECKED, TaskRow


class DelegationRow(models.Model):
    """A resolved delegation that the members already reflect. Comparing edges with these shows what has changed."""

    parent = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)

    class Meta:
        db_table = "delegation"
        constraints = [models.UniqueConstraint(fields=["parent", "task"], name="delegation_identity")]
        indexes = [models.Index(fields=["task", "parent"], name="delegation_by_task")]


class MemberRow(models.Model):
    """A task in the workflow that `root` began, the root included. A workflow of one task has no row."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    root = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    parent = models.ForeignKey(TaskRow, null=True, related_name="+", **UNCHECKED)  # on a shortest way from the root
    depth = models.IntegerField()

    class Meta:
        db_table = "workflow_member"
        constraints = [models.UniqueConstraint(fields=["task", "root"], name="member_identity")]
        indexes = [models.Index(fields=["root", "depth", "task"], name="member_by_root")]
