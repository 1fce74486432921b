"""Undoing an effect: the actions that administrators name, and sending one."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from tasks.clock import now
from tasks.derived import derive
from tasks.models.effects import CompensatingAction, LedgerRow
from tasks.queries.tasks import TaskView
from tasks.rules.access import Principal, Scope
from tasks.rules.effects import label
from tasks.rules.follow_ups import COMPENSATION, stages
from tasks.rules.refusals import Refused, no_url
from tasks.services import agents, audit, follow_ups
from tasks.services.decisions import effect_of
from tasks.services.follow_ups import Draft
from tasks.wire.text import clean


class Plan(NamedTuple):
    effect: LedgerRow
    action: CompensatingAction
    seen: str  # goes into the form and comes back with it


def set_action(principal: Principal, kind: str, of_agent: str, to: str, text: str) -> None:
    kind, of_agent, text = clean(kind), clean(of_agent), clean(text).strip()
    if not kind.strip() or len(kind) > settings.LIMITS.name:
        raise ValueError(f"A kind of effect has 1 to {settings.LIMITS.name} characters.")
    if not text:
        raise ValueError("The message needs a text.")
    if (agent := agents.named(to)) is None or not agent.url:
        raise ValueError(str(no_url(to)))
    with transaction.atomic():
        fields = {"to": agent, "text": text, "by": principal.name, "at": now()}
        CompensatingAction.objects.update_or_create(kind=kind, of_agent=of_agent, defaults=fields)
        audit.log(principal, "compensation.set", kind, {"of": of_agent or "any agent", "to": to, "text": text})


def remove_action(principal: Principal, pk: int) -> bool:
    with transaction.atomic():
        if action := CompensatingAction.objects.select_for_update().filter(pk=pk).first():
            audit.log(principal, "compensation.remove", action.kind, {"of": action.of_agent or "any agent"})
            action.delete()
    return action is not None


def actions(scope: Scope) -> list[CompensatingAction]:
    found = CompensatingAction.objects.select_related("to").order_by("kind", "of_agent")
    return list(found if scope is None else found.filter(to__name__in=scope, of_agent__in=["", *scope]))


def actions_for(effects: Collection[tuple[str, str]]) -> dict[tuple[str, str], CompensatingAction]:
    """By (agent, kind). An agent's own action comes before one for any agent."""
    rows: Iterable[CompensatingAction] = CompensatingAction.objects.select_related("to").filter(
        kind__among={kind for _, kind in effects}
    )
    named = {(action.of_agent, action.kind): action for action in rows}
    return {key: action for key in effects if (action := named.get(key) or named.get(("", key[1])))}


def plan(principal: Principal, view: TaskView, reference: str) -> Plan:
    task, effect = view.task, effect_of(view, reference)
    if task.ended_at is None:
        raise Refused("The task has not ended, and may still rely on this effect or repeat it. Cancel it first.")
    if effect.standing == "accepted":
        raise Refused("This effect has been accepted. Take that back before you undo it.")
    key = (task.agent, effect.kind)
    if (action := actions_for([key]).get(key)) is None:
        raise Refused(f"No compensating action is named for “{effect.kind}”. An administrator can name one.")
    follow_ups.check(principal, task, COMPENSATION, reference, action.to.name)
    return Plan(effect, action, f"{len(stages(task, COMPENSATION, reference))}/{action.pk}/{action.at}")


def compensate(principal: Principal, pk: int, reference: str, seen: str, reason: str) -> None:
    derive.catch_up()
    with transaction.atomic():
        view = follow_ups.hold(principal, pk)
        effect, action, current = plan(principal, view, reference)
        if seen != current:
            raise Refused("This effect or its compensating action has changed since you looked. Look again.")
        what = {"agent": view.task.agent, "taskId": view.task.id, "kind": effect.kind, "key": effect.key}
        message = {
            "parts": [{"text": action.text}, {"data": {"compensate": what | {"description": effect.description}}}]
        }
        draft = Draft(COMPENSATION, reference, label(effect.kind, effect.key), action.to.name, message)
        follow_ups.send(principal, view, draft, reason)
    derive.catch_up(timeout=1)
