"""What can be done about an effect: the compensating actions, what an undo would send, and what is left to accept."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from tasks.models.effects import CompensatingAction, LedgerRow
from tasks.queries import follow_ups
from tasks.queries.follow_ups import Draft
from tasks.queries.tasks import TaskView
from tasks.queries.visibility import can_see, visible_to
from tasks.rules.access import Scope
from tasks.rules.digests import digest
from tasks.rules.effects import OPEN, label
from tasks.rules.follow_ups import COMPENSATION, stages
from tasks.rules.refusals import Refused
from tasks.wire.text import clean


class Plan(NamedTuple):
    effect: LedgerRow
    action: CompensatingAction
    seen: str  # sent with the form and checked when it comes back


def actions(scope: Scope) -> list[CompensatingAction]:
    found = visible_to(scope, CompensatingAction.objects, "to").select_related("to").order_by("kind", "of_agent")
    return [action for action in found if can_see(scope, action.of_agent or None)]


def actions_for(effects: Collection[tuple[str, str]]) -> dict[tuple[str, str], CompensatingAction]:
    """By (agent, kind). An agent's own action comes before one for any agent."""
    rows: Iterable[CompensatingAction] = CompensatingAction.objects.select_related("to").filter(
        kind__among={kind for _, kind in effects}
    )
    named = {(action.of_agent, action.kind): action for action in rows}
    return {key: action for key in effects if (action := named.get(key) or named.get(("", key[1])))}


def effect_of(view: TaskView, reference: str) -> LedgerRow:
    """An effect that was carried out and has not been undone."""
    effect = LedgerRow.objects.filter(task=view.pk, reference=clean(reference), role="effect").first()
    if effect is None:
        raise Refused("The task has no such effect.")
    if effect.standing == "undone":
        raise Refused("That effect has been undone already.")
    return effect


def open_effects(pk: int) -> tuple[list[str], str]:
    """The references of a task's open effects, oldest first, and the `seen` of a form that accepts them."""
    rows = LedgerRow.objects.filter(task=pk, standing__in=OPEN).order_by("at", "pk")
    found = list(rows.values_list("reference", "standing"))
    return [reference for reference, _ in found], digest(found)


def plan(scope: Scope, view: TaskView, reference: str) -> Plan:
    task, effect = view.task, effect_of(view, reference)
    if task.ended_at is None:
        raise Refused("The task has not ended, and may still rely on this effect or repeat it. Cancel it first.")
    if effect.standing == "accepted":
        raise Refused("This effect has been accepted. Take that back before you undo it.")
    key = (task.agent, effect.kind)
    if (action := actions_for([key]).get(key)) is None:
        raise Refused(f"No compensating action is named for “{effect.kind}”. An administrator can name one.")
    follow_ups.check_sendable(scope, task, COMPENSATION, reference, action.to.name)
    return Plan(effect, action, f"{len(stages(task, COMPENSATION, reference))}/{action.pk}/{action.at}")


def draft(view: TaskView, planned: Plan) -> Draft:
    effect, action, seen = planned
    what = {"agent": view.task.agent, "taskId": view.task.id, "kind": effect.kind, "key": effect.key}
    parts = [{"text": action.text}, {"data": {"compensate": what | {"description": effect.description}}}]
    return Draft(action.to.name, {"parts": parts}, seen, label(effect.kind, effect.key))
