"""The compensating actions that administrators name. Each function returns False if there was nothing to change."""

from django.db import transaction

from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.effects import CompensatingAction
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused, no_url
from tasks.services import audit
from tasks.services.validation import checked_name, checked_text
from tasks.wire.text import clean

LONGEST_MESSAGE = 4_000


def set_action(principal: Principal, kind: str, of_agent: str, to: str, text: str) -> bool:
    """Names the message that undoes a kind of effect. An empty `of_agent` stands for any agent."""
    principal.require("admin", every_agent=True)
    kind, text = checked_name(kind, "kind"), checked_text(text, "text", LONGEST_MESSAGE)
    if of_agent and not Agent.objects.filter(name=checked_name(of_agent, "agent")).exists():
        raise Refused(f"No agent is named {of_agent}.", INVALID)
    if (agent := Agent.objects.filter(name=checked_name(to, "to")).exclude(url="").first()) is None:
        raise Refused(str(no_url(to)), INVALID)
    with transaction.atomic():
        fields = {"to": agent, "text": text, "by": principal.name, "at": now()}
        action, new = CompensatingAction.objects.select_for_update().get_or_create(fields, kind=kind, of_agent=of_agent)
        if not new:
            if (action.to_id, action.text) == (agent.pk, text):
                return False
            CompensatingAction.objects.filter(pk=action.pk).update(**fields)
        audit.log(principal, "compensation.set", kind, {"of": of_agent or "any agent", "to": to, "text": text})
    return True


def remove_action(principal: Principal, kind: str, of_agent: str) -> bool:
    principal.require("admin", every_agent=True)
    with transaction.atomic():
        removed, _ = CompensatingAction.objects.filter(kind=clean(kind), of_agent=clean(of_agent)).delete()
        if removed:
            audit.log(principal, "compensation.remove", kind, {"of": of_agent or "any agent"})
    return bool(removed)
