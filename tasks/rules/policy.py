"""Whether a canceled task's partial result is kept, billed or discarded."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec.structs import replace

from tasks.rules.artifacts import status
from tasks.rules.events import Decision
from tasks.rules.task import SAID, Decided, Output, Task
from tasks.rules.units import Time

POLICIES = ("keep", "bill", "discard")

# Kinds of decision. An empty value undoes an earlier one.
TYPE_POLICY = "type-policy"  # the task takes its type's policy; the subject is the type
TASK_POLICY = "task-policy"
ARTIFACT_POLICY = "artifact-policy"  # the subject is the artifact's id, or SAID
ARTIFACT_SAFE = "artifact-safe"  # same subject; `detail["content"]` identifies the content marked safe
ERASED = "erased"  # `detail` has each artifact's content mark and SHA-256

Use: TypeAlias = Literal["discarded", "safe", "usable", "undecided", "unfinished", "unverified"]


def policy(task: Task) -> str | None:
    if task.state != "canceled":
        return None
    override = task.decided(TASK_POLICY).get("")
    return (override and override.decision.value) or type_policy(task)


def type_policy(task: Task) -> str | None:
    """The first one applied is kept: changing a type's policy does not rewrite past tasks."""
    taken = (d.value for _, d in task.decisions if d.kind == TYPE_POLICY and d.subject == task.type)
    return next(taken, None)


def artifact_policies(task: Task) -> dict[str, str | None]:
    general = policy(task)
    overrides = {id: decided.decision.value for id, decided in task.decided(ARTIFACT_POLICY).items()}
    return {id: overrides.get(id) or general for id in task.artifacts}


def is_decided(task: Task) -> bool:
    """Whether the task has a policy, or each of its artifacts has one."""
    return policy(task) is not None or (bool(task.artifacts) and None not in artifact_policies(task).values())


def content_mark(output: Output) -> str:
    return f"{output.size}:{output.fingerprint}"


def erased_digests(task: Task) -> dict[str, str | None]:
    """The SHA-256 of each erased artifact, as it was taken before. None for one that has grown since."""
    record = task.decided(ERASED).get("")
    kept = {id: text.partition(" ") for id, text in record.decision.detail.items()} if record else {}
    return {
        id: (kept[id][2] or None) if id in kept and kept[id][0] == content_mark(output) else None
        for id, output in task.artifacts.items()
        if output.erased
    }


def uses(task: Task) -> dict[str, Use]:
    """How each artifact of a canceled or failed task may be used. Empty for any other task."""
    if task.state not in ("canceled", "failed"):
        return {}
    vouched = {
        id: d.decision.detail.get("content") for id, d in task.decided(ARTIFACT_SAFE).items() if d.decision.value
    }
    found: dict[str, Use] = {}
    for id, chosen in artifact_policies(task).items():
        output = task.artifacts[id]
        if chosen == "discard":
            found[id] = "discarded"
        elif vouched.get(id) == content_mark(output):
            found[id] = "safe"
        elif status(task, output) != "whole":
            found[id] = "unfinished"
        elif chosen is None:
            found[id] = "undecided"
        else:
            found[id] = "unverified" if output.may_lack_chunks else "usable"
    return found


def output_mark(task: Task, id: str) -> str:
    """Identifies the current content of an artifact, or of the task's status messages."""
    return f"said:{task.sayings}" if id == SAID else content_mark(task.artifacts[id])


def output_uses(task: Task) -> dict[str, Use]:
    """Like `uses`, with the task's status messages too, which are never known to be whole."""
    found = uses(task)
    if task.said_at is None or task.state not in ("canceled", "failed"):
        return found
    if SAID in discarded_at(task):
        return found | {SAID: "discarded"}
    vouched = task.decided(ARTIFACT_SAFE).get(SAID)
    safe = vouched and vouched.decision.value and vouched.decision.detail.get("content") == output_mark(task, SAID)
    return found | {SAID: "safe" if safe else "unfinished"}


def discarded_at(task: Task, also: Iterable[str] = ()) -> dict[str, Time]:
    """When each discarded artifact, and what the task said, was discarded.

    The task's policy covers `also` too: artifacts that others declared, and that may never have been seen here.
    """
    if task.state != "canceled" or not task.decisions:
        return {}
    general = task.decided(TASK_POLICY).get("")
    if not (general and general.decision.value):
        taken = (d for d in task.decisions if (d.decision.kind, d.decision.subject) == (TYPE_POLICY, task.type))
        general = next(taken, None)
    overrides = {id: decided for id, decided in task.decided(ARTIFACT_POLICY).items() if decided.decision.value}
    chosen = ((id, overrides.get(id, general)) for id in (*task.reach, *also))
    return {id: decided.at for id, decided in chosen if decided and decided.decision.value == "discard"}


def supposing(task: Task, kind: str, subject: str, value: str) -> Task:
    """The task as one more decision would leave it."""
    return replace(task, decisions=[*task.decisions, Decided(0, Decision(kind, subject, value))])


def billable_until(task: Task) -> Time | None:
    """Charges timed no later than this are billable. None: no charge is."""
    if task.state != "canceled" or not task.decisions:
        return None
    billed = (task.artifacts[id].last_chunk_at for id, chosen in artifact_policies(task).items() if chosen == "bill")
    return max((at for at in billed if at is not None), default=None)
