"""The index that finds quotes between tasks. It is derived from their text, but stores no text."""

from django.db import models

from tasks.models.log import UNCHECKED, TaskRow


class Work(models.TextChoices):
    REFOLD = "refold"  # an earlier release stored the tasks, or a setting changed, so their log is read again first
    INDEX = "index"
    COMPARE = "compare"
    HASH = "hash"  # a large artifact changed
    SWEEP = "sweep"  # drop the fingerprints of texts that are gone


class TextChange(models.Model):
    """Work that is waiting. It is written in the transaction that called for it."""

    work = models.TextField()
    tasks = models.TextField()  # JSON: task row ids; for a sweep, the highest number that it frees
    at = models.BigIntegerField()  # of the change that led to it
    due = models.BigIntegerField()

    class Meta:
        db_table = "text_change"


class IndexedText(models.Model):
    """A task whose text is in the index."""

    task = models.OneToOneField(TaskRow, primary_key=True, related_name="+", **UNCHECKED)
    number = models.IntegerField(unique=True)  # stands for it in the index; task ids have gaps, and grow too large
    digest = models.BigIntegerField(null=True)  # of its input, once that is in the index
    input_at = models.BigIntegerField(null=True)  # of its last user message
    sketch = models.BinaryField()  # rules.fingerprints.Text.sketch, of its input
    step = models.IntegerField()  # up to which its output was read
    echoes = models.TextField(null=True)  # JSON: for each version of its output, the words that repeat its input
    rests_until = models.BigIntegerField(null=True)  # a long text that still grows is not read again before this

    class Meta:
        db_table = "indexed_text"
        indexes = [models.Index(fields=["input_at", "number"], name="text_by_time")]


class IndexNode(models.Model):
    """A node of the tree of fingerprints."""

    id = models.BigIntegerField(primary_key=True)
    split = models.BooleanField()
    entries = models.BinaryField()

    class Meta:
        db_table = "index_node"
