"""What finds quotes between tasks. All of it is derived from their text, and none of it holds any."""

from django.db import models

from tasks.models.log import UNCHECKED, TaskRow


class TextChange(models.Model):
    """Tasks whose text is yet to be compared. Written in the transaction that changed them."""

    tasks = models.TextField()  # JSON: task row ids
    due = models.BigIntegerField(default=0)
    refold = models.BooleanField(default=False)  # an earlier release stored them, so the log is read again first

    class Meta:
        db_table = "text_change"


class IndexedText(models.Model):
    """A task whose text is in the index."""

    task = models.OneToOneField(TaskRow, primary_key=True, related_name="+", **UNCHECKED)
    input_at = models.BigIntegerField(null=True, db_index=True)  # of its last user message
    sketch = models.BinaryField()  # a byte for each word of its input, to find short artifacts by
    echoes = models.TextField(null=True)  # JSON: for each version of its output, the words that repeat its input
    rests_until = models.BigIntegerField(null=True)  # a long text that still grows is not read again before this

    class Meta:
        db_table = "indexed_text"


class IndexNode(models.Model):
    """A node of the tree of fingerprints."""

    id = models.BigIntegerField(primary_key=True)
    split = models.BooleanField()
    entries = models.BinaryField()

    class Meta:
        db_table = "index_node"


class ShortArtifact(models.Model):
    """An artifact that is a passage only as a whole, by the sketch of its first words."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    key = models.BigIntegerField()

    class Meta:
        db_table = "short_artifact"
        constraints = [models.UniqueConstraint(fields=["key", "task"], name="short_artifact_identity")]
        indexes = [models.Index(fields=["task"], name="short_artifact_by_task")]
