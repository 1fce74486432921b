"""The compensating actions that administrators name. Each function returns False if there was nothing to change."""

from django.db import transaction

from tasks.clock import now
from tasks.models.agents import Agent
from tasks.models.effects import CompensatingAction, LedgerRow
from tasks.rules.access import Principal
from tasks.rules.refusals import INVALID, Refused, no_url
from tasks.services import audit
from tasks.services.validation import check_seen, checked_name, checked_text
from tasks.wire.text import clean

LONGEST_MESSAGE = 4_000
NEW = "new"  # the `seen` of a form that adds an action, and so must replace none


def set_action(
    principal: Principal,
    kind: str,
    of_agent: str,
    to: str,
    text: str,
    replaces: tuple[str, str] | None = None,
    seen: str | None = None,
) -> bool:
    """Names the message that undoes a kind of effect. An empty `of_agent` stands for any agent.

    `replaces` is the kind and agent of the action that is being changed. `seen` is that action's, or NEW.
    """
    principal.require("admin", every_agent=True)
    kind, text = _as_reported(checked_name(kind, "kind")), checked_text(text, "text", LONGEST_MESSAGE)
    if of_agent and not Agent.objects.filter(name=checked_name(of_agent, "agent")).exists():
        raise Refused(f"No agent is named {of_agent}.", INVALID)
    if (agent := Agent.objects.filter(name=checked_name(to, "to")).exclude(url="").first()) is None:
        raise Refused(str(no_url(to)), INVALID)
    with transaction.atomic():
        old, there = _locked(*replaces) if replaces else None, _locked(kind, of_agent)
        if there and old in (None, there) and (there.to_id, there.text) == (agent.pk, text):
            return False
        if replaces and old is None:
            raise Refused("That action has been changed or removed since you looked. Look again.")
        if there and there != old and (old or seen == NEW):
            whose = of_agent or "any agent"
            raise Refused(f"“{kind}” of {whose} has an action already. Change or remove that one.", INVALID)
        if old:
            check_seen(seen, seen_of(old), f"{old.by} has changed this action since you looked.")
        fields = {"to": agent, "text": text, "by": principal.name, "at": now()}
        said = {"of": of_agent or "any agent", "to": to, "text": text}
        if old and not there:
            said["replaces"] = f"{old.kind} of {old.of_agent or 'any agent'}"
            CompensatingAction.objects.filter(pk=old.pk).update(kind=kind, of_agent=of_agent, **fields)
        else:
            action, new = CompensatingAction.objects.get_or_create(fields, kind=kind, of_agent=of_agent)
            if not new:
                if (action.to_id, action.text) == (agent.pk, text):  # The same request came twice at once.
                    return False
                CompensatingAction.objects.filter(pk=action.pk).update(**fields)
        audit.log(principal, "compensation.set", kind, said)
    return True


def remove_action(principal: Principal, kind: str, of_agent: str, seen: str | None = None) -> bool:
    principal.require("admin", every_agent=True)
    with transaction.atomic():
        if (action := _locked(kind, of_agent)) is None:
            return False
        check_seen(seen, seen_of(action), f"{action.by} has changed this action since you looked.")
        action.delete()
        audit.log(principal, "compensation.remove", kind, {"of": of_agent or "any agent"})
    return True


def seen_of(action: CompensatingAction) -> str:
    return f"{action.pk}/{action.at}"


def _locked(kind: str, of_agent: str) -> CompensatingAction | None:
    return CompensatingAction.objects.select_for_update().filter(kind=clean(kind), of_agent=clean(of_agent)).first()


def _as_reported(kind: str) -> str:
    """Spaces around a kind are a slip, unless an agent reports it with them."""
    return kind if LedgerRow.objects.filter(kind=kind).exists() else kind.strip()
