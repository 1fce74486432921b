"""A follow-up is a message that an operator has sent about a task. Each of its stages is a decision in that task's log.

The detail of each stage has `agent`, `messageId` and `about`; then `taskId` once it has started one, or a `problem`.
"""

from tasks.rules.task import Decided, Task

# Kinds of decision, and purposes in the outbox.
COMPENSATION = "compensation"  # the subject is the effect's reference
RESUME = "resume"
REDO = "redo"
ORIGIN = "origin"  # on the task that was started; the value is the kind of follow-up, the detail names the old task

# The stages are "requested", "started", and then "completed", "failed", "canceled" or "unconfirmed" (it may have been
# done).
UNDER_WAY = frozenset({"requested", "started"})
UNSUCCESSFUL = frozenset({"failed", "canceled"})


def rivals(kind: str) -> tuple[str, ...]:
    """The kinds that ask for the same work as this one, itself included."""
    return (RESUME, REDO) if kind in (RESUME, REDO) else (kind,)


def stage(latest: Decided | None) -> str:
    return latest.decision.value if latest else ""


def named(entry: Decided | None) -> tuple[str, str] | None:
    """The agent and id of the other task, if the decision names one."""
    detail = entry.decision.detail if entry else {}
    return (detail["agent"], detail["taskId"]) if "agent" in detail and "taskId" in detail else None


def tries(task: Task, kind: str, subject: str = "") -> list[Decided]:
    """The stages of all that asked for the same work."""
    return [
        entry for entry in task.decisions if entry.decision.kind in rivals(kind) and entry.decision.subject == subject
    ]


def stages(task: Task, kind: str, subject: str = "") -> list[Decided]:
    return [entry for entry in task.decisions if (entry.decision.kind, entry.decision.subject) == (kind, subject)]
