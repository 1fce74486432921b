"""What becomes of a canceled task's partial result."""

from tasks.rules.task import Task
from tasks.rules.units import Time

POLICIES = ("keep", "bill", "discard")

TYPE_POLICY = "type-policy"  # the decision by which a task takes its type's policy; its subject is the type
TASK_POLICY = "task-policy"  # an operator's override


def policy(task: Task) -> str | None:
    if task.state != "canceled":
        return None
    if override := task.decided(TASK_POLICY).get(""):
        return override.decision.value
    return type_policy(task)


def type_policy(task: Task) -> str | None:
    """The first one taken stands: changing a type's policy does not rewrite past tasks."""
    taken = (d.value for _, d in task.decisions if d.kind == TYPE_POLICY and d.subject == task.type)
    return next(taken, None)


def billable_until(task: Task) -> Time | None:
    """Charges timed no later than this are billable. None: no charge is."""
    if policy(task) != "bill":
        return None
    return max((a.last_chunk_at for a in task.artifacts.values() if a.last_chunk_at is not None), default=None)
