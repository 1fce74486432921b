"""Tables that `rebuild` derives again from the log. A row's `step` is the number of the event that made it."""

from django.db import models

from tasks.models.agents import Agent
from tasks.models.log import UNCHECKED, TaskRow


class ChargeRow(models.Model):
    task = models.ForeignKey(TaskRow, related_name="charges", **UNCHECKED)
    step = models.IntegerField()
    start = models.BigIntegerField()
    at = models.BigIntegerField()
    currency = models.TextField()
    amount = models.BigIntegerField(null=True)
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    unpriced = models.BigIntegerField()
    model = models.TextField()
    origin = models.TextField()
    priced_by = models.TextField()
    priced_as = models.TextField()

    class Meta:
        db_table = "charge"
        indexes = [
            models.Index(fields=["task", "step"], name="charge_by_step"),
            models.Index(fields=["at"], name="charge_by_time"),
            models.Index(fields=["model"], name="charge_unpriced", condition=models.Q(amount__isnull=True)),
        ]


class ChargeSum(models.Model):
    """A long task's charges of one hour, model and currency, in the stretch of events that ends at `step`."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    step = models.IntegerField()
    model = models.TextField()
    currency = models.TextField()
    start = models.BigIntegerField()  # the earliest
    first_at = models.BigIntegerField()
    last_at = models.BigIntegerField()
    spanning = models.BooleanField()  # one of them is more than a moment
    # The amount and the unpriced tokens, each in two halves: see eventlog.charge_sums.
    high = models.BigIntegerField(null=True)
    low = models.BigIntegerField(null=True)
    many = models.BigIntegerField()
    few = models.BigIntegerField()

    class Meta:
        db_table = "charge_sum"
        indexes = [models.Index(fields=["task", "step"], name="charge_sum_by_step")]


class SpendRow(models.Model):
    """A task's total in one currency, to sort and filter by. A task that reported none has no row."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    currency = models.TextField()
    amount = models.BigIntegerField()  # at most MOST_MONEY, so show the task's own figure

    class Meta:
        db_table = "task_spend"
        constraints = [models.UniqueConstraint(fields=["task", "currency"], name="spend_identity")]
        indexes = [models.Index(fields=["currency", "amount", "task"], name="spend_by_amount")]


class CallRow(models.Model):
    """A model call as it began, or as it stood when that changed. Its last row holds."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    step = models.IntegerField()
    call_id = models.TextField()
    state = models.TextField()
    at = models.BigIntegerField()
    model = models.TextField()
    priced_as = models.TextField()
    unpriced = models.BigIntegerField()  # estimated tokens
    call = models.BinaryField()  # rules.task.ModelCall

    class Meta:
        db_table = "model_call"
        indexes = [
            models.Index(fields=["task", "step"], name="call_by_step"),
            models.Index(fields=["task", "call_id"], name="call_by_id"),
            models.Index(fields=["model"], name="call_unpriced", condition=models.Q(unpriced__gt=0)),
        ]


class PieceRow(models.Model):
    """One part of one artifact. Replaced content stays, to show what a task had delivered at any time."""

    task = models.ForeignKey(TaskRow, related_name="pieces", **UNCHECKED)
    step = models.IntegerField()
    at = models.BigIntegerField()
    earliest = models.BigIntegerField(null=True)  # it came in a snapshot, so it may be as old as this
    artifact = models.IntegerField()
    replaces = models.BooleanField()
    kind = models.TextField()
    media_type = models.TextField()
    filename = models.TextField()
    data = models.BinaryField()
    layout = models.BinaryField(null=True)  # set if the row holds many parts: see rules.bundles

    class Meta:
        db_table = "piece"
        indexes = [models.Index(fields=["task", "step"], name="piece_by_step")]


class DigestRow(models.Model):
    """The SHA-256 of a large artifact."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    artifact = models.IntegerField()
    version = models.TextField()  # queries.content.version; the row says nothing of any other
    sha256 = models.TextField()

    class Meta:
        db_table = "digest"
        constraints = [models.UniqueConstraint(fields=["task", "artifact"], name="digest_identity")]


class MessageRow(models.Model):
    task = models.ForeignKey(TaskRow, related_name="messages", **UNCHECKED)
    step = models.IntegerField()
    at = models.BigIntegerField()
    message_id = models.TextField()
    role = models.TextField()
    text = models.TextField()
    data = models.TextField(db_default="")  # its data parts, as JSON, one to a line
    tool_call = models.BooleanField(db_default=False)  # those parts record the agent's use of tools
    said = models.BooleanField(db_default=False)  # it is part of the task's output
    # A snapshot shows a message some time after it was sent. Null: at `at`.
    earliest = models.BigIntegerField(null=True)
    latest = models.BigIntegerField(null=True)

    class Meta:
        db_table = "message"
        constraints = [models.UniqueConstraint(fields=["task", "message_id"], name="message_identity")]
        indexes = [models.Index(fields=["task", "step"], name="message_by_step")]


class NameRow(models.Model):
    """A name that one of the task's artifacts or files has had, to search by."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    step = models.IntegerField()
    text = models.TextField()

    class Meta:
        db_table = "artifact_name"
        constraints = [models.UniqueConstraint(fields=["task", "text"], name="artifact_name_identity")]


class EffectRow(models.Model):
    task = models.ForeignKey(TaskRow, related_name="effects", **UNCHECKED)
    step = models.IntegerField()
    at = models.BigIntegerField()
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    kind = models.TextField()
    key = models.TextField(null=True)
    description = models.TextField(null=True)
    noop = models.BooleanField()
    compensates = models.TextField(null=True)

    class Meta:
        db_table = "effect"
        indexes = [
            models.Index(fields=["task", "step"], name="effect_by_step"),
            models.Index(fields=["agent", "key"], name="effect_by_key"),
            models.Index(fields=["agent", "compensates"], name="effect_by_undo"),
        ]


class EdgeRow(models.Model):
    """A `rules.task.Link` and the task that it resolves to, or a quote, whose number is minus its target's id."""

    task = models.ForeignKey(TaskRow, related_name="edges", **UNCHECKED)
    number = models.IntegerField()
    named_agent = models.TextField(null=True)
    named_id = models.TextField()
    referenced_at = models.BigIntegerField(null=True)
    delegated_at = models.BigIntegerField(null=True)
    resumed_at = models.BigIntegerField(null=True)
    declared = models.TextField(null=True)  # JSON: {artifact id: time}
    quoted = models.TextField(null=True)  # JSON: {artifact id: time}
    shared = models.BooleanField(db_default=False)  # another task accounts for exactly the words that are quoted
    target = models.ForeignKey(TaskRow, null=True, related_name="incoming", **UNCHECKED)

    class Meta:
        db_table = "edge"
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="edge_identity")]
        indexes = [
            models.Index(fields=["named_id"], name="edge_by_name"),
            models.Index(fields=["target", "task"], name="edge_by_target"),
        ]


class Checkpoint(models.Model):
    """A long task part-way through, so that a late event need not fold it again from the start."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    step = models.IntegerField()
    at = models.BigIntegerField()
    folded = models.BinaryField()

    class Meta:
        db_table = "checkpoint"
        indexes = [models.Index(fields=["task", "step"], name="checkpoint_by_step")]


class EntryRow(models.Model):
    """One entry of a dict that is too large to keep inside `TaskRow.folded`: see eventlog.shelves."""

    task = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    shelf = models.TextField()  # the field of rules.task.Task
    key = models.TextField()  # a digest, since an index limits the length of what it holds
    number = models.IntegerField()
    entry = models.BinaryField()

    class Meta:
        db_table = "task_entry"
        constraints = [models.UniqueConstraint(fields=["task", "shelf", "key"], name="entry_identity")]


class Change(models.Model):
    """Tasks whose warnings and checks are yet to be derived. Written in the transaction that changed them."""

    tasks = models.TextField()  # JSON: task row ids
    urgent = models.BooleanField()  # it may raise a warning or a check; else it can at most resolve an id
    warns = models.BooleanField(db_default=True)  # false: it can alter checks and costs, but no warning
    at = models.BigIntegerField()

    class Meta:
        db_table = "change"


class WarningRow(models.Model):
    task = models.ForeignKey(TaskRow, related_name="warnings", **UNCHECKED)
    source = models.ForeignKey(TaskRow, related_name="warned", **UNCHECKED)
    level = models.TextField()
    partial = models.BooleanField(null=True)
    via = models.ForeignKey(TaskRow, related_name="+", **UNCHECKED)
    depth = models.IntegerField()
    declared = models.IntegerField(default=0)
    discarded = models.BooleanField(default=False)
    cleared = models.BooleanField(default=False)
    evidence = models.TextField(null=True)
    no_output = models.BooleanField(db_default=False)
    discards = models.TextField(db_default="")  # rules.discards.write
    standing = models.TextField(default="open")  # rules.review.Standing
    open = models.BooleanField(default=True)
    alerted = models.BooleanField(db_default=False)

    class Meta:
        db_table = "warning"
        constraints = [models.UniqueConstraint(fields=["task", "source"], name="warning_identity")]
        indexes = [
            models.Index(fields=["source", "depth", "task"], name="warning_by_source"),
            models.Index(fields=["source", "depth", "task"], name="warning_open", condition=models.Q(open=True)),
            models.Index(fields=["source"], name="warning_to_alert", condition=models.Q(open=True, alerted=False)),
        ]


class CheckRow(models.Model):
    """A failed check. It holds from `due`, which only a pending cancel sets."""

    task = models.ForeignKey(TaskRow, related_name="checks", **UNCHECKED)
    name = models.TextField()
    since = models.BigIntegerField()
    due = models.BigIntegerField(default=0)
    evidence = models.TextField()
    weight = models.IntegerField(default=1)
    open = models.BooleanField(default=True)
    alerted = models.BooleanField(db_default=False)

    class Meta:
        db_table = "failed_check"
        constraints = [models.UniqueConstraint(fields=["task", "name"], name="check_identity")]
        indexes = [
            models.Index(fields=["name", "since"], name="check_by_name"),
            models.Index(fields=["since"], name="check_by_time"),
            models.Index(fields=["name", "due"], name="check_to_alert", condition=models.Q(alerted=False)),
            models.Index(fields=["task", "due"], name="check_open", condition=models.Q(open=True)),
        ]
