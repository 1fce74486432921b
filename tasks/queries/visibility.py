"""What a reader who is limited to some agents may see. Every scope check on a read is made here.

Rows are visible if their agent is. Quotes need more: a reader could put guessed text in a prompt and watch for a
quote, so a quote exists for them only if they may see both of its tasks. Read edges, events and decisions through
this module, and warnings through `scoped`, which derives them again without the hidden quotes.
"""

from collections.abc import Collection
from typing import TypeVar

from django.db.models import Manager, Model, Q, QuerySet

from tasks.db.sql import among, many, select
from tasks.models.agents import Agent
from tasks.models.derived import EdgeRow
from tasks.models.log import EventRow, TaskRow
from tasks.rules.access import Scope
from tasks.rules.events import BARE_MESSAGE
from tasks.rules.passages import DISMISS, QUOTE
from tasks.rules.review import REVIEW
from tasks.rules.task import UNDELIVERED, Decided, Task

Table = TypeVar("Table", bound=Model)

REVEAL_QUOTES = (QUOTE, DISMISS, REVIEW)  # kinds of decision


def visible_to(scope: Scope, rows: QuerySet[Table] | Manager[Table], agent: str = "") -> QuerySet[Table]:
    """Agents, or rows that have an `agent` or a `task`. For any other model, `agent` is the lookup path to its agent.

    A row whose agent is null is visible only to those who see every agent.
    """
    if scope is None:
        return rows.all()
    if rows.model is Agent:
        return rows.filter(name__in=scope)
    agent = agent or ("agent" if hasattr(rows.model, "agent") else "task__agent")
    return rows.filter(**{f"{agent}__name__in": scope})


def task_rows(scope: Scope) -> QuerySet[TaskRow]:
    """For lists and counts: without the requests that were answered by a bare message."""
    return visible_to(scope, TaskRow.objects).exclude(state=BARE_MESSAGE)


def can_see(scope: Scope, agent: str | None) -> bool:
    """The same rule for a name that has been read already. None, a reference that names no agent, reveals none."""
    return scope is None or agent is None or agent in scope


def edges(scope: Scope) -> QuerySet[EdgeRow]:
    if scope is None:
        return EdgeRow.objects.all()
    return EdgeRow.objects.filter(Q(number__gte=0) | Q(task__agent__name__in=scope, target__agent__name__in=scope))


def edge_condition(scope: Scope, edge: str = "edge") -> str:
    """`edges` as a SQL condition on the table that has the alias `edge`."""
    if scope is None:
        return "TRUE"
    agents = ",".join(str(pk) for (pk,) in select(f"SELECT id FROM tasks_agent WHERE name {among()}", many(scope)))
    return f"""({edge}.number >= 0 OR NOT EXISTS (SELECT 1 FROM task quoting
                WHERE quoting.id IN ({edge}.task_id, {edge}.target_id) AND quoting.agent_id NOT IN ({agents or 0})))"""


def events(pk: int, scope: Scope) -> QuerySet[EventRow]:
    rows = EventRow.objects.filter(task=pk)
    for kind in () if scope is None else REVEAL_QUOTES:
        # We wrote these events ourselves, so their exact form is known.
        rows = rows.exclude(kind="Decision", raw__contains=f'"kind":"{kind}"')
    return rows


def count_events(task: Task, scope: Scope) -> int:
    hidden = 0 if scope is None else sum(decision.kind in REVEAL_QUOTES for _, decision in task.decisions)
    return task.step - hidden


def decisions(task: Task, scope: Scope, warned_about: Collection[str] = ()) -> list[Decided]:
    """What people decided. `warned_about` has the subjects of the warnings that the reader sees on the task."""

    def shown(kind: str, subject: str, detail: dict[str, str]) -> bool:
        if kind in (QUOTE, UNDELIVERED):  # The dashboard's own notes.
            return False
        if scope is None:
            return True
        return detail.get("agent") in scope if kind == DISMISS else kind != REVIEW or subject in warned_about

    return [made for made in task.decisions if shown(made.decision.kind, made.decision.subject, made.decision.detail)]
