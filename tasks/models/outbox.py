"""What is to be sent to agents or asked of them. None of it is derived from the log, so a rebuild leaves it alone."""

from typing import Final

from django.db import models
from django.db.models import Q

from tasks.models.agents import Agent
from tasks.models.log import UNCHECKED, TaskRow

CANCEL: Final = "cancel"


class Result(models.TextChoices):
    ACCEPTED = "accepted", "Accepted"
    REFUSED = "refused", "Refused"
    NOT_FOUND = "not_found", "Not found"
    UNREACHABLE = "unreachable", "Unreachable"
    NO_ANSWER = "no_answer", "No answer"
    EXPIRED = "expired", "Expired"
    UNNEEDED = "unneeded", "Not sent"


ANSWERED = (Result.ACCEPTED.value, Result.REFUSED.value, Result.NOT_FOUND.value)
# SQL for `Attempt.delivered is not False`. A test holds the two equal.
MAY_HAVE_ARRIVED = f"(in_doubt OR owner != '' OR (sent_at IS NOT NULL AND result IN {ANSWERED}))"
# Messages that were given up, though they may have started a task.
UNCONFIRMED = Q(open=False, in_doubt=True) & ~Q(purpose=CANCEL) & ~Q(result=Result.ACCEPTED.value)


class Attempt(models.Model):
    """One request to an agent, a cancel or a message. It is stored before it is sent."""

    request_id = models.TextField(unique=True)  # the id of its cancelRequest event, or its messageId
    purpose = models.TextField(default=CANCEL)
    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    task = models.ForeignKey(TaskRow, related_name="attempts", **UNCHECKED)  # to cancel, or what a message is about
    nonce = models.TextField(null=True)  # of the form that asked
    by = models.TextField()
    reason = models.TextField()
    requested_at = models.BigIntegerField()
    expires_at = models.BigIntegerField()

    open = models.BooleanField(default=True)
    due_at = models.BigIntegerField(default=0)
    owner = models.TextField(default="")  # who is sending it; the claim lasts as long as their lease
    tries = models.IntegerField(default=0)
    in_doubt = models.BooleanField(default=False)  # a try may have arrived without our learning of it
    sent_at = models.BigIntegerField(null=True)
    answered_at = models.BigIntegerField(null=True)
    result = models.TextField(default="")
    detail = models.TextField(default="")

    message = models.TextField(default="")  # JSON; dropped once the agent has it
    context = models.JSONField(default=dict)
    started = models.ForeignKey(TaskRow, null=True, related_name="+", **UNCHECKED)
    awaits_end = models.BooleanField(default=False)
    # These two start afresh when a person asks for the message again.
    doubted_at = models.BigIntegerField(null=True)  # when a send last ended in doubt

    repeat = False  # True when asking again gave this attempt and stored nothing

    class Meta:
        db_table = "outbox"
        constraints = [
            models.UniqueConstraint(fields=["task", "nonce"], name="outbox_nonce"),
            models.UniqueConstraint(fields=["task"], condition=Q(open=True, purpose=CANCEL), name="outbox_one_cancel"),
        ]
        indexes = [
            models.Index(fields=["agent", "due_at"], condition=Q(open=True), name="outbox_open"),
            models.Index(fields=["started"], condition=Q(awaits_end=True), name="outbox_awaiting"),
            models.Index(fields=["answered_at"], condition=UNCONFIRMED, name="outbox_unconfirmed"),
        ]

    @property
    def label(self) -> str:
        if not self.open:
            return Result(self.result).label
        if self.result == Result.NO_ANSWER and self.purpose != CANCEL:
            return "No answer, looking for its task"
        if self.result:
            return f"{Result(self.result).label}, trying again"
        return "Sending, no answer yet" if self.tries else "Waiting to be sent"

    @property
    def delivered(self) -> bool | None:
        """Whether it reached the agent. None when that is not known."""
        if self.sent_at is not None and self.result in ANSWERED:
            return True
        return None if self.in_doubt or self.owner else False


class Follow(models.Model):
    """What operators have asked about one task, which may not have been seen yet, and how the last GetTask went."""

    agent = models.ForeignKey(Agent, related_name="+", **UNCHECKED)
    a2a_id = models.TextField()
    followed = models.BooleanField(default=False)
    stopped = models.BooleanField(default=False)
    asked_at = models.BigIntegerField(null=True)  # None again once that is answered
    checked_at = models.BigIntegerField(null=True)
    problem = models.TextField(default="")

    class Meta:
        db_table = "follow"
        constraints = [models.UniqueConstraint(fields=["agent", "a2a_id"], name="follow_identity")]


class Watch(models.Model):
    """How watching an agent is going."""

    agent = models.OneToOneField(Agent, primary_key=True, related_name="+", **UNCHECKED)
    checked_at = models.BigIntegerField()
    problem = models.TextField()
    tasks = models.IntegerField()
    streams = models.IntegerField()

    class Meta:
        db_table = "watch"


class Lease(models.Model):
    name = models.TextField(primary_key=True)
    owner = models.TextField()
    until = models.DateTimeField()  # by the database's clock, the only one that all processes share

    class Meta:
        db_table = "lease"
